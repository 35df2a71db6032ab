// What a running recorder costs: its CPU time by the kernel's own clocks, and its effect on others.
import fs from 'node:fs';
import path from 'node:path';
import { attach, startWorkload } from '../lib/record.js';
import { build } from '../lib/run.js';
import { cpuOfThreads, rounds, sleep, sum } from './measure.js';

/** The seconds that each of a process's BPF programs has run, by the kernel's id. */
function programTimes(pid) {
  const texts = fs.readdirSync(`/proc/${pid}/fdinfo`).flatMap((fd) => {
    try {
      return fs.readFileSync(`/proc/${pid}/fdinfo/${fd}`, 'utf8');
    } catch {
      return []; // a file that it had open for a moment
    }
  });
  const times = texts.map((text) => text.match(/^prog_id:\s*(\d+)$[^]*^run_time_ns:\s*(\d+)$/m)).filter(Boolean);
  return new Map(times.map(([, id, ns]) => [id, ns / 1e9]));
}

function clocks(recorder, target) {
  const threads = cpuOfThreads(recorder);
  return {
    wall: performance.now() / 1000,
    probes: sum([...programTimes(recorder).values()]),
    recorder: threads.all,
    main: threads.stallrec,
    drain: threads['stallrec-drain'],
    disk: threads['stallrec-disk'],
    target: cpuOfThreads(target).all,
  };
}

/**
 * Records `workload`, and gives the `recording` and what was used in those `seconds`: `wall`,
 * `target`, `probes` and `recorder`, and the latter's threads `main`, `drain` and `disk`.
 */
export async function costOf(bench, workload, args, seconds, settlingSeconds) {
  const clock = await startWorkload(bench, [path.join(build, 'tests/bench/program_clock')]);
  const watch = await attach(bench, workload, args);
  await sleep(settlingSeconds);
  const before = clocks(watch.recorder.pid, workload.pid);
  await sleep(seconds);
  const after = clocks(watch.recorder.pid, workload.pid);
  const recording = await watch.stop();
  await clock.finish();
  return { recording, ...Object.fromEntries(Object.keys(after).map((name) => [name, after[name] - before[name]])) };
}

/** Rounds of `measure()`: `ours` while `workload` is recorded, and `theirs` while it is not. */
export function recordedAndNot(bench, workload, count, measure) {
  return rounds(count, {
    theirs: measure,
    async ours() {
      const watch = await attach(bench, workload);
      const result = await measure();
      await watch.stop();
      return result;
    },
  });
}
