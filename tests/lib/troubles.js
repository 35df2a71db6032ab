// Plants each trouble of tests/workloads/service/Troubles.java in a real JVM, and records it.
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { withCpuPriority } from './cgroup.js';
import { attach } from './record.js';
import { run, scratch, start, view } from './run.js';
import { startClient, startService } from './service.js';

const TOUCHED = '-XX:+AlwaysPreTouch -XX:+PerfDisableSharedMem';
export const heap = (megabytes) => `-Xms${megabytes}m -Xmx${megabytes}m ${TOUCHED}`;
export const C1 = '-XX:TieredStopAtLevel=1';
const STOPPING = ['G1', 'Parallel', 'Serial'];

async function thrice(stall) {
  for (let count = 0; count < 3; count++) await pause(800).then(stall);
}

/** What reads the JVM's standard error stops now and then, while other output fills the pipe. */
function withSlowReader(t) {
  const pidFile = path.join(scratch(), 'reader');
  const signal = (name) => process.kill(Number(fs.readFileSync(pidFile, 'utf8')), name);
  return {
    launcher: ['bash', '-c', 'exec "$@" 2> >(echo $BASHPID >"$0"; exec cat >/dev/null)', pidFile],
    meanwhile: ({ pid }) => thrice(async () => {
      signal('SIGSTOP');
      await start(t, 'sh', ['-c', `timeout 0.4 cat /dev/zero >/proc/${pid}/fd/2`]).wait();
      signal('SIGCONT');
    }),
  };
}

/** The folder of the JVM's counters is a small file system of its own, which freezes now and then. Undefined if none can be mounted. */
function withFreezingTmp(t) {
  const [image, env] = [path.join(scratch(), 'disk'), { PATH: `${process.env.PATH}:/usr/sbin:/sbin` }];
  const mount = 'mount -o loop "$0" /tmp/hsperfdata_root && exec "$@"';
  fs.mkdirSync('/tmp/hsperfdata_root', { recursive: true });
  if (run('env', ['sh', '-c', `mkfs.ext4 -q "$0" 16M && unshare --mount sh -c '${mount}' "$0" true`, image], { env }).status !== 0) return undefined;
  const freeze = 'trap \'fsfreeze -u "$0"\' EXIT TERM; fsfreeze -f "$0"; sleep 0.3';
  return {
    launcher: ['unshare', '--mount', 'sh', '-c', mount, image],
    meanwhile: ({ pid }) => thrice(() => start(t, 'sh', ['-c', freeze, `/proc/${pid}/root/tmp/hsperfdata_root`], { env }).wait()),
  };
}

/**
 * Requests run `job`, or `warm` before the recording. `before` and `steps` are steps for before and after that.
 * `first` is what the first finding has, `says` matches the summary, and `rule` is its first advice.
 * `arrange` gives a `launcher` for the JVM, and what happens `meanwhile`. Each is planted under its `collectors`, of which the first is the usual, on JDKs that pass `has`.
 */
