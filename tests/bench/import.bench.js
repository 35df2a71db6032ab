// Import against the least that SQLite takes to store as many rows.
import fs from 'node:fs';
import path from 'node:path';
import { build, scratch } from '../lib/run.js';
import { MEMORY_TARGET, USUAL_EVENTS, timedImport } from './import.js';
import { each, rounds, timed } from './measure.js';
import { countsOf, mixedRecording } from './mixed.js';

function bareInserts(rows) {
  const database = path.join(scratch(), 'bare.db');
  const result = timed(path.join(build, 'tests/bench/bare_inserts'), [database, String(rows)]);
  fs.rmSync(database);
  return result;
}

export default async function (bench) {
  const recording = await mixedRecording(USUAL_EVENTS);
  const { ours, theirs } = await rounds(3, {
    ours: () => timedImport(recording),
    theirs: () => bareInserts(countsOf(recording).events),
  });
  const peer = 'bare inserts';
  const work = 'Import of 20 million events';
  bench.row({ work, peer, unit: 'seconds', ours: each(ours, 'wall'), theirs: each(theirs, 'wall'), target: 2 });
  bench.row({ work: `${work}, CPU time`, peer, unit: 'seconds', ours: each(ours, 'cpu'), theirs: each(theirs, 'cpu') });
  bench.row({ work: `${work}, memory`, unit: 'bytes', ours: each(ours, 'memory'), target: MEMORY_TARGET });
}
