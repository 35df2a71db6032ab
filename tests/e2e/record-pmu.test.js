// Source `pmu`: software events go the way of hardware ones, which run where there is a PMU.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { spawnSync } from 'node:child_process';
import {
  assertAtLeast, assertNear, attach, java, jvmTest, native, newRecording, recordSteps, recorderTest, startWorkload,
} from '../lib/record.js';
import { assertRefused, run, sql, sqlValue, stallrec, view } from '../lib/run.js';

const DEVICES = '/sys/bus/event_source/devices';
const hasPmu = fs.readdirSync(DEVICES).some((name) => name === 'cpu' || fs.existsSync(`${DEVICES}/${name}/cpus`));

jvmTest('context switches have Java stacks, and agree with the kernel', async (t, jdk) => {
  const workload = await startWorkload(t, java(jdk, 'Naps'));
  const watch = await attach(t, workload, ['-e', 'cpu', '--pmu', 'context-switches:1']);
  const { tid } = await workload.step('nap napper');
  const recording = await watch.stop();

  // The thread was born during the recording, and has been asleep since its step.
  const status = fs.readFileSync(`/proc/${workload.pid}/task/${tid}/status`, 'utf8');
  const switches = [...status.matchAll(/ctxt_switches:\s+(\d+)/g)].reduce((sum, [, count]) => sum + Number(count), 0);
  const [samples] = sql(recording, `
    SELECT sum(period) AS count, total(method = 'workloads.Naps.nap' AND complete) AS napping
    FROM samples LEFT JOIN stacks ON stacks.id = stack_id WHERE event = 'context-switches' AND tid = ${tid}`);
  t.diagnostic(`${samples.count} samples; the kernel counted ${switches}`);
  assertNear(samples.count, switches, 0.01, 'context switches');
  assertAtLeast(samples.napping, 490, 'samples in the method');
  assert.match(view('flame', recording, '--kind', 'context-switches', '--format', 'folded'), /Naps\.nap;/);
});

recorderTest('named in -e, counts are exact for each thread', async (t) => {
  const args = ['-e', 'pmu', '--pmu', 'minor-faults:1000'];
  const { recording, truths: [truth] } = await recordSteps(t, native('storm'), [50_000], args);
  const [counted] = sql(recording, "SELECT sum(value) AS count, max(estimated) AS estimated FROM counters WHERE event = 'minor-faults'");
  assertNear(counted.count, truth.faults, 0.002, 'counted');
  assert.equal(counted.estimated, 0);
  assertNear(sqlValue(recording, "SELECT sum(period) FROM samples WHERE event = 'minor-faults'"), truth.faults, 0.2, 'sampled');
});

recorderTest('without a PMU, that is said and no number is shown', async (t) => {
  const output = newRecording();
  assertRefused(run(stallrec, ['--pmu', 'cycles', '-o', output, '--', 'true']), /cycles.*without a virtual PMU/);
  assertRefused(run(stallrec, ['-e', 'pmu', '-o', output, '--', 'true']), /without a virtual PMU/);
  assert.ok(!fs.existsSync(output));

  const { recording } = await recordSteps(t, native('storm'), [100]);
  const { unavailable } = JSON.parse(view('summary', recording, '--format', 'json'));
  assert.match(unavailable.find(({ source }) => source === 'pmu').reason, /without a virtual PMU/);
  assert.equal(sqlValue(recording, 'SELECT count(*) FROM counters'), 0);
}, hasPmu && 'this host has a PMU');

recorderTest('a wrong event, and too few open files, are refused', () => {
  assertRefused(run(stallrec, ['--pmu', 'cycels', '--', 'true']), /no event 'cycels'/, 2);
  const limited = ['--nofile=60', stallrec, '-e', 'cpu', '--pmu', 'cpu-clock', '-o', newRecording(), '--', 'true'];
  assertRefused(run('prlimit', limited), /ulimit -n/);
});

const perfWorks = hasPmu && spawnSync('perf', ['stat', '-e', 'instructions', 'true']).status === 0;

recorderTest('real counters agree with perf stat', () => {
  const command = ['awk', 'BEGIN { for (i = 0; i < 3e7; i++) sum += i }'];
  const { stderr } = run('perf', ['stat', '-x,', '-e', 'instructions', ...command]);
  // With two kinds of core, perf gives a line for each, scaled to the whole run.
  const lines = [...stderr.matchAll(/^(\d+),.*instructions.*?,\d+,([\d.]+)/gm)];
  const expected = lines.reduce((sum, [, count, share]) => sum + count * (lines.length > 1 ? share / 100 : 1), 0);
  const recording = newRecording();
  assert.equal(run(stallrec, ['-e', 'pmu', '-o', recording, '--', ...command]).status, 0);
  assertNear(sqlValue(recording, "SELECT sum(value) FROM counters WHERE event = 'instructions'"), expected, 0.1, 'instructions');
}, !perfWorks && (hasPmu ? 'perf stat does not run here' : 'this host has no PMU'));
