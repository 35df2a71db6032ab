// Half an hour under --keep. It runs only where SOAK_MINUTES is set, and alone:
//   SOAK_MINUTES=30 SOAK_LOG=soak.log node tests/e2e/record-soak.test.js
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { anyJdk } from '../lib/jdks.js';
import { assertAtLeast, attach, java, recorderTest, segments, startWorkload } from '../lib/record.js';
import { sql, sqlValue } from '../lib/run.js';

const MINUTES = Number(process.env.SOAK_MINUTES ?? 0);
const MIB = 1 << 20;
const [KEEP, SAVED] = [20 * MIB, 5 * MIB];
const STALL_MS = 3000;

const log = (line) => fs.appendFileSync(process.env.SOAK_LOG ?? '/dev/stderr', `${line}\n`);
const mebibytes = (bytes) => (bytes / MIB).toFixed(2);

/** `sizes` has the largest size seen of every segment there ever was. */
function measure(pid, recording, sizes) {
  const files = segments(recording).map((file) => [file, fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0]);
  for (const [file, size] of files) sizes.set(file, Math.max(size, sizes.get(file) ?? 0));
  return {
    rss: fs.readFileSync(`/proc/${pid}/status`, 'utf8').match(/^VmRSS:\s*(\d+)/m)[1] * 1024,
    descriptors: fs.readdirSync(`/proc/${pid}/fd`).length,
    // One that went while we counted has made room for bytes that we may have counted too.
    disk: files.reduce((sum, [file, size]) => sum + (fs.existsSync(file) ? size : 0), 0),
    written: [...sizes.values()].reduce((sum, size) => sum + size, 0),
  };
}

async function soak(t) {
  const workload = await startWorkload(t, java(anyJdk(21), 'Night', { flags: ['-Xmx64m'], args: [140] }));
  const watch = await attach(t, workload, ['--keep', '20M', '--keep-saved', '5M', '--trigger', `sleep:${STALL_MS}ms`]);
  const [samples, sizes, started] = [[], new Map(), Date.now()];
  let stall;
  for (let share; (share = (Date.now() - started) / (MINUTES * 60_000)) < 1; await sleep(1000)) {
    if (share > 0.05) stall ??= await workload.step(STALL_MS);
    const now = measure(watch.recorder.pid, watch.recording, sizes);
    if (samples.push(now) % 30 !== 1) continue;
    log(`${Math.round((Date.now() - started) / 1000)} s: RSS ${mebibytes(now.rss)} MB, ${now.descriptors} descriptors, `
      + `disk ${mebibytes(now.disk)} MB, written ${mebibytes(now.written)} MB`);
  }
  const recording = await watch.stop();
  await workload.finish();
  log(watch.recorder.stderr.trim());

  // Peaks, since memory rises and falls within each segment.
  const quarter = (index, field) =>
    Math.max(...samples.slice((index * samples.length) / 4, ((index + 1) * samples.length) / 4).map((each) => each[field]));
  const peak = Math.max(...samples.map(({ disk }) => disk));
  log(`peak RSS by quarter: ${[0, 1, 2, 3].map((index) => mebibytes(quarter(index, 'rss'))).join(', ')} MB; `
    + `descriptors: ${[0, 1, 2, 3].map((index) => quarter(index, 'descriptors')).join(', ')}; most on disk: ${mebibytes(peak)} MB`);

  const stalls = sql(recording, `
    SELECT ts / 1000000 AS ms, text FROM stalls JOIN stacks ON stacks.id = stack_id
    WHERE cause = 'sleep' AND dur >= ${STALL_MS}e6 AND text GLOB '*Night.stall*'`);
  assert.equal(stalls.length, 1, 'the stall is still there');
  assert.ok(Math.abs(stalls[0].ms - stall.from_ms) < STALL_MS);
  assert.equal(sqlValue(recording, 'SELECT complete FROM recordings'), 1);
  assert.ok(peak <= KEEP + SAVED, 'the disk is within its bounds');
  // A library is opened when a stack first has a frame in it.
  assert.ok(quarter(3, 'descriptors') <= quarter(1, 'descriptors') + 4, 'descriptors are flat');
  assert.ok(quarter(3, 'rss') <= quarter(1, 'rss') * 1.1, 'memory is flat');
  assertAtLeast(samples.at(-1).written, 2 * KEEP, 'bytes written');
}

recorderTest('a long recording under --keep stays flat, and keeps its triggered stall', (t) =>
  soak(t).then(() => log('verdict: passed'), (error) => {
    log(`verdict: FAILED: ${error.message}`);
    throw error;
  }), !MINUTES && 'takes half an hour; set SOAK_MINUTES=30');
