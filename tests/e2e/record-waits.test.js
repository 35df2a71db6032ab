// Sources `waits` and `locks`, against the workload's own clock and the kernel's counts.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { throttledTime, withCpuQuota } from '../lib/cgroup.js';
import { anyJdk, findJdk } from '../lib/jdks.js';
import { assertAtLeast, assertNear, attach, java, jvmTest, recordSteps, recorderTest, startWorkload } from '../lib/record.js';
import { full, output, scratch, sql, sqlValue, start, until, view } from '../lib/run.js';
import { loadTomcat, startTomcat, whyNoTomcat } from '../lib/tomcat.js';

const PLANTED = { monitor: 'plantedMonitor', park: 'plantedPark', sleep: 'plantedSleep', file_io: 'plantedRead', net_wait: 'plantedRead' };

/** Records each planted wait on a warm JVM, and gives the recording and the truth by cause. */
async function recordPlanted(t, jdk, kind, args) {
  const fifo = path.join(scratch(), 'slow');
  output('mkfifo', [fifo]);
  const workload = await startWorkload(t, java(jdk, 'Stops'));
  const truths = {};
  for (const cause of Object.keys(PLANTED)) await workload.step(`${cause} ${kind} ${fifo}`);
  const watch = await attach(t, workload, args);
  for (const cause of Object.keys(PLANTED)) truths[cause] = await workload.step(`${cause} ${kind} ${fifo}`);
  return { recording: await watch.finish(), truths };
}

function assertPlanted(t, recording, truths, whose) {
  for (const [cause, truth] of Object.entries(truths)) {
    const waits = sql(recording, `
      SELECT cause, idle, sum(dur) AS dur FROM waits JOIN stacks ON stacks.id = stack_id
      WHERE ${whose(truth)} AND method = 'workloads.Stops.${PLANTED[cause]}' GROUP BY 1, 2 ORDER BY 3 DESC`);
    const waited = waits.reduce((sum, { dur }) => sum + dur, 0);
    t.diagnostic(`${cause}: ${waited} of ${truth.nanos} ns`);
    assert.deepEqual([waits[0]?.cause, waits[0]?.idle], [cause, 0]);
    // On a loaded host, the workload's clock also has the wait for a CPU afterwards.
    assertNear(waited, truth.nanos, 0.1, cause);
  }
}

function assertLock(recording, truth, where) {
  const locks = sql(recording, `
    SELECT dur, class, owner_tid, method FROM locks JOIN stacks ON stacks.id = stack_id WHERE ${where} AND class GLOB '*Ledger'`);
  assert.deepEqual(locks.map((lock) => [lock.class, lock.owner_tid, lock.method]), [['workloads.Stops$Ledger', truth.helper, 'workloads.Stops.plantedMonitor']]);
  assertNear(locks[0].dur, truth.nanos, 0.1, 'the lock');
}

jvmTest('planted waits have their cause, method and length', async (t, jdk) => {
  const { recording, truths } = await recordPlanted(t, jdk, 'platform', ['-e', 'default,locks']);
  assertPlanted(t, recording, truths, ({ tid }) => `tid = ${tid}`);
  assertLock(recording, truths.monitor, `tid = ${truths.monitor.tid}`);
}, 17);

for (const release of full ? [21, 25] : [25]) {
  const jdk = findJdk(release);
  recorderTest(`planted waits of virtual threads do too (JDK ${release})`, async (t) => {
    const { recording, truths } = await recordPlanted(t, jdk, 'virtual', ['-e', 'default,locks']);
    assertPlanted(t, recording, truths, ({ id }) => `vthread = ${id}`);
    assertLock(recording, truths.monitor, `vthread = ${truths.monitor.id}`);
  }, !jdk && `needs JDK ${release}`);
}

const timeIn = (recording, tid, cause) => sqlValue(recording, `
  SELECT (SELECT total(dur) FROM waits WHERE tid = ${tid} AND cause GLOB '${cause}')
       + (SELECT total(total_ns) FROM wait_totals WHERE tid = ${tid} AND state GLOB '${cause}')`);

