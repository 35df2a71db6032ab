// stallview export, on made-up recordings.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertRefused, run, scratch, stallview, view } from '../lib/run.js';
import { PID, Recording, SECOND } from '../lib/synthetic.js';

/** Each piece of code is [address, size, name, from, to, pid], with times in seconds. */
function recordingOf(pieces) {
  const recording = new Recording();
  for (const pid of [PID, PID + 100]) recording.thread('main', { pid });
  for (const [address, size, name, from, to, pid = PID] of pieces) {
    recording.row('jit_code', { pid, address, size, name, from_ts: from * SECOND, to_ts: to && to * SECOND });
  }
  return recording.write({ dur: 10 * SECOND });
}

const exporting = (input, ...args) => ['export', input, '--format', 'perf-map', ...args];

test('a perf map has the code that was live at the end, or at --to', () => {
  const input = recordingOf([
    [0x7f0000002000, 0x80, 'shop.Old.run', 1, 5],
    [0x7f0000002000, 0x40, 'shop.New.run', 5],
    [0x7f0000001000, 0x1000, 'Interpreter', 1],
  ]);
  const first = '7f0000001000 1000 Interpreter\n';
  assert.equal(view(...exporting(input)), `${first}7f0000002000 40 shop.New.run\n`);
  const file = path.join(scratch(), 'perf.map');
  assert.equal(view(...exporting(input, '--to', '3s', '-o', file)), '');
  assert.equal(fs.readFileSync(file, 'utf8'), `${first}7f0000002000 80 shop.Old.run\n`);
});

test('of overlapping code the newer is kept, and a name cannot add a line', () => {
  const input = recordingOf([
    [0x1000, 0x100, 'stale', 1], [0x1080, 0x100, 'fresh', 3], [0x1100, 0x10, 'stale too', 2],
    [0x2000, 0x10, 'a b\n3000 10 forged', 1],
  ]);
  assert.equal(view(...exporting(input)), '1080 100 fresh\n2000 10 a b\\x0a3000 10 forged\n');
});

test('a perf map needs one process with code', () => {
  const input = recordingOf([[0x1000, 16, 'one', 1], [0x1000, 16, 'other', 1, null, PID + 100]]);
  const file = path.join(scratch(), 'perf.map');
  assertRefused(run(stallview, exporting(input, '-o', file)), /--pid among 4000, 4100/);
  assert.ok(!fs.existsSync(file));
  assert.equal(view(...exporting(input, '--pid', PID + 100)), '1000 10 other\n');
  assertRefused(run(stallview, exporting(recordingOf([]))), /no compiled code/);
  assertRefused(run(stallview, ['export', input, '--format', 'elf']), /perf-map/, 2);
});
