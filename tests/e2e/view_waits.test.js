// Waits, safepoints and locks in made-up recordings: how they become stalls and findings.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sql, view } from '../lib/run.js';
import { EPOCH, MS, native, PID, Recording, SECOND } from '../lib/synthetic.js';

const values = (input, query) => sql(input, query).map(Object.values);
const summary = (input) => JSON.parse(view('summary', input, '--format', 'json'));
const stalls = (input) => values(input, 'SELECT cause, dur / 1e6, self_dur / 1e6 FROM stalls ORDER BY ts, id');
const NATIVE = [native('WorkerThread::run', 'libjvm.so')];

/** A JVM with two Java threads and three of its own. Times are milliseconds. */
class Jvm extends Recording {
  constructor() {
    super();
    for (const name of ['a', 'b']) this[name] = this.thread(`worker-${name}`);
    [this.vm, this.gc, this.jit] = ['VM Thread', 'GC Thread#0', 'C2 CompilerThread0'].map((name) => this.thread(name));
    this.row('source', { source: 'waits', state: 'on', from_ts: 0, to_ts: SECOND, threshold: MS });
    this.wait(this.gc, 0, 1, 'native_lock', { idle: 1, stack: NATIVE });
    this.wait(this.a, 0, 1, 'park', { idle: 1 });
  }

  span(type, thread, at, length, columns) {
    return this.row(type, { ...thread, ts: at * MS, dur: length * MS, ...columns });
  }

  wait(thread, at, length, cause, columns) {
    return this.span('wait', thread, at, length, { cause, stack: ['app.A.wait:3'], ...columns });
  }

  pause(at, length, operation, { sync = 0, last } = {}) {
    return this.span('safepoint', this.vm, at, length, { operation, sync_dur: sync * MS, last_tid: last?.tid });
  }

  ask(at, role, operation, stack) {
    return this.row('safepoint_thread', { ...this.a, ts: at * MS, role, operation, stack });
  }

  done() {
    return this.write({ dur: SECOND });
  }
}

test('a stall is counted once: a fault, then a safepoint, then a wait', () => {
  const jvm = new Jvm();
  jvm.fault(jvm.a, { ts: 10 * MS, dur: 10 * MS, major: 1 });
  jvm.wait(jvm.a, 11, 5, 'major_fault').wait(jvm.a, 16, 3, 'run_queue');
  jvm.wait(jvm.a, 100, 50, 'sleep').pause(110, 10, 'ThreadDump').pause(145, 10, 'ThreadDump');
  jvm.wait(jvm.b, 111, 9, 'safepoint');
  jvm.wait(jvm.b, 200, 90, 'park', { idle: 1 }).wait(jvm.b, 290, 2, 'run_queue', { idle: 1 });
  assert.deepEqual(stalls(jvm.done()), [
    ['major_fault', 10, 10], ['run_queue', 3, 0], ['sleep', 50, 35], ['safepoint', 10, 10], ['safepoint', 10, 10], ['run_queue', 2, 2],
  ]);
});

test('safepoints that could only be counted give their totals, and the waits of the threads', () => {
  const jvm = new Jvm().row('source', { pid: PID, source: 'jvm', state: 'partial', reason: 'stripped', from_ts: 0 });
  jvm.fact('jvm.safepoints', 7, PID).fact('jvm.safepoint_ns', 30 * MS, PID).fact('jvm.safepoint_sync_ns', 2 * MS, PID);
  const input = jvm.wait(jvm.b, 111, 9, 'safepoint').done();
  assert.deepEqual(stalls(input), [['safepoint', 9, 9]]);
  assert.match(summary(input).warnings.join(), /: 7, of 30(\.0)? ms in all, with 2(\.0+)? ms to reach/);
});

