// Tomcat under wrk, as the target of the recorder's benchmarks.
import assert from 'node:assert/strict';
import { anyJdk } from '../lib/jdks.js';
import { start } from '../lib/run.js';
import { loadTomcat, startTomcat, whyNoTomcat } from '../lib/tomcat.js';
import { cpuOfThreads, sleep } from './measure.js';

const WARMING_SECONDS = 25;
const CONNECTIONS = 16;

/** Saturates that page for some seconds, and gives its requests a second. */
export const rateOf = async (bench, page, seconds) => (await loadTomcat(bench, page, { seconds, connections: CONNECTIONS })) / seconds;

/** A Tomcat whose code has been compiled. `page(count)` is the same with a page of that many orders. */
export async function warmTomcat(bench, count, flags = []) {
  const jdk = anyJdk();
  assert.equal(whyNoTomcat(jdk), false);
  const tomcat = await startTomcat(bench, jdk, ['-Xms1g', '-Xmx1g', ...flags]);
  const page = (orders) => ({ ...tomcat, url: tomcat.url.replace(/\d+$/, orders) });
  await rateOf(bench, page(count), WARMING_SECONDS);
  return { ...page(count), page };
}

/** Keeps that page under load, and gives the function that ends the load. */
export function saturate(bench, { url }) {
  const wrk = start(bench, 'wrk', ['-t1', `-c${CONNECTIONS}`, '-d1h', url]);
  return () => (wrk.kill(), wrk.wait());
}

/** A warm Tomcat under load, with the number of CPUs that it keeps busy. */
export async function busyTomcat(bench, { count }) {
  const tomcat = await warmTomcat(bench, count);
  const endLoad = saturate(bench, tomcat);
  const before = cpuOfThreads(tomcat.pid).all;
  await sleep(2);
  const busyCpus = (cpuOfThreads(tomcat.pid).all - before) / 2;
  return { ...tomcat, busyCpus, stop: () => endLoad().then(tomcat.finish) };
}
