// The tools that stallrec is measured against.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { scratch, start } from '../lib/run.js';

const home = process.env.ASYNC_PROFILER ?? '';

export const asprof = path.join(home, 'bin/asprof');
export const jfrconv = path.join(home, 'bin/jfrconv');
/** Why async-profiler cannot be run, or false. */
export const whyNoAsyncProfiler = !(home && fs.existsSync(asprof)) && 'set ASYNC_PROFILER to the folder that has bin/asprof';

export const PERF_FAULTS = ['-e', 'page-faults', '-c', 1, '-d', '-g'];

/** Attaches `perf record`, and waits until its events are on. `stop()` gives { file, stderr }. */
export async function attachPerf(bench, pid, args) {
  const file = path.join(scratch(), 'perf.data');
  const control = ['-D', -1, '--control', 'fd:3,4'];
  const perf = start(bench, 'perf', ['record', '--no-buildid', ...args, ...control, '-p', pid, '-o', file], { stdio: Array(5).fill('pipe') });
  perf.child.stdio[3].write('enable\n');
  await Promise.race([once(perf.child.stdio[4], 'data'), once(perf.child, 'exit')]);
  assert.equal(perf.child.exitCode, null, perf.stderr);
  return {
    async stop() {
      perf.kill('SIGINT');
      return { file, stderr: (await perf.wait()).stderr };
    },
  };
}
