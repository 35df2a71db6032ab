// CPU samples, and the names of native, kernel and generated code.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import {
  assertAtLeast, assertNear, attach, during, native, recordSteps, recorderTest, startWorkload,
} from '../lib/record.js';
import { sql, sqlValue, view } from '../lib/run.js';

const FAST = ['-F', 499];

/** The stacks sampled during a step, one for each sample. */
function stacksDuring(recording, step) {
  const rows = sql(recording, `
    SELECT (SELECT text FROM stacks WHERE id = stack_id) AS text FROM samples WHERE ${during(step)}`);
  assertAtLeast(rows.length, 50, 'samples');
  return rows.map((row) => row.text ?? '');
}

function assertMostMatch(stacks, pattern) {
  const others = stacks.filter((stack) => !pattern.test(stack));
  assert.ok(others.length <= stacks.length * 0.2, `${others.length} lack ${pattern}, as ${others[0]}`);
}

function assertNoneMatch(stacks, pattern) {
  assert.deepEqual(stacks.filter((stack) => pattern.test(stack)).slice(0, 1), []);
}

const kindsOf = (recording, glob) =>
  sql(recording, `SELECT DISTINCT kind FROM stack_frames WHERE name GLOB '${glob}'`).map((row) => row.kind);

recorderTest('samples add up to the CPU time, with C++ and kernel names', async (t) => {
  const { recording, truths: [user, kernel] } =
    await recordSteps(t, native('busy'), ['user', 'kernel'], FAST);

  const sampled = sqlValue(recording, `SELECT sum(period) FROM samples WHERE event = 'cpu' AND ${during(user)}`);
  assertNear(sampled, user.cpu_ns, 0.3, 'sampled time');
  assertMostMatch(stacksDuring(recording, user), /main;keep_busy;shop::Cart::total/);
  assert.deepEqual(kindsOf(recording, 'shop::*'), ['native']);
  // libc has no frame pointers, and its caller must still be found.
  assertMostMatch(stacksDuring(recording, kernel), /main;keep_busy;read_zeros;.*(vfs|sys)_read/);
  assert.deepEqual(kindsOf(recording, '*sys_read'), ['kernel']);
});

recorderTest('a perf map names an address as it was then, and never by a neighbour', async (t) => {
  const workload = await startWorkload(t, native('busy'));
  const { code, slot_size: size } = workload.ready;
  const slot = (index) => (code + index * size).toString(16);
  const length = size.toString(16);
  const map = `/tmp/perf-${workload.pid}.map`;
  t.after(() => fs.rmSync(map, { force: true }));
  // Slot 2 has no name, and lies right between two that do.
  fs.writeFileSync(map, [
    `0x${slot(0)} 0x${length} void Old.run(int, long)`,
    'not an entry',
    `${slot(1)} ${length} LazyCompile:*render app.js:12`,
    `${slot(3)} ${length} never run\n`,
  ].join('\n'));

  const watch = await attach(t, workload, FAST);
  const first = await workload.step(0);
  const bare = await workload.step(1);
  const unnamed = await workload.step(2);
  await watch.stored(`SELECT 1 FROM samples WHERE ts > ${first.to} LIMIT 1`);
  fs.appendFileSync(map, `${slot(0)} ${length} the replacement\n`);
  await watch.stored("SELECT 1 FROM jit_code WHERE name = 'the replacement'");
  const second = await workload.step(0);
  const recording = await watch.stop();

  assertMostMatch(stacksDuring(recording, first), /keep_busy;void Old\.run\(int, long\)/);
  assertNoneMatch(stacksDuring(recording, first), /replacement/);
  assertMostMatch(stacksDuring(recording, bare), /keep_busy;LazyCompile:\*render app\.js:12/);
  assertNoneMatch(stacksDuring(recording, unnamed), /Old|render|never run|replacement/);
  assertMostMatch(stacksDuring(recording, second), /keep_busy;the replacement/);
  assertNoneMatch(stacksDuring(recording, second), /Old/);
  assert.deepEqual(kindsOf(recording, 'the replacement'), ['native']);
  assert.match(view('summary', recording, '--all').replace(/\s+/g, ' '), /1 line of its perf map could not be read .* the first is line 2/);
  assert.deepEqual(
    sql(recording, `SELECT name, size, to_ts IS NOT NULL AS gone FROM jit_code
                    WHERE address = ${code} ORDER BY from_ts`),
    [{ name: 'void Old.run(int, long)', size, gone: 1 }, { name: 'the replacement', size, gone: 0 }],
  );
});
