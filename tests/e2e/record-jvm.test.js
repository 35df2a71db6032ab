// Recordings of a real JVM, which is given no flag for the recorder's sake.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { withMemoryLimit } from '../lib/cgroup.js';
import {
  assertAtLeast, assertNear, evictedFile, java, jvmTest, recordSteps,
} from '../lib/record.js';
import { sql, sqlValue, view } from '../lib/run.js';

const READER = 'ledger-reader "Zürich 東京" with a very long name-7';

function facts(recording) {
  return Object.fromEntries(sql(recording, 'SELECT key, value FROM facts').map((row) => [row.key, row.value]));
}

jvmTest('reading an evicted file shows its path, the whole thread name and the method', async (t, jdk) => {
  const file = evictedFile('ledger 2024.dat', 64);
  const { recording, truths: [truth] } =
    await recordSteps(t, java(jdk, 'Ledger', { args: [file] }), [`read ${READER}`]);
  const major = `FROM faults WHERE tid = ${truth.tid} AND major`;
  const inFile = `${major} AND region = 'file' AND path = '${file}'`;
  const count = sqlValue(recording, `SELECT count(*) ${inFile}`);
  t.diagnostic(`the kernel counted ${truth.major} major faults; ${count} are in the file`);

  assertAtLeast(count, 1, 'major faults in the file');
  assertAtLeast(sqlValue(recording, `SELECT count(*) ${major}`), truth.major, 'major faults');
  assert.ok(count <= truth.major, 'no more than the kernel counted');
  assert.equal(sqlValue(recording, `SELECT name FROM threads WHERE tid = ${truth.tid}`), READER);

  const stacks = sql(recording, `SELECT text, method FROM stacks WHERE id IN (SELECT stack_id ${inFile})`);
  assertAtLeast(stacks.length, 1, 'stacks');
  for (const { text, method } of stacks) {
    assert.match(text, /java\.lang\.Thread\.run;.*workloads\.Ledger\.audit;workloads\.Ledger\.sumEntries/);
    assert.equal(method, 'workloads.Ledger.sumEntries');
  }
  const { findings } = JSON.parse(view('summary', recording, '--format', 'json'));
  const finding = findings.find((each) => each.cause === 'major_fault' && each.detail?.includes(file));
  assert.equal(finding?.method, 'workloads.Ledger.sumEntries');
});

jvmTest('reclaim in a small cgroup shows inside its faults', async (t, jdk) => {
  const limit = 96 << 20;
  const flags = ['-Xmx16m', '-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'];
  const command = withMemoryLimit(limit, java(jdk, 'Ledger', { flags, args: [evictedFile('big.dat', 192)] }));
  if (!command) return t.skip('no privilege to make a memory cgroup here');
  const { recording, truths: [truth] } = await recordSteps(t, command, ['read reader']);

  const [reclaims] = sql(recording, `
    SELECT count(*) AS count, total(result) AS pages, total(scope = 'cgroup') AS in_cgroup,
           total((SELECT f.ts + f.dur FROM faults AS f WHERE f.tid = r.tid AND f.ts <= r.ts
                  ORDER BY f.ts DESC LIMIT 1) >= r.ts + r.dur) AS in_fault
    FROM reclaims AS r WHERE tid = ${truth.tid}`);
  t.diagnostic(JSON.stringify(reclaims));
  assertAtLeast(reclaims.count, 1, 'reclaims');
  // Twice the limit was read, so about half of it had to go.
  assertAtLeast(reclaims.pages * 4096, limit / 2, 'bytes freed');
  assertNear(reclaims.in_cgroup, reclaims.count, 0.1, 'reclaims for the cgroup');
  assertNear(reclaims.in_fault, reclaims.count, 0.1, 'reclaims inside a fault');

  const [nested] = sql(recording, `
    SELECT count(*) AS count, total(fault.self_dur > fault.dur - reclaim.dur) AS counted_twice
    FROM stalls AS reclaim JOIN stalls AS fault ON fault.id = reclaim.parent_id
    WHERE reclaim.cause = 'reclaim' AND fault.cause GLOB '*_fault'`);
  assertAtLeast(nested.count, 1, 'reclaims below a fault in stalls');
  assert.equal(nested.counted_twice, 0);
  assert.equal(facts(recording)['cgroup.memory_limit_bytes'], String(limit));
}, 17);

