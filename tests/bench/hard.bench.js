// JVMs that are dear to record: a thread for each task, a storm of virtual threads, a busy compiler.
import fs from 'node:fs';
import path from 'node:path';
import { findJdk } from '../lib/jdks.js';
import { java, startWorkload } from '../lib/record.js';
import { root, scratch } from '../lib/run.js';
import { costOf, costRow, recordedAndNot } from './cost.js';
import { rounds, sleep } from './measure.js';

const churn = (bench, args) => startWorkload(bench, java(findJdk(21), 'Churn', { args }));

async function throughputRow(bench, work, kind) {
  const workload = await churn(bench, [kind]);
  await sleep(4);
  const { ours, theirs } = await recordedAndNot(bench, workload, 15, async () => {
    await sleep(1);
    const [from, { tasks }] = [performance.now(), await workload.step('')];
    await sleep(1.5);
    return Math.round((1000 * ((await workload.step('')).tasks - tasks)) / (performance.now() - from));
  });
  await workload.finish();
  bench.row({ work, unit: 'count', peer: 'not recorded', ours, theirs, target: 0.95, atLeast: true });
}

async function costOfJavac(bench) {
  const folder = path.join(root, 'tests/workloads');
  const sources = fs.readdirSync(folder).filter((name) => name.endsWith('.java')).map((name) => path.join(folder, name));
  const workload = await churn(bench, ['-nowarn', '-encoding', 'UTF-8', '-d', scratch(), ...sources]);
  const cost = await costOf(bench, workload, [], 10, 0);
  await workload.finish();
  return cost;
}

export default async function (bench) {
  await throughputRow(bench, 'Tasks a second, with a thread for each', 'threads');
  await throughputRow(bench, 'Switches of virtual threads a second', 'switches');
  const { costs } = await rounds(3, { costs: () => costOfJavac(bench) });
  bench.row(costRow("CPU of probes and recorder, in javac's first 10 s", costs, 0.05, (cost) => cost.ever));
}
