// What a running recorder costs: its CPU time by the kernel's own clocks, and its effect on others.
import fs from 'node:fs';
import path from 'node:path';
import { attach, startWorkload } from '../lib/record.js';
import { build } from '../lib/run.js';
import { cpuOf, cpuOfThreads, rounds, sleep, sum } from './measure.js';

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
    target: cpuOf(target),
    ever: cpuOf(recorder),
  };
}

/**
 * Records `workload`, and gives the `recording` and what was used in those `seconds`: `wall`,
 * `target`, `probes` and `recorder`, and the latter's threads `main`, `drain` and `disk`. `ever` has
 * its threads that ended too, but coarsely, and `earlier` is what it had used before.
 */
export async function costOf(bench, workload, args, seconds, settlingSeconds, program) {
  const clock = await startWorkload(bench, [path.join(build, 'tests/bench/program_clock')]);
  const watch = await attach(bench, workload, args, program);
  await sleep(settlingSeconds);
  const before = clocks(watch.recorder.pid, workload.pid);
  await sleep(seconds);
  const after = clocks(watch.recorder.pid, workload.pid);
  const recording = await watch.stop();
  await clock.finish();
  return { recording, earlier: before.ever, ...Object.fromEntries(Object.keys(after).map((name) => [name, after[name] - before[name]])) };
}

/** A row of the probes' and the recorder's CPU time, as a share of the target's. */
export function costRow(work, costs, target, recorder = (cost) => cost.recorder) {
  const ours = costs.map((cost) => cost.probes + recorder(cost));
  return { work, peer: 'the JVM', unit: 'seconds', ratio: 'share', ours, theirs: costs.map((cost) => cost.target), target };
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
