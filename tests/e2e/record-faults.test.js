// The count, time and place of faults, against what the faulting process itself measured.
import assert from 'node:assert/strict';
import {
  assertAtLeast, assertNear, attach, evictedFile, inRange, native, recordSteps, recorderTest,
  startWorkload, suspend,
} from '../lib/record.js';
import { sql, sqlValue, stallrecStatic } from '../lib/run.js';

const MILLION = 1_000_000;

function countFaults(recording) {
  return sql(recording, `
    SELECT (SELECT count(*) FROM faults) AS stored,
           (SELECT total(count) FROM losses WHERE source = 'faults') AS lost,
           (SELECT total(count) FROM fault_totals) AS counted`)[0];
}

const median = (values) => values.sort((a, b) => a - b)[values.length >> 1];

recorderTest('a million faults at full speed are all stored, by the static recorder', async (t) => {
  const { recording, truths: [truth] } =
    await recordSteps(t, native('storm'), [MILLION], [], stallrecStatic);
  const { stored, lost, counted } = countFaults(recording);
  t.diagnostic(`getrusage ${truth.faults}, stored ${stored}, lost ${lost}, totals ${counted}`);

  assertAtLeast(truth.faults, MILLION, 'faults taken');
  assert.equal(lost, 0);
  assertNear(stored, truth.faults, 0.001, 'rows');
  assertNear(counted, truth.faults, 0.001, 'fault_totals');
});

recorderTest('with a tiny ring, stored and lost faults add up', async (t) => {
  const workload = await startWorkload(t, native('storm'));
  const watch = await attach(t, workload, ['--ring-size', '4K']);
  const running = await workload.step(MILLION - 10_000);
  // However fast the recorder is, the ring overflows while it is stopped.
  await suspend(watch.recorder);
  const stopped = await workload.step(10_000);
  watch.recorder.kill('SIGCONT');
  const recording = await watch.stop();
  const taken = running.faults + stopped.faults;
  const { stored, lost, counted } = countFaults(recording);
  t.diagnostic(`getrusage ${taken}, stored ${stored}, lost ${lost}, totals ${counted}`);

  assertAtLeast(stored, 1, 'stored');
  assertAtLeast(lost, 5000, 'lost');
  assertNear(stored + lost, taken, 0.001, 'stored and lost');
  assertNear(counted, taken, 0.001, 'fault_totals');
});

recorderTest('the stacks of a storm carry its time, and the totals its histogram', async (t) => {
  const { recording, truths: [truth] } = await recordSteps(t, native('storm'), [100_000]);
  const [sums] = sql(recording, `
    SELECT count(*) AS count, sum(dur) AS dur, sum(weight) AS weight,
           count(stack_id) AS stacks,
           sum(weight) FILTER (WHERE stack_id IN (
               SELECT stack_id FROM stack_frames WHERE name = 'touch_pages')) AS in_loop,
           sum(dur) FILTER (WHERE ${inRange(truth)}) AS in_pages
    FROM faults`);
  assertNear(sums.count, truth.faults, 0.001, 'rows');
  assert.equal(sqlValue(recording, `SELECT count(*) FROM faults WHERE ${inRange(truth)}`), 100_000);
  assertNear(sums.weight, sums.dur, 0.01, 'weights');
  // One first touch outside the loop can be slow. So the loop is held against the faults in its own pages.
  assertNear(sums.in_loop, sums.in_pages, 0.02, 'weight of the faulting function');
  assert.ok(sums.stacks < sums.count / 2, 'most fast faults take no stack');
  assertNear(sqlValue(recording, "SELECT sum(self_dur) FROM stalls WHERE cause GLOB '*_fault'"), sums.dur, 0.01, 'stalls');
  assertNear(sqlValue(recording, 'SELECT sum(total_ns) FROM fault_totals'), sums.dur, 0.001, 'totals');

  const buckets = sql(recording, `
    SELECT min_ns, sum(count) AS counted,
           (SELECT count(*) FROM faults WHERE dur BETWEEN min_ns AND max_ns) AS stored
    FROM fault_totals GROUP BY min_ns, max_ns`);
  for (const { min_ns: from, counted, stored } of buckets) {
    assert.ok(Math.abs(counted - stored) <= sums.count / 1000, `from ${from}: ${counted}, ${stored}`);
  }
});