jvmTest('faults are placed in the heap, code cache, metaspace, stacks and the rest', async (t, jdk) => {
  const regions = ['heap', 'anon', 'stack', 'metaspace'];
  const { recording, truths } = await recordSteps(
    t,
    java(jdk, 'Regions', { flags: ['-XX:+UseG1GC', '-Xms256m', '-Xmx256m'] }),
    [...regions, 'compute'].map((step) => `${step} uses-${step}`),
  );
  const count = (where) => sqlValue(recording, `SELECT count(*) FROM faults WHERE ${where}`);

  regions.forEach((region, at) => {
    const { tid, minor } = truths[at];
    assertAtLeast(count(`tid = ${tid}`), minor, `faults of the ${region} step`);
    // Loading classes allocates much else, and any step may where all pages are huge.
    const least = region === 'metaspace' || minor < 500 ? 1 : minor * 0.7;
    assertAtLeast(count(`tid = ${tid} AND region = '${region}'`), least, `faults in ${region}`);
  });
  const compilers = "tid IN (SELECT tid FROM threads WHERE name GLOB 'C[12] CompilerThread*')";
  assertAtLeast(count(`region = 'code' AND ${compilers}`), 1, 'faults of the compilers in code');
  assert.equal(
    sqlValue(recording, `
      SELECT method FROM faults JOIN stacks ON stacks.id = stack_id
      WHERE tid = ${truths[0].tid} AND region = 'heap'
      GROUP BY method ORDER BY sum(weight) DESC LIMIT 1`),
    'workloads.Regions.fillHeap',
  );
}, 25);

jvmTest('compiled methods are named in samples and in jit_code, beside the facts', async (t, jdk) => {
  const flags = ['-XX:+UseParallelGC', '-Xmx192m', '-XX:CompileCommand=quiet',
    '-XX:CompileCommand=dontinline,workloads.Regions::scramble'];
  const { recording, workload, truths: [{ tid }] } =
    await recordSteps(t, java(jdk, 'Regions', { flags }), ['compute worker'], ['-F', 499]);

  const [samples] = sql(recording, `
    SELECT count(*) AS count,
           total(text GLOB '*java.lang.Thread.run;*workloads.Regions.compute;workloads.Regions.scramble*') AS named
    FROM samples LEFT JOIN stacks ON stacks.id = stack_id WHERE tid = ${tid}`);
  assertAtLeast(samples.count, 50, 'samples');
  assertAtLeast(samples.named, samples.count / 2, 'samples in the hot method');
  const kinds = sql(recording, "SELECT DISTINCT kind FROM stack_frames WHERE name = 'workloads.Regions.scramble'");
  assert.ok(kinds.some((row) => row.kind === 'java'), JSON.stringify(kinds));
  assertAtLeast(
    sqlValue(recording, `SELECT count(*) FROM jit_code WHERE name = 'workloads.Regions.scramble'
                         AND pid = ${workload.pid} AND address > 0 AND size > 0`),
    1,
    'jit_code rows',
  );

  const known = facts(recording);
  const host = (file) => fs.readFileSync(file, 'utf8').trim();
  assert.ok(known['jvm.version'].includes(workload.ready.version), known['jvm.version']);
  assert.match(known['jvm.collector'], /parallel/i);
  assert.equal(known['jvm.flag.MaxHeapSize'], String(192 << 20));
  assert.equal(known['vm.swappiness'], host('/proc/sys/vm/swappiness'));
  assert.equal(known['thp.enabled'], host('/sys/kernel/mm/transparent_hugepage/enabled').match(/\[(.*)\]/)[1]);
  assert.deepEqual(sql(recording, 'SELECT host, kernel FROM recordings'),
    [{ host: host('/proc/sys/kernel/hostname'), kernel: host('/proc/sys/kernel/osrelease') }]);
}, 11);

jvmTest('threads keep their whole names after ZGC has moved them', async (t, jdk) => {
  if (jdk.release < 17) return t.skip("needs ZGC's forwarding tables of Java 17");
  const count = 50;
  for (const mode of jdk.release === 21 ? [[], ['-XX:+ZGenerational']] : [[]]) {
    const { recording } = await recordSteps(t, java(jdk, 'Moved', { flags: ['-XX:+UseZGC', '-Xmx512m', ...mode], args: [count] }), [], ['-e', 'cpu']);
    assert.equal(sqlValue(recording, "SELECT count(DISTINCT name) FROM threads WHERE name GLOB 'a thread whose name has been moved *'"), count);
  }
});
