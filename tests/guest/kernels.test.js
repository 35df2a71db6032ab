// The recorder on Debian's 6.1 and 6.12 kernels, and in fragmented memory.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { bootGuest, inGuest, whyNoGuest } from '../lib/guest.js';
import { findJdk } from '../lib/jdks.js';
import { assertAtLeast, assertNear, during, inRange, java, native } from '../lib/record.js';
import { full, onlyFull, root, sql, sqlValue, view } from '../lib/run.js';
import { spansOf } from '../lib/spans.js';

const KERNELS = full ? ['6.1', '6.12'] : ['6.1'];
const jdk = findJdk(21);

/** A test whose body gets a function that boots the kernel and runs a script of steps.sh. */
function guestTest(name, kernel, body, skip = false) {
  const boot = (script, options) => {
    const programs = { 'steps.sh': path.join(root, 'tests/guest/steps.sh') };
    const guest = bootGuest(`. steps.sh\n${script}`, { kernel, hostRoot: true, programs, ...options });
    const truths = (watch) => guest.text(`${watch}.answers`).match(/^\{.*/gm).slice(1).map((line) => JSON.parse(line));
    return { ...guest, truths };
  };
  const whyNot = process.arch === 'x64' ? skip || whyNoGuest({ kernel }) : 'needs an x86-64 host';
  test(`${name} (Linux ${kernel})`, { skip: whyNot }, (t) => body(t, boot));
}

/** A command line of the host, for the guest's shell. */
const command = (words) => words.map((word) => `'${word.startsWith('/') ? inGuest(word) : word}'`).join(' ');

const hasFrame = (name) => `stack_id IN (SELECT stack_id FROM stack_frames WHERE name = '${name}')`;
const lostFaults = (recording) => sqlValue(recording, "SELECT total(count) FROM losses WHERE source = 'faults' AND reason NOT GLOB '*stack*'");

guestTest('where nothing can load, check names what the kernel lacks', '5.10', (t, boot) => {
  assert.match(boot('stallrec check >check 2>&1 || true', { hostRoot: false }).text('check'), /need what this kernel lacks: bpf_snprintf; Linux 6\.1 or later/);
}, onlyFull);

for (const kernel of KERNELS) {
  guestTest('every default source works', kernel, (t, boot) => {
    const guest = boot(`
      stallrec check >check || true
      start_workload storm ${command(native('storm'))}
      attach; step 20000; sleep 1; finish
      start_workload held ${command(native('held'))}
      attach; step 1; step 2; step 3; finish`);
    for (const source of ['faults', 'cpu', 'waits', 'mounts', 'jvm', 'locks', 'requests']) assert.match(guest.text('check'), new RegExp(`^${source} +ok `, 'm'));

    const storm = guest.file('storm');
    const sources = sql(storm, 'SELECT source, state, reason FROM sources ORDER BY source');
    assert.deepEqual(sources.map(({ source, state }) => `${source} ${state}`), ['cpu on', 'faults on', 'pmu unavailable', 'requests on', 'waits on']);
    assert.match(sources.find(({ source }) => source === 'pmu').reason, /virtual PMU/);

    const [truth] = guest.truths('storm');
    const rows = sqlValue(storm, 'SELECT count(*) FROM faults');
    t.diagnostic(`${rows} faults stored; getrusage has ${truth.faults}`);
    assertNear(rows, truth.faults, 0.01, 'faults');
    assert.equal(sqlValue(storm, `SELECT count(*) FROM faults WHERE ${inRange(truth)}`), 20000);
    assertAtLeast(sqlValue(storm, `SELECT count(*) FROM faults WHERE ${hasFrame('touch_pages')}`), 1, 'faults with a stack');
    assertAtLeast(sqlValue(storm, `SELECT count(*) FROM samples WHERE ${hasFrame('touch_pages')}`), 1, 'samples');

    // It was still waiting for its next step when the recording ended.
    const open = `SELECT count(*) FROM waits WHERE dur >= 1e9 AND ${hasFrame('main')} AND ts > (SELECT max(ts) FROM faults)`;
    assert.equal(sqlValue(storm, open), 1, 'open waits');

    const held = guest.file('held');
    assert.equal(sqlValue(held, "SELECT count(*) FROM waits WHERE cause = 'sleep'"), 3, 'sleeps');
    assert.equal(sqlValue(held, `SELECT count(*) FROM waits WHERE cause = 'sleep' AND ${hasFrame('serve_faults')}`), 3, 'sleeps with a stack');
    // Each thread's first wait began before any probe was there.
    const first = "SELECT count(stack_id) FROM (SELECT min(ts), stack_id FROM waits WHERE cause != 'run_queue' GROUP BY tid)";
    assert.equal(sqlValue(held, first), 2, 'first waits with a stack');
  });

  guestTest('a sleeper that loses its CPU again as it wakes keeps its stack', kernel, (t, boot) => {
    const guest = boot(`
      start_workload jostled ${command(native('jostled'))}
      attach -e waits --stack-budget 1G --ring-size 16M; step 1000; finish`);
    const [waits] = sql(guest.file('jostled'), `
      WITH naps AS (SELECT ts FROM waits WHERE cause = 'sleep' AND ${hasFrame('take_naps')})
      SELECT (SELECT count(*) FROM naps) AS named, total(stack_id IS NULL) AS bare, total(dur) AS dur
      FROM waits WHERE tid = pid AND ts BETWEEN (SELECT min(ts) FROM naps) AND (SELECT max(ts) FROM naps)`);
    t.diagnostic(JSON.stringify(sql(guest.file('jostled'), 'SELECT reason, count FROM losses')));
    // A nap whose timer ran while the guest was held up can be under the threshold.
    assertNear(waits.named, 1000, 0.02, 'naps with their stack');
    assert.equal(waits.bare, 0);
    assert.ok(waits.dur <= guest.truths('jostled')[0].dur, 'the waits are no longer than the naps');
  });

  guestTest('a timer that is set to the past did not come late', kernel, (t, boot) => {
    const guest = boot(`
      start_workload overdue ${command(native('overdue'))}
      attach -e waits; step 1000; finish`);
    const longest = `SELECT cause FROM waits WHERE tid = pid AND ${during(guest.truths('overdue')[0])} ORDER BY dur DESC LIMIT 1`;
    assert.match(sqlValue(guest.file('overdue'), longest), /^(other_wait|file_io)$/);
  });

  // Linux 6.1 has no tracepoints for a socket's reads and writes, so other programs run there.
  guestTest('requests are counted exactly', kernel, (t, boot) => {
    const client = (mode) => `${command(native('client'))} $port 4 plain ${mode} 3>&-`;
    const guest = boot(`
      start_workload server ${command(native('server'))}
      port=$(tr -dc 0-9 <server.answers)
      mkfifo /tmp/early; : >early.answers
      ${client('keep 1')} </tmp/early >>early.answers &
      early=$!; exec 4>/tmp/early
      echo get 1 100 / >&4; await $early early.answers requests 1
      attach -e requests 4>&-
      echo get 10 100 / >&4; await $early early.answers requests 2
      echo get 40 100 / | ${client('keep 4')} >kept.answers
      echo get 40 100 / | ${client('close 4')} >closed.answers
      finish`);
    const requests = ['early', 'kept', 'closed'].flatMap((name) => guest.truths(name).at(-1).requests);
    const spans = spansOf(guest.file('server'));
    assert.deepEqual([requests.length, spans.length], [90, 90]);
    assert.equal(new Set(spans.map((span) => span.connection)).size, requests.filter((request) => request.handshake > 0).length + 1, 'connections');
    for (const span of spans) {
      assertAtLeast(span.dur, 5e6, 'a span, to the second write');
      assert.deepEqual([span.reply_bytes, span.writer_tid, span.arrival_seen], [41, span.tid, 1]);
    }
  });

  guestTest("streams, Unix sockets, routes and TCP's delays are seen", kernel, (t, boot) => {
    const guest = boot(`
      start_workload wires ${command(java(jdk, 'Wires', { flags: ['-Xint', '-XX:+UseSerialGC', '-Xmx64m'] }))}
      port() { tail -1 wires.answers | cut -d'"' -f4; }
      step 'listen 127.0.0.1 50'; port=$(port)
      step 'listen 127.0.0.1 1'; full=$(port)
      step frames; frames=$(port)
      step 'unix /tmp/socket'; step "peer $full"; step 'pause 60000'
      attach -e requests,routes
      TEST_TMPDIR=/tmp ${command([process.execPath, path.join(root, 'tests/tools/try_wires.js')])} $port $full $frames /tmp/socket 3>&-
      finish`);
    const rows = (query) => sql(guest.file('wires'), query).map(Object.values);
    assert.deepEqual(rows("SELECT route, protocol, port IS NULL, count(*) FROM requests WHERE route NOT GLOB '*/{id}' OR route GLOB '*/*/*' GROUP BY 1, 2, 3"), [
      ['GET /cart/{id}', 'http2', 0, 10], ['GET /pay/{id}', 'http', 1, 20], ['GET /split', 'http', 0, 20], ['GET /stock', 'http2', 0, 10],
    ]);
    t.diagnostic(JSON.stringify(rows('SELECT cause, count(*), sum(dur) / 1e6 FROM tcp_delays GROUP BY 1')));
    assert.deepEqual(rows("SELECT DISTINCT cause FROM tcp_delays WHERE dur > 20e6 AND cause <> 'needless' ORDER BY 1").flat(), ['listen_overflow', 'nagle', 'retransmit', 'slow_reader']);
  }, !jdk && 'needs JDK 21');
}

for (const kernel of full ? KERNELS : []) {
  guestTest("stored plus lost faults is the kernel's count, beside another user of BPF", kernel, (t, boot) => {
    const guest = boot(`
      start_workload storm ${command(native('storm'))}
      attach -e faults
      ${command(native('map_calls'))} 3>&- &
      step 50000; kill $!; step 1; finish`, { kernelArgs: 'preempt=full' });
    const faults = guest.truths('storm').reduce((sum, truth) => sum + truth.faults, 0);
    const stored = sqlValue(guest.file('storm'), 'SELECT count(*) FROM faults');
    const lost = lostFaults(guest.file('storm'));
    t.diagnostic(`${stored} stored and ${lost} lost; getrusage has ${faults}`);
    assertNear(stored + lost, faults, 0.001, 'stored plus lost');
    assertAtLeast(lost, 1, 'faults that the kernel hid');
  });

  guestTest('software events are sampled as hardware ones are', kernel, (t, boot) => {
    const switches = 'cat /proc/$workload/task/*/status | grep ctxt_switches';
    const guest = boot(`
      start_workload held ${command(native('held'))}
      attach -e pmu --pmu context-switches:1 --pmu major-faults
      ${switches} >before
      for count in $(seq 10); do step $count; done
      ${switches} >after
      finish
      start_workload storm ${command(native('storm'))}
      attach -e pmu --pmu minor-faults:5000
      step 20000
      finish`);
    const total = (name) => guest.text(name).match(/\d+/g).reduce((sum, count) => sum + Number(count), 0);
    const samples = (where) => sqlValue(guest.file('held'), `SELECT count(*) FROM samples WHERE ${where}`);
    const sampled = samples("event = 'context-switches'");
    const major = samples(`event = 'major-faults' AND ${hasFrame('read_held_page')}`);
    t.diagnostic(`${sampled} switches of ${total('after') - total('before')}; ${major} major faults`);
    assertNear(sampled, total('after') - total('before'), 0.05, 'context switches');
    assertAtLeast(samples(`event = 'context-switches' AND ${hasFrame('serve_faults')}`), 10, 'switches with a stack');
    // On Debian's 6.12 they are read in user space, and go to whichever thread a tick finds.
    assertAtLeast(sqlValue(guest.file('storm'), "SELECT sum(value) FROM counters JOIN threads ON id = thread_id WHERE event = 'minor-faults'"), kernel === '6.1' ? 19900 : 10000, 'counted faults');
    assert.equal(sqlValue(guest.file('storm'), 'SELECT max(estimated) FROM counters'), kernel === '6.1' ? 0 : 1);
    // Later kernels count a fault that userfaultfd held as minor.
    if (kernel === '6.1') assertAtLeast(major, 1, 'major faults');
  });

  guestTest('a JVM with huge pages in fragmented memory stalls in compaction', kernel, (t, boot) => {
    const flags = ['-XX:+UseTransparentHugePages', '-XX:+UseSerialGC', '-Xms320m', '-Xmx320m', '-Xmn200m'];
    const guest = boot(`
      echo madvise >/sys/kernel/mm/transparent_hugepage/enabled
      echo 0 >/proc/sys/vm/compaction_proactiveness
      echo 0 >/proc/sys/vm/watermark_boost_factor
      start_workload jvm ${command(java(jdk, 'Regions', { flags }))}
      attach -e faults
      : >fragmented
      ${command(native('fragment'))} >>fragmented 3>&- &
      await $! fragmented pid 1
      grep -E 'compact_(stall|success)' /proc/vmstat >stalls
      step 'heap filler'; step 'heap filler'; step 'heap filler'
      grep -E 'compact_(stall|success)' /proc/vmstat >>stalls
      finish`, { kernelArgs: 'may_fragment=1', mebibytes: 1024 });
    const recording = guest.file('jvm');
    const [before, successesBefore, after, successesAfter] = guest.text('stalls').match(/\d+/g).map(Number);
    const compactions = sql(recording, `
      SELECT dur, (SELECT faults.ts FROM faults WHERE faults.thread_id = compactions.thread_id AND region = 'heap'
                   AND faults.ts <= compactions.ts AND compactions.ts + compactions.dur <= faults.ts + faults.dur) AS fault
      FROM compactions`);
    const faults = new Set(compactions.map(({ fault }) => fault));
    t.diagnostic(`${compactions.length} compactions in ${faults.size} faults; compact_stall rose by ${after - before}`);
    assertAtLeast(successesAfter - successesBefore, 5, 'compact_success');
    assert.ok(!faults.has(null), 'a compaction lies outside any fault of the heap');
    // A fault whose compaction fails can try again, and the kernel counts each try, even one that it puts off.
    assertAtLeast(faults.size, 0.9 * (successesAfter - successesBefore), 'faults that compacted');
    assert.ok(faults.size <= 1.1 * (after - before), `${faults.size} faults compacted`);

    const { findings } = JSON.parse(view('summary', recording, '--format', 'json'));
    const first = findings.find(({ cause }) => !cause.endsWith('_fault'));
    assert.deepEqual([first.cause, first.method], ['compaction', 'workloads.Regions.fillHeap']);
  }, !jdk && 'needs JDK 21');
}

if (full) {
  guestTest('virtual threads have their ids, mounts and pins', '6.1', (t, boot) => {
    const flags = ['-XX:+UseG1GC', '-Xmx96m', '-Djdk.virtualThreadScheduler.parallelism=2'];
    const guest = boot(`
      start_workload jvm ${command(java(jdk, 'Virtual', { flags }))}
      attach -e cpu,waits,mounts --wait-threshold 10ms
      step deep; step stick; finish`);
    const recording = guest.file('jvm');
    const [deep, stuck] = guest.truths('jvm');

    const spinners = sql(recording, `SELECT DISTINCT vthread FROM samples WHERE vthread IS NOT -1 AND ${hasFrame('workloads.Virtual.spin')} ORDER BY 1`);
    assert.deepEqual(spinners.map(({ vthread }) => vthread), deep.ids);
    // Each yields 60 times. An unmount that is held up for long, as many are here, is not exact.
    const [mounts] = sql(recording, `SELECT count(*) AS count, sum(exact) AS exact FROM mounts WHERE vthread IN (${deep.ids})`);
    t.diagnostic(`${mounts.count} mounts of ${61 * deep.ids.length}, ${mounts.exact} of them exact`);
    assertNear(mounts.count, 61 * deep.ids.length, 0.04, 'mounts');
    assertAtLeast(mounts.exact, mounts.count / 2, 'exact mounts');

    const pins = sql(recording, `SELECT method FROM stalls JOIN stacks ON stacks.id = stack_id WHERE cause = 'pinned' AND vthread = ${stuck.ids[0]} ORDER BY ts`);
    assert.equal(pins.at(-1)?.method, 'workloads.Virtual$Stuck.<clinit>');
  }, !jdk && 'needs JDK 21');
}

for (const kernel of full ? KERNELS : []) {
  guestTest('a quota of cgroup v2 shows as throttled, as cpu.stat has it', kernel, (t, boot) => {
    const guest = boot(`
      mkdir -p /cgroup; mount -t cgroup2 none /cgroup
      echo +cpu >/cgroup/cgroup.subtree_control; mkdir /cgroup/slow; echo 30000 100000 >/cgroup/slow/cpu.max
      start_workload busy ${command(native('busy'))}
      attach -e waits
      echo $workload >/cgroup/slow/cgroup.procs
      step user; step user; cp /cgroup/slow/cpu.stat .; finish`);
    const expected = 1000 * guest.text('cpu.stat').match(/^throttled_usec (\d+)/m)[1];
    const throttled = sqlValue(guest.file('busy'), "SELECT total(dur) FROM waits WHERE cause = 'throttled'");
    t.diagnostic(`${throttled} ns; cpu.stat has ${expected}`);
    assertAtLeast(expected, 5e8, 'time in cpu.stat');
    assertNear(throttled, expected, 0.1, 'throttled');
  });
}

for (const kernel of full ? KERNELS : []) {
  guestTest('a cgroup over memory.high is one finding, and its advice cures it', kernel, (t, boot) => {
    const recordUnder = (high) => boot(`
      echo +memory >/sys/fs/cgroup/cgroup.subtree_control; mkdir /sys/fs/cgroup/tight; echo ${high} >/sys/fs/cgroup/tight/memory.high
      start_workload storm ${command(native('storm'))}
      echo $workload >/sys/fs/cgroup/tight/cgroup.procs
      attach; for count in 1 2 3 4 5 6 7 8; do step 8192; done; finish`).file('storm');
    const before = recordUnder('15500k');
    const { findings } = JSON.parse(view('summary', before, '--format', 'json'));
    // Only its stack shows that a wait is the penalty. Under emulation a few go without, and are counted.
    const stackless = sql(before, 'SELECT DISTINCT cause FROM waits WHERE NOT idle EXCEPT SELECT cause FROM waits WHERE NOT idle AND stack_id').map(({ cause }) => cause);
    const others = ['minor_fault', 'run_queue', ...stackless];
    assert.deepEqual(findings.map(({ cause }) => cause).filter((cause, at) => !at || !others.includes(cause)), ['memory_high'], view('summary', before));
    const after = recordUnder(findings[0].advice_parts[0].change.match(/memory\.high=(\w+)/)[1]);
    assert.match(view('diff', before, after), /Better: .*memory\.high/);
  });
}

for (const kernel of KERNELS) {
  guestTest('files and lookups have their text and caller', kernel, (t, boot) => {
    const guest = boot(`
      start_workload files ${command(java(jdk, 'FileWork'))}
      attach -e files; step 'missing /no-such-file 1'; step 'write /tmp/journal'; finish
      start_workload dns ${command(java(jdk, 'Lookups'))}
      attach -e dns; step 'lookup db.test'; finish`);
    const rows = (name, condition) => sql(guest.file(name), `
      SELECT name || ' ' || t.text || ' ' || method AS row FROM traces AS t JOIN stacks ON stacks.id = stack_id
      WHERE ${condition} ORDER BY ts`).map(({ row }) => row);
    assert.deepEqual(rows('files', "t.text = '/no-such-file' OR name = 'write' AND result > 1e6"),
      ['open /no-such-file workloads.FileWork.loadOverrides', 'write /tmp/journal workloads.FileWork.writeJournal']);
    assert.deepEqual(rows('dns', '1'), ['lookup db.test workloads.Lookups.findBackend']);
  }, onlyFull || (!jdk && 'needs JDK 21'));
}
