// stallrec top, against what a workload counts for itself: as plain lines, and on a terminal.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { assertAtLeast, assertNear, attach, java, native, recorderTest, someJvmsTest, startWorkload } from '../lib/record.js';
import { assertRefused, output, run, scratch, sqlValue, stallrec, start } from '../lib/run.js';

const bustle = (t, jdk, flags = []) => startWorkload(t, java(jdk, 'Bustle', { flags: ['-Xmx128m', '-XX:+UseSerialGC', ...flags] }));

const linesOf = (text, kind) =>
  text.split('\n').map((line) => line.split(' ')).filter((words) => words[1] === kind)
    .map((words) => Object.fromEntries(words.slice(2).map((word) => word.split('='))));
const sum = (lines, key) => lines.reduce((total, line) => total + Number(line[key]), 0);
const at = (stalls, cause, method) => stalls.filter((stall) => stall.cause === cause && stall.method === `workloads.Bustle.${method}`);

/** Runs top over these steps. Gives its lines, and the workload's counts before and after each step. */
async function watch(t, workload, steps, args = []) {
  const cwd = scratch();
  const top = start(t, stallrec, ['top', '-p', workload.pid, ...args], { cwd });
  await top.waitFor('stdout', / rates /);
  const counts = [await workload.step('count')];
  for (const step of steps) counts.push(await workload.step(step));
  top.kill('SIGINT');
  const { status, stdout, stderr } = await top.wait();
  assert.equal(status, 0, stderr);
  assert.deepEqual(fs.readdirSync(cwd), []);
  return { stdout, counts, rates: linesOf(stdout, 'rates'), stalls: linesOf(stdout, 'stall') };
}

someJvmsTest('the rates add up to what the JVM and the kernel counted', async (t, jdk) => {
  // Under the usual budget, the samples of so short a burst are thinned, and their sum is left to chance.
  const { rates, counts: [before, after] } = await watch(t, await bustle(t, jdk), ['churn'], ['--stack-budget', '1G', '--ring-size', '16M']);
  for (const key of ['collections', 'thread_starts']) assert.equal(sum(rates, key), after[key] - before[key], key);
  for (const key of ['class_loads', 'minor_faults']) assertNear(sum(rates, key), after[key] - before[key], 0.1, key);
  if (jdk.release > 8) assertNear(sum(rates, 'alloc_bytes'), 400 * 2 ** 20, 0.05, 'allocation');
  assert.ok(sum(rates, 'gc_pause_ms') > 0 && sum(rates, 'gc_pause_ms') <= sum(rates, 'safepoint_ms') + 0.01);
  assert.equal(sum(rates, 'lost'), 0);
});

someJvmsTest('a stall has its method and line, and idle waits are none', async (t, jdk) => {
  const { stdout, rates, stalls, counts } = await watch(t, await bustle(t, jdk), ['nap', 'serve']);
  const [nap] = at(stalls, 'sleep', 'nap');
  assert.equal(Number(nap.line), counts[1].line);
  assert.ok(nap.total_ms > 200 && nap.total_ms <= counts[1].nanos / 1e6, nap.total_ms);
  assert.equal(nap.thread, String.raw`a\x20b\x3d1\x0a\x1b[2J漢字`);
  assert.ok(!stdout.includes('\x1b'));

  assert.equal(sum(rates, 'requests'), 50);
  assertAtLeast(Math.max(...rates.map((line) => Number(line.p99_ms) || 0)), 100, 'p99');
  assertAtLeast(sum(at(stalls, 'net_wait', 'ask'), 'total_ms'), 50, "the client's wait");
  assert.deepEqual(at(stalls, 'net_wait', 'answer'), []);
  assert.deepEqual(stalls.filter(({ method, cause }) => method === 'workloads.Bustle.main' && cause === 'file_io'), []);
});

