// pack: the same results from one file, cuts, and what --redact leaves.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { decompressed, fileOf, segmentBytes } from '../lib/frames.js';
import { assertRefused, run, scratch, sql, sqlValue, stallview, view } from '../lib/run.js';
import { EPOCH, MS, PID, Recording, SECOND, native } from '../lib/synthetic.js';

const values = (input, query) => sql(input, query).map(Object.values);
const summary = (...args) => JSON.parse(view('summary', ...args, '--format', 'json'));

function pack(input, ...options) {
  const file = path.join(scratch(), 'ticket.stall');
  view('pack', input, '-o', file, ...options);
  return file;
}

/** A segment a second, for six seconds, each with a fault in a method of its own. */
function sixSeconds(options = {}, ending = {}) {
  const recording = new Recording({ sources: ['faults', 'cpu', 'waits', 'requests'], ...options });
  const [worker, sleeper] = [recording.thread('java'), recording.thread('sleeper')];
  recording.row('thread', { id: 3, pid: PID, tid: 9, name: 'early', from_ts: 0, to_ts: SECOND });
  recording.fact('recorder.cpu_ns', SECOND).fact('jvm.version', '21', PID);
  for (let i = 0; i < 6; i++) {
    const ts = i * SECOND + 500 * MS;
    recording.fault(worker, { ts, dur: (i + 1) * 20 * MS, major: 1, path: '/data/a', stack: [`app.A.step${i}:7`, 'app.A.main'] });
    if (i === 3) {
      recording.row('wait', { ...sleeper, ts: SECOND, dur: 2 * SECOND, cause: 'sleep', idle: 1 });
      recording.row('loss', { ts: 3 * SECOND, dur: MS, source: 'faults', count: 5, reason: 'the ring was full' });
    }
    if (i === 4) recording.row('thread', { id: 1, pid: PID, tid: worker.tid, name: 'worker-1' });
    if (i < 5) recording.segment((i + 1) * SECOND);
  }
  return recording.write({ dur: 6 * SECOND, ...ending });
}

const whole = sixSeconds();
const CONTENT = `SELECT r.host, r.ts, r.dur, complete, f.ts AS fault_ts, path, name, (SELECT text FROM stacks WHERE id = stack_id)
  FROM recordings r JOIN faults f ON f.recording_id = r.id JOIN threads t ON t.id = thread_id ORDER BY 1, 5`;

test('a pack is one private, smaller file with the same results', () => {
  const file = pack(whole);
  assert.equal(fs.statSync(file).mode & 0o777, 0o600);
  assert.deepEqual(fs.readdirSync(path.dirname(file)), ['ticket.stall']);
  assert.ok(fs.statSync(file).size < Buffer.concat(segmentBytes(whole)).length);
  assert.deepEqual(summary(file), summary(whole));
  assert.deepEqual(values(file, CONTENT), values(whole, CONTENT));
});

test('recordings that come mixed, out of order and twice stay apart', () => {
  const [a, b] = [segmentBytes(whole), segmentBytes(sixSeconds({ id: 2, host: 'other' }))];
  const mixed = fileOf(a[5], b[0], a[0], a[1], ...b.slice(1), a[1], ...a.slice(2));
  assert.equal(values(mixed, CONTENT).length, 12);
  assert.deepEqual(values(pack(mixed), CONTENT), values(mixed, CONTENT));
});

test('a cut equals the filters, is no damage, and holds nothing of the rest', () => {
  const range = ['--from', '2s', '--to', '4s'];
  const file = pack(whole, ...range);
  assert.deepEqual(summary(file).findings, summary(whole, ...range).findings);
  assert.deepEqual(summary(file).findings.map(({ method }) => method), ['app.A.step3', 'app.A.step2']);
  const [from, to] = [2, 4].map((second) => String(EPOCH + BigInt(second * SECOND)));
  assert.deepEqual(values(file, `SELECT ts, dur, complete, (SELECT sum(count) FROM losses), (SELECT count(*) FROM waits),
    (SELECT group_concat(name) FROM threads), (SELECT group_concat(key) FROM facts) FROM recordings`),
  [[from, 2 * SECOND, 1, 5, 1, 'worker-1,sleeper', 'jvm.version']]);
  assert.deepEqual(values(file, 'SELECT DISTINCT from_ts, to_ts FROM sources'), [[from, to]]);
  assert.deepEqual(decompressed(file).match(/step\d/g), ['step2', 'step3']);
  const both = fileOf(fs.readFileSync(file), fs.readFileSync(pack(whole, '--from', '4s')));
  assert.equal(sqlValue(both, 'SELECT count(*) FROM faults'), 4);
});

