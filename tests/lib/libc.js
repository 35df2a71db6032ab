// Builds tests/workloads/libc with a compiler of one C library or another.
import path from 'node:path';
import { output, root, scratch } from './run.js';

/** `compiler` is a command line. Gives the program and its library. */
export function buildThreadSlot([compiler, ...flags]) {
  const folder = scratch();
  return [['thread_slot', '-pthread'], ['thread_local', '-shared', '-fPIC']].map(([name, ...more]) => {
    const file = path.join(folder, name);
    output(compiler, [...flags, ...more, '-I', root, '-o', file, path.join(root, `tests/workloads/libc/${name}.c`)]);
    return file;
  });
}
