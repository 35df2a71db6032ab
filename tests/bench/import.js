// Runs of `stallview import`, `report` and `diff` on the service of mixed.js, checked against what it wrote.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { scratch, stallview } from '../lib/run.js';
import { timed } from './measure.js';
import { countsOf, mixedRecording } from './mixed.js';

export const USUAL_EVENTS = 20e6;

const TOTALS = `SELECT (SELECT count(*) FROM faults) AS faults,
  (SELECT sum(self_dur) FROM stalls WHERE cause GLOB '*_fault' OR cause = 'compaction') AS fault_ns,
  (SELECT count(*) FROM samples) AS samples,
  (SELECT count(*) FROM requests) AS requests,
  (SELECT sum(dur) FROM request_cause_rows) AS request_ns`;

function diffWithItself(database, written) {
  const diff = timed(stallview, ['diff', database, database]);
  assert.match(diff.stdout, /^No change beyond the noise.*Catalog\.lookUp/s);
  assert.ok(diff.stdout.includes(` ${written.requests.toLocaleString('en-US')} requests`), 'the count of requests');
  return diff;
}

/** Gives the timed `load`, `report` and, if asked for, `diff`, and the exact number of `events`. */
export async function importAndReport(size, { withDiff = false } = {}) {
  const recording = await mixedRecording(size);
  const { events, ...written } = countsOf(recording);
  const [database, page] = ['run.db', 'run.html'].map((name) => path.join(scratch(), name));
  const load = timed(stallview, ['import', recording, '-o', database]);
  assert.deepEqual(JSON.parse(timed(stallview, ['sql', database, TOTALS, '--format', 'json']).stdout), [written]);

  const report = timed(stallview, ['report', database, '-o', page]);
  const diff = withDiff ? diffWithItself(database, written) : undefined;
  fs.rmSync(database);
  const html = fs.readFileSync(page, 'utf8');
  assert.ok(html.includes(`>${written.requests.toLocaleString('en-US')}<`), 'the count of requests');
  assert.ok(html.includes(`Faults: ${written.faults.toLocaleString('en-US')}.`), 'the count of faults');
  assert.match(html, /<section id="verdict".*Catalog\.lookUp/s);
  return { load, report, diff, events };
}
