// The CPU time of probes and recorder beside a saturated Tomcat.
import { attach } from '../lib/record.js';
import { sqlValue } from '../lib/run.js';
import { costOf } from './cost.js';
import { cpuOfThreads, each, rounds, sum } from './measure.js';
import { rateOf, saturate, warmTomcat } from './service.js';

const SECONDS = 10;
const SETTLING_SECONDS = 4;
const RATE_PER_CPU = 5000;

/** The page that Tomcat, while recorded, serves that often in a second of its own CPU time. */
async function pageFor(bench, tomcat, rate) {
  const watch = await attach(bench, tomcat);
  let count = 100;
  for (let attempt = 0; attempt < 5; attempt++) {
    const before = cpuOfThreads(tomcat.pid).all;
    const requests = 3 * (await rateOf(bench, tomcat.page(count), 3));
    count = Math.ceil((count * requests) / (cpuOfThreads(tomcat.pid).all - before) / rate);
  }
  await watch.stop();
  return tomcat.page(count);
}

async function underLoad(bench, page, args) {
  const endLoad = saturate(bench, page);
  const cost = await costOf(bench, page, args, SECONDS, SETTLING_SECONDS);
  await endLoad();
  const value = (query) => sqlValue(cost.recording, query);
  const fact = (name) => Number(value(`SELECT value FROM facts WHERE key = 'recorder.${name}'`));
  return {
    ...cost,
    lost: value('SELECT total(count) FROM losses'),
    rate: value('SELECT count(*) * 1e9 / (SELECT dur FROM recordings) FROM requests'),
    told: fact('probe_ns') / fact('target_cpu_ns'),
  };
}

function costRow(work, costs, target) {
  const ours = costs.map((cost) => cost.probes + cost.recorder);
  return { work, peer: 'the JVM', unit: 'seconds', ratio: 'share', ours, theirs: each(costs, 'target'), target };
}

export default async function (bench) {
  const page = await pageFor(bench, await warmTomcat(bench, 100), RATE_PER_CPU);
  const { light, usual } = await rounds(5, {
    light: () => underLoad(bench, page, ['-e', 'faults,cpu']),
    usual: () => underLoad(bench, page, []),
  });
  bench.row(costRow('CPU of probes and recorder, `-e faults,cpu`', light, 0.005));
  bench.row(costRow('CPU of probes and recorder, default sources', usual, 0.03));
  bench.row({ work: '… at requests a second and busy CPU', unit: 'count', ours: usual.map((cost) => Math.round((cost.rate * cost.wall) / cost.target)) });
  bench.row({ work: '… of which the probes', unit: 'share', ours: usual.map((cost) => cost.probes / cost.target) });
  bench.row({ work: '… the probes, as the recording states it', unit: 'share', ours: each(usual, 'told') });
  bench.row({ work: '… events and stacks lost', unit: 'count', ours: [sum(each([...light, ...usual], 'lost'))], target: 0 });
}