export const TROUBLES = {
  'zeroing a direct buffer': {
    flags: `${heap(256)} ${C1} -Xmn4m -XX:MaxDirectMemorySize=1g`, job: 'render', steps: ['every 600 openSpool'], collectors: STOPPING,
    has: (release) => release < 25,
    first: { cause: 'safepoint', method: 'openSpool' }, says: /\d\d% of it to reach the safepoint/, rule: 'late_call',
  },
  'a counted loop': {
    flags: `${heap(256)} -Xmn4m`, job: 'render', before: Array(5).fill('once sumLedger'), steps: ['every 600 sumLedger'], collectors: ['Parallel', 'Serial'],
    first: { cause: 'safepoint', method: 'sumLedger' }, says: /of it to reach the safepoint/, rule: 'loop_polls',
  },
  'copying an array': {
    flags: `${heap(700)} -Xmn4m`, job: 'render', before: ['once copyArchive'], steps: ['every 500 copyArchive'], collectors: STOPPING,
    first: { cause: 'safepoint', method: 'copyArchive' }, says: /of it to reach the safepoint/,
  },
  'a full heap': {
    flags: `${heap(100)} ${C1}`, job: 'editCarts', before: ['once fillCarts'], collectors: STOPPING,
    first: { cause: 'safepoint', method: null }, says: /the heap is full/, rule: 'larger_heap',
  },
  'a growing heap': {
    flags: `${heap(400)} ${C1} -Xmn32m`, job: 'remember', warm: 'render', collectors: STOPPING,
    first: { cause: 'safepoint', method: null }, says: /the heap grows/, rule: 'find_leak',
  },
  'a small young generation': {
    flags: `${heap(900)} ${C1} -Xmn4m`, job: 'editCarts', before: ['once fillCarts'], collectors: ['Serial', 'Parallel'],
    first: { cause: 'safepoint', method: 'editCarts' }, says: /allocating .* a second/, rule: 'larger_young',
  },
  'allocation stalls': {
    flags: `${heap(128)} ${C1}`, job: 'renderMuch', warm: 'render', before: ['once fillCarts'], collectors: ['Z'], has: (release) => release > 11 && release < 23,
    first: { cause: 'alloc_stall' }, rule: 'larger_heap',
  },
  // It can keep up in the heap above.
  'allocation stalls of generational ZGC': {
    flags: `${heap(112)} ${C1}`, job: 'renderMuch', warm: 'render', before: ['once fillCarts'], collectors: ['Z'], has: (release) => release >= 23,
    first: { cause: 'alloc_stall' }, rule: 'larger_heap',
  },
  'metaspace': {
    flags: `${heap(512)} ${C1}`, job: 'loadRules', before: ['once fillCarts'], collectors: ['Parallel', 'Serial'],
    first: { cause: 'safepoint' }, says: /Metadata GC Threshold/, rule: 'metaspace_size',
  },
  'humongous arrays': {
    flags: `${heap(256)} ${C1} -XX:G1HeapRegionSize=1m`, job: 'readUpload', before: ['once fillCarts'], collectors: ['G1'],
    first: { cause: 'safepoint' }, says: /Humongous/, rule: 'smaller_arrays',
  },
  'a heap histogram': {
    flags: `${heap(256)} ${C1}`, job: 'nothing', before: ['once fillCarts', 'once countObjects'], steps: ['every 1000 countObjects'], collectors: STOPPING,
    first: { cause: 'safepoint', method: 'countObjects' }, rule: 'fewer_histograms',
  },
  'System.gc()': {
    flags: `${heap(256)} ${C1}`, job: 'nothing', before: ['once fillCarts'], steps: ['every 800 tidyUp'], collectors: STOPPING,
    first: { cause: 'safepoint', method: 'tidyUp' }, rule: 'explicit_gc',
  },
  'biased locks': {
    flags: `${heap(256)} ${C1} -XX:BiasedLockingStartupDelay=0 -XX:MetaspaceSize=200m`, job: 'nothing', before: ['once startIdlers'], steps: ['every 150 shareLocks'], collectors: ['G1'],
    has: (release) => release < 15,
    first: { cause: 'safepoint' }, says: /RevokeBias/, rule: 'no_bias',
  },
  'a blocked log': {
    flags: `${heap(256)} ${C1} -Xmn8m -Xlog:gc*:stderr`, job: 'render', arrange: withSlowReader, collectors: ['G1'], has: (release) => release > 11,
    first: { cause: 'safepoint' }, says: /waiting for standard error/, rule: 'async_log',
  },
  'a disk that stalls the counters': {
    flags: `${heap(256)} ${C1} -Xmn8m -XX:-PerfDisableSharedMem`, job: 'render', arrange: withFreezingTmp, collectors: ['G1', 'Serial'],
    first: { cause: 'minor_fault' }, says: /hsperfdata/, rule: 'perf_data',
  },
  'the GC locker': {
    // Serial and Parallel allocate in the old generation meanwhile, until that is full too.
    flags: `${heap(20)} ${C1} -Xmn4m`, job: 'render', before: ['once packArchive'], steps: ['every 700 packArchive'], collectors: STOPPING,
    has: (release, collector) => release > 8 && (release < 22 || collector !== 'G1'),
    first: { cause: 'gc_locker', method: 'packArchive' }, rule: 'shorter_critical',
  },
  'first uses': {
    flags: `${heap(256)} ${C1}`, job: 'firstUse', warm: 'nothing', collectors: ['Serial'],
    first: { cause: 'class_load', method: 'firstUse' }, rule: 'preload',
  },
  'a full code cache': {
    flags: `${heap(256)} ${C1} -Xbatch -XX:ReservedCodeCacheSize=5m -XX:-UseCodeCacheFlushing`, job: 'score', warm: 'nothing',
    steps: ['once fillCodeCache'], collectors: ['Serial'],
    first: { cause: 'interpreted', method: 'score' }, says: /the code cache is full/, rule: 'code_cache',
  },
  'a huge method': {
    flags: `${heap(256)} ${C1}`, job: 'scoreHuge', collectors: ['Serial'],
    first: { cause: 'interpreted', method: 'scoreHuge' }, says: /too large to compile/, rule: 'huge_methods',
  },
  'no compiler': {
    flags: `${heap(256)} -Xint`, job: 'score', collectors: ['Serial'],
    first: { cause: 'interpreted', method: 'score' }, says: /the compiler is off/, rule: 'compiler_on',
  },
  'inlined code': {
    flags: heap(256), job: 'convert', collectors: ['G1'],
    first: { cause: 'on_cpu', method: 'convertAll' }, says: /DebugNonSafepoints/, rule: 'less_work',
  },
  'pinning': {
    flags: `${heap(256)} ${C1} -Djdk.virtualThreadScheduler.parallelism=1`, job: 'audit', server: 'virtual threads', collectors: ['Serial'],
    has: (release) => release === 21,
    first: { cause: 'pinned', method: 'awaitAuditor' }, says: /synchronized in workloads\.Troubles\.audit:\d+/, rule: 'pin_monitor',
  },
};

/** The options of java for a trouble. */
export const flagsFor = ({ flags, collectors }, collector = collectors[0]) => [`-XX:+Use${collector}GC`, ...flags.split(' ')];

/** Gives { recording, summary }, or undefined if this host cannot arrange it. `limits` is a command line that runs the JVM's. */
export async function recordTrouble(t, jdk, trouble, { flags = flagsFor(trouble), limits = withCpuPriority([]) ?? [] } = {}) {
  const { job, warm = job, before = [], steps = [], server = 'platform threads', seconds = 4, rate = 250, connections, arrange = () => ({}) } = trouble;
  const arranged = arrange(t);
  if (!arranged) return undefined;
  const { launcher = [], meanwhile, options } = arranged;
  const service = await startService(t, jdk, server, { application: 'Troubles', flags, launcher: [...limits, ...launcher], ...options });
  const client = await startClient(t, { ...service.address, connections });
  for (const step of before) await service.step(step);
  await client.get(2 * rate, 2 * rate, `/${warm}`);
  for (const step of steps) await service.step(step);
  const watch = await attach(t, service);
  await Promise.all([client.get(seconds * rate, rate, `/${job}`), meanwhile?.(service)]);
  const recording = await watch.finish();
  await service.finish();
  return { recording, summary: JSON.parse(view('summary', recording, '--format', 'json')) };
}
