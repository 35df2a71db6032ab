// Over 500,000 CPU samples of a saturated Tomcat: ours, and then async-profiler's.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { output, sqlValue, stallrec } from '../lib/run.js';
import { input, sleep } from './measure.js';
import { asprof, whyNoAsyncProfiler } from './peers.js';
import { busyTomcat } from './service.js';

const SAMPLES = 500_000;
// A segment then has as many samples as one of 60 s has at 1 kHz.
const FOUR_TIMES_AS_FAST = ['-F', 4000, '--segment-time', '15s', '--stack-budget', '256M'];

const COUNT = 'SELECT count(stack_id) FROM samples';

/** At that rate it takes fewer samples than it is asked for, so it runs until it has as many. */
async function sampleWithAsyncProfiler(pid, file, count) {
  output(asprof, ['start', '-e', 'cpu', '-i', '250us', '-f', file, pid]);
  while (Number(output(asprof, ['metrics', pid]).match(/samples_total (\d+)/)[1]) < count) await sleep(1);
  output(asprof, ['stop', pid]);
}

/** Gives { recording, jfr }. `jfr` is undefined without async-profiler. */
export async function sampledTomcat(bench) {
  const folder = await input('samples', async (into) => {
    const tomcat = await busyTomcat(bench, { count: 200 });
    // The timer gives up to a fifth fewer samples than it is asked for.
    const seconds = Math.ceil((1.3 * SAMPLES) / 4000 / tomcat.busyCpus);
    const recording = path.join(into, 'recording');
    output(stallrec, ['-e', 'cpu', ...FOUR_TIMES_AS_FAST, '-p', tomcat.pid, '-d', `${seconds}s`, '-o', recording], { timeout: 2000 * seconds + 60_000 });
    assert.ok(sqlValue(recording, COUNT) > SAMPLES, 'Tomcat did not stay busy');
    if (!whyNoAsyncProfiler) await sampleWithAsyncProfiler(tomcat.pid, path.join(into, 'samples.jfr'), sqlValue(recording, COUNT));
    await tomcat.stop();
  });
  const jfr = path.join(folder, 'samples.jfr');
  return { recording: path.join(folder, 'recording'), jfr: fs.existsSync(jfr) ? jfr : undefined };
}
