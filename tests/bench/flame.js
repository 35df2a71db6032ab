// Runs of `stallview flame` that check the total of what they drew.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { scratch, stallview } from '../lib/run.js';
import { timed } from './measure.js';

/** Contestants for rounds(): `cold` starts with an empty cache, and `warm` with the recording in it. */
export function coldAndWarm(recording, samples) {
  function draw(cache) {
    const file = path.join(scratch(), 'flame.svg');
    const result = timed(stallview, ['flame', recording, '--kind', 'cpu', '-o', file], { env: { XDG_CACHE_HOME: cache } });
    assert.ok(fs.readFileSync(file, 'utf8').includes(` ${samples.toLocaleString('en-US')} samples in all`));
    return result;
  }
  const filled = scratch();
  draw(filled);
  return {
    cold() {
      const empty = scratch();
      const result = draw(empty);
      fs.rmSync(empty, { recursive: true });
      return result;
    },
    warm: () => draw(filled),
  };
}
