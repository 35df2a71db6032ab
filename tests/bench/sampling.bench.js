// What a CPU sample costs the thread that it interrupts.
import path from 'node:path';
import { anyJdk } from '../lib/jdks.js';
import { attach, java, startWorkload } from '../lib/record.js';
import { output, scratch } from '../lib/run.js';
import { minus, rounds, sleep } from './measure.js';
import { asprof, attachPerf, whyNoAsyncProfiler } from './peers.js';

const HZ = 1000;
const SECONDS = 3;

export default async function (bench) {
  const workload = await startWorkload(bench, java(anyJdk(), 'Gaps'));
  const lostShare = async () => {
    const { lost, ns } = await workload.step(SECONDS);
    return lost / ns;
  };
  const under = (begin) => async () => {
    const profiler = await begin();
    await sleep(0.3);
    const share = await lostShare();
    await profiler.stop();
    return share;
  };
  const asyncProfiler = () => {
    output(asprof, ['start', '-e', 'cpu', '-i', `${1e6 / HZ}us`, '-f', path.join(scratch(), 'samples.jfr'), workload.pid]);
    return { stop: () => output(asprof, ['stop', workload.pid]) };
  };

  await lostShare();
  const { alone, ours, timer, theirs } = await rounds(5, {
    alone: lostShare,
    ours: under(() => attach(bench, workload, ['-e', 'cpu', '-F', HZ])),
    timer: under(() => attachPerf(bench, workload.pid, ['-e', 'cpu-clock', '-c', 1e9 / HZ])),
    ...(!whyNoAsyncProfiler && { theirs: under(asyncProfiler) }),
  });
  const row = { work: 'Cost to the sampled thread at 1 kHz', unit: 'share', ours: minus(ours, alone) };
  bench.row({ ...row, peer: 'async-profiler', theirs: theirs && minus(theirs, alone), target: 0.5, unavailable: whyNoAsyncProfiler });
  bench.row({ ...row, peer: 'perf without stacks', theirs: minus(timer, alone) });
}
