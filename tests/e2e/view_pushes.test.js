// Which made-up spans of a connection that pushes are requests all the same.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sql } from '../lib/run.js';
import { MS, Recording, SECOND } from '../lib/synthetic.js';

/** A timer writes every 50 ms, and 20 pushes are plainly so. `last` adds rows from the end of those. Gives its span's `left_out`. */
function afterPushes(last) {
  const recording = new Recording({ sources: ['waits', 'requests'] });
  const [reader, writer] = ['reader', 'timer'].map((name) => recording.thread(name));
  const rest = (at, length, waker) => recording.row('wait', { ...writer, ts: at * MS, dur: length * MS, cause: 'park', idle: 1, waker_kind: waker });
  const span = (at, length, columns) => recording.span(reader, {
    ts: at * MS, dur: length * MS, read_after: 0, reply_after: length * MS, protocol: 'other', connection: 1, writer_tid: writer.tid, ...columns,
  });
  for (let at = 0; at < 1000; at += 50) {
    rest(at + 1, 48, 'timer');
    span(at + 2, 48, { prompt_tid: writer.tid, prompt_after: 47 * MS });
  }
  last(rest, span);
  const reasons = sql(recording.write({ dur: 2 * SECOND }), 'SELECT left_out FROM server_spans ORDER BY ts').map((row) => row.left_out);
  assert.deepEqual(reasons.slice(0, 20), Array(20).fill('push'));
  return reasons[20];
}

test('a push is no reply to what was read while its writer waited for a CPU', () => {
  assert.equal(afterPushes((rest, span) => [rest(1001, 48, 'timer'), span(1050, 2)]), 'push');
});

test('nor if nothing saw what woke its writer', () => {
  assert.equal(afterPushes((rest, span) => [rest(1001, 48, 'unknown'), span(1002, 48)]), 'push');
});

test('a read that wakes the writer is a request, also just after a push', () => {
  assert.equal(afterPushes((rest, span) => [rest(1001, 20, 'thread'), span(1020, 2)]), null);
  assert.equal(afterPushes((rest, span) => span(1000.5, 2)), null);
});