test('a request that crosses the edge of a cut keeps its causes', () => {
  const recording = new Recording({ sources: ['faults', 'waits', 'requests'] });
  const [worker, other] = [recording.thread('worker'), recording.thread('other')];
  for (let i = 0; i < 200; i++) recording.span(worker, { ts: i * 2 * MS, dur: MS });
  recording.span(worker, { ts: 900 * MS, dur: 300 * MS });
  for (const thread of [worker, other]) recording.fault(thread, { ts: 1050 * MS, dur: 100 * MS, major: 1 });
  const folder = recording.write({ dur: 2 * SECOND });
  const file = pack(folder, '--to', '1s');
  assert.deepEqual(values(file, "SELECT dur FROM request_causes WHERE cause = 'major_fault'"), [[100 * MS]]);
  assert.equal(sqlValue(file, 'SELECT count(*) FROM faults'), 1);
});

test('damage stays visible, unless the cut leaves it out', () => {
  const damaged = fileOf(...segmentBytes(whole).filter((_, at) => at !== 1));
  const STATE = 'SELECT complete, l.ts, l.dur, source, count, reason FROM recordings, losses l ORDER BY 2';
  const file = pack(damaged);
  assert.deepEqual(values(file, STATE), values(damaged, STATE));
  assert.match(run(stallview, ['summary', pack(file, '--to', '3s')]).stderr, /middle is missing/);
  assert.equal(run(stallview, ['summary', pack(damaged, '--from', '3s')]).stderr, '');
  assert.match(run(stallview, ['summary', pack(sixSeconds({}, { end: false }))]).stderr, /end is missing/);
});

test('events whose stacks were in a damaged frame are counted, also in a pack', () => {
  const recording = new Recording();
  const thread = recording.thread('main');
  for (const ts of [1, 2, 3]) recording.sample(thread, { ts: ts * SECOND, stack: ['app.A.main'] }).chunk();
  const [bytes] = segmentBytes(recording.write());
  bytes[30] ^= 1;
  const damaged = fileOf(bytes);
  for (const input of [damaged, pack(damaged)]) assert.equal(sqlValue(input, "SELECT count FROM losses WHERE source = 'stacks'"), 2);
});

test('what cannot be packed is refused, and nothing is left or replaced', () => {
  const [inputs, outputs] = [scratch(), scratch()];
  const [database, log, out] = [`${inputs}/a.db`, `${inputs}/a.jtl`, `${outputs}/a.stall`];
  view('import', whole, '-o', database);
  fs.writeFileSync(log, 'timeStamp,elapsed,label,success\n1740837600000,5,home,true\n');
  const file = pack(whole);
  for (const [args, pattern, status] of [
    [[database, '-o', out], /database, which cannot be packed/, 1],
    [[log, '-o', out], /log, which cannot be packed/, 1],
    [[whole, '--requests', log, '-o', out], /log cannot be packed/, 2],
    [[fileOf(Buffer.from('hello')), '-o', out], /not a recording/, 1],
    [[whole, '--from', '1h', '-o', out], /leave nothing/, 1],
    [[whole], /needs -o/, 2],
    [[whole, '-o', file], /already exists/, 1],
    [[file, '-o', file, '--force'], /is the input/, 1],
    [[whole, '-o', `${whole}/000001.stall`, '--force'], /part of the recording/, 1],
  ]) assertRefused(run(stallview, ['pack', ...args]), pattern, status);
  assert.deepEqual(fs.readdirSync(outputs), []);
  view('pack', whole, '--to', '1s', '-o', file, '--force');
  assert.equal(sqlValue(file, 'SELECT count(*) FROM faults'), 1);
});