someJvmsTest('a wait during a safepoint counts once, and a virtual thread has its waits', async (t, jdk) => {
  const workload = await bustle(t, jdk);
  const { rates, stalls } = await watch(t, workload, ['overlap']);
  const paused = sum(at(stalls, 'safepoint', 'collectDuringNap'), 'total_ms');
  assertNear(paused, sum(rates, 'gc_pause_ms'), 0.5, "System.gc()'s pauses");
  assertNear(sum(rates, 'safepoint_ms'), sum(rates, 'gc_pause_ms'), 0.2, 'safepoints');
  assert.ok(sum(rates, 'sleep_ms') < 295, 'the pauses are left out of the sleep');
  if (jdk.release < 21) return;
  const virtual = await watch(t, workload, ['virtual'], ['-e', 'waits,mounts']);
  const naps = at(virtual.stalls, 'sleep', 'nap');
  assert.ok(naps.some(({ vthread }) => vthread > 0), virtual.stdout);
  assert.ok(sum(naps, 'total_ms') > 200 && sum(naps, 'total_ms') <= virtual.counts[1].nanos / 1e6);
});

someJvmsTest('a wait names the thread that it was for, and its stall; so does a trigger', async (t, jdk) => {
  const workload = await startWorkload(t, java(jdk, 'Links'));
  await workload.step('takeLock platform');
  const triggered = await attach(t, workload, ['--trigger', 'park:40ms']);
  const top = start(t, stallrec, ['top', '-p', workload.pid]);
  await top.waitFor('stdout', / rates /);
  await workload.step('takeLock platform');
  await top.waitFor('stdout', /Links\.takeLock.*\n/);
  top.kill('SIGINT');
  const wait = linesOf((await top.wait()).stdout, 'stall').find(({ method }) => method === 'workloads.Links.takeLock');
  assert.match(wait.awaited, /^helper/);
  assert.deepEqual([wait.root_cause, wait.root_method], ['sleep', 'workloads.Links.hold']);
  // The longest wait is that of the main thread, for the one that does the step.
  const recording = await triggered.stop();
  assert.match((await triggered.recorder.wait()).stderr, /triggered by park .* waiting for (step|helper)/);
  assert.equal(sqlValue(recording, 'SELECT t.name FROM triggers JOIN threads AS t ON t.tid = awaited_tid ORDER BY dur DESC LIMIT 1'), 'step');
});

someJvmsTest('top and import count the same stalls of one run', async (t, jdk) => {
  const workload = await bustle(t, jdk);
  const recorder = await attach(t, workload);
  const { rates, stalls } = await watch(t, workload, ['nap', 'overlap']);
  const recording = await recorder.stop();
  const imported = (where) => sqlValue(recording, `SELECT sum(self_dur) / 1e6 FROM stalls WHERE ${where}`);
  // Each has probes of its own, which run one after the other, so their times differ a little.
  assertNear(sum(rates, 'sleep_ms'), imported("cause = 'sleep'"), 0.02, 'sleeps, less the pauses');
  assertNear(sum(rates, 'safepoint_ms'), imported("cause = 'safepoint'"), 0.1, 'safepoints, less their echoes');
  assert.equal(sum(stalls.filter(({ cause }) => cause === 'sleep'), 'count'), sqlValue(recording, "SELECT count(*) FROM stalls WHERE cause = 'sleep'"));
});

someJvmsTest('what is not measured is n/a, with the reason', async (t, jdk) => {
  const workload = await bustle(t, jdk, ['-XX:-UsePerfData']);
  const { stdout, rates, stalls } = await watch(t, workload, ['nap'], ['-e', 'waits', '--wait-threshold', '30s']);
  for (const key of ['class_loads', 'thread_starts', 'minor_faults', 'collections', 'p99_ms', 'major_fault_ms']) {
    assert.ok(rates.every((line) => line[key] === 'n/a'), key);
  }
  assert.equal(stdout.match(/ unavailable class loads and thread starts: .*UsePerfData/g).length, 1);
  assert.match(stdout, / unavailable faults: -e leaves/);
  assert.deepEqual(stalls, []);
});

recorderTest('-d ends it, and a process that is no JVM has no collections', async (t) => {
  const workload = await startWorkload(t, native('storm'));
  const stdout = output(stallrec, ['top', '-p', workload.pid, '-d', '300ms']);
  assert.equal(linesOf(stdout, 'rates').at(-1).collections, 'n/a');
  assert.match(stdout, / unavailable jvm: the target has no JVM/);
});

