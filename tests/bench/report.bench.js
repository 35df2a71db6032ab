// The report of 20 million mixed events, a million of them requests, against their import.
import { each, rounds } from './measure.js';
import { importAndReport } from './report.js';

export default async function (bench) {
  const { load, report, remove } = await importAndReport(20_000_000);
  bench.after(remove);
  const results = await rounds(3, { load, report });
  const [ours, theirs] = [each(results.report, 'wall'), each(results.load, 'wall')];
  bench.row({ work: 'Report of 20 million events', peer: 'our import', ours, theirs, unit: 'seconds', target: 1 });
  bench.row({ work: 'Report of 20 million events: memory', ours: each(results.report, 'memory'), unit: 'bytes' });
}
