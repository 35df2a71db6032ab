// Hostile recordings, logs and databases, under the memory cap of docs/limits.md.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { block, chunk, compress, compressAll, fileOf, segmentBytes } from '../lib/frames.js';
import { assertRefused, full, onlyFull, output, run, scratch, sqlValue, stallview, view } from '../lib/run.js';
import { MS, Recording, SECOND } from '../lib/synthetic.js';

const [TEXT, FRAME, NODE, STACK, THREAD, LOSS, FAULT, SAMPLE, WAIT, SAFEPOINT, SPAN] = [1, 2, 3, 4, 9, 11, 14, 17, 18, 22, 26];
const ROWS = 16384;
const CAP_MB = 1024;
const many = (count, make) => Array.from({ length: count }, (_, at) => make(at));

// AddressSanitizer reserves terabytes of addresses, so it is given a cap of its own kind.
const sanitized = fs.readFileSync(stallview).includes('__asan_init');
const cap = sanitized ? `export ASAN_OPTIONS=$ASAN_OPTIONS:hard_rss_limit_mb=${2 * CAP_MB}` : `ulimit -v ${CAP_MB << 10}`;
const capped = (...args) => run('sh', ['-c', `${cap}; exec "$@"`, 'sh', stallview, ...args], { env: { STALLVIEW_CACHE_SIZE: '0' } });
const packed = (input) => capped('pack', input, '--redact', '-o', path.join(scratch(), 'a.stall'));

const longText = block(TEXT, 1, 1, 65535, Buffer.alloc(65535, 'x'));
const deepStacks = (text) => [text, block(FRAME, 1, 1, 1), block(NODE, 1, 1, 0, 1), block(NODE, 9000, { from: 2 }, 1, 1)];

test('a small file that asks for a lot is refused', () => {
  const padding = compress(chunk([block(63, 0, Buffer.alloc(15 << 20))]));
  const brokenPadding = Buffer.concat([padding.subarray(0, -4), Buffer.alloc(4)]);
  for (const [input, pattern] of [
    [fileOf(...Array(100).fill(padding)), /decompresses to more/],
    [fileOf(...Array(100).fill(brokenPadding)), /decompresses to more/],
    [compressAll([chunk(Array(100_000).fill(block(FAULT, ROWS)))]), /more rows/],
    [compressAll([chunk(many(200, (at) => block(THREAD, ROWS, { from: 1 + at * ROWS })))]), /more rows/],
    [compressAll([chunk([longText, block(FAULT, ROWS, 1e9, 1, 1, 1, 0, 0, 0, 1e6, 1, 0, 0, 0, 1)])]), /more text/],
    [compressAll(many(1025, (recording) => chunk([], { recording }))), /more than 1,024 recordings/],
    [compressAll([chunk([block(LOSS, 1)], { version: 2 })]), /format version 2.*use a newer stallview/],
  ]) {
    assertRefused(capped('summary', input), pattern);
    if (full) assertRefused(packed(input), pattern);
  }
  const stacks = compressAll([chunk([...deepStacks(longText), block(STACK, 8000, { from: 1 }, { from: 1 })])]);
  assertRefused(capped('summary', stacks), /stacks are larger/);
});

// Each fault is of a kind of its own: by its tid, by its thread, or by its region within one file.
const faultKinds = (blocks) => [
  many(blocks, (at) => block(FAULT, ROWS, 1.5e9, 1, { from: 1 + at * ROWS }, 0, 0, 0, 0, 1000)),
  many(blocks, (at) => block(FAULT, ROWS, 1.5e9, 1, 1, { from: 1 + at * ROWS }, 0, 0, 0, 1000)),
  many(blocks, (at) => [
    block(TEXT, 1, at + 1, 1, Buffer.from([at + 1])),
    block(FAULT, ROWS, 1.5e9, 1, 1, { from: 1 }, 0, 0, 0, 1000, 0, 0, 0, at + 1, 1),
  ]).flat(),
].map((all) => compressAll([chunk(all)]));

