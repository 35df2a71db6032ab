// Interleaved, repeated measurements, and the inputs that several benchmarks share.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { run, scratch } from '../lib/run.js';

const HOUR_MS = 3_600_000;
const TICKS_PER_SECOND = 100;

export const sleep = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

export const sum = (values) => values.reduce((a, b) => a + b, 0);

export const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

/**
 * Calls each function of `contestants` once a round, starting with another one each time, and
 * gives their results under the same names. BENCH_ROUNDS replaces `count`.
 */
export async function rounds(count, contestants) {
  const names = Object.keys(contestants);
  const results = Object.fromEntries(names.map((name) => [name, []]));
  for (let round = 0; round < Number(process.env.BENCH_ROUNDS ?? count); round++) {
    for (let turn = 0; turn < names.length; turn++) {
      const name = names[(round + turn) % names.length];
      results[name].push(await contestants[name]());
    }
  }
  return results;
}

/** One field of each result. */
export const each = (results, field) => results.map((result) => result[field]);

/** The differences of two series, round by round. */
export const minus = (values, base) => values.map((value, round) => value - base[round]);

/** Runs a program that must succeed. Gives its `wall` and `cpu` seconds, peak `memory` and `stdout`. */
export function timed(program, args, options = {}) {
  const file = path.join(scratch(), 'usage');
  const started = process.hrtime.bigint();
  const { status, stdout, stderr } = run('time', ['-f', '%U %S %M', '-o', file, program, ...args], { timeout: HOUR_MS, ...options });
  const wall = Number(process.hrtime.bigint() - started) / 1e9;
  assert.equal(status, 0, `${program} ${args.join(' ')}\n${stderr}`);
  const [user, system, kibibytes] = fs.readFileSync(file, 'utf8').split(' ').map(Number);
  return { wall, cpu: user + system, memory: kibibytes * 1024, stdout };
}

/** The CPU seconds of a process, with those of its threads that have ended. */
export function cpuOf(pid) {
  const fields = fs.readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1).split(' ');
  return (Number(fields[11]) + Number(fields[12])) / TICKS_PER_SECOND;
}

/** The CPU seconds of a process's living threads: `all`, and by their names. */
export function cpuOfThreads(pid) {
  const seconds = { all: 0 };
  for (const tid of fs.readdirSync(`/proc/${pid}/task`)) {
    const read = (name) => fs.readFileSync(`/proc/${pid}/task/${tid}/${name}`, 'utf8');
    try {
      const [name, used] = [read('comm').trim(), parseInt(read('schedstat')) / 1e9];
      seconds[name] = (seconds[name] ?? 0) + used;
      seconds.all += used;
    } catch (error) {
      if (error.code !== 'ENOENT' && error.code !== 'ESRCH') throw error;
    }
  }
  return seconds;
}

/** Of a file, or of the files in a folder. */
export function sizeOf(file) {
  const status = fs.statSync(file);
  return status.isDirectory() ? sum(fs.readdirSync(file).map((name) => sizeOf(path.join(file, name)))) : status.size;
}

const inputs = process.env.BENCH_INPUTS ?? scratch();

/** A folder that `make(folder)` fills on first use. BENCH_INPUTS names a place that outlasts the run. */
export async function input(name, make) {
  const folder = path.join(inputs, name);
  if (fs.existsSync(folder)) return folder;
  const unfinished = `${folder}.new`;
  fs.rmSync(unfinished, { recursive: true, force: true });
  fs.mkdirSync(unfinished, { recursive: true });
  await make(unfinished);
  fs.renameSync(unfinished, folder);
  return folder;
}
