// Every case that fuzzing has found, and the seeds, through the fuzz targets without libFuzzer.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { full, run, scratch } from '../lib/run.js';
import { targets } from './targets.js';

for (const { name, program, cases, writeSeeds } of targets) {
  test(`fuzz target ${name} survives its seeds and ${cases.length} kept cases`, () => {
    const files = [...writeSeeds().slice(0, full ? Infinity : 1), ...cases];
    const { status, stdout, stderr } = run(program, files, { env: { TMPDIR: scratch() } });
    const started = stdout.trimEnd().split('\n');
    assert.equal(status, 0, `${started.at(-1)}\n${stderr}`);
    assert.deepEqual(started, files);
  });
}