jvmTest('I/O under the threshold is summed with its stack, but not the wait for a client', async (t, jdk) => {
  const { recording, truths: [{ tid, nanos }] } = await recordSteps(t, java(jdk, 'Stops'), ['chatter']);
  const [brief, ...others] = sql(recording, `
    SELECT tid, sum(total_ns) AS ns, sum(count) AS waits, min(total_ns) AS least, avg(method = 'workloads.Stops.plantedRead') AS named
    FROM brief_io LEFT JOIN stacks ON stacks.id = stack_id WHERE cause = 'net_wait' GROUP BY 1`);
  t.diagnostic(`${brief.ns} of ${nanos} ns in ${brief.waits} waits`);
  assert.deepEqual([brief.tid, others], [tid, []]);
  assertAtLeast(brief.least, 1e6, 'the least sum');
  assertAtLeast(brief.named, 0.95, 'the share with the right method');
  assertAtLeast(brief.waits, 500, 'waits');
  assertNear(brief.ns, sqlValue(recording, `SELECT sum(total_ns) FROM wait_totals WHERE tid = ${tid} AND state = 'blocked'`), 0.05, 'the sum');
  assert.ok(timeIn(recording, tid, '*') <= 1.1 * nanos && brief.ns >= brief.waits * 250e3, 'no more than its clock, and no less than its peer took');
  assert.equal(sqlValue(recording, 'SELECT count(*) FROM waits WHERE dur < 1e6 AND NOT unmounted AND tid = ' + tid), 0);
}, 17);

// On some virtual machines, no program runs at one switch in a few thousand.
recorderTest('each of 50,000 waits has its stack', async (t) => {
  const { recording } = await recordSteps(t, java(anyJdk(), 'Naps'), ['crowd starter'], ['--stack-budget', '1G']);
  const [waits] = sql(recording, `
    SELECT total(method = 'workloads.Naps.doze') AS named, total(stack_id IS NULL) AS bare
    FROM waits LEFT JOIN stacks ON stacks.id = stack_id
    WHERE cause <> 'run_queue' AND thread_id IN (SELECT id FROM threads WHERE name = 'dozer')`);
  assertNear(waits.named, 50_000, 0.01, 'waits');
  assert.equal(waits.bare, 0);
}, !full && 'only in make test-full');

jvmTest('a CPU quota shows as throttled, as cpu.stat has it', async (t, jdk) => {
  const command = withCpuQuota(40, ['taskset', '-c', '0', ...java(jdk, 'Stops', { flags: ['-Xint'] })]);
  if (!command) return t.skip('this host cannot make a cgroup');
  const workload = await startWorkload(t, command);
  const watch = await attach(t, workload);
  const before = throttledTime(workload.pid);
  const { tid } = await workload.step('busy');
  const expected = throttledTime(workload.pid) - before;
  const throttled = timeIn(await watch.finish(), tid, 'throttled');
  t.diagnostic(`${throttled} ns; cpu.stat has ${expected}`);
  assertNear(throttled, expected, 0.1, 'throttled');
}, 17);

jvmTest('throttled stays plausible for a thread that migrates', async (t, jdk) => {
  const command = withCpuQuota(40, java(jdk, 'Stops', { flags: ['-Xint'] }));
  if (!command || os.availableParallelism() < 2) return t.skip('this host cannot make a cgroup, or has one CPU');
  const workload = await startWorkload(t, command);
  const watch = await attach(t, workload);
  start(t, 'sh', ['-c', `while :; do for cpu in 0 1; do taskset -apc $cpu ${workload.pid} >/dev/null; sleep 0.07; done; done`]);
  const { tid, nanos: onCpu } = await workload.step('busy');
  const recording = await watch.finish();
  const throttled = timeIn(recording, tid, 'throttled');
  const offCpu = sqlValue(recording, `SELECT to_ts - from_ts FROM threads WHERE tid = ${tid}`) - onCpu;
  t.diagnostic(`throttled for ${throttled} of ${offCpu} ns off the CPU`);
  assertAtLeast(sqlValue(recording, `SELECT count(DISTINCT cpu) FROM samples WHERE tid = ${tid}`), 2, 'CPUs');
  assert.ok(throttled > 0.3 * offCpu && throttled < 1.02 * offCpu, `${throttled} of ${offCpu}`);
}, 17);