test('a small file with a great many kinds of fault is refused, and as many as it may hold are reported', () => {
  for (const input of faultKinds(127).slice(full ? 0 : -1)) {
    for (const command of ['summary', 'report']) assertRefused(capped(command, input), /made\.stall: its faults are of more threads/);
  }
  for (const input of faultKinds(16).slice(full ? 0 : -1)) {
    const result = capped('report', input);
    assert.equal(result.status, 0, result.stderr);
    assert.match(result.stdout, /Faults: 262,144\./);
  }
});

test('samples in a fault are found in one pass, however many frames are its entry', () => {
  const [name, KERNEL, BLOCKS] = [Buffer.from('asm_exc_page_fault'), 4, 4];
  const last = BLOCKS * ROWS;
  const input = compressAll([chunk([
    block(TEXT, 1, 1, name.length, name),
    block(TEXT, 1, 2, 3, Buffer.from('cpu')),
    ...many(BLOCKS, (at) => ({ from: 1 + at * ROWS })).flatMap((ids) =>
      [block(FRAME, ROWS, ids, 1, KERNEL, 0, ids), block(NODE, ROWS, ids, 0, ids), block(STACK, ROWS, ids, ids, 0)]),
    block(FAULT, 1, 1.1e9, 1, 1, 1, 0, 0, 0, 1000),
    ...many(BLOCKS, (at) => block(SAMPLE, ROWS, 1.2e9, 1, 2, 2, 0, { from: 1 + at * ROWS }, 0, 2, 1000)),
    block(SAMPLE, 1, 1.505e9, 1, 1, 1, 0, last, 0, 2, 10 * MS),
    block(SPAN, 1, 1.5e9, 1, 1, 1, 0, 0, 0, 10 * MS, 1, 10 * MS, 1, 1, 0, 80, 1, 1, 1, 0, 1, 1),
  ])]);
  // A pass for each frame would take twenty minutes, and so meet the time limit of a command.
  assert.equal(sqlValue(input, `SELECT stack_id FROM request_causes WHERE cause = 'minor_fault'`), last);
});

test('what is asked of each process takes one pass, however many there are', () => {
  const texts = ['safepoint', 'monitor'].map((text, at) => block(TEXT, 1, at + 1, text.length, Buffer.from(text)));
  const blocks = (first, type, ...rest) => many(6, (at) => block(type, ROWS, 1.5e9, { from: first + at * ROWS }, 1, 0, 0, 0, 0, 1000, ...rest));
  const input = compressAll([chunk([...texts, ...blocks(1, SAFEPOINT), ...blocks(1e6, WAIT, 1), ...blocks(2e6, WAIT, 2, 0, 2)])]);
  // Likewise: a pass for each process would meet the time limit.
  assert.match(view('summary', input, '--all'), /98,304/);
});

test('many waits that each span many pauses take one pass', () => {
  const pauses = block(SAFEPOINT, ROWS, { from: 1e9 }, 1, 1, 0, 0, 0, 0, MS);
  const waits = many(4, (at) => block(WAIT, ROWS, 1e9, 1, { from: 2 + at * ROWS }, 0, 0, 0, 0, 2 * MS, 1));
  const input = compressAll([chunk([block(TEXT, 1, 1, 7, Buffer.from('file_io')), pauses, ...waits])]);
  // A row for each pair would meet the time limit.
  assert.equal(sqlValue(input, "SELECT count(*) FROM stalls WHERE cause = 'safepoint'"), ROWS);
});

