// Checks of Java stacks against the calls that a workload fixes.
import assert from 'node:assert/strict';
import { assertAtLeast } from './record.js';
import { sql } from './run.js';

/** A thread's distinct stacks, each with its count and its frames, root first. */
export function stacksOf(recording, thread, table = 'samples') {
  const rows = sql(recording, `
    SELECT count(*) AS count, state,
           (SELECT json_group_array(json_object('name', name, 'kind', kind, 'file', file, 'line', line))
            FROM (SELECT * FROM stack_frames WHERE stack_id = stacks.id ORDER BY depth DESC)) AS frames
    FROM ${table} AS event JOIN threads ON threads.id = thread_id JOIN stacks ON stacks.id = stack_id
    WHERE threads.name GLOB '${thread}' GROUP BY stacks.id`);
  return rows.map((row) => {
    const frames = JSON.parse(row.frames);
    const inJava = frames.filter(({ kind }) => kind !== 'native' && kind !== 'kernel');
    return { ...row, frames, inJava, names: inJava.map(({ name }) => name.replace('workloads.', '')) };
  });
}

const total = (stacks) => stacks.reduce((sum, { count }) => sum + count, 0);

export function assertShare(stacks, holds, least, what) {
  assertAtLeast(total(stacks), 30, `samples for ${what}`);
  const others = stacks.filter((stack) => !holds(stack)).sort((a, b) => b.count - a.count);
  const share = 1 - total(others) / total(stacks);
  const example = others[0] && `${others[0].state} ${others[0].frames.slice(-12).map(({ name }) => name)}`;
  assert.ok(share >= least, `${what}: ${share} of ${total(stacks)}; the commonest other is ${example}`);
  return `${what}: ${(share * 100).toFixed(2)}% of ${total(stacks)}`;
}

export const LADDER_FLAGS = ['quiet', 'dontinline,*::rung*', 'exclude,*::rung3', 'exclude,*::rung4'].map((each) => `-XX:CompileCommand=${each}`);

/** Of the samples of `thread` in Ladder.java, `least` are whole, and none of those is wrong. */
export function assertLadder(t, recording, thread, least) {
  const rungs = ({ names }) => names.flatMap((name) => name.match(/^Ladder.*\.(?:rung(\d)|climb)$/)?.[1] ?? (name === 'Ladder.climb' ? '0' : [])).join('');
  const stacks = stacksOf(recording, thread).filter((stack) => stack.state !== 'whole' || rungs(stack));
  t.diagnostic(assertShare(stacks, ({ state }) => state === 'whole', least, `whole in ${thread}`));
  assertShare(stacks, (stack) => stack.state !== 'whole' || '01234567'.startsWith(rungs(stack)), 1, 'rungs in order');
}

/** Each sleep at the top of Ladder.java has the callers that the workload printed. */
export function assertRests(recording, printed) {
  const rests = sql(recording, `
    SELECT (SELECT json_group_array(name || ':' || line)
            FROM (SELECT * FROM stack_frames WHERE stack_id = stacks.id AND line > 0 ORDER BY depth)) AS frames
    FROM stalls JOIN stacks ON stacks.id = stack_id WHERE complete AND cause = 'sleep' AND dur > 1e8 AND text GLOB '*Ladder.rest;*' ORDER BY ts`);
  const callers = rests.map((row) => JSON.parse(row.frames).filter((frame) => !frame.includes('runWith:')))
    .map((frames) => frames.slice(frames.findIndex((frame) => frame.includes('Ladder.rest')) + 1).join(' '));
  assert.deepEqual(callers, [...printed.matchAll(/^callers: (.*)/gm)].map((match) => match[1]));
}