jvmTest('a rival shows as run_queue, and CPU time and waits add up to wall time', async (t, jdk) => {
  const workload = await startWorkload(t, ['taskset', '-c', '0', ...java(jdk, 'Stops')]);
  start(t, 'taskset', ['-c', '0', 'sh', '-c', 'while :; do :; done']);
  const watch = await attach(t, workload, ['-e', 'waits']);
  const { tid, nanos: onCpu } = await workload.step('busy');
  const recording = await watch.finish();

  const wall = sqlValue(recording, `SELECT to_ts - from_ts FROM threads WHERE tid = ${tid}`);
  const waited = timeIn(recording, tid, '*');
  t.diagnostic(`${onCpu} on a CPU + ${waited} waiting, of ${wall} ns`);
  assert.equal(timeIn(recording, tid, 'throttled'), 0);
  assertAtLeast(timeIn(recording, tid, 'run_queue'), 0.25 * wall, 'run_queue');
  assertNear(onCpu + waited, wall, 0.02, 'CPU time and waits');
}, 17);

const jdk21 = findJdk(21);

recorderTest('short waits for a CPU get stacks in turns, which is counted, unless the source is named', async (t) => {
  if (!jdk21) return t.skip('no JDK 21');
  const workload = await startWorkload(t, ['taskset', '-c', '0', ...java(jdk21, 'Churn', { args: ['threads'] })]);
  const waits = "waits WHERE cause = 'run_queue'";
  const record = async (sources) => {
    const watch = await attach(t, workload, ['-e', sources, '--wait-threshold', '100us', '--stack-budget', '1G']);
    await watch.stored(`SELECT 1 WHERE (SELECT count(*) FROM ${waits}) > 2000`);
    return sql(await watch.finish(), `
      SELECT count(stack_id) AS stacks, count(*) - count(stack_id) AS bare,
             (SELECT total(count) FROM losses WHERE source = 'stacks' AND reason LIKE '%in turns%') AS thinned FROM ${waits}`)[0];
  };
  const [usual, named] = [await record('default'), await record('default,waits')];
  t.diagnostic(JSON.stringify({ usual, named }));
  assertAtLeast(usual.stacks, 100, 'stacks');
  assertAtLeast(usual.thinned, 100, 'stacks that were left out');
  assertAtLeast(usual.bare, usual.thinned, 'waits without a stack');
  assert.equal(named.thinned, 0);
  assertAtLeast(named.stacks, 10 * named.bare, 'stacks of the named source');
});

recorderTest('allocation stalls agree with the log of ZGC', async (t) => {
  const log = path.join(scratch(), 'gc.log');
  const command = java(jdk21, 'Stops', { flags: ['-XX:+UseZGC', '-Xmx32m', `-Xlog:gc:file=${log}`] });
  // So low a threshold spends the usual budget for stacks, and a wait without its stack has no cause.
  const args = ['--wait-threshold', '10us', '--stack-budget', '1G', '--ring-size', '64M'];
  const { recording, truths: [{ tid }] } = await recordSteps(t, command, ['exhaust'], args);
  const logged = [...fs.readFileSync(log, 'utf8').matchAll(/Allocation Stall \(Thread-0\) ([\d.]+)ms/g)];
  const expected = logged.reduce((sum, [, ms]) => sum + ms * 1e6, 0);
  // The log's time includes the wait for a CPU afterwards, and a safepoint that is under way.
  const [stalls] = sql(recording, `
    SELECT total(cause = 'alloc_stall') AS count, total(dur) AS dur FROM waits JOIN stacks ON stacks.id = stack_id
    WHERE tid = ${tid} AND text GLOB '*PageAllocator::alloc_page*'`);
  const losses = sql(recording, 'SELECT source, reason, sum(count) AS count FROM losses GROUP BY 1, 2');
  t.diagnostic(`${stalls.count} stalls of ${stalls.dur} ns; the log has ${logged.length} of ${expected}; losses: ${JSON.stringify(losses)}`);
  assertAtLeast(logged.length, 5, 'logged stalls');
  // One stall can sleep twice: for the collection, and then for a lock.
  assert.ok(stalls.count >= 0.8 * logged.length && stalls.count <= 2 * logged.length, `${stalls.count} stalls`);
  assertNear(stalls.dur, expected, 0.1, 'their time');
}, !jdk21 && 'needs JDK 21');

