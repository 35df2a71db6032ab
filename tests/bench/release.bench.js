// From a recording of a million requests to its summary, against the last release.
import assert from 'node:assert/strict';
import { stallview } from '../lib/run.js';
import { USUAL_EVENTS } from './import.js';
import { each, rounds, timed } from './measure.js';
import { mixedRecording } from './mixed.js';

const released = process.env.RELEASED_STALLVIEW;

export default async function (bench) {
  const row = { work: 'A million requests, imported and summed up', peer: 'the last release' };
  if (!released) return bench.row({ ...row, unavailable: "set RELEASED_STALLVIEW to that release's program" });
  const recording = await mixedRecording(USUAL_EVENTS);
  const summary = (program) => () => {
    const result = timed(program, ['summary', recording], { env: { STALLVIEW_CACHE_SIZE: '0' } });
    assert.match(result.stdout, /Catalog\.lookUp/);
    return result;
  };
  const { ours, theirs } = await rounds(3, { ours: summary(stallview), theirs: summary(released) });
  bench.row({ ...row, unit: 'seconds', ours: each(ours, 'wall'), theirs: each(theirs, 'wall'), target: 1.25 });
}
