// Advice works: with its flag or setting as printed, `diff` says better, by about what was estimated.
import assert from 'node:assert/strict';
import path from 'node:path';
import { withCpuPriority, withReadLimit, withSettings, withWriteLimit } from '../lib/cgroup.js';
import { findJdk } from '../lib/jdks.js';
import { evictedFile, recorderTest } from '../lib/record.js';
import { full, onlyFull, scratch, view } from '../lib/run.js';
import { C1, flagsFor, heap, recordTrouble, TROUBLES } from '../lib/troubles.js';

const IN_CI = 'larger_heap Serial';
const MB = 2 ** 20;
const under = (collector, name) => ({ ...TROUBLES[name], collectors: [collector] });
// The seven pauses of the usual six seconds are too few to tell from noise.
const explicitGc = (collector) => ({ ...under(collector, 'System.gc()'), seconds: 15 });
const serial = (flags, more) => ({ flags, collectors: ['Serial'], ...more });
const quota = (us) => ({ 'cpu.cfs_period_us': 100_000, 'cpu.cfs_quota_us': us });
// At the usual rate each long job meets the period at one phase, where it may always get two quotas.
// The requests come to whole hundreds, so that p99 is one that waited behind such a job.
const OVER_QUOTA = serial(`${heap(64)} ${C1}`, { job: 'convertRarely', rate: 280, seconds: 5, cgroup: quota(30_000) });

function withIndex() {
  const file = evictedFile('index', 64);
  const launcher = withReadLimit(file, 64 * MB, []);
  return launcher && { launcher, options: { folder: path.dirname(file) } };
}

/** The rule, its trouble, and the JDK. A trouble's `cgroup` has settings of version 1. */
const CURES = [
  ['pretouch', serial(`-Xms1536m -Xmx1536m -Xmn1200m ${C1}`, { job: 'renderRarely', warm: 'nothing' })],
  ['perf_data', TROUBLES['a disk that stalls the counters']],
  ['memory_limit', serial(`${heap(32)} ${C1}`, { job: 'search', arrange: withIndex, cgroup: { 'memory.limit_in_bytes': 112 * MB } })],
  ['smaller_heap', serial(`${heap(448)} ${C1}`, { job: 'search', before: ['once tidyUp'], arrange: withIndex, cgroup: { 'memory.limit_in_bytes': 512 * MB } })],
  ['concurrent_gc', explicitGc('G1')],
  ['disable_gc', explicitGc('Serial')],
  ['short_pauses', { ...under('Serial', 'a small young generation'), flags: `${heap(900)} ${C1} -Xmn32m` }, 21],
  ['loop_polls', TROUBLES['a counted loop']],
  ['async_log', TROUBLES['a blocked log']],
  ['larger_heap', { ...under('Serial', 'a full heap'), job: 'render' }],
  ['larger_heap', { ...TROUBLES['a full heap'], rate: 600 }],
  ['larger_heap', TROUBLES['allocation stalls']],
  ['larger_young', TROUBLES['a small young generation']],
  ['metaspace_size', TROUBLES['metaspace']],
  ['no_bias', TROUBLES['biased locks'], 11],
  ['code_cache', TROUBLES['a full code cache']],
  ['huge_methods', TROUBLES['a huge method']],
  ['compiler_on', TROUBLES['no compiler']],
  ['pin_monitor', { ...TROUBLES['pinning'], flags: `${TROUBLES['pinning'].flags} -XX:LockingMode=1`, server: 'HttpServer' }, 25],
  ['cpu_quota', OVER_QUOTA],
  ['cpu_burst', OVER_QUOTA],
  ['quota_gc_threads', { flags: `${heap(64)} ${C1} -Xmn8m -XX:ParallelGCThreads=200 -XX:-UseDynamicNumberOfGCThreads`, collectors: ['Parallel'], job: 'render', cgroup: quota(15_000) }],
  ['io_limit', serial(`${heap(64)} ${C1}`, { job: 'saveOrder', warm: 'nothing', limits: () => withWriteLimit(scratch(), 1.5 * MB, []) })],
  ['no_delay', serial(`${heap(64)} ${C1} -Dsun.net.httpserver.nodelay=false`, { job: 'nothing', server: 'HttpServer with workers', rate: 100, connections: 2, seconds: 3 })],
];

const bytesOf = (text) => parseInt(text) * ({ k: 2 ** 10, m: 2 ** 20, g: 2 ** 30 }[text.at(-1)] ?? 1);

/** The flags and the cgroup, after a change as it is printed. */
function follow(change, flags, cgroup) {
  const named = change.match(/-XX:[+-]\w+|-XX:\w+=\w+|-Xlog:\w+|-Xm[snx]\d\w+|-Xint|-D[\w.]+=\w+/g) ?? [];
  const settings = Object.fromEntries([...change.matchAll(/\b(cpu\.\w+)=(-?\d+)/g)].map(([, name, value]) => [name, value]));
  const [, limit] = change.match(/memory limit to (\w+)/) ?? [];
  return {
    flags: /\bremove -X/i.test(change) ? flags.filter((flag) => !named.includes(flag)) : [...flags, ...named],
    cgroup: cgroup && { ...cgroup, ...settings, ...(limit && { 'memory.limit_in_bytes': bytesOf(limit) }) },
  };
}

async function prove(t, rule, trouble, jdk) {
  const limitsOf = (cgroup) => (cgroup ? withSettings(cgroup, []) : withCpuPriority([]) ?? []);
  const flags = flagsFor(trouble);
  const limits = trouble.limits ? trouble.limits() : limitsOf(trouble.cgroup);
  const before = limits && await recordTrouble(t, jdk, trouble, { flags, limits });
  if (!before) return t.skip('this host cannot arrange it');
  const [first] = before.summary.findings;
  const piece = first.advice_parts.find((each) => each.rule === rule);
  assert.ok(piece, view('summary', before.recording, '--all'));

  const changed = follow(piece.change, flags, trouble.cgroup);
  const after = await recordTrouble(t, jdk, trouble, { flags: changed.flags, limits: limitsOf(changed.cgroup) });
  const { changes } = JSON.parse(view('diff', before.recording, after.recording, '--format', 'json'));
  const p99 = changes.find(({ metric }) => metric === 'p99');
  const [gain, estimate] = [p99.after, first.estimate.p99_after_change_ns].map((ns) => (p99.before - ns) / 1e6);
  t.diagnostic(`p99 of ${(p99.before / 1e6).toFixed(1)} ms fell by ${gain.toFixed(1)}, for an estimate of ${estimate.toFixed(1)}`);
  const told = `${piece.change}\n${view('diff', before.recording, after.recording)}`;
  // A few long pauses leave a percentile too noisy to call.
  const ofCause = changes.find(({ cause, method }) => cause === first.cause && !method);
  assert.equal(p99.verdict === 'unknown' ? ofCause.verdict : p99.verdict, 'better', told);
  assert.ok(estimate <= 2 * gain && gain <= 2 * estimate, `an estimate of ${estimate} ms for a gain of ${gain}: ${told}`);
}

for (const [rule, trouble, release = 17] of CURES) {
  const jdk = findJdk(release);
  const isInCi = `${rule} ${trouble.collectors[0]}` === IN_CI;
  recorderTest(`${rule} (JDK ${release}, ${trouble.collectors[0]})`, (t) => prove(t, rule, { seconds: 6, ...trouble }, jdk),
    (!full && !isInCi && onlyFull) || (!jdk && `needs JDK ${release}`));
}
