// One timed import of a recording of mixed.js, checked against what was written to it.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { scratch, stallview } from '../lib/run.js';
import { timed } from './measure.js';
import { countsOf } from './mixed.js';

export const USUAL_EVENTS = 20e6;
export const MEMORY_TARGET = 200e6;

const TOTALS = `SELECT (SELECT count(*) FROM faults) AS faults,
  (SELECT sum(self_dur) FROM stalls WHERE cause GLOB '*_fault' OR cause = 'compaction') AS fault_ns,
  (SELECT count(*) FROM samples) AS samples,
  (SELECT count(*) FROM requests) AS requests,
  (SELECT sum(dur) FROM request_cause_rows) AS request_ns`;

export function timedImport(recording) {
  const database = path.join(scratch(), 'run.db');
  const result = timed(stallview, ['import', recording, '-o', database]);
  const [totals] = JSON.parse(timed(stallview, ['sql', database, TOTALS, '--format', 'json']).stdout);
  fs.rmSync(database);
  const { events, ...written } = countsOf(recording);
  assert.deepEqual(totals, written);
  return { ...result, events };
}
