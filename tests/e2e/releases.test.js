// What a release wrote opens, whole, in every later one. tests/releases/N has a made-up recording
// with a row of every type, its database of version N, and what each table must hold.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { gunzipSync } from 'node:zlib';
import { assertRefused, root, run, scratch, sql, sqlValue, stallview, view } from '../lib/run.js';
import { assertTotals } from '../lib/totals.js';

const releases = path.join(root, 'tests/releases');
const assertSound = (input) => assert.equal(sqlValue(input, 'PRAGMA integrity_check'), 'ok');

for (const version of fs.readdirSync(releases)) {
  const file = (name) => path.join(releases, version, name);
  const database = path.join(scratch(), 'run.db');
  fs.writeFileSync(database, gunzipSync(fs.readFileSync(file('database.db.gz'))));

  for (const [kind, input] of [['recording', file('recording.stall')], ['database', database]]) {
    test(`a ${kind} of version ${version} opens whole`, () => {
      for (const [query, rows] of Object.entries(JSON.parse(fs.readFileSync(file('expected.json'), 'utf8')))) {
        assert.deepEqual(sql(input, query), rows, query);
      }
      assertTotals(input);
      assertSound(input);
      assert.match(view('summary', input, '--all'), /com\.example\.Shop\.read:31/);
      assert.match(view('report', input), /invoices\.dat/);
    });
  }

  test(`a database of version ${version} gets today's tables, and a log, without being written`, () => {
    const before = fs.readFileSync(database);
    const schema = 'SELECT name, sql FROM sqlite_schema ORDER BY name';
    assert.deepEqual(sql(database, schema), sql(file('recording.stall'), schema));
    const [log, upgraded] = ['log.csv', 'new.db'].map((name) => path.join(scratch(), name));
    fs.writeFileSync(log, 'timeStamp,elapsed,label\n1740837600010,45,checkout\n');
    view('import', database, log, '-o', upgraded);
    assert.equal(sqlValue(upgraded, 'SELECT label FROM requests WHERE log_id NOT NULL'), 'checkout');
    assert.deepEqual(sql(upgraded, 'SELECT * FROM stalls'), sql(database, 'SELECT * FROM stalls'));
    assertTotals(upgraded);
    assertSound(upgraded);
    assert.ok(before.equals(fs.readFileSync(database)));
  });
}

test('a database of a later version is refused by its number', () => {
  const USER_VERSION_AT = 60;
  const bytes = gunzipSync(fs.readFileSync(path.join(releases, '1/database.db.gz')));
  bytes.writeUInt32BE(999, USER_VERSION_AT);
  const database = path.join(scratch(), 'later.db');
  fs.writeFileSync(database, bytes);
  assertRefused(run(stallview, ['summary', database]), /later\.db .* its format is 999, .* update stallview/);
});
