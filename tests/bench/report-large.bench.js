// The report of ten times the events and requests.
import { importAndReport } from './report.js';

async function measure(bench, events) {
  const { load, report, remove } = await importAndReport(events);
  bench.after(remove);
  load();
  const { wall, memory } = report();
  remove();
  return { each: wall / events, memory };
}

export default async function (bench) {
  const [usual, large] = [await measure(bench, 20_000_000), await measure(bench, 200_000_000)];
  const [work, peer] = ['Report of 200 million events', 'at 20 million'];
  bench.row({ work: `${work}: time per event`, peer, ours: [large.each], theirs: [usual.each], unit: 'seconds' });
  bench.row({ work: `${work}: memory`, peer, ours: [large.memory], theirs: [usual.memory], unit: 'bytes' });
}
