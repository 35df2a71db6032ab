// A saturated service's throughput, and the bytes written, under stallrec and under two profilers.
import path from 'node:path';
import { anyJdk } from '../lib/jdks.js';
import { attach } from '../lib/record.js';
import { output, scratch } from '../lib/run.js';
import { each, rounds, sizeOf } from './measure.js';
import { asprof, whyNoAsyncProfiler } from './peers.js';
import { pagesOfShapes, rateOf, warmTomcat } from './service.js';

const jcmd = (pid, ...args) => output(path.join(anyJdk().home, 'bin/jcmd'), [pid, ...args]);

/** Each starts its tool, and gives a function that ends it and gives what it wrote. */
const TOOLS = {
  'ours': async (bench, tomcat) => (await attach(bench, tomcat)).stop,
  'not recorded': () => () => undefined,
  "JFR's `profile`"(bench, { pid }) {
    const file = path.join(scratch(), 'run.jfr');
    jcmd(pid, 'JFR.start', 'name=bench', 'settings=profile');
    return () => (jcmd(pid, 'JFR.stop', 'name=bench', `filename=${file}`), file);
  },
  ...(!whyNoAsyncProfiler && {
    'async-profiler'(bench, { pid }) {
      const file = path.join(scratch(), 'run.jfr');
      output(asprof, ['start', '-e', 'cpu', '--wall', '50ms', '--lock', '1ms', '-f', file, pid]);
      return () => (output(asprof, ['stop', pid]), file);
    },
  }),
};

async function under(bench, page, startTool, seconds) {
  const stop = await startTool(bench, page);
  await rateOf(bench, page, 1);
  const rate = Math.round(await rateOf(bench, page, seconds));
  const file = await stop();
  return { rate, bytes: file && (60 * sizeOf(file)) / (1 + seconds) };
}

export default async function (bench) {
  const contestants = (page, seconds) => Object.fromEntries(Object.entries(TOOLS).map(([name, tool]) => [name, () => under(bench, page, tool, seconds)]));
  for (const page of await pagesOfShapes(bench, await warmTomcat(bench, 100))) {
    // Each file begins with all its names, which a longer run makes up for.
    const long = {};
    for (const [name, measure] of Object.entries(contestants(page, 14))) if (name !== 'not recorded') long[name] = [(await measure()).bytes];
    const { ours, ...peers } = await rounds(9, contestants(page, 2));
    for (const [peer, theirs] of Object.entries(peers)) {
      bench.row({ work: `Requests a second, ${page.shape}`, unit: 'count', peer, ours: each(ours, 'rate'), theirs: each(theirs, 'rate'), target: long[peer] && 1, atLeast: true });
      if (long[peer]) bench.row({ work: '… bytes a minute', unit: 'bytes', peer, ours: long.ours, theirs: long[peer], target: 1 });
    }
  }
  if (whyNoAsyncProfiler) bench.row({ work: 'Requests a second', peer: 'async-profiler', unavailable: whyNoAsyncProfiler });
}