test('every pause of a cycle has its reason and the caller of System.gc()', () => {
  const jvm = new Jvm().ask(9, 'System.gc()', null, ['app.A.tidy:7']);
  jvm.span('collection', jvm.gc, 10, 100, { name: 'ZMajor', reason: 'System.gc()' });
  jvm.span('collection', jvm.gc, 70, 30, { name: 'ZMinor', reason: 'Allocation Rate' });
  jvm.pause(11, 2, 'ZMarkStartYoungAndOld').ask(49, 'asked', 'ThreadDump', ['app.A.dump']).pause(50, 2, 'ThreadDump');
  const input = jvm.pause(60, 2, 'ThreadDump').pause(75, 2, 'ZMarkEndYoung').pause(80, 2, 'ZMarkEndOld').done();
  assert.deepEqual(values(input, 'SELECT detail, method FROM stalls LEFT JOIN stacks ON stacks.id = stack_id ORDER BY ts'), [
    ['ZMarkStartYoungAndOld, System.gc()', 'app.A.tidy'], ['ThreadDump', 'app.A.dump'], ['ThreadDump', null],
    ['ZMarkEndYoung, Allocation Rate', null], ['ZMarkEndOld, System.gc()', 'app.A.tidy'],
  ]);
  assert.deepEqual(values(input, 'SELECT name FROM collections WHERE stack_id'), [['ZMajor']]);
  assert.match(summary(input).findings[0].advice[0], /calls System\.gc/);
});

test('a slow safepoint names what it waited for, and not a bystander', () => {
  const jvm = new Jvm().pause(10, 41, 'ThreadDump', { sync: 40 });
  jvm.fault(jvm.a, { ts: 5 * MS, dur: 90 * MS, major: 1, stack: ['app.A.inNative'] });
  jvm.fault(jvm.b, { ts: 9 * MS, dur: 40 * MS, major: 1, stack: ['app.B.read:12'] });
  jvm.pause(100, 31, 'Deoptimize', { sync: 30, last: jvm.b });
  for (const at of [105, 115, 125]) jvm.sample(jvm.b, { ts: at * MS, stack: ['app.B.spin:5'] });
  jvm.pause(200, 31, 'FindDeadlocks', { sync: 30, last: jvm.b });
  jvm.pause(300, 50, 'G1CollectForAllocation').wait(jvm.gc, 305, 40, 'throttled', { stack: NATIVE });
  jvm.pause(400, 20, 'G1CollectFull').fault(jvm.gc, { ts: 401 * MS, dur: 15 * MS, huge: 1 });
  for (const at of [300, 400]) jvm.span('collection', jvm.vm, at + 1, 18, { name: 'G1New', reason: 'Full' });
  const input = jvm.done();

  const detailOf = (operation) => summary(input).findings.find(({ detail }) => detail?.startsWith(operation)).detail;
  assert.match(detailOf('ThreadDump'), /slow to reach: a major page fault in app\.B\.read:12 \(thread worker-b\)/);
  assert.match(detailOf('Deoptimize'), /slow to reach: a long loop in app\.B\.spin:5/);
  assert.equal(detailOf('FindDeadlocks'), 'FindDeadlocks');
  assert.match(detailOf('G1CollectForAllocation'), /its workers were throttled/);
  assert.match(detailOf('G1CollectFull'), /its workers took huge-page faults/);
  assert.match(view('summary', input, '--format', 'markdown', '--all'), /slow to reach: a long loop/);
  assert.deepEqual(values(input, 'SELECT c.cause, c.self_dur / 1e6, p.cause AS parent FROM stalls c JOIN stalls p ON p.id = c.parent_id ORDER BY c.ts'),
    [['throttled', 40, 'safepoint'], ['thp_fault', 15, 'safepoint']]);
});

test('the rows of a lock are joined, and name the class and owner in its finding', () => {
  const jvm = new Jvm();
  jvm.span('lock', jvm.a, 10, 0, { class: 'app.Ledger', owner_tid: jvm.b.tid, stack: ['app.A.wait:3'] });
  jvm.span('lock', jvm.a, 10, 20).span('lock', jvm.a, 10, 51);
  const input = jvm.wait(jvm.a, 11, 50, 'monitor').wait(jvm.a, 100, 5, 'monitor').done();
  assert.deepEqual(values(input, 'SELECT dur / 1e6, class, owner_tid, stack_id > 0 FROM locks'), [[51, 'app.Ledger', jvm.b.tid, 1]]);
  assert.deepEqual(values(input, 'SELECT detail FROM stalls ORDER BY ts'), [['app.Ledger, held by worker-b'], [null]]);
  assert.match(summary(input).findings[0].advice[0], /owner/);
});

