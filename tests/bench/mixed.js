// The recording of a made-up busy service; see mixed.c.
import fs from 'node:fs';
import path from 'node:path';
import { build } from '../lib/run.js';
import { input, timed } from './measure.js';

/** Gives the folder of a recording of about that many events, a twentieth of them requests. */
export async function mixedRecording(events) {
  const folder = await input(`mixed-${events}`, (made) => {
    const recording = path.join(made, 'recording');
    fs.mkdirSync(recording);
    const { stdout } = timed(path.join(build, 'tests/bench/mixed'), [recording, String(events)]);
    fs.writeFileSync(path.join(made, 'counts.json'), stdout);
  });
  return path.join(folder, 'recording');
}

/** What was written to it: `events`, `requests`, `request_ns`, `faults`, `fault_ns` and `samples`. */
export const countsOf = (recording) => JSON.parse(fs.readFileSync(path.join(recording, '../counts.json'), 'utf8'));
