// The heap, the JVM's own locks and the compiler, in made-up recordings.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { interprets, Jvm, keeping, runsIn } from '../lib/advice.js';
import { view } from '../lib/run.js';
import { java, MS, native, PID, SECOND } from '../lib/synthetic.js';

const inJvm = (...names) => names.map((name) => native(name, 'libjvm.so'));
const ALLOCATING = inJvm('G1CollectedHeap::attempt_allocation_slow', 'MemAllocator::allocate');
const firstOf = (happen) => happen(new Jvm()).summary().findings[0];

test('a heap is full, growing or neither, by what collections keep', () => {
  const states = [[1900, 1800, 1850, 1900], [300, 400, 500, 600], [300, 1900, 310, 305]].map((kept) => firstOf(keeping(...kept)).heap.state);
  assert.deepEqual(states, ['full', 'growing', 'churning']);
});

test('large arrays that pile up between two collections are no growth', () => {
  const jvm = new Jvm().pause('G1CollectFull', { reason: 'Allocation Failure' }).read([300, 500, 700, 900], { collections: 1 });
  assert.equal(jvm.summary().findings[0].heap.state, 'churning');
});

test('what only young collections kept does not make a heap full', () => {
  const jvm = new Jvm().pause('G1CollectForAllocation').read([1800, 1800]);
  jvm.row('collection', { ...jvm.vm, ts: 2000, dur: 40 * MS, name: 'G1New', reason: 'G1 Evacuation Pause' });
  assert.equal(jvm.summary().findings[0].heap.state, 'churning');
});

test('a preventive collection is one for humongous arrays if such an array asked for it', () => {
  const findingsOf = (frame) => new Jvm().pause('G1TryInitiateConcMark', { reason: 'G1 Humongous Allocation' })
    .pause('G1CollectForAllocation', { reason: 'G1 Preventive Collection', through: inJvm(`G1CollectedHeap::${frame}`) })
    .summary().findings.map(({ count, advice_parts: [first] }) => [count, first.rule === 'smaller_arrays']).sort();
  assert.deepEqual(findingsOf('attempt_allocation_humongous'), [[2, true]]);
  assert.deepEqual(findingsOf('attempt_allocation_slow'), [[1, false], [1, true]]);
});

test("waits for the heap's lock at many lines are one finding with the pause", () => {
  const jvm = new Jvm().pause('G1CollectForAllocation');
  for (let i = 0; i < 16; i++)
    jvm.row('wait', { ...jvm.thread(`http-${i}`), ts: 0, dur: 70 * MS, cause: 'alloc_stall', stack: [...inJvm('Mutex::lock'), ...ALLOCATING, `app.A.line${i}:1`] });
  assert.deepEqual(jvm.summary().findings.map(({ cause, method, count }) => [cause, method, count]), [['safepoint', null, 1]]);
});

test('a wait for a lock of the JVM is followed to the thread that was stalled under it', () => {
  const jvm = new Jvm();
  const holder = jvm.thread('holder');
  jvm.serve((_, { ts, stack }) => {
    jvm.row('wait', { ...holder, ts, dur: 58 * MS, cause: 'file_io', stack: [...ALLOCATING, 'app.B.other:2'] });
    jvm.row('wait', { ...jvm.worker, ts: ts + MS, dur: 58 * MS, cause: 'alloc_stall', stack: [...inJvm('Mutex::lock'), ...ALLOCATING, ...stack] });
  });
  assert.deepEqual(jvm.summary().findings.map(({ cause, method }) => [cause, method]), [['file_io', 'app.B.other']]);
});

test('interpreted code has its reason', () => {
  const compiledBefore = (jvm) => interprets('on')(jvm.row('jit_code', { from_ts: 0, pid: PID, address: 4096, size: 100, name: 'app.A.rank' }));
  const reasons = [interprets('on'), compiledBefore, interprets('full')].map((happen) => firstOf(happen).evidence.split(',')[0]);
  assert.deepEqual(reasons, ['not compiled yet', 'deoptimised', 'the code cache is full']);
});

test('a range of lines is marked, and the finding names the flag for exact ones', () => {
  const jvm = runsIn({ ...java('app.A.rank'), notes: 1, lines: [12, 15] })(new Jvm());
  assert.deepEqual(jvm.summary().findings[0].approximate, { from_line: 12, to_line: 15 });
  assert.match(view('summary', jvm.write()), /A\.rank:~12-15[^]*approximate[^]*-XX:\+DebugNonSafepoints/);
});

test('a JVM that is warming up is said to be so, with the time to leave out', () => {
  const warmUpOf = (seconds) => {
    const jvm = new Jvm();
    const compiler = jvm.thread('C2 CompilerThread0');
    for (const second of seconds)
      for (let i = 0; i < 50; i++) jvm.sample(compiler, { ts: second * SECOND + i * 20 * MS, stack: inJvm('Compile::Optimize') });
    jvm.row('wait', { ...jvm.worker, ts: 9 * SECOND, dur: 200 * MS, cause: 'sleep', stack: ['app.A.work:7'] });
    return view('summary', jvm.write()).replace(/\s+/g, ' ').match(/The JVM was still warming up.*?out\./)?.[0];
  };
  assert.match(warmUpOf([0, 1, 2]), /compilers took 1\.5\d s of CPU in the first 3\.00 s\. --from 3s/);
  assert.equal(warmUpOf([6]), undefined);
});

test('waits for a late thread that no sample met go with the sampled ones, if those agree', () => {
  const lateIn = (methods) => {
    const jvm = new Jvm();
    [20, 20, 6, 6, 6, 40].forEach((millis, i) => {
      const ts = (i + 1) * 100 * MS;
      jvm.row('safepoint', { ...jvm.vm, ts, sync_dur: millis * MS, dur: (millis + 1) * MS, operation: 'G1CollectForAllocation' });
      if (methods[i]) jvm.sample(jvm.worker, { ts: ts + 15 * MS, stack: [methods[i]] });
    });
    return jvm;
  };
  const countsWith = (methods) => Object.fromEntries(lateIn(methods).summary().findings.map(({ method, count }) => [method, count]));
  assert.match(view('summary', lateIn(['app.A.copy:3', 'app.A.copy:3']).write(), '--all').replace(/\s+/g, ' '), /of 5 pauses \(3 inferred\)/);
  assert.deepEqual(countsWith(['app.A.copy:3', 'app.A.copy:3']), { 'app.A.copy': 5, null: 1 });
  assert.deepEqual(countsWith(['app.A.copy:3', 'app.A.sum:9']), { 'app.A.copy': 1, 'app.A.sum': 1, null: 4 });
});