jvmTest('an idle Tomcat gives no findings', async (t, jdk) => {
  if (whyNoTomcat(jdk)) return t.skip(whyNoTomcat(jdk));
  const tomcat = await startTomcat(t, jdk, ['-XX:TieredStopAtLevel=1']);
  await loadTomcat(t, tomcat, { seconds: 1 });
  const ticks = () => fs.readFileSync(`/proc/${tomcat.pid}/stat`, 'utf8').split(' ').slice(13, 15).join();
  let last = { ticks: ticks(), at: Date.now() };
  await until('a quiet Tomcat', () => {
    if (ticks() !== last.ticks) last = { ticks: ticks(), at: Date.now() };
    return Date.now() - last.at > 300;
  });
  const recording = await (await attach(t, tomcat, ['-d', '3s'])).ended();
  // In a fresh VM a first touch can take a millisecond, which is a true finding. Fast faults must not add up to one.
  const isSlowFault = ({ cause, max_ns: longest }) => cause.endsWith('_fault') && longest >= 100e3;
  assert.deepEqual(JSON.parse(view('summary', recording, '--format', 'json')).findings.filter((finding) => !isSlowFault(finding)), []);
  assertAtLeast(sqlValue(recording, 'SELECT count(DISTINCT tid) FROM waits WHERE idle AND stack_id'), 15, 'idle threads');
  const busy = sql(recording, `
    SELECT cause, text FROM waits LEFT JOIN stacks ON stacks.id = stack_id WHERE NOT idle AND cause != 'run_queue' AND dur > 50e6`);
  // Only its stack shows that a wait is idle, so each that has none must be counted as lost.
  const missed = sqlValue(recording, "SELECT total(count) FROM losses WHERE reason LIKE '%before its stack could be taken%'");
  assert.deepEqual(busy.filter(({ text }) => text), []);
  assert.ok(busy.length <= Math.min(missed, 2), `${busy.length} waits lack a stack, and ${missed} are counted`);
}, 17);

jvmTest('a wait for an answer is not taken for the idle wait at the same depth of the stack', async (t, jdk) => {
  // One compiled frame, with two calls of one interpreted method.
  const commands = ['quiet', ...['run', 'handle', 'ask'].map((name) => `compileonly,workloads.TwoSites::${name}`)];
  const flags = ['-Xcomp', '-XX:TieredStopAtLevel=1', ...commands.map((command) => `-XX:CompileCommand=${command}`)];
  const { recording } = await recordSteps(t, java(jdk, 'TwoSites', { flags }), ['feed feeder'], ['-e', 'waits']);
  const [waits] = sql(recording, `
    SELECT total(idle) AS idle, total(NOT idle AND text GLOB '*.ask;*') AS asking FROM waits JOIN stacks ON stacks.id = stack_id
    WHERE cause = 'park' AND text GLOB '*TwoSites.next;*'`);
  t.diagnostic(JSON.stringify(waits));
  assertNear(waits.asking, 40, 0.1, 'waits for an answer');
  assertNear(waits.idle, 40, 0.1, 'idle waits');
});

jvmTest('a stack that any thread has shown is known again without a copy, and told from its like', async (t, jdk) => {
  const flags = ['-Xcomp', '-XX:TieredStopAtLevel=1', '-XX:CompileCommand=quiet', '-XX:CompileCommand=compileonly,workloads.Repeats::descend'];
  // That budget copies less than a tenth of these stacks.
  const { recording } = await recordSteps(t, java(jdk, 'Repeats', { flags }), ['repeat main'], ['-e', 'waits', '--stack-budget', '1M']);
  const [waits] = sql(recording, `
    SELECT total(text GLOB '*.run;*.browse;*.descend;*') AS browsing, total(text GLOB '*.run;*.pay;*.descend;*') AS paying, total(text IS NULL) AS bare
    FROM waits LEFT JOIN stacks ON stacks.id = stack_id WHERE cause = 'sleep' AND NOT idle`);
  t.diagnostic(JSON.stringify(waits));
  assert.ok(waits.browsing <= 1200 && waits.paying <= 2400, 'more waits than there were');
  assertAtLeast(waits.browsing, 600, 'waits under browse');
  assertAtLeast(waits.paying, 1200, 'waits under pay');
  assertNear(waits.browsing + waits.paying + waits.bare, 3600, 0.02, 'sleeps');
});