test('time unmounted is a wait of the virtual thread, as far as mounts were watched', () => {
  const jvm = new Jvm().row('source', { pid: PID, source: 'mounts', state: 'on', from_ts: 0, to_ts: 500 * MS });
  const mount = (vthread, at, cause, columns) => jvm.span('mount', jvm.a, at, 1, { vthread, cause, exact: 1, stack: ['app.V.run'], ...columns });
  mount(7, 9, 'sleep');
  mount(7, 9, null, { exact: 0, dur: 1.5 * MS });
  mount(7, 60, 'yield');
  mount(7, 71, null, { exact: 0 });
  mount(8, 19, 'park', { idle: 1 });
  mount(8, 40, null);
  mount(9, 99, 'net_wait');
  mount(-1, 200, 'park');
  mount(10, 399, 'park');
  const input = jvm.wait(jvm.a, 25, 5, 'file_io').done();
  assert.deepEqual(values(input, `SELECT vthread, (ts - ${EPOCH}) / 1e6, dur / 1e6, cause, idle FROM waits WHERE unmounted ORDER BY ts`), [
    [7, 10, 50, 'sleep', 0], [8, 20, 20, 'park', 1], [7, 61, 10, 'run_queue', 0], [9, 100, 100, 'net_wait', 0], [10, 400, 100, 'park', 0],
  ]);
  assert.deepEqual(values(input, `SELECT cause FROM stalls WHERE thread_id = ${jvm.a.thread_id}`), [['file_io']]);
  assert.deepEqual(values(input, 'SELECT count(*), total(self_dur < dur OR parent_id NOT NULL) FROM stalls'), [[5, 0]]);
});

test('scattered short waits, and those of the compiler, are no findings', () => {
  const jvm = new Jvm().pause(5, 4, 'Cleanup');
  for (let at = 10; at < 800; at += 100) jvm.wait(jvm.a, at, 4, 'run_queue').wait(jvm.jit, at, 90, 'run_queue', { stack: NATIVE });
  assert.deepEqual(summary(jvm.wait(jvm.b, 10, 8, 'native_lock').wait(jvm.b, 30, 2, 'file_io').done()).findings, []);
});

test('a lack of CPU is one finding, and long waits do not hide a storm of faults', () => {
  const jvm = new Jvm();
  for (let i = 1; i <= 5; i++) {
    jvm.wait(jvm.a, 100 * i, 50, 'run_queue', { stack: [`app.A.m${i}`] }).wait(jvm.b, 100 * i, 60, 'throttled', { stack: [`app.A.m${i}`] });
    jvm.fault(jvm.a, { ts: (900 + i) * MS, dur: 0.5 * MS, stack: ['app.A.touch'] });
  }
  const input = jvm.done();
  assert.deepEqual(summary(input).findings.map(({ cause, method, advice }) => [cause, method, advice.length > 0]).slice(0, 2),
    [['throttled', null, true], ['run_queue', null, true]]);
  assert.equal(summary(input).findings[2].method, 'app.A.touch');
  assert.match(view('summary', input, '--all'), /CPU throttling in many methods/);

  const latency = (by) => JSON.parse(view('latency', input, '--by', by, '--format', 'json')).map((row) => [row.key, row.count, row.threshold_ns]);
  assert.deepEqual(latency('cause'), [['throttled', 5, MS], ['run_queue', 5, MS], ['minor_fault', 5, 0]]);
  assert.deepEqual(latency('thread'), [['worker-b', 5, MS], ['worker-a', 10, MS]]);
});

test("HotSpot's timed sleeps before a monitor are one wait, and a loop of waits is not", () => {
  const jvm = new Jvm();
  const pieces = [[10, 1], [11.125, 8], [19.25, 40.75], [60.125, 5]];
  for (const [at, length] of pieces) jvm.wait(jvm.a, at, length, 'monitor');
  for (const [at, length] of pieces) jvm.wait(jvm.b, at + 100, length, 'monitor', { stack: ['java.lang.Object.wait', 'app.A.poll:4'] });
  assert.deepEqual(values(jvm.done(), "SELECT dur / 1e6 FROM waits WHERE cause = 'monitor' ORDER BY ts").flat(), [50, 5, 1, 8, 40.75, 5]);
});
