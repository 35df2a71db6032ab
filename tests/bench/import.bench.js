// Import against the least that SQLite takes to store as many rows, and the report against import.
import fs from 'node:fs';
import path from 'node:path';
import { build, scratch } from '../lib/run.js';
import { USUAL_EVENTS, importAndReport } from './import.js';
import { each, rounds, timed } from './measure.js';
import { countsOf, mixedRecording } from './mixed.js';

function bareInserts(rows) {
  const database = path.join(scratch(), 'bare.db');
  const result = timed(path.join(build, 'tests/bench/bare_inserts'), [database, String(rows)]);
  fs.rmSync(database);
  return result;
}

export default async function (bench) {
  const { events } = countsOf(await mixedRecording(USUAL_EVENTS));
  const { ours, bare } = await rounds(3, { ours: () => importAndReport(USUAL_EVENTS, { withDiff: true }), bare: () => bareInserts(events) });
  const [loads, reports] = [each(ours, 'load'), each(ours, 'report')];
  const against = (peer, results, others, field) => ({ peer, unit: 'seconds', ours: each(results, field), theirs: each(others, field) });
  bench.row({ work: 'Import of 20 million events', ...against('bare inserts', loads, bare, 'wall'), target: 2 });
  bench.row({ work: '… in CPU time', ...against('bare inserts', loads, bare, 'cpu') });
  bench.row({ work: '… its memory', unit: 'bytes', ours: each(loads, 'memory'), target: 200e6 });
  bench.row({ work: '`report` on that database', ...against('our import', reports, loads, 'wall'), target: 1 });
  bench.row({ work: '… its memory', unit: 'bytes', ours: each(reports, 'memory') });
  bench.row({ work: '`diff` of two such databases', ...against('`report` on one', each(ours, 'diff'), reports, 'wall') });
}
