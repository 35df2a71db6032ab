// A recording of CPU samples with deep stacks and long names; see deep.c.
import path from 'node:path';
import { build } from '../lib/run.js';
import { input, timed } from './measure.js';

export async function deepRecording(samples, stacks) {
  const fileIn = (folder) => path.join(folder, 'recording.stall');
  return fileIn(await input(`deep-${samples}-${stacks}`, (made) => {
    timed(path.join(build, 'tests/bench/deep'), [fileIn(made), String(samples), String(stacks)]);
  }));
}
