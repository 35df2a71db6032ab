// Sources `allocs` and `classes`, against ThreadMXBean and ClassLoadingMXBean.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { assertAtLeast, assertNear, attach, java, jvmTest, newRecording, recordSteps, startWorkload } from '../lib/record.js';
import { assertRefused, full, root, run, sql, sqlValue, stallrec } from '../lib/run.js';

const CLASSES = { orders: 'workloads.Garbage$Order', names: 'java.lang.String[]', buffers: 'byte[]', tables: 'long[]' };
const TOLERANCE = 0.15;
// A young generation of 16 MB keeps the buffers small, so that a few gigabytes give many samples.
const SMALL_HEAP = ['-Xmx256m', '-Xmn16m'];

const garbage = (jdk, flags = SMALL_HEAP) => java(jdk, 'Garbage', { flags });
/** For a truth that the workload computes from its objects' sizes. */
const sizedGarbage = (jdk) => garbage(jdk, [...SMALL_HEAP, ...(jdk.release > 25 ? ['-XX:-UseCompactObjectHeaders'] : [])]);

function lineOf(kind) {
  const lines = fs.readFileSync(path.join(root, 'tests/workloads/Garbage.java'), 'utf8').split('\n');
  return lines.findIndex((line) => line.endsWith(`// ${kind}`)) + 1;
}

/** Compares each kind's bytes with the rows of its class, and with those of its method and line. */
function assertAttributed(t, recording, truth, condition = 'true') {
  const rows = sql(recording, `
    SELECT class, method, line, total(bytes) AS bytes, count(*) AS count FROM allocs LEFT JOIN stacks ON stacks.id = stack_id
    WHERE ${condition} GROUP BY 1, 2, 3`);
  const sum = (wanted, column = 'bytes') => rows.filter(wanted).reduce((total, row) => total + row[column], 0);
  const results = Object.entries(truth).map(([kind, bytes]) => {
    const isOfClass = (row) => row.class === CLASSES[kind];
    const byLine = sum((row) => row.method === `workloads.Garbage.${kind}` && row.line === lineOf(kind));
    t.diagnostic(`${kind}: ${(sum(isOfClass) / bytes).toFixed(3)} by class, ${(byLine / bytes).toFixed(3)} by line, ${sum(isOfClass, 'count')} rows`);
    return { kind, bytes, byClass: sum(isOfClass), byLine };
  });
  for (const { kind, bytes, byClass, byLine } of results) {
    assertNear(byClass, bytes, TOLERANCE, `${kind} by class`);
    assertNear(byLine, bytes, TOLERANCE, `${kind} by line`);
  }
}

for (const collector of full ? ['G1', 'Parallel', 'Serial', 'Z'] : ['G1']) {
  jvmTest(`allocations of all sizes equal the JVM's count under ${collector}`, async (t, jdk) => {
    if (collector === 'Z' && jdk.release < 11) return t.skip('JDK 8 has no ZGC');
    const flags = ['-XX:+UnlockExperimentalVMOptions', `-XX:+Use${collector}GC`, ...SMALL_HEAP];
    const { recording, truths: [mixed, huge] } = await recordSteps(t, garbage(jdk, flags),
      ['orders,names,buffers 6000 64 mixed', 'tables 500 8192 platform'], ['-e', 'allocs', '--stack-budget', '128M']);
    const [source] = sql(recording, "SELECT state, reason FROM sources WHERE source = 'allocs'");
    if (jdk.release === 8) {
      assert.equal(source.state, 'partial');
      assert.match(source.reason, /JDK 8/);
      return assertAtLeast(sqlValue(recording, "SELECT count(*) FROM allocs WHERE class = 'long[]'"), 1, 'samples');
    }
    assert.equal(source.state, 'on');
    assertAttributed(t, recording, { ...mixed, ...huge });
    assertNear(sqlValue(recording, "SELECT max(size) FROM allocs WHERE class = 'long[]'"), 8 << 20, 1e-5, "a table's size");
  });
}