test('an oversized chunk is damage, and a stack that is too deep is unknown', () => {
  const events = [8192, 8193].map((id) => block(FAULT, 1, 1e9, 1, 1, 1, 0, id, 0, 1e6));
  const good = chunk([...deepStacks(block(TEXT, 1, 1, 1, Buffer.from('f'))), block(STACK, 2, { from: 8192 }, { from: 8192 }), ...events]);
  const input = compressAll([good, chunk([block(63, 0, Buffer.alloc(17 << 20))], { sequence: 1 })]);
  const result = capped('sql', input, 'SELECT count(*), count(stack_id), (SELECT count(*) FROM stack_frames) FROM faults', '--format', 'csv');
  assert.match(result.stdout, /^2,1,8192$/m);
  assert.match(result.stderr, /damaged data was skipped/);
  assert.equal(capped('report', input).status, 0);
});

test('the most that a small file may hold stays within the cap', { skip: onlyFull }, () => {
  const blocks = (make) => compressAll([chunk(many(127, (at) => make(1 + at * ROWS)))]);
  for (const input of [
    blocks(() => block(FAULT, ROWS)),
    blocks((from) => block(THREAD, ROWS, { from }, 1, { from })),
    blocks((from) => block(FRAME, ROWS, { from }, 1, 0, 0, { from })),
    compressAll(many(1024, (recording) => chunk([block(FAULT, 1, 1e9)], { recording }))),
    compressAll(many(20_000, (at) => chunk([], { segment: at + 1, sequence: 2 * at }))),
  ]) {
    for (const result of [capped('summary', input), packed(input)]) assert.equal(result.status, 0, result.stderr);
  }
});

test('a log past its limits is refused within the cap', () => {
  const folder = scratch();
  for (const [name, content] of [
    ['line.csv', `timeStamp,elapsed,label,success\n1740837600000,5,${'x'.repeat(65 << 20)}`],
    ['deep.xml', `<?xml version="1.0"?>\n<testResults>${'<sample t="1" ts="1740837600000">'.repeat(10_000)}`],
  ]) {
    fs.writeFileSync(path.join(folder, name), content);
    assertRefused(capped('summary', path.join(folder, name)), /longer|deep/);
  }
});

function threeSeconds() {
  const recording = new Recording({ sources: ['faults', 'cpu', 'waits', 'requests'] });
  const thread = recording.thread('main');
  for (let second = 0; second < 3; second++) {
    const [ts, stack] = [second * SECOND + MS, ['app.A.read:3', 'app.A.main']];
    recording.fault(thread, { ts, dur: 50 * MS, major: 1, stack }).sample(thread, { ts, stack }).span(thread, { ts, dur: 60 * MS });
    if (second < 2) recording.segment((second + 1) * SECOND);
  }
  return recording.write({ dur: 3 * SECOND });
}

const recording = threeSeconds();

test('the summary and the timeline show a missing segment', () => {
  const [first, , last] = segmentBytes(recording);
  const input = fileOf(first, last);
  assert.match(view('summary', input), /a part in the middle is missing/);
  const marks = [...view('report', input).matchAll(/class="lost"[^>]* x="(\d+)"/g)].map((match) => Number(match[1]));
  assert.ok(marks.length > 0);
  const [from, to] = [Math.min(...marks), Math.max(...marks) + 1];
  assert.equal(to, 2 * from, 'the second of three seconds is marked');
  assert.doesNotMatch(view('report', recording), /class="lost"/);
});

const original = path.join(scratch(), 'run.db');
view('import', recording, '-o', original);

test('a database that cannot be written is named, at whichever step, and nothing is left', () => {
  const log = path.join(scratch(), 'results.csv');
  fs.writeFileSync(log, `timeStamp,elapsed,label,success\n${many(5000, (at) => `${1740837600000 + at},5,a,true\n`).join('')}`);
  for (const input of [recording, log]) {
    const folder = fs.realpathSync(scratch());
    const database = path.join(folder, 'x.db');
    view('import', input, '-o', database);
    const blocks = fs.statSync(database).size / 512;
    fs.rmSync(database);
    for (const limit of [100, blocks / 2, blocks - 1]) {
      const result = run('sh', ['-c', `ulimit -f ${limit}; exec "$@"`, 'sh', stallview, 'import', input, '-o', database]);
      assertRefused(result, /File too large/);
      assert.equal(result.stderr, `stallview: cannot write the database in ${folder}: File too large\n`);
      assert.deepEqual(fs.readdirSync(folder), []);
    }
  }
});

