// Source `jvm`, against the JVM's own log and counters.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { withReadLimit } from '../lib/cgroup.js';
import { assertAtLeast, assertNear, attach, evictedFile, java, jvmTest, recordSteps, startWorkload } from '../lib/record.js';
import { full, output, run, scratch, sql, sqlValue, view } from '../lib/run.js';

const fact = (recording, key) => Number(sqlValue(recording, `SELECT value FROM facts WHERE key = '${key}'`));

/** Each logged safepoint's end, in Unix milliseconds, and length. */
function logged(file) {
  const lines = fs.readFileSync(file, 'utf8').matchAll(/^\[(\d+)ms\].*(?:Total: (\d+) ns|were stopped: ([\d.]+) seconds)/gm);
  return [...lines].map(([, at, ns, seconds]) => ({ at: Number(at), dur: ns ? Number(ns) : seconds * 1e9 }));
}

/** ZGC goes on collecting by the rate of the last second, which it looks at every 100 ms. */
async function settled(log) {
  for (let size = -1; size !== fs.statSync(log).size; await setTimeout(500)) size = fs.statSync(log).size;
}

for (const collector of full ? ['G1', 'Z'] : ['G1']) {
  jvmTest(`safepoints equal the JVM's own account under ${collector}`, async (t, jdk) => {
    if (collector === 'Z' && jdk.release < 11) return t.skip('JDK 8 has no ZGC');
    const log = path.join(scratch(), 'safepoint.log');
    // Without periodic safepoints, none can fall on an edge of the recording.
    const flags = ['-XX:+UnlockExperimentalVMOptions', '-XX:+UnlockDiagnosticVMOptions', '-XX:GuaranteedSafepointInterval=0',
      `-XX:+Use${collector}GC`, '-Xmx256m', ...(collector === 'Z' ? ['-XX:-ZProactive'] : []),
      ...(jdk.release > 8 ? [`-Xlog:safepoint:file=${log}:timemillis`] : [])];
    // The log's time goes on past our probe. Under this policy, the threads that wake there do not take the CPU at once.
    const workload = await startWorkload(t, ['chrt', '--batch', '0', ...java(jdk, 'Stops', { flags })]);
    const watch = await attach(t, workload);
    const from = Date.now();
    await workload.step('collect');
    await (jdk.release > 8 ? settled(log) : workload.step('sleep'));
    const recording = await watch.finish();

    const [seen] = sql(recording, 'SELECT count(*) AS count, total(dur) AS dur, total(sync_dur > dur OR operation IS NULL) AS wrong FROM safepoints');
    assertAtLeast(seen.count, 10, 'safepoints');
    assert.equal(seen.wrong, 0);
    assert.equal(seen.count, fact(recording, 'jvm.safepoints'));
    if (jdk.release > 8) {
      const to = sqlValue(recording, 'SELECT (ts + dur) / 1000000 FROM recordings');
      const truth = logged(log).filter(({ at }) => at >= from && at <= to);
      const dur = truth.reduce((sum, each) => sum + each.dur, 0);
      t.diagnostic(`${seen.count} safepoints of ${seen.dur} ns; the log has ${truth.length} of ${dur}`);
      assert.equal(seen.count, truth.length);
      const ratios = sql(recording, 'SELECT dur FROM safepoints ORDER BY ts').map((row, at) => row.dur / truth[at].dur).sort((a, b) => a - b);
      // Our probes are microseconds from where the log's clock starts and stops, which shows in ZGC's short pauses.
      const edges = truth.length * (jdk.release < 17 ? 25e3 : 3e3);
      if (collector === 'G1') assertNear(ratios[ratios.length >> 1], 1, 0.02, 'the median ratio of their times');
      if (full) assertNear(seen.dur, dur, 0.05 + edges / dur, 'their time');
    }

    assertAtLeast(sqlValue(recording, "SELECT count(*) FROM collections WHERE reason = 'System.gc()' AND name != 'unknown'"), 10, 'collections');
    assertAtLeast(sqlValue(recording, `
      SELECT count(*) FROM stalls JOIN stacks ON stacks.id = stack_id
      WHERE cause = 'safepoint' AND detail GLOB '*System.gc()*' AND method = 'workloads.Stops.collect'`), 10, 'pauses with their caller');
  });
}

jvmTest('a fault that delays a safepoint is named as its cause', async (t, jdk) => {
  const file = evictedFile('pages.dat', 16);
  const command = withReadLimit(file, 12 << 20, java(jdk, 'Stops'));
  if (!command) return t.skip('this host cannot slow a disk down for one cgroup');
  const { recording, truths: [{ helper }] } = await recordSteps(t, command, [`delay platform ${file}`]);
  const delayed = sql(recording, `
    SELECT last_tid FROM safepoints AS s
    WHERE sync_dur > 1e6 AND (SELECT total(min(f.ts + f.dur, s.ts + s.sync_dur) - max(f.ts, s.ts)) FROM faults AS f
                              WHERE major AND f.tid = ${helper} AND f.ts < s.ts + s.sync_dur AND f.ts + f.dur > s.ts) > 0.8 * sync_dur`);
  t.diagnostic(`${delayed.length} safepoints were delayed`);
  assert.ok(delayed.some(({ last_tid }) => last_tid === helper));
  const { findings } = JSON.parse(view('summary', recording, '--format', 'json'));
  assert.match(findings.find(({ cause }) => cause === 'safepoint').detail, /slow to reach: a major page fault in \S*plantedFault/);
}, 17);

jvmTest('a stripped libjvm gives what its USDT probes or counters have', async (t, jdk) => {
  const home = path.join(scratch(), 'jdk');
  const library = output('find', ['-L', jdk.home, '-path', '*/server/libjvm.so']).split('\n')[0];
  output('cp', ['-rsT', fs.realpathSync(jdk.home), home]);
  // The launcher finds its home, and libjvm its own, by their real paths.
  const jli = output('find', ['-L', jdk.home, '-name', 'libjli.so']).split('\n')[0];
  for (const file of [jdk.java, jli, library]) output('cp', ['--remove-destination', '-L', file, path.join(home, path.relative(jdk.home, file))]);
  const copy = path.join(home, path.relative(jdk.home, library));

  for (const sections of [[], ['--remove-section=.note.stapsdt']]) {
    output('strip', ['--remove-section=.note.gnu.build-id', ...sections, copy]);
    const hasProbes = run('readelf', ['-n', copy]).stdout.includes('safepoint__begin');
    const { recording } = await recordSteps(t, java({ java: path.join(home, 'bin/java') }, 'Stops'), ['collect']);
    const [source] = sql(recording, "SELECT state, reason FROM sources WHERE source = 'jvm'");
    assert.equal(source.state, 'partial');
    assert.match(source.reason, hasProbes ? /come from its USDT probes/ : /only hsperfdata's counts/);
    assertAtLeast(fact(recording, 'jvm.safepoints'), 10, 'counted safepoints');
    const pauses = sqlValue(recording, "SELECT count(*) FROM safepoints WHERE operation GLOB '*Collect*' OR operation GLOB '*GC*'");
    assert.ok(hasProbes ? pauses >= 10 : pauses === 0, `${pauses} pauses`);
  }
}, 25);