jvmTest('allocations of a virtual thread are its own, and those of another JVM are not seen', async (t, jdk) => {
  if (jdk.release < 21) return t.skip('needs virtual threads');
  const [workload, other] = await Promise.all([startWorkload(t, sizedGarbage(jdk)), startWorkload(t, garbage(jdk))]);
  const watch = await attach(t, workload, ['-e', 'allocs']);
  const [truth] = await Promise.all([workload.step('orders,names 5000 20000 virtual'), other.step('tables 100 9000 platform')]);
  const recording = await watch.finish();
  assertAttributed(t, recording, truth, 'vthread > 0');
  assert.equal(sqlValue(recording, `SELECT count(*) FROM allocs WHERE pid != ${workload.pid} OR size > 8e6`), 0);
});

if (full) {
  jvmTest('a strict rhythm does not mislead the samples', async (t, jdk) => {
    if (jdk.release === 8) return t.skip('JDK 8 is partial');
    const { recording, truths: [{ rhythm }] } = await recordSteps(t, sizedGarbage(jdk), ['rhythm 1500 100000 platform'], ['-e', 'allocs', '--stack-budget', '128M']);
    assertAttributed(t, recording, { names: rhythm / 3, orders: rhythm * 2 / 3 });
  });

  jvmTest('a flood of samples is thinned without bias', async (t, jdk) => {
    if (jdk.release === 8) return t.skip('JDK 8 is partial');
    const flags = [...SMALL_HEAP, '-XX:-ResizeTLAB', '-XX:TLABSize=16k'];
    const { recording, truths: [truth] } = await recordSteps(t, garbage(jdk, flags), ['orders,names,tables 1000 20000 platform'], ['-e', 'allocs']);
    assertAttributed(t, recording, truth);
    assertAtLeast(sqlValue(recording, `SELECT max(bytes) FROM allocs WHERE class = '${CLASSES.orders}'`), 32768, 'a thinned weight');
  });

  jvmTest('what a brief thread allocates after its last sample is counted, without a class', async (t, jdk) => {
    const { recording, truths: [truth] } = await recordSteps(t, garbage(jdk), ['orders 50 100 brief'], ['-e', 'allocs', '--stack-budget', '1G']);
    assertNear(sqlValue(recording, 'SELECT total(bytes) FROM allocs'), truth.orders, TOLERANCE, 'all bytes');
    assertAtLeast(sqlValue(recording, 'SELECT count(*) FROM allocs WHERE class IS NULL AND stack_id IS NULL AND size IS NULL'), 1, 'remainders');
  });
}

jvmTest('a JVM without allocation buffers is refused', async (t, jdk) => {
  const workload = await startWorkload(t, garbage(jdk, ['-XX:-UseTLAB']));
  assertRefused(run(stallrec, ['-p', workload.pid, '-e', 'allocs', '-d', '1s', '-o', newRecording()]), /-XX:-UseTLAB/);
});

jvmTest("loads and unloads equal the JVM's count, with names and loading stacks", async (t, jdk) => {
  const workload = await startWorkload(t, java(jdk, 'Plugins', { flags: ['-Xmx64m'] }));
  const before = await workload.step('10000 1');
  const watch = await attach(t, workload, ['-e', 'classes']);
  // A method that the recorder first sees after classes have gone is not named, as it may be another.
  await workload.step('10001 1 keep');
  await watch.stored('SELECT 1 FROM classes');
  const after = await workload.step('20000 100');
  const recording = await watch.finish();

  assert.deepEqual(sql(recording, 'SELECT sum(loaded) AS loaded, sum(NOT loaded) AS unloaded FROM classes'),
    [{ loaded: after.loaded - before.loaded, unloaded: after.unloaded - before.unloaded }]);
  const names = Array.from({ length: 100 }, (_, i) => `workloads.Plugins$P${20000 + i}`);
  const named = (condition) => sql(recording, `
    SELECT class FROM classes LEFT JOIN stacks ON stacks.id = stack_id
    WHERE class GLOB '*$P2*' AND ${condition} ORDER BY class`).map((row) => row.class);
  assert.deepEqual(named("loaded AND method = 'workloads.Plugins$Loader.install'"), names);
  assert.deepEqual(named('NOT loaded'), names);
});