test('--redact leaves no planted secret, and findings still group', () => {
  const recording = new Recording({ host: 'SECRETbox.corp', sources: ['faults', 'sql', 'files', 'dns'] });
  const plain = ['http-nio-8080-exec-7', 'I/O dispatcher 1', 'ForkJoinPool.commonPool-worker-2', 'GC Thread#0'];
  const [thread] = [
    ...plain, 'RMI TCP Connection(3)-10.77.66.5', 'OkHttp https://SECRET.example/x', 'main-SendThread(SECRET:2181)', 'io-fe80::77.66',
    'tail /home/ann SECRET/log', 'pool-secretBOX-3', 'SECRETdb-reader', 'ip-10-77-66-5-io', 'ann@SECRET', 'to-SECRET.example-1', 'to-SECRET.example-2',
  ].map((name) => recording.thread(name));
  for (const [key, value] of [
    ['process.command', 'java -Dx=SECRET'], ['cgroup.path', '/SECRET'], ['jvm.flag.HeapDumpPath', '/SECRET'], ['new.SECRET', '1'],
    ['host.name', 'SECRET'], ['host.address', '10.77.66.5'], ['jvm.flag.MaxHeapSize', '1024'], ['thp.enabled', 'always'],
  ]) recording.fact(key, value, PID);
  const probe = 'uprobe:/opt/SECRET/a.so:charge';
  recording.row('source', { source: probe, state: 'unavailable', reason: "no library 'SECRET' is loaded", from_ts: 0 });
  recording.row('loss', { ts: 1, source: 'trace', count: 1, reason: `the rate limit of ${probe}` });
  recording.row('jit_code', { pid: PID, address: 1, size: 1, name: 'JS:*pay /srv/my SECRET.js:3', from_ts: 0 });
  recording.row('class_change', { ...thread, ts: 1, class: 'Script$\\^SECRET\\_', loaded: 1 });
  const stack = [native('[libSECRET.so]', 'libSECRET.so'), native('read', 'libc.so.6'), native('f', '/SECRET/libc.so.6'),
    'py::f:/SECRET.py', { name: 'app.Shop.pay', file: 'Shop.java', kind: 'java', line: 3 }];
  ['/SECRET/a', '/SECRET/a', '/SECRET/b'].forEach((file, at) => recording.fault(thread, { ts: at * SECOND, dur: 50 * MS, major: 1, path: file, stack }));
  [
    ['sql', 'mysql', 'SELECT SECRET WHERE a IN (?, ?)'], ['sql', 'mysql', 'SELECT SECRET WHERE a IN (?, ?, ?)'],
    ['files', 'open', '/SECRET/a'], ['dns', 'lookup', 'SECRETdb.corp'], ['trace', probe, 'SECRET'],
  ].forEach(([source, name, text], at) => recording.row('trace', { ...thread, ts: (4 + at) * SECOND, dur: 90 * MS, source, name, text, count: 1, stack }));
  const folder = recording.write();

  const SECRET = /secret|77.66/i;
  assert.match(decompressed(pack(folder)), SECRET);
  const file = pack(folder, '--redact');
  assert.doesNotMatch(decompressed(file), SECRET);
  const findings = (input) => summary(input).findings.map(({ cause, count, total_ns }) => [cause, count, total_ns]);
  assert.deepEqual(findings(file), findings(folder));
  assert.deepEqual(values(file, `SELECT (SELECT count(DISTINCT path) FROM faults), (SELECT count(*) FROM faults JOIN traces ON path = text),
    (SELECT count(DISTINCT text) FROM traces WHERE source = 'sql'), (SELECT count(*) - count(DISTINCT pool) FROM threads)`), [[2, 2, 1, 1]]);
  assert.deepEqual(values(file, 'SELECT name FROM threads ORDER BY tid LIMIT 4').flat(), plain);
  assert.deepEqual(values(file, "SELECT file FROM frames WHERE name IN ('read', 'app.Shop.pay') ORDER BY 1").flat(), ['Shop.java', 'libc.so.6']);
  assert.deepEqual(values(file, 'SELECT key FROM facts ORDER BY 1').flat(), ['jvm.flag.HeapDumpPath', 'jvm.flag.MaxHeapSize', 'pack.redacted', 'thp.enabled']);
});
