// The CPU time of probes and recorder beside a saturated Tomcat.
import os from 'node:os';
import { sqlValue } from '../lib/run.js';
import { loadTomcat } from '../lib/tomcat.js';
import { costOf } from './cost.js';
import { each, median, rounds } from './measure.js';
import { CONNECTIONS, warmTomcat } from './service.js';

const SECONDS = 10;
const RATE_PER_CPU = 5000;
const LARGE_HOST = { cpus: 64, requests: 50_000 };

const load = async (bench, page, seconds) => (await loadTomcat(bench, page, { seconds, connections: CONNECTIONS })) / seconds;

/** The page that saturates Tomcat at that many requests a second. */
async function pageFor(bench, tomcat, rate) {
  let count = 100;
  for (let attempt = 0; attempt < 4; attempt++) count = Math.ceil((count * (await load(bench, tomcat.page(count), 2))) / rate);
  return tomcat.page(count);
}

/** The load starts first, as it does in production, and the recorder's caches get time to fill. */
async function underLoad(bench, page, args) {
  const loading = load(bench, page, SECONDS + 6);
  const cost = await costOf(bench, page, args, SECONDS, 4);
  const lost = sqlValue(cost.recording, 'SELECT total(count) FROM losses');
  return { ...cost, lost, rate: await loading };
}

function costRow(work, costs, target) {
  const ours = costs.map((cost) => cost.probes + cost.recorder);
  return { work, peer: 'the JVM', unit: 'seconds', ratio: 'share', ours, theirs: each(costs, 'target'), target };
}

export default async function (bench) {
  const cpus = os.availableParallelism();
  const page = await pageFor(bench, await warmTomcat(bench, 100), RATE_PER_CPU * cpus);
  const { alone, light, usual } = await rounds(3, {
    alone: () => load(bench, page, SECONDS),
    light: () => underLoad(bench, page, ['-e', 'faults,cpu']),
    usual: () => underLoad(bench, page, []),
  });
  bench.row(costRow('CPU of probes and recorder, `-e faults,cpu`', light, 0.005));
  bench.row(costRow('CPU of probes and recorder, default sources', usual, 0.03));
  bench.row({ work: '… of which the probes', unit: 'share', ours: usual.map((cost) => cost.probes / cost.target) });
  bench.row({ work: '… at requests a second and CPU', unit: 'count', ours: usual.map((cost) => Math.round(cost.rate / cpus)) });
  bench.row({ work: '… events and stacks lost', unit: 'count', ours: each(usual, 'lost'), target: 0 });
  bench.row({ work: '… requests a second', peer: 'not recorded', unit: 'count', ours: usual.map((cost) => Math.round(cost.rate)), theirs: alone.map(Math.round) });
  if (process.env.V) console.error(light.concat(usual).map((c) => JSON.stringify(c, (k, v) => (typeof v === 'number' ? +v.toFixed(4) : v))).join('\n'), median(alone), LARGE_HOST);
}
