// Records workloads (tests/workloads) that do a step for each line of input and answer with the
// truth about it, as JSON.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { RELEASES, anyJdk, findJdk } from './jdks.js';
import { covering, product } from './matrix.js';
import { build, full, output, run, scratch, stallrec, stallview, start, until } from './run.js';

export const NOBODY = 65534;
export const isRoot = process.getuid() === 0;

/** For each recorder that was left to detach by itself, a promise of its failure or of nothing. */
const leaving = [];
let awaitsLeaving = false;

/** A test that records, and so needs root. */
export function recorderTest(name, body, skip = false) {
  if (!awaitsLeaving) after(async () => assert.deepEqual((await Promise.all(leaving)).filter(Boolean), []));
  awaitsLeaving = true;
  test(name, { skip: isRoot ? skip : 'needs root' }, body);
}

function testOnJdks(name, body, releases, preferred = 21) {
  for (const release of full ? releases : [anyJdk(preferred)?.release ?? preferred]) {
    const jdk = findJdk(release);
    recorderTest(`${name} (JDK ${release})`, (t) => body(t, jdk), !jdk && `needs JDK ${release}`);
  }
}

/** A recorder test whose body also gets a JDK: the one preferred, or each under test-full. */
export const jvmTest = (name, body, preferred) => testOnJdks(name, body, RELEASES, preferred);

/** Likewise for what depends little on the release, so that test-full takes every other. */
export const someJvmsTest = (name, body, preferred) =>
  testOnJdks(name, body, covering(product({ release: RELEASES })).map(({ release }) => release), preferred);

/** The command line of a C workload. */
export const native = (name) => [path.join(build, 'tests/workloads', name)];

/** The command line of a Java workload. */
export function java(jdk, className, { flags = [], args = [] } = {}) {
  const classes = path.join(build, 'tests/workloads/classes');
  return [jdk.java, ...flags, '-cp', classes, `workloads.${className}`, ...args];
}

/** Starts a workload and waits until it is ready. `ready` is its first answer. */
export async function startWorkload(t, [program, ...args], options = {}) {
  const child = start(t, program, args, options);
  let answers = 0;
  const nextAnswer = async () => {
    // A JVM prints its own warnings to standard output.
    const line = await child.waitUntil('an answer', () => child.stdout.match(/^\{.*\n/gm)?.[answers]);
    answers++;
    return JSON.parse(line);
  };
  return {
    pid: child.pid,
    ready: await nextAnswer(),
    step(line) {
      child.child.stdin.write(`${line}\n`);
      return nextAnswer();
    },
    async finish() {
      child.child.stdin.end();
      const { status, stderr } = await child.wait();
      assert.equal(status, 0, stderr);
    },
  };
}

/** A path for a recording that does not exist yet. */
export const newRecording = () => path.join(scratch(), 'run');

/** Attaches to a workload and waits until every probe is in place. */
export async function attach(t, workload, args = [], program = stallrec) {
  await Promise.all(leaving);
  const recording = newRecording();
  let isLeft = false;
  const recorder = start({ after: (kill) => t.after(() => isLeft || kill()) }, program, ['-p', workload.pid, '-o', recording, ...args]);
  await recorder.waitFor('stderr', /^stallrec: recording/m);

  /** Waits for the recorder to end well, and gives the recording. */
  const ended = async () => {
    const { status, stderr } = await recorder.wait();
    assert.equal(status, 0, stderr);
    return recording;
  };
  const stop = (signal = 'SIGINT') => {
    recorder.kill(signal);
    return ended();
  };
  /** Gives the recording once it is whole. The kernel then takes a second to remove the uprobes, while the tests go on. */
  const written = async () => {
    await recorder.waitFor('stderr', /^stallrec: next:/m);
    isLeft = true;
    leaving.push(ended().then(() => undefined, (error) => error));
    return recording;
  };
  const finish = () => {
    recorder.kill('SIGINT');
    return written();
  };
  /** Waits until a query on the growing recording has a row. */
  const stored = (query) =>
    recorder.waitUntil(query, () => {
      const result = run(stallview, ['sql', recording, query, '--format', 'json']);
      return result.status === 0 && JSON.parse(result.stdout).length > 0;
    });
  return { recorder, recording, ended, stop, written, finish, stored };
}

/** Records a workload over these steps. Gives { recording, workload, truths }, one truth a step. */
export async function recordSteps(t, command, steps, args = [], program = stallrec) {
  const workload = await startWorkload(t, command);
  const watch = await attach(t, workload, args, program);
  const truths = [];
  for (const step of steps) truths.push(await workload.step(step));
  const recording = await watch.finish();
  await workload.finish();
  return { recording, workload, truths };
}

/** The paths of a recording's segments, in order. */
export function segments(recording) {
  const names = fs.readdirSync(recording).filter((name) => name.endsWith('.stall'));
  return names.sort().map((name) => path.join(recording, name));
}

/** A new file on a disk, none of which is in the page cache. */
export function evictedFile(name, mebibytes) {
  const file = path.join(fs.realpathSync(scratch()), name);
  const descriptor = fs.openSync(file, 'w');
  const block = randomBytes(1 << 20);
  for (let count = 0; count < mebibytes; count++) fs.writeSync(descriptor, block);
  fs.fsyncSync(descriptor);
  fs.closeSync(descriptor);
  output('dd', [`if=${file}`, 'iflag=nocache', 'count=0']);
  return file;
}

/** A copy of a program that any user can run, wherever the checkout is. */
export function publicCopy(program) {
  const copy = path.join(scratch(), path.basename(program));
  fs.copyFileSync(program, copy);
  fs.chmodSync(copy, 0o755);
  return copy;
}

/** A new folder that NOBODY owns. */
export function nobodysFolder() {
  const folder = scratch();
  fs.chownSync(folder, NOBODY, NOBODY);
  return folder;
}

/** Stops a process of ours with SIGSTOP, and waits until it has stopped. */
export function suspend(background) {
  background.kill('SIGSTOP');
  const stat = () => fs.readFileSync(`/proc/${background.pid}/stat`, 'utf8');
  return until('a stopped process', () => /\) T /.test(stat()));
}

/** SQL for the addresses in a workload's answer. */
export const inRange = ({ address, size }) => `address BETWEEN ${address} AND ${address + size - 1}`;

/** SQL for the time in a workload's answer. */
export const during = ({ from, to }) => `ts BETWEEN ${from} AND ${to}`;

export function assertNear(actual, expected, share, what) {
  assert.ok(
    Math.abs(actual - expected) <= share * expected,
    `${what}: ${actual} is not within ${share * 100}% of ${expected}`,
  );
}

export function assertAtLeast(actual, least, what) {
  assert.ok(actual >= least, `${what}: ${actual} is less than ${least}`);
}
