// Import: what the tables hold for whole, joined, damaged and hostile recordings, and the cache.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertRefused, output, run, scratch, sql, sqlValue, stallview, start, until, view } from '../lib/run.js';
import { EPOCH, MS, Recording, SECOND, US, kernel, native } from '../lib/synthetic.js';

const values = (input, query) => sql(input, query).map(Object.values);
const segments = (folder) => fs.readdirSync(folder).map((name) => fs.readFileSync(path.join(folder, name)));

function fileOf(...parts) {
  const file = path.join(scratch(), 'joined');
  fs.writeFileSync(file, Buffer.concat(parts));
  return file;
}

/** Three segments of two chunks, with a fault in each chunk. The thread is renamed in the last. */
function threeSegments(options = {}, ending = {}) {
  const recording = new Recording(options);
  const thread = recording.thread('java');
  for (let i = 1; i <= 6; i++) {
    recording.fault(thread, { ts: i * SECOND, dur: MS, stack: ['app.A.work:7', 'app.A.main'] });
    if (i === 5) recording.row('thread', { id: 1, pid: thread.pid, tid: thread.tid, name: 'worker-1' });
    if (i < 6) recording[i % 2 ? 'chunk' : 'segment']();
  }
  return recording.write(ending);
}

test('events keep their columns, at Unix time', () => {
  const recording = new Recording();
  const thread = recording.thread('main');
  const stack = [kernel('filemap_fault'), 'app.A.read:12', 'app.A.main'];
  recording.fault(thread, { ts: 5, dur: MS, cpu: 3, major: 1, address: 0x7f0000001000, path: '/d', vthread: -1, stack });
  const folder = recording.write({ dur: SECOND });
  assert.deepEqual(values(folder, 'SELECT ts, dur, cpu, major, address, region, path, vthread FROM faults'), [
    [String(EPOCH + 5n), MS, 3, 1, 0x7f0000001000, 'file', '/d', -1],
  ]);
  assert.deepEqual(values(folder, 'SELECT text, method, line, complete FROM stacks'), [
    ['app.A.main;app.A.read;filemap_fault', 'app.A.read', 12, 1],
  ]);
  assert.deepEqual(values(folder, 'SELECT host, ts, dur, complete FROM recordings'), [
    ['test-host', String(EPOCH), SECOND, 1],
  ]);
});

test('a pool is a name without its counter', () => {
  const pools = {
    'http-nio-8080-exec-7': 'http-nio-8080-exec',
    'GC Thread#3': 'GC Thread',
    'C2 CompilerThread0': 'C2 CompilerThread',
    'pool-2-thread-5': 'pool-2-thread',
    'nioEventLoopGroup-3-1': 'nioEventLoopGroup-3',
    'qtp123-45': 'qtp123',
    'Worker (12)': 'Worker',
    'G1 Service': 'G1 Service',
    42: '42',
  };
  const recording = new Recording();
  for (const name of Object.keys(pools)) recording.thread(name);
  assert.deepEqual(Object.fromEntries(values(recording.write(), 'SELECT name, pool FROM threads')), pools);
});

test('the method is the application\'s own, and the place falls back', () => {
  const recording = new Recording();
  const thread = recording.thread('main');
  for (const stack of [
    ['java.nio.Bits.copy', 'io.netty.Buf.get', 'app.A$$Lambda.run', 'app.A.inner', 'app.A.outer'],
    ['java.nio.Bits.copy', 'io.netty.Buf.get', 'java.lang.Thread.run'],
    [native('memcpy'), 'java.nio.Bits.copy'],
    [kernel('clear_page'), native('[libc.so.6]'), native('touch'), native('main')],
    [kernel('clear_page'), native('[unknown]')],
  ])
    recording.sample(thread, { ts: 1, stack });
  assert.deepEqual(values(recording.write(), 'SELECT method, place FROM stacks ORDER BY id'), [
    ['app.A.inner', 'app.A.inner'],
    [null, 'io.netty.Buf.get'],
    [null, 'java.nio.Bits.copy'],
    [null, 'touch'],
    [null, null],
  ]);
});

const OVERVIEW = `SELECT (SELECT count(*) FROM faults), (SELECT count(stack_id) FROM faults),
  (SELECT count(*) FROM stacks), (SELECT group_concat(name) FROM threads), min(complete) FROM recordings`;

