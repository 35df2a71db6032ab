// What recording adds to a page fault, and what a fault takes on disk.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { findJdk } from '../lib/jdks.js';
import { attach, java, native, startWorkload } from '../lib/record.js';
import { sqlValue } from '../lib/run.js';
import { each, minus, rounds, sizeOf, sum } from './measure.js';
import { PERF_FAULTS, attachPerf } from './peers.js';

const FAULTS = 1_000_000;

async function storm(workload) {
  const { ns, faults } = await workload.step(FAULTS);
  assert.ok(faults >= FAULTS, 'the workload got huge pages');
  return { faults, seconds: ns / faults / 1e9 };
}

async function underStallrec(bench, workload) {
  const watch = await attach(bench, workload, ['-e', 'faults']);
  const { faults, seconds } = await storm(workload);
  const recording = await watch.stop();
  const stored = sqlValue(recording, 'SELECT count(*) FROM faults');
  return { seconds, bytes: sizeOf(recording) / stored, missing: Math.max(faults - stored, 0) };
}

async function underPerf(bench, workload, more = []) {
  const perf = await attachPerf(bench, workload.pid, [...PERF_FAULTS, ...more]);
  const { faults, seconds } = await storm(workload);
  const { file } = await perf.stop();
  const bytes = sizeOf(file) / faults;
  fs.rmSync(file);
  return { seconds, bytes };
}

async function compare(bench, where, command) {
  const workload = await startWorkload(bench, command);
  await storm(workload);
  const { alone, ours, perf, compressed } = await rounds(7, {
    alone: () => storm(workload),
    ours: () => underStallrec(bench, workload),
    perf: () => underPerf(bench, workload),
    compressed: () => underPerf(bench, workload, ['-z']),
  });
  await workload.finish();
  const added = (results) => minus(each(results, 'seconds'), each(alone, 'seconds'));
  bench.row({ work: `Time added to a fault, ${where}`, peer: 'perf', unit: 'seconds', ours: added(ours), theirs: added(perf), target: 0.5 });
  bench.row({ work: `Faults lost at full speed, ${where}`, unit: 'count', ours: [sum(each(ours, 'missing'))], target: 0 });
  bench.row({ work: `Bytes per fault, ${where}`, peer: 'perf -z', unit: 'bytes', ours: each(ours, 'bytes'), theirs: each(compressed, 'bytes'), target: 0.75 });
}

export default async function (bench) {
  await compare(bench, 'in C', native('storm'));
  const jdk = findJdk(21) ?? findJdk(25);
  // perf cannot walk Java frames without frame pointers.
  if (jdk) await compare(bench, 'on a virtual thread', java(jdk, 'Storm', { flags: ['-XX:+PreserveFramePointer'] }));
  else bench.row({ work: 'Time added to a fault, on a virtual thread', unavailable: 'needs JDK 21 or later' });
}
