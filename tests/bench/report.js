// Runs of `stallview import` and `report` on the made-up service, which check what they made.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { scratch, stallview } from '../lib/run.js';
import { timed } from './measure.js';
import { countsOf, mixedRecording } from './mixed.js';

/** Contestants for rounds(). `load` must run first, and `remove` deletes the database. */
export async function importAndReport(events) {
  const recording = await mixedRecording(events);
  const { requests, faults } = countsOf(recording);
  const [database, page] = ['run.db', 'run.html'].map((name) => path.join(scratch(), name));
  const remove = () => fs.rmSync(database, { force: true });
  return {
    remove,
    load() {
      remove();
      return timed(stallview, ['import', recording, '-o', database]);
    },
    report() {
      const result = timed(stallview, ['report', database, '-o', page]);
      const html = fs.readFileSync(page, 'utf8');
      assert.ok(html.includes(`>${requests.toLocaleString('en-US')}<`), 'the count of requests');
      assert.ok(html.includes(`Faults: ${faults.toLocaleString('en-US')}.`), 'the count of faults');
      assert.match(html, /<section id="verdict".*Catalog\.lookUp/s);
      return result;
    },
  };
}