test('segments may be joined in any order, twice, and with other recordings', () => {
  const folder = threeSegments();
  const [a, b, c] = segments(folder);
  for (const input of [folder, fileOf(a, b, c), fileOf(c, a, b, a, c)])
    assert.deepEqual(values(input, OVERVIEW), [[6, 6, 1, 'worker-1', 1]]);
  const other = threeSegments({ id: 2 });
  const database = path.join(scratch(), 'both.db');
  view('import', folder, other, '-o', database);
  for (const input of [database, fileOf(a, ...segments(other), b, c)])
    assert.deepEqual(values(input, OVERVIEW), [[12, 12, 1, 'worker-1,worker-1', 1]]);
});

test('a damaged recording is read as far as it can be, with a warning each time', () => {
  const [a, b, c] = segments(threeSegments());
  const flipped = Buffer.from(b);
  flipped[30] ^= 0xff;
  for (const [input, expected, warning] of [
    [fileOf(a, flipped, c), [5, 4], /damaged/], // The chunk after it lost its stack's definition.
    [fileOf(a, c), [4, 4], /middle is missing/],
    [fileOf(c), [2, 2], /start is missing/],
    [fileOf(a, b, c.subarray(0, -5)), [5, 5], /damaged/],
  ]) {
    for (let again = 0; again < 2; again++) {
      const result = run(stallview, ['summary', input]);
      assert.equal(result.status, 0);
      assert.match(result.stderr, warning);
    }
    assert.deepEqual(values(input, OVERVIEW), [[...expected, 1, 'worker-1', 0]]);
    assert.ok(sqlValue(input, "SELECT count(*) FROM losses WHERE source = 'recording'") > 0);
  }
  const killed = threeSegments({}, { end: false });
  assert.equal(sqlValue(killed, 'SELECT complete FROM recordings'), 0);
  assert.match(run(stallview, ['summary', killed]).stderr, /end is missing/);
});

test('hostile ids, times and cycles break no command', () => {
  const extremes = ['0', '1', '-1', '2', '4194305', '9223372036854775807', '-9223372036854775808'];
  const recording = new Recording();
  recording.sample(recording.thread('main'), { ts: 1, stack: ['app.A.main'] });
  for (const a of extremes) {
    for (const b of extremes) {
      recording.raw(`frame id=${a} name=x kind=${b} line=${b}`);
      recording.raw(`node id=${a} back=${b} frame=1`).raw(`stack id=${b} leaf=${a} state=${a}`);
      const event = `ts=${a} dur=${b} tid=${a} thread_id=${b} stack_id=${a}`;
      recording.raw(`fault ${event} weight=${a} weight_count=${b} huge=${a}`).raw(`reclaim ${event}`);
      recording.raw(`loss ts=${a} dur=${b} count=${a} source=faults`);
    }
  }
  const folder = recording.write();
  for (const by of ['cause', 'method', 'pool']) view('latency', folder, '--by', by, '--histogram');
  view('report', folder);
  view('flame', folder, '--kind', 'fault');
  assert.ok(JSON.parse(view('summary', folder, '--format', 'json')).findings.length > 0);
  assert.equal(sqlValue(folder, 'SELECT count(*) FROM faults'), extremes.length ** 2);
  assert.equal(sqlValue(folder, 'SELECT count(*) FROM stalls WHERE self_dur NOT BETWEEN 0 AND dur'), 0);
});

test('stalls nest, and count each nanosecond once', () => {
  const recording = new Recording();
  const [thread, other] = [recording.thread('a'), recording.thread('b')];
  recording.fault(thread, { ts: MS, dur: 10 * MS, huge: 1, stack: ['app.A.huge'] });
  recording.row('reclaim', { ...thread, ts: 2 * MS, dur: 3 * MS });
  recording.row('compaction', { ...thread, ts: 4 * MS, dur: 2 * MS });
  recording.row('reclaim', { ...other, ts: 2 * MS, dur: MS });
  recording.fault(thread, { ts: 22 * MS, dur: 30 * US, weight: 120 * US, weight_count: 3, stack: ['app.A.fast'] });
  recording.fault(thread, { ts: 20 * MS, dur: 50 * US });
  recording.row('reclaim', { ...thread, ts: 20 * MS + 1, dur: 20 * US });
  recording.fault(thread, { ts: 21 * MS, dur: 40 * US });
  recording.fault(thread, { ts: 21.5 * MS, dur: 9 * US, major: 1 });
  recording.fault(thread, { ts: 23 * MS, dur: 3 * US }).fault(thread, { ts: 24 * MS, dur: 4 * US });
  const query = `SELECT s.cause, s.self_dur / 1000, s.count, method, p.cause AS parent FROM stalls s
    LEFT JOIN stacks ON stacks.id = s.stack_id LEFT JOIN stalls p ON p.id = s.parent_id ORDER BY s.tid, s.ts`;
  assert.deepEqual(values(recording.write(), query), [
    ['thp_fault', 6000, 1, 'app.A.huge', null],
    ['reclaim', 2000, 1, 'app.A.huge', 'thp_fault'],
    ['compaction', 2000, 1, 'app.A.huge', 'thp_fault'],
    ['minor_fault', 30, 1, 'app.A.fast', null],
    ['reclaim', 20, 1, 'app.A.fast', 'minor_fault'],
    ['major_fault', 9, 1, null, null],
    ['minor_fault', 70, 2, 'app.A.fast', null],
    ['minor_fault', 7, 2, null, null],
    ['reclaim', 1000, 1, null, null],
  ]);
});

