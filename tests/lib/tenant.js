// Checks on recordings of the workload Tenant.
import assert from 'node:assert/strict';
import { assertAtLeast } from './record.js';
import { sql } from './run.js';

export const FAST = ['-F', 499];

/** Longer than the kernel's 15 bytes, so that it can only come from the JVM. */
export const THREAD = 'rent-collector-of-the-north-wing-1';

const CHAIN = /java\.lang\.Thread\.run;.*workloads\.Steps\.measure;.*workloads\.Tenant\.collectRent/;

/** Asserts that a step's thread has its whole name and whole stacks, and gives its row. */
export function assertWholeStacks(recording, truth, name = THREAD) {
  const threads = sql(recording, `SELECT id, pid, tid, ns_tid FROM threads WHERE name = '${name}'`);
  assert.deepEqual(threads.map((thread) => thread.ns_tid), [truth.tid], `threads named ${name}`);
  const samples = sql(recording, `
    SELECT text, complete FROM samples LEFT JOIN stacks ON stacks.id = stack_id
    WHERE thread_id = ${threads[0].id}`);
  assertAtLeast(samples.length, 50, 'samples');
  const others = samples.filter(({ text, complete }) => !complete || !CHAIN.test(text));
  assert.ok(others.length <= samples.length * 0.1,
    `${others.length} of ${samples.length} are not the whole chain, as ${JSON.stringify(others.at(-1))}`);
  assert.deepEqual(
    sql(recording, `SELECT DISTINCT state, reason FROM sources WHERE source = 'java' AND pid = ${threads[0].pid}`),
    [{ state: 'on', reason: null }],
  );
  return threads[0];
}
