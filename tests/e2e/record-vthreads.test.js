// Virtual threads without the agent: ids, whole stacks, mounts and pinning.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { findJdk } from '../lib/jdks.js';
import { assertAtLeast, assertNear, attach, java, recordSteps, recorderTest, startWorkload } from '../lib/record.js';
import { full, run, sql, sqlValue, stallrecStatic, stallview, view } from '../lib/run.js';

const G1 = ['-XX:+UseG1GC'];
const ZGC = ['-XX:+UseZGC'];
const SETUPS = [
  [21, G1], [25, ZGC],
  ...(full ? [[25, G1], [21, ['-XX:+UseParallelGC']], [21, ZGC], [21, [...ZGC, '-XX:+ZGenerational']],
    [25, ['-XX:+UseParallelGC']], [25, [...G1, '-XX:+UseCompactObjectHeaders']]] : []),
];

/** A test whose body gets the command line of the workload. */
function virtualTest(name, release, flags, body) {
  const jdk = findJdk(release);
  const all = [...flags, '-Xmx96m', '-Djdk.virtualThreadScheduler.parallelism=2'];
  const title = `${name} (${[`JDK ${release}`, ...flags].join(' ')})`;
  recorderTest(title, (t) => body(t, java(jdk, 'Virtual', { flags: all })), !jdk && `needs JDK ${release}`);
}

const count = (name) => `(SELECT count(*) FROM stack_frames WHERE stack_id = stacks.id AND name = 'workloads.Virtual.${name}')`;
const percent = (part, whole) => `${((100 * part) / whole).toFixed(2)}% of ${whole}`;

for (const [release, flags] of SETUPS) {
  virtualTest('events carry the right virtual thread, and its whole stack', release, flags, async (t, command) => {
    const { recording, truths: [hop, deep] } = await recordSteps(t, command, ['hop', 'deep'], ['-e', 'faults,cpu', '-F', 999]);

    const faults = sql(recording, "SELECT address, vthread FROM faults WHERE path GLOB '*.pages'");
    const owner = ({ address }) => hop.ids[Math.floor((address - hop.address) / hop.bytesEach)];
    assertAtLeast(faults.length, hop.ids.length, 'faults in the file');
    assert.deepEqual(faults.filter((fault) => fault.vthread !== -1 && fault.vthread !== owner(fault)), []);

    const spinning = sql(recording, `
      SELECT vthread, complete, ${count('descend')} AS depth, text GLOB 'java.lang.VirtualThread.run;*' AS is_rooted
      FROM samples JOIN stacks ON stacks.id = stack_id WHERE ${count('spin')}`);
    const known = spinning.filter(({ vthread }) => vthread !== -1);
    const depthOf = (id) => (deep.ids.includes(id) ? 50 : hop.ids.includes(id) ? 1 + (id % 16) : undefined);
    assert.deepEqual(known.filter(({ vthread }) => !depthOf(vthread)), []);
    assert.deepEqual(known.filter((sample) => sample.complete && (sample.depth !== depthOf(sample.vthread) || !sample.is_rooted)), []);

    const unknown = [...faults, ...spinning].filter(({ vthread }) => vthread === -1).length;
    const deeps = known.filter(({ vthread }) => deep.ids.includes(vthread));
    const whole = deeps.filter(({ complete }) => complete).length;
    t.diagnostic(`unknown: ${percent(unknown, faults.length + spinning.length)}; whole at 50 deep: ${percent(whole, deeps.length)}`);
    assert.ok(unknown < 0.001 * (faults.length + spinning.length), `${unknown} unknown ids`);
    assertAtLeast(deeps.length, 200, 'deep samples');
    assertAtLeast(whole / deeps.length, 0.99, 'whole stacks');
  });
}

