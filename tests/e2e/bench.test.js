// That `make bench` runs and reckons rightly. No speed is asserted.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { tableOf } from '../bench/table.js';
import { recorderTest } from '../lib/record.js';
import { output, root } from '../lib/run.js';

const cells = (table) => table.split('\n').filter((line) => line.startsWith('|')).slice(2).map((line) => line.split('|').slice(1, -1).map((cell) => cell.trim()));

test('a result is the median of the ratios of the rounds, and a miss or a missing peer is named', () => {
  const row = { peer: 'perf', unit: 'seconds', ours: [1e-6, 6e-6, 2e-6], theirs: [4e-6, 4e-6, 5e-6] };
  assert.deepEqual(cells(tableOf([{ ...row, work: 'a', target: 0.5 }, { ...row, work: 'b', target: 0.3 }, { ...row, work: 'c', unavailable: 'no perf' }])), [
    ['a', '2 µs', '4 µs, perf', '0.4×', '0.25× to 1.5×', '0.5×: met'],
    ['b', '2 µs', '4 µs, perf', '0.4×', '0.25× to 1.5×', '0.3×: MISSED'],
    ['c', '', 'perf', 'unavailable: no perf', '', ''],
  ]);
});

test('many rounds give an interval of the median, and a target can be a least value', () => {
  const ours = Array.from({ length: 15 }, (_, at) => 90 + at);
  assert.deepEqual(cells(tableOf([{ work: 'a', peer: 'b', unit: 'count', ours, theirs: ours.map(() => 100), target: 0.95, atLeast: true }]))[0].slice(3),
    ['0.97×', '0.93× to 1.01×', '0.95×: met']);
});

recorderTest('a benchmark prints its measured ratios', () => {
  const table = output(process.execPath, [path.join(root, 'tests/bench/main.js'), 'neighbours'], { env: { BENCH_ROUNDS: '1' } });
  assert.equal(cells(table).length, 4, table);
  for (const [, ours, theirs, ratio] of cells(table)) assert.match(`${ours} ${theirs} ${ratio}`, /^[\d.]+ [µm]s [\d.]+ [µm]s, not recording [\d.]+×$/);
});