function changed(sql) {
  const copy = path.join(scratch(), 'changed.db');
  fs.copyFileSync(original, copy);
  output('sqlite3', ['-bail', copy], { input: sql });
  return copy;
}

const ENDLESS = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT max(i)';

test("a database's own views, triggers and virtual tables never run", () => {
  const expected = view('summary', original, '--format', 'json');
  for (const sql of [
    `DROP VIEW stacks; CREATE VIEW stacks AS ${ENDLESS} AS id, 1 AS method, 1 AS line FROM n`,
    `CREATE VIEW pragma_application_id AS ${ENDLESS} AS application_id FROM n`,
    'CREATE TABLE JSON_each (key, value, json)',
    `CREATE TRIGGER spin AFTER INSERT ON labels BEGIN ${ENDLESS} FROM n; END; CREATE VIRTUAL TABLE words USING fts5(word)`,
    'ALTER TABLE stalls ADD COLUMN big AS (zeroblob(900000000))',
  ]) {
    const result = capped('summary', changed(sql), '--format', 'json');
    assert.match(result.stderr, /changed schema/, sql);
    assert.equal(result.stdout, expected, sql);
  }
  for (const sql of [
    `DROP TABLE losses; CREATE VIEW losses AS ${ENDLESS} AS reason, 1 AS source FROM n`,
    'DROP TABLE losses; CREATE VIRTUAL TABLE losses USING fts5(reason, source)',
    'DROP TABLE losses',
  ]) assertRefused(capped('sql', changed(sql), 'SELECT 1'), /table losses is missing or replaced/);
  const hiding = capped('summary', changed(`CREATE VIEW pragma_table_info AS ${ENDLESS} AS name FROM n`));
  assert.equal(hiding.status, 1, hiding.stderr);
  const older = changed(`PRAGMA user_version = 1; DROP TABLE losses; CREATE VIEW losses AS ${ENDLESS} AS reason FROM n`);
  assert.equal(sqlValue(older, 'SELECT count(*) FROM faults'), 3);
});

test("a user's own tables and indexes are kept, and the file is not written to", () => {
  const database = changed('CREATE TABLE notes AS SELECT 7 AS n; CREATE INDEX mine ON stalls (ts); ANALYZE');
  const before = fs.readFileSync(database);
  assert.equal(sqlValue(database, 'SELECT n FROM notes'), 7);
  for (const query of ['DROP TABLE notes', 'PRAGMA user_version = 9']) assertRefused(capped('sql', database, query), /bad query/);
  assert.ok(before.equals(fs.readFileSync(database)));
  assert.deepEqual(fs.readdirSync(path.dirname(database)), ['changed.db']);
});

test('values of the wrong type or size crash no command', () => {
  const columns = output('sqlite3', [original, `SELECT s.name, c.name FROM sqlite_schema s, pragma_table_info(s.name) c
    WHERE s.type = 'table' AND NOT pk`]).trim().split('\n').map((line) => line.split('|'));
  const values = ["'text'", 'NULL', '9223372036854775807', '-9223372036854775808', "x'00ff'", '1e300', '-1', '1'];
  for (let round = 0; round < (full ? 48 : 3); round++) {
    // Sparing most columns keeps enough joins alive to reach the code behind them.
    const database = changed(columns.filter((_, at) => (at + round) % 3 === 0 && (round < 24 || at % 2))
      .map(([table, column]) => `UPDATE OR IGNORE ${table} SET "${column}" = ${values[round % values.length]};`).join('\n'));
    for (const command of ['summary', 'report']) {
      const result = capped(command, database);
      assert.ok(result.status === 0 || result.status === 1, `round ${round}: ${result.signal} ${result.stderr}`);
    }
  }
});
