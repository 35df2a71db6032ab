// Tomcat under wrk, as the target of the recorder's benchmarks.
import assert from 'node:assert/strict';
import { anyJdk } from '../lib/jdks.js';
import { attach } from '../lib/record.js';
import { start } from '../lib/run.js';
import { loadTomcat, startTomcat, whyNoTomcat } from '../lib/tomcat.js';
import { cpuOfThreads, sleep } from './measure.js';

const WARMING_SECONDS = 25;
const CONNECTIONS = 16;
const RATE_PER_CPU = 5000;

/** Saturates that page for some seconds, and gives its requests a second. */
export async function rateOf(bench, page, seconds) {
  if (!page.isHttp2) return (await loadTomcat(bench, page, { seconds, connections: CONNECTIONS })) / seconds;
  const { stdout } = await start(bench, 'h2load', ['-c2', `-m${CONNECTIONS / 2}`, `-D${seconds}`, page.url]).wait();
  assert.match(stdout, / 0 failed, 0 errored/);
  return Number(stdout.match(/(\d+) 2xx/)[1]) / seconds;
}

/** Ways to ask the same Tomcat, which itself hands each request from its poller to a worker. */
const SHAPES = {
  'HTTP/1': (page) => page,
  'a hand-off to a pool': (page) => ({ ...page, url: page.url.replace('?', '/pooled?') }),
  'HTTP/2': (page) => ({ ...page, isHttp2: true }),
};

/** A Tomcat whose code has been compiled. `page(count)` is the same with a page of that many orders. */
export async function warmTomcat(bench, count, flags = []) {
  const jdk = anyJdk();
  assert.equal(whyNoTomcat(jdk), false);
  const tomcat = await startTomcat(bench, jdk, ['-Xms1g', '-Xmx1g', ...flags]);
  const page = (orders) => ({ ...tomcat, url: tomcat.url.replace(/\d+$/, orders) });
  await rateOf(bench, page(count), WARMING_SECONDS);
  return { ...page(count), page };
}

/** For each shape, the page that Tomcat, while recorded, serves 5,000 times in a second of its own CPU time. */
export async function pagesOfShapes(bench, tomcat) {
  const watch = await attach(bench, tomcat);
  const pages = [];
  for (const [shape, ask] of Object.entries(SHAPES)) {
    let count = 100;
    await rateOf(bench, ask(tomcat.page(count)), 6);
    for (let attempt = 0; attempt < 4; attempt++) {
      const before = cpuOfThreads(tomcat.pid).all;
      const requests = 2 * (await rateOf(bench, ask(tomcat.page(count)), 2));
      count = Math.ceil((count * requests) / (cpuOfThreads(tomcat.pid).all - before) / RATE_PER_CPU);
    }
    pages.push({ ...ask(tomcat.page(count)), shape });
  }
  await watch.stop();
  return pages;
}

/** Keeps that page under load, and gives the function that ends the load. */
export function saturate(bench, { url, isHttp2 }) {
  const load = isHttp2 ? start(bench, 'h2load', ['-c2', `-m${CONNECTIONS / 2}`, '-D1h', url]) : start(bench, 'wrk', ['-t1', `-c${CONNECTIONS}`, '-d1h', url]);
  return () => (load.kill(), load.wait());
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
