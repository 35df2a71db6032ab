// The CPU time of probes and recorder beside a saturated Tomcat.
import { sqlValue } from '../lib/run.js';
import { costOf, costRow } from './cost.js';
import { each, rounds, sum } from './measure.js';
import { pagesOfShapes, saturate, warmTomcat } from './service.js';

const SECONDS = 10;
const SETTLING_SECONDS = 4;
const released = process.env.RELEASED_STALLREC;

async function underLoad(bench, page, args, settling = SETTLING_SECONDS) {
  const endLoad = saturate(bench, page);
  const cost = await costOf(bench, page, args, SECONDS, settling);
  await endLoad();
  const value = (query) => sqlValue(cost.recording, query);
  const fact = (name) => Number(value(`SELECT value FROM facts WHERE key = 'recorder.${name}'`));
  return {
    ...cost,
    lost: value("SELECT total(count) FROM losses WHERE source != 'stacks'"),
    rate: value('SELECT count(*) * 1e9 / (SELECT dur FROM recordings) FROM requests'),
    told: fact('probe_ns') / fact('target_cpu_ns'),
  };
}

/** The host's speed drifts by more than a release differs from the last, so the two take turns. */
async function compareWithRelease(bench, page) {
  const row = { work: 'CPU share of the default sources', peer: 'the last release' };
  if (!released) return bench.row({ ...row, unavailable: "set RELEASED_STALLREC to that release's program" });
  const endLoad = saturate(bench, page);
  const share = (program) => async () => {
    const cost = await costOf(bench, page, [], SECONDS / 2, SETTLING_SECONDS, program);
    return (cost.probes + cost.recorder) / cost.target;
  };
  const shares = await rounds(9, { ours: share(), theirs: share(released) });
  await endLoad();
  bench.row({ ...row, unit: 'share', ...shares, target: 1 });
}

function detailRows(bench, costs) {
  bench.row({ work: '… at requests a second and busy CPU', unit: 'count', ours: costs.map((cost) => Math.round((cost.rate * cost.wall) / cost.target)) });
  bench.row({ work: '… of which the probes', unit: 'share', ours: costs.map((cost) => cost.probes / cost.target) });
  bench.row({ work: '… events lost', unit: 'count', ours: [sum(each(costs, 'lost'))], target: 0 });
}

export default async function (bench) {
  const tomcat = await warmTomcat(bench, 100);
  const [page, ...others] = await pagesOfShapes(bench, tomcat);
  const { light, usual, first } = await rounds(5, {
    light: () => underLoad(bench, page, ['-e', 'faults,cpu']),
    usual: () => underLoad(bench, page, []),
    first: () => underLoad(bench, page, [], 0),
  });
  bench.row(costRow('CPU of probes and recorder, `-e faults,cpu`', light, 0.005));
  bench.row(costRow('CPU of probes and recorder, default sources', usual, 0.02));
  detailRows(bench, usual);
  bench.row({ work: '… the probes, as the recording states it', unit: 'share', ours: each(usual, 'told') });
  bench.row(costRow('In the first 10 s of recording', first, 0.05, (cost) => cost.ever));
  bench.row(costRow('… with what it took to start', first, 0.05, (cost) => cost.earlier + cost.ever));
  await compareWithRelease(bench, page);
  for (const other of others) {
    const { costs } = await rounds(5, { costs: () => underLoad(bench, other, []) });
    bench.row(costRow(`CPU of probes and recorder, with ${other.shape}`, costs, 0.025));
    detailRows(bench, costs);
  }
}
