// The current thread is found under any C library.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { buildThreadSlot } from '../lib/libc.js';
import { output } from '../lib/run.js';

const triple = output('cc', ['-dumpmachine']).trim();

for (const [name, compiler, keys, where] of [
  ['glibc', ['cc'], 0, 'in the struct'],
  ['glibc, past its first table of keys', ['cc'], 40, 'in a table'],
  ['musl', ['musl-gcc', '-idirafter', '/usr/include', '-idirafter', `/usr/include/${triple}`], 3, 'in a table'],
]) {
  test(`each thread's value is found from its thread-local base (${name})`, () => {
    const [program, library] = buildThreadSlot(compiler);
    assert.equal(output(program, [keys, library]), `6 of 6, ${where}\n`);
  });
}