recorderTest('faults held for 5 ms have the right length and wall-clock time', async (t) => {
  const { recording, workload, truths } = await recordSteps(t, native('held'), Array(50).fill(''));
  const pages = { address: truths[0].address, size: 50 * workload.ready.page_size };
  const rows = sql(recording, `
    SELECT address, ts, dur, tid, weight, (SELECT text FROM stacks WHERE id = stack_id) AS stack
    FROM faults WHERE ${inRange(pages)} ORDER BY ts`);
  assert.deepEqual(rows.map((row) => row.address), truths.map((truth) => truth.address));

  const lengthError = median(rows.map((row, at) => Math.abs(row.dur / truths[at].dur - 1)));
  const timeError = median(rows.map((row, at) => Math.abs(Number(BigInt(row.ts) - BigInt(truths[at].ts)))));
  t.diagnostic(`median error: ${(lengthError * 100).toFixed(2)}% in length, ${timeError} ns in time`);
  assert.ok(lengthError <= 0.05, `lengths are off by ${lengthError}`);
  assert.ok(timeError <= 1e6, `times are off by ${timeError} ns`);
  for (const row of rows) {
    assertAtLeast(row.dur, 5e6, 'length');
    assert.equal(row.tid, workload.pid);
    assert.equal(row.weight, row.dur, 'a slow fault stands for itself');
    assert.match(row.stack, /main;read_held_page/);
  }
});

recorderTest('faults are placed in anonymous memory, a stack or a file', async (t) => {
  const file = evictedFile("it's a file.dat", 1);
  const { recording, workload, truths: [anon, stack, refused, mapped, reused] } =
    await recordSteps(t, native('regions'), ['anon', 'stack', 'refused', `file ${file}`, 'anon']);
  const kinds = (where) => sql(recording, `
    SELECT region, path, major, huge, count(*) AS count FROM faults WHERE ${where}
    GROUP BY region, path, major, huge ORDER BY min(ts)`);
  const pages = anon.size / workload.ready.page_size;
  const fresh = { region: 'anon', path: null, major: 0, huge: 0, count: pages };
  const read = { region: 'file', path: file, major: 1, huge: 0, count: mapped.major };

  assert.deepEqual(kinds(inRange(anon)), [fresh]);
  assert.deepEqual(kinds(inRange(stack)).map((row) => row.region), ['stack']);
  assert.deepEqual(kinds(inRange(refused)), [], 'getrusage does not count a SIGSEGV either');
  assertAtLeast(mapped.major, 1, 'major faults taken');
  // The kernel gives the file's addresses to the next mapping, so only time tells them apart.
  assert.deepEqual(kinds(`${inRange(mapped)} OR ${inRange(reused)}`), [read, fresh]);
});

recorderTest('a fault that gets a huge page is marked', async (t) => {
  const { recording, truths: [truth] } = await recordSteps(t, native('regions'), ['huge']);
  if (truth.huge_pages === 0) return t.skip('the kernel gave no transparent huge page');

  assert.equal(sqlValue(recording, `SELECT sum(huge) FROM faults WHERE ${inRange(truth)}`), truth.huge_pages);
  assert.equal(sqlValue(recording, "SELECT sum(count) FROM stalls WHERE cause = 'thp_fault'"), truth.huge_pages);
});

recorderTest('faults of other processes stay out', async (t) => {
  const [target, other] = await Promise.all([1, 2].map(() => startWorkload(t, native('storm'))));
  const watch = await attach(t, target);
  await Promise.all([target.step(1000), other.step(20_000)]);
  const recording = await watch.stop();

  assert.deepEqual(sql(recording, 'SELECT DISTINCT pid FROM faults'), [{ pid: target.pid }]);
  assertNear(countFaults(recording).counted, 1000, 0.1, 'fault_totals');
});