recorderTest('it ends when its reader does', async (t) => {
  const workload = await startWorkload(t, native('storm'));
  const { status, stdout } = run('bash', ['-o', 'pipefail', '-c', `'${stallrec}' top -p ${workload.pid} -e faults | head -1`]);
  assert.equal(status, 0);
  assert.match(stdout, /^\d\d:\d\d:\d\d \w+ .*\n$/);
});

/** The rows of the last screen that was drawn whole. */
function lastScreen(text) {
  const drawn = text.replaceAll('\x1b', '␛').split('␛[1;1H').slice(1).findLast((screen) => /␛\[m(␛\[\?.*)?$/s.test(screen)) ?? '';
  return drawn.split('␛[?')[0].split(/␛\[\d+;1H/).map((row) => row.replace(/␛\[\d*[mK]/g, ''));
}

someJvmsTest('on a terminal it fits the screen, follows a resize, and restores the terminal', async (t, jdk) => {
  const workload = await bustle(t, jdk);
  for (const key of ['q', '\x03']) {
    const command = `trap : INT; stty cols 120 rows 40; tty; stty -g; '${stallrec}' top -p ${workload.pid}; echo "status $?"; stty -g`;
    const terminal = start(t, 'script', ['-qec', command, '/dev/null'], { env: { TERM: 'xterm', SHELL: '/bin/sh' } });
    const [, tty, settings] = await terminal.waitFor('stdout', /^(\/dev\/\S+)\s+(\S+)\s[^]*Minor faults/);
    const fits = (columns, rows, pattern) => terminal.waitUntil(`${pattern} in ${columns}x${rows}`, () => {
      const screen = lastScreen(terminal.stdout);
      const widths = screen.map((row) => row.replace(/[漢字]/g, '..').length);
      return screen.length === rows && Math.max(...widths) === columns && screen.some((row) => pattern.test(row));
    });
    if (key === 'q') {
      const { line } = await workload.step('nap');
      await fits(120, 40, new RegExp(String.raw`^sleep .* workloads\.Bustle\.nap:${line} +a b=1\\x0a\\x1b\[2J漢字`));
      for (const [columns, rows, pattern] of [[40, 36, /^sleep .*….*nap:/], [3, 2, /./]]) {
        output('stty', ['-F', tty, 'cols', columns, 'rows', rows]);
        await fits(columns, rows, pattern);
      }
    }
    terminal.child.stdin.write(key);
    const { stdout } = await terminal.wait();
    assert.ok(stdout.endsWith(`\x1b[?7h\x1b[?25h\x1b[?1049lstatus 0\r\n${settings}\r\n`), JSON.stringify(stdout.slice(-200)));
  }
});

recorderTest('NO_COLOR leaves out styles, and a dumb terminal gets no escape code', async (t) => {
  const { pid } = await startWorkload(t, native('storm'));
  const shown = (args, env) => output('script', ['-qec', `'${stallrec}' ${args} -e faults -d 1200ms -p ${pid}`, '/dev/null'],
    { cwd: scratch(), env: { TERM: 'xterm', SHELL: '/bin/sh', ...env } });
  const plain = shown('top', { NO_COLOR: '1' });
  assert.match(plain, /Minor faults/);
  assert.ok(!plain.includes('\x1b[1m') && !plain.includes('\x1b[7m'));
  assert.ok(!shown('top', { TERM: 'dumb' }).includes('\x1b'));
  const status = shown('', { NO_COLOR: '1' });
  assert.match(status, /\r0:0\d .* events/);
  assert.ok(!status.includes('\x1b'));
});

test('top refuses a file, a trace, a command, and no target', () => {
  assertRefused(run(stallrec, ['top', '-p', process.pid, '-o', 'run']), /top writes no file/, 2);
  assertRefused(run(stallrec, ['top', '-p', process.pid, '--trace', 'syscall:write']), /cannot show --trace/, 2);
  assertRefused(run(stallrec, ['top', '--', 'true']), /-p PID/, 2);
  assertRefused(run(stallrec, ['top']), /-p PID/, 2);
});
