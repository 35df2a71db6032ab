// The recorder's memory and starting time, beside a small JVM and a large one.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import { anyJdk } from '../lib/jdks.js';
import { attach, java, newRecording, startWorkload } from '../lib/record.js';
import { sqlValue, stallrec, start } from '../lib/run.js';
import { rounds, sleep, sum } from './measure.js';
import { attachPerf } from './peers.js';

const THREADS = 2000;
const METHODS = 50_000;
const COMPILE_EACH = ['-Xbatch', '-XX:TieredStopAtLevel=1', '-XX:-Inline', '-XX:ReservedCodeCacheSize=240m'];

/** Its peak RSS, which has the rings, and those of its BPF maps that it has not mapped. */
function memoryOf(pid) {
  const read = (name) => fs.readFileSync(`/proc/${pid}/${name}`, 'utf8');
  const total = (text, pattern) => sum([...text.matchAll(pattern)].map(([, number]) => Number(number)));
  const maps = new Map(fs.readdirSync(`/proc/${pid}/fdinfo`).map((fd) => read(`fdinfo/${fd}`)).map((text) => [text.match(/^map_id:.*/m)?.[0], text]));
  maps.delete(undefined);
  const mapped = 1024 * total(read('smaps'), /anon_inode:bpf-map$[^]*?^Rss: +(\d+)/gm);
  return 1024 * total(read('status'), /^VmHWM:\s+(\d+)/gm) - mapped + total([...maps.values()].join(''), /^memlock:\s+(\d+)/gm);
}

async function memory(bench, workload) {
  const watch = await attach(bench, workload);
  await sleep(30);
  const bytes = memoryOf(watch.recorder.pid);
  const recording = await watch.stop();
  assert.ok(sqlValue(recording, 'SELECT count(DISTINCT name) FROM jit_code') >= METHODS);
  assert.ok(sqlValue(recording, 'SELECT count(DISTINCT tid) FROM waits WHERE stack_id') >= THREADS);
  return bytes;
}

async function secondsToStart(begin) {
  const started = performance.now();
  const profiler = await begin();
  const seconds = (performance.now() - started) / 1000;
  await profiler.stop();
  return seconds;
}

async function startStallrec(bench, pid) {
  const recorder = start(bench, stallrec, ['-p', pid, '-o', newRecording()]);
  await once(recorder.child.stderr, 'data');
  assert.match(recorder.stderr, /^stallrec: recording/);
  return { stop: () => (recorder.kill('SIGINT'), recorder.wait()) };
}

async function compareStarts(bench, beside, { pid }) {
  const { ours, theirs } = await rounds(7, {
    ours: () => secondsToStart(() => startStallrec(bench, pid)),
    theirs: () => secondsToStart(() => attachPerf(bench, pid, ['-g'])),
  });
  bench.row({ work: `From start to \`stallrec: recording\`, ${beside}`, peer: 'perf', unit: 'seconds', ours, theirs, target: 2 });
  bench.row({ work: '… in itself', unit: 'seconds', ours, target: 1 });
}

export default async function (bench) {
  await compareStarts(bench, 'a small JVM', await startWorkload(bench, java(anyJdk(), 'Gaps')));
  const crowd = await startWorkload(bench, java(anyJdk(), 'Crowd', { flags: COMPILE_EACH, args: [THREADS, METHODS / 10] }));
  await compareStarts(bench, '2,000 threads', crowd);
  const { bytes } = await rounds(2, { bytes: () => memory(bench, crowd) });
  bench.row({ work: 'Recorder memory, 2,000 threads and 50,000 methods', unit: 'bytes', ours: bytes, target: 100e6 });
}
