// The facts that advice depends on, and those of the recorder's own cost, against the kernel's word.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { withCpuQuota, withMemoryLimit } from '../lib/cgroup.js';
import { assertAtLeast, assertNear, attach, java, jvmTest, native, recordSteps, recorderTest, startWorkload } from '../lib/record.js';
import { full, output, scratch, sql, stallrec, start, until, view } from '../lib/run.js';

const command = withCpuQuota(50, ['prlimit', '--memlock=65536', 'sleep', '600']);
const factsOf = (recording) => Object.fromEntries(sql(recording, 'SELECT key, value FROM facts').map(Object.values));

recorderTest('a process has its quota period and its limit on locking as facts', async (t) => {
  const { pid } = start(t, command[0], command.slice(1));
  await until('the command', () => fs.readFileSync(`/proc/${pid}/comm`, 'utf8') === 'sleep\n');
  const recording = path.join(scratch(), 'run');
  output(stallrec, ['-e', 'cpu', '-d', '100ms', '-o', recording, '-p', String(pid)]);
  const facts = factsOf(recording);
  const hugePage = fs.readFileSync('/proc/meminfo', 'utf8').match(/^Hugepagesize: +(\d+)/m)?.[1];
  const expected = {
    'cgroup.cpu_quota': '0.5',
    'cgroup.cpu_period_us': '100000',
    'cgroup.cpu_burst_us': '0',
    'cgroup.version': fs.existsSync('/sys/fs/cgroup/cgroup.controllers') ? '2' : '1',
    'process.memlock_limit_bytes': '65536',
    'process.locked_bytes': '0',
    'host.huge_page_bytes': hugePage && String(hugePage * 1024),
  };
  for (const [key, value] of Object.entries(expected)) assert.equal(facts[key], value, key);
}, !command && 'needs a cgroup with a CPU quota');

recorderTest('a recording has the share of CPU time that a hypervisor took', async (t) => {
  const workload = await startWorkload(t, native('storm'));
  const stat = path.join(scratch(), 'stat');
  fs.writeFileSync(stat, 'cpu  1000 0 500 9000 70 0 0 300 0 0\n');
  const recording = path.join(scratch(), 'run');
  const inNamespace = ['-m', 'sh', '-c', 'mount --bind "$0" /proc/stat && exec "$@"', stat];
  const recorder = start(t, 'unshare', [...inNamespace, stallrec, '-e', 'cpu', '-o', recording, '-p', String(workload.pid)]);
  await until('the first chunk', () => fs.existsSync(path.join(recording, '000001.stall')));
  fs.writeFileSync(stat, 'cpu  1050 5 520 9900 99 2 3 320 40 0\n');
  process.kill(recorder.pid, 'SIGINT');
  await recorder.wait();
  assert.equal(factsOf(recording)['cpu.stolen_percent'], '20');
  assert.match(view('summary', recording, '--all').replace(/\s+/g, ' '), /A hypervisor took 20% of the CPU time that a host wanted/);
});

recorderTest('a recording has its own cost, and the CPU time of its target', async (t) => {
  const workload = await startWorkload(t, native('storm'));
  const cpuNs = () => parseInt(fs.readFileSync(`/proc/${workload.pid}/schedstat`, 'utf8'));
  await workload.step(100_000); // not the recording's
  const watch = await attach(t, workload, ['-e', 'faults']);
  const before = cpuNs();
  const { faults } = await workload.step(200_000);
  const peak = 1024 * fs.readFileSync(`/proc/${watch.recorder.pid}/status`, 'utf8').match(/^VmHWM:\s+(\d+)/m)[1];
  const facts = factsOf(await watch.stop());
  const cost = (name) => Number(facts[`recorder.${name}`]);

  assertNear(cost('target_cpu_ns'), cpuNs() - before, 0.02, "the target's CPU time");
  assertAtLeast(cost('probe_runs'), 2 * faults, 'runs, one at each end of a fault');
  assert.ok(cost('probe_ns.faults') > 0 && cost('probe_ns') >= cost('probe_ns.faults'), JSON.stringify(facts));
  assert.ok(cost('probe_ns') < cost('target_cpu_ns'), 'these probes run in the time of the target');
  assertAtLeast(cost('max_rss_bytes'), 0.9 * peak, 'memory');
  assert.ok(cost('ring_bytes') < cost('max_rss_bytes') && cost('cpu_ns') > 0 && cost('elapsed_ns') > 0, JSON.stringify(facts));
});

const MB = 2 ** 20;
const footprint = (jdk, flags, offHeap = 120) => java(jdk, 'Footprint', { flags, args: [offHeap] });

for (const collector of full ? ['G1', 'Serial', 'Parallel', 'Z', 'Shenandoah'] : ['G1'])
  jvmTest(`what is live in the heap, and in use beside it, are facts under ${collector}`, async (t, jdk) => {
    if (jdk.release < 17 && /Z|Shenandoah/.test(collector)) return t.skip('this JDK lacks the collector');
    const beside = async (offHeap) => {
      const flags = [`-XX:+Use${collector}GC`, '-Xmx300m', '-XX:InitialHeapSize=200m'];
      const facts = factsOf((await recordSteps(t, footprint(jdk, flags, offHeap), ['fill filler'], ['-e', 'cpu'])).recording);
      // It is an upper bound, and a concurrent collector counts its garbage too.
      assert.ok(facts['jvm.heap_live_bytes'] >= 40 * MB && facts['jvm.heap_live_bytes'] <= (/Z|Shenandoah/.test(collector) ? 300 : 130) * MB, facts['jvm.heap_live_bytes']);
      assertAtLeast(facts['host.beside_heap_bytes'], offHeap * MB, 'on the host');
      if (collector === 'G1') assert.ok(facts['jvm.flag.MinHeapSize'] < 16 * MB, facts['jvm.flag.MinHeapSize']);
      return facts['process.beside_heap_bytes'];
    };
    // The collector's own tables are beside the heap too, and differ by some megabytes between runs.
    assertNear((await beside(250)) - (await beside(10)), 240 * MB, 0.1, 'the difference off the heap');
  }, 11);

jvmTest('a JVM in a tight cgroup survives the advice to touch its heap', async (t, jdk) => {
  const limited = (flags) => withMemoryLimit(512 * MB, footprint(jdk, ['-XX:+UseG1GC', '-Xmx384m', '-XX:InitialHeapSize=16m', ...flags]));
  if (!limited([])) return t.skip('needs a cgroup with a memory limit');
  const { recording } = await recordSteps(t, limited([]), ['fill filler']);
  const facts = factsOf(recording);
  assertNear(facts['cgroup.beside_heap_bytes'], facts['process.beside_heap_bytes'], 0.1, 'beside the heap in its cgroup');
  const advice = JSON.parse(view('summary', recording, '--format', 'json')).findings.flatMap((finding) => finding.advice_parts);
  const { change } = advice.find(({ rule }) => rule === 'pretouch');
  assert.match(change, /-XX:\+AlwaysPreTouch -Xms(2[4-9]|3[0-3])\dm, so that as much of the heap as fits/);
  const tuned = await startWorkload(t, limited(change.match(/-X[\w:+]+/g)));
  await tuned.step('fill filler');
  await tuned.finish();
});