test('the cache is private, bounded, and notices a recording that has grown', async (t) => {
  const env = { XDG_CACHE_HOME: scratch() };
  const cache = path.join(env.XDG_CACHE_HOME, 'stallview');
  const query = (input) => ['sql', input, 'SELECT count(*) AS n FROM faults', '--format', 'csv'];
  const [a, b] = segments(threeSegments());
  const file = fileOf(a);
  const racers = [1, 2, 3].map(() => start(t, stallview, query(file), { env }));
  for (const racer of racers) assert.equal((await racer.wait()).stdout, 'n\n2\n');
  const entry = path.join(cache, fs.readdirSync(cache)[0]);
  const { ino, mode } = fs.statSync(entry);
  assert.equal((mode | fs.statSync(cache).mode) & 0o77, 0);
  output(stallview, query(file), { env });
  assert.equal(fs.statSync(entry).ino, ino, 'it is reused');
  fs.writeFileSync(entry, 'spoiled');
  assert.equal(output(stallview, query(file), { env }), 'n\n2\n');
  fs.appendFileSync(file, b);
  assert.equal(output(stallview, query(file), { env }), 'n\n4\n');
  assert.equal(fs.readdirSync(cache).length, 1);
  output(stallview, query(fileOf(a)), { env: { ...env, STALLVIEW_CACHE_SIZE: '1K' } });
  assert.equal(fs.readdirSync(cache).length, 1);

  const TMPDIR = scratch();
  assert.equal(output(stallview, query(file), { env: { XDG_CACHE_HOME: file, TMPDIR } }), 'n\n4\n');
  assert.deepEqual(fs.readdirSync(TMPDIR), []);
});

test('import replaces nothing unasked, and leaves nothing when it fails or is stopped', async (t) => {
  const recording = threeSegments();
  const folder = scratch();
  const database = path.join(folder, 'run.db');
  assertRefused(run(stallview, ['import', recording, fileOf(Buffer.from('text')), '-o', database]), /not a recording/);
  assert.deepEqual(fs.readdirSync(folder), []);

  const pipe = path.join(scratch(), 'pipe');
  output('mkfifo', [pipe]);
  const waiting = start(t, stallview, ['import', pipe, '-o', database]);
  await until('the temporary file', () => fs.readdirSync(folder).length);
  waiting.kill('SIGINT');
  assert.equal((await waiting.wait()).signal, 'SIGINT');
  assert.deepEqual(fs.readdirSync(folder), []);

  fs.writeFileSync(database, 'precious');
  assertRefused(run(stallview, ['import', recording, '-o', database]), /already exists/);
  assert.equal(fs.readFileSync(database, 'utf8'), 'precious');
  view('import', recording, '-o', database, '--force');
  assert.equal(view('summary', database), view('summary', recording));
  assert.deepEqual(fs.readdirSync(folder), ['run.db']);
});

test('a database that cannot be written is blamed on its folder, not on the recording', () => {
  const recording = new Recording();
  const thread = recording.thread('java');
  for (let i = 0; i < 600; i++) recording.fault(thread, { ts: i * MS, dur: MS, stack: [`app.A.${'m'.repeat(4000)}${i}`] });
  const folder = fs.realpathSync(scratch());
  const args = ['--fsize=1500000', stallview, 'import', recording.write(), '-o', path.join(folder, 'run.db')];
  assert.equal(run('prlimit', args).stderr, `stallview: cannot write the database in ${folder}: File too large\n`);
  assert.deepEqual(fs.readdirSync(folder), []);
});
