// What a release wrote opens, whole, in every later one. tests/releases/N has a made-up recording
// of format version N with a row of every type, its database, and what each table must hold.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { root, scratch, sql, view } from '../lib/run.js';

const releases = path.join(root, 'tests/releases');

for (const version of fs.readdirSync(releases)) {
  const file = (name) => path.join(releases, version, name);
  const database = path.join(scratch(), 'run.db');
  fs.writeFileSync(database, gunzipSync(fs.readFileSync(file('database.db.gz'))));

  for (const [kind, input] of [['recording', file('recording.stall')], ['database', database]]) {
    test(`a ${kind} of version ${version} opens whole`, () => {
      for (const [query, rows] of Object.entries(JSON.parse(fs.readFileSync(file('expected.json'), 'utf8')))) {
        assert.deepEqual(sql(input, query), rows, query);
      }
      assert.match(view('summary', input), /com\.example\.Shop\.read:31/);
      assert.match(view('report', input), /invoices\.dat/);
    });
  }
}
