// Usage: run.js SECONDS [TARGET]...    Runs libFuzzer on one target after the other.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { build, root, scratch } from '../lib/run.js';
import { targets } from './targets.js';

const LIMITS = ['-timeout=25', '-rss_limit_mb=1024', '-malloc_limit_mb=256'];
/** Bytes. The others do best with short inputs. */
const LONG_INPUTS = { segment: 4096, import: 4096, reports: 32768, call_sites: 4096 };
const PUBLIC_FILES = path.join(root, '../shared/data');
const TAKE_PUBLIC_FILES = ['log', 'profile'];

/** Gives whether the target survived. Its corpus stays in the build folder, for the next run. */
function fuzz({ name, program, cases, writeSeeds }, seconds) {
  const [corpus, finds] = ['corpus', 'finds'].map((kind) => path.join(build, kind, name));
  for (const folder of [corpus, finds]) fs.mkdirSync(folder, { recursive: true });
  const seeds = new Set([...writeSeeds(), ...cases].map((file) => path.dirname(file)));
  if (TAKE_PUBLIC_FILES.includes(name) && fs.existsSync(PUBLIC_FILES)) seeds.add(PUBLIC_FILES);

  const logPath = path.join(build, `${name}.log`);
  const logFile = fs.openSync(logPath, 'w');
  const flags = [...LIMITS, `-max_len=${LONG_INPUTS[name] ?? 1024}`, `-max_total_time=${seconds}`, `-artifact_prefix=${finds}/`, '-close_fd_mask=1', '-print_final_stats=1'];
  const { status } = spawnSync(program, [...flags, corpus, ...seeds], {
    stdio: ['ignore', logFile, logFile],
    env: { ASAN_OPTIONS: 'quarantine_size_mb=64', UBSAN_OPTIONS: 'print_stacktrace=1', ...process.env, TMPDIR: scratch() },
  });
  fs.closeSync(logFile);

  const log = fs.readFileSync(logPath, 'utf8');
  const last = (pattern) => [...log.matchAll(pattern)].at(-1)?.[1] ?? '?';
  const figures = `${last(/executed_units: (\d+)/g).padStart(9)} runs ${last(/ cov: (\d+)/g).padStart(6)} edges`;
  console.log(`${name.padEnd(12)}${figures}  ${status === 0 ? 'ok' : `FAILED: ${last(/SUMMARY: (.*)/g)}`}`);
  if (status !== 0) console.log(`  input: ${last(/Test unit written to (.*)/g)}\n  log: ${logPath}`);
  return status === 0;
}

const [seconds, ...wanted] = process.argv.slice(2);
const names = targets.map(({ name }) => name);
if (!/^[1-9]\d*$/.test(seconds) || wanted.some((name) => !names.includes(name))) {
  console.error(`FUZZ_TIME is whole seconds, and ONLY takes these: ${names.join(' ')}`);
  process.exit(2);
}
const chosen = targets.filter(({ name }) => !wanted.length || wanted.includes(name));
process.exitCode = chosen.map((target) => fuzz(target, seconds)).every(Boolean) ? 0 : 1;