for (const release of full ? [21, 25] : [21]) {
  virtualTest('pinning agrees with JFR, and is written while it lasts', release, G1, async (t, command) => {
    const steps = ['pin', 'initialize', 'stick'];
    const { recording, truths: [pin, initialize, stuck] } = await recordSteps(t, command, steps, ['--wait-threshold', '500us']);
    // JFR's threshold is 10 ms. Ours is lower, to have the short waits for a CPU too.
    const pinned = ({ ids: [id] }) => sql(recording, `
      SELECT dur, detail, method FROM stalls JOIN stacks ON stacks.id = stack_id WHERE cause = 'pinned' AND vthread = ${id} AND dur >= 10e6`);

    const pins = pinned(pin);
    const nanos = pins.reduce((sum, { dur }) => sum + dur, 0);
    // JFR's duration goes on until the thread has a CPU again.
    const queued = sqlValue(recording, `
      SELECT total(dur) FROM waits JOIN stacks ON stacks.id = stack_id
      WHERE cause = 'run_queue' AND vthread = ${pin.ids[0]} AND ${count('sleepInMonitor')} AND text GLOB '*parkOnCarrierThread*'`);
    t.diagnostic(`${pins.length} pins of ${nanos} ns, and ${queued} ns for a CPU; JFR has ${pin.count} of ${pin.nanos} ns`);
    assert.equal(pin.count, release === 21 ? 10 : 0);
    assert.equal(pins.length, pin.count);
    assertNear(nanos + queued, pin.nanos, 0.05, 'pinned time');
    for (const { detail, method } of pins) assert.deepEqual([detail, method], ['sleep in synchronized', 'workloads.Virtual.sleepInMonitor']);

    for (const [truth, method] of [[initialize, 'Slow'], [stuck, 'Stuck']]) {
      const [only, ...more] = pinned(truth);
      assert.deepEqual([only?.method, more], [`workloads.Virtual$${method}.<clinit>`, []]);
      assert.match(only.detail, /class initializer/);
    }
    const unmounts = sql(recording, `
      SELECT DISTINCT method, cause FROM mounts JOIN stacks ON stacks.id = stack_id WHERE vthread = ${pin.ids[0]} AND method GLOB '*.sleep*' ORDER BY 1`);
    const sleeps = release === 21 ? ['sleepFreely'] : ['sleepFreely', 'sleepInMonitor'];
    assert.deepEqual(unmounts, sleeps.map((name) => ({ method: `workloads.Virtual.${name}`, cause: 'sleep' })));
  });

  virtualTest('mounts has the re-mounts of a warm JVM', release, G1, async (t, command) => {
    const { recording, truths } = await recordSteps(t, command, ['yield', 'yield', 'yield'], ['-e', 'mounts']);
    const { ids } = truths.at(-1);
    // Of a thread's 200 re-mounts, the last ends with its exit, which no probe sees.
    const exact = sqlValue(recording, `SELECT count(*) FROM mounts WHERE exact AND vthread IN (${ids})`);
    assert.deepEqual(sql(recording, `SELECT DISTINCT cause FROM mounts WHERE stack_id AND vthread IN (${truths[0].ids})`), [{ cause: 'yield' }]);
    t.diagnostic(`exact: ${percent(exact, 200 * ids.length)}`);
    assertNear(exact, 199 * ids.length, 0.004, 'exact mounts');
    assert.equal(sqlValue(recording, `
      SELECT count(*) FROM (SELECT ts, lag(ts + dur) OVER (PARTITION BY vthread ORDER BY ts) AS ended FROM mounts WHERE exact) WHERE ts < ended`), 0);
  });
}

virtualTest('as a default source, mounts runs in windows under a flood', 21, G1, async (t, command) => {
  const { recording } = await recordSteps(t, command, ['flood']);
  const [windows] = sql(recording, `
    SELECT count(*) AS count, 1.0 * sum(to_ts - from_ts) / (SELECT dur FROM recordings) AS share FROM sources WHERE source = 'mounts'`);
  t.diagnostic(`${windows.count} windows, over ${(100 * windows.share).toFixed(1)}% of the time`);
  assert.ok(windows.share < 0.6, `on for ${windows.share} of the time`);
  assert.match(view('summary', recording, '--all'), /windows/);
});

virtualTest('memory does not grow with the number of virtual threads', 25, G1, async (t, command) => {
  const workload = await startWorkload(t, command);
  const watch = await attach(t, workload, [], stallrecStatic);
  const anonymous = () => Number(fs.readFileSync(`/proc/${watch.recorder.pid}/status`, 'utf8').match(/^RssAnon:\s+(\d+)/m)[1]);
  await workload.step('short');
  const before = anonymous();
  for (let round = 0; round < 3; round++) await workload.step('short');
  const after = anonymous();
  const page = view('report', await watch.stop());
  t.diagnostic(`${before} KB after 500,000 threads, ${after} KB after 2,000,000; the report has ${page.length} bytes`);
  // Buffers may still reach their bounds. Even 16 bytes a thread would be 24 MB.
  assert.ok(after - before < 20_000, `${before} KB grew to ${after} KB`);
  assert.ok(page.length < 2_000_000);
});

const old = findJdk(17);
recorderTest('a JDK without virtual threads records with no warning', async (t) => {
  const workload = await startWorkload(t, java(old, 'Regions'));
  const watch = await attach(t, workload);
  await workload.step('heap filler');
  const recording = await watch.stop();
  assert.doesNotMatch(watch.recorder.stderr + run(stallview, ['summary', recording, '--all']).stdout, /virtual thread|mounts (was|is)/i);
  assert.equal(sqlValue(recording, "SELECT count(*) FROM sources WHERE source = 'mounts'"), 0);
  assert.equal(sqlValue(recording, 'SELECT count(vthread) FROM faults'), 0);
}, !old && 'needs JDK 17');
