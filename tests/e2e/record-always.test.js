// A recorder that is always on: --keep, triggers, restarts, bad disks, clock steps and SIGKILL.
import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { anyJdk } from '../lib/jdks.js';
import {
  assertAtLeast, attach, inRange, java, native, newRecording, recorderTest, segments, startWorkload,
} from '../lib/record.js';
import {
  assertRefused, full, onlyFull, output, root, run, scratch, sql, sqlValue, stallrec, start, tool, until, view,
} from '../lib/run.js';
import { startClient, startService, whyNoServer } from '../lib/service.js';

const MIB = 1 << 20;
const night = (t, depth = 20) => startWorkload(t, java(anyJdk(21), 'Night', { args: [depth] }));
const isComplete = (recording) => sqlValue(recording, 'SELECT complete FROM recordings') === 1;
const faultsIn = (input, truth) => sqlValue(input, `SELECT count(*) FROM faults WHERE ${inRange(truth)}`);
const numbers = (recording) => segments(recording).map((file) => parseInt(path.basename(file), 10));
const summary = (recording) => view('summary', recording, '--all').replace(/\s+/g, ' ');
const newest = (recording) => numbers(recording).at(-1);

function passSegments({ recorder, recording }, count) {
  const last = newest(recording) + count;
  return recorder.waitUntil(`segment ${last}`, () => newest(recording) >= last);
}

test('wrong --keep and --trigger are refused', () => {
  for (const [args, pattern] of [
    [['--keep', 'lots'], /neither a time, like 20m or 8h, nor a size, like 20M/],
    [['--keep', '20'], /the least is 1M/],
    [['--keep', '0'], /the least is 1s/],
    [['--keep-saved', '5M'], /needs --keep/],
    [['--trigger', 'major_fault'], /is not CAUSE:TIME/],
    [['--trigger', 'major_falt:5ms'], /did you mean major_fault/],
    [['--trigger', 'zzzzzz:5ms'], /choose from .*compaction, .*request, hang/],
    [['--trigger', 'sleep:5'], /'5' is not a time/],
  ]) assertRefused(run(stallrec, [...args, '-o', newRecording(), '--', 'true']), pattern, 2);
});

const jdk21 = anyJdk(21);

recorderTest('a slow request triggers, and quick ones do not', async (t) => {
  const service = await startService(t, jdk21, 'virtual threads');
  const client = await startClient(t, { ...service.address, connections: 1 });
  await client.get(5, 100, '/quick');
  const watch = await attach(t, service, ['-e', 'cpu', '--trigger', 'request:500ms']);
  await client.get(3, 100, '/quick', '/delay/600', '/quick');
  await watch.recorder.waitFor('stderr', /triggered by request/);
  assert.deepEqual(sql(await watch.stop(), 'SELECT cause, threshold, dur >= 600e6 AS slow FROM triggers'), [{ cause: 'request', threshold: 500e6, slow: 1 }]);
}, whyNoServer('virtual threads', jdk21));

recorderTest('--keep TIME deletes old segments, but not those around a trigger or SIGUSR1', async (t) => {
  const workload = await night(t);
  const watch = await attach(t, workload, ['--keep', '1s', '--trigger', 'sleep:700ms,request:1m']);
  await watch.recorder.waitUntil('a deletion', () => numbers(watch.recording)[0] > 1);
  const truth = await workload.step(700);
  const triggered = Number((await watch.recorder.waitFor('stderr', /triggered by sleep .* segment (\d+)/))[1]);
  await passSegments(watch, 4);
  const signalled = newest(watch.recording);
  watch.recorder.kill('SIGUSR1');
  await watch.recorder.waitFor('stderr', /SIGUSR1: saving/);
  await passSegments(watch, 14);
  const recording = await watch.stop();
  await workload.finish();

  const left = numbers(recording);
  assert.ok([-1, 0, 1].every((step) => left.includes(triggered + step)), `${left} around ${triggered}`);
  assert.ok(left.includes(signalled + 2), `${left} around ${signalled}`);
  assert.ok(left.at(-1) - left[0] >= left.length, `${left} has a gap`);
  assert.ok(isComplete(recording));
  const [stall] = sql(recording, `
    SELECT s.ts / 1000000 AS ms, s.ts - r.ts AS lead, text FROM stalls AS s, recordings AS r JOIN stacks ON stacks.id = stack_id
    WHERE cause = 'sleep' AND s.dur >= 700e6 AND text GLOB '*Night.stall*'`);
  assert.ok(Math.abs(stall.ms - truth.from_ms) < 700);
  assertAtLeast(stall.lead, 0, 'time saved before the stall');
  assert.deepEqual(sql(recording, 'SELECT DISTINCT cause FROM triggers ORDER BY 1'), [{ cause: 'SIGUSR1' }, { cause: 'sleep' }]);
  const text = summary(recording);
  for (const pattern of [/Older parts were deleted by --keep/, /Between the saved parts/, /by sleep of/, /by SIGUSR1/]) assert.match(text, pattern);
  assert.doesNotMatch(text, /is incomplete|lost by the source keep/);
  if (full) {
    const page = path.join(scratch(), 'report.html');
    view('report', recording, '-o', page);
    assert.match(fs.readFileSync(page, 'utf8'), />Not kept</);
  }

  const files = segments(recording);
  const alone = files[left.indexOf(triggered)];
  assert.deepEqual(sql(alone, `
    SELECT EXISTS (SELECT 1 FROM facts WHERE key = 'jvm.version') AS facts,
           EXISTS (SELECT 1 FROM sources WHERE source = 'waits') AS sources,
           EXISTS (SELECT 1 FROM waits JOIN threads AS t ON t.id = thread_id JOIN stacks ON stacks.id = stack_id
                   WHERE t.name NOT NULL AND text GLOB '*Night.stall*') AS named`), [{ facts: 1, sources: 1, named: 1 }]);

  fs.rmSync(files.at(-2));
  assert.ok(!isComplete(recording), 'a segment that somebody else removed is missed');
});

recorderTest('--keep SIZE and --keep-saved bound the folder at every moment', async (t) => {
  const workload = await startWorkload(t, native('storm'));
  const watch = await attach(t, workload, ['-e', 'faults', '--fault-threshold', '0', '--keep', '1M', '--keep-saved', '1M']);
  await watch.recorder.waitFor('stderr', /keeping the last 1.00 MB/);
  const fill = async (bound, isDone, each = () => {}) => {
    while (!isDone()) {
      each();
      await workload.step(20_000);
      const sizes = segments(watch.recording).map((file) => [file, fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0]);
      const size = sizes.reduce((sum, [file, bytes]) => sum + (fs.existsSync(file) ? bytes : 0), 0);
      assert.ok(size <= bound && !watch.recorder.closed, `${size} bytes\n${watch.recorder.stderr}`);
    }
  };
  await fill(MIB, () => numbers(watch.recording)[0] > 1);
  await fill(2 * MIB, () => /deleting the oldest saved/.test(watch.recorder.stderr), () => watch.recorder.kill('SIGUSR1'));
  const recording = await watch.stop();
  await workload.finish();

  const size = parseInt(output('du', ['-sB1', recording]), 10);
  assert.ok(size > MIB && size <= 2 * MIB, `${size} bytes`);
  assert.ok(isComplete(recording));
}, onlyFull);

/** Attaches with tests/preload/mishaps.c. `mishap(name)` starts one, and gives what ends it. */
async function withMishaps(t, workload, args) {
  const folder = scratch();
  const [library, program] = ['mishaps.so', 'stallrec'].map((name) => path.join(folder, name));
  output('cc', ['-shared', '-fPIC', '-o', library, path.join(root, 'tests/preload/mishaps.c')]);
  fs.writeFileSync(program, `#!/bin/sh
    MISHAPS='${folder}' LD_PRELOAD='${library}' ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0 exec '${stallrec}' "$@"`, { mode: 0o755 });
  const mishap = (name) => {
    fs.writeFileSync(path.join(folder, name), '');
    return () => fs.rmSync(path.join(folder, name));
  };
  return { ...(await attach(t, workload, ['-e', 'faults', '--fault-threshold', '0', ...args], program)), mishap };
}

recorderTest('a step of the wall clock, a disk that hangs for a while, and SIGUSR1 without --keep lose and reorder nothing', async (t) => {
  const workload = await startWorkload(t, native('storm'));
  const watch = await withMishaps(t, workload, ['--segment-time', '100ms']);
  const before = await workload.step(1000);
  watch.mishap('stepped');
  await passSegments(watch, 2);
  const thaw = watch.mishap('frozen');
  const steppedMs = Date.now();
  await workload.step(2000);
  watch.recorder.kill('SIGUSR1');
  await watch.recorder.waitFor('stderr', /without --keep/);
  thaw();
  const recording = await watch.stop();
  await workload.finish();

  assert.ok(isComplete(recording));
  assert.equal(sqlValue(recording, `SELECT count(*) FROM faults WHERE ${inRange(before)} AND ts < ${steppedMs}000000`), 1000);
  assertAtLeast(sqlValue(recording, `SELECT count(*) FROM faults WHERE ts >= ${steppedMs - 1}000000`), 2000, 'faults after the step');
  assert.match(summary(recording), /wall clock was stepped by 3600 s/);
});

recorderTest('while the disk hangs, events are dropped and counted', async (t) => {
  const [STEPS, FAULTS] = [150, 20_000];
  const workload = await startWorkload(t, native('storm'));
  const watch = await withMishaps(t, workload, []);
  const thaw = watch.mishap('frozen');
  let truth;
  for (let step = 0; step < STEPS; step++) truth = await workload.step(FAULTS);
  thaw();
  const recording = await watch.stop();
  await workload.finish();

  const lost = sqlValue(recording, "SELECT total(count) FROM losses WHERE source = 'faults'");
  assertAtLeast(lost, 1, 'lost events');
  const missing = STEPS * FAULTS - faultsIn(recording, truth) - lost;
  assert.ok(missing <= 0 && missing > -1000, `${missing} faults are neither there nor counted`);
}, onlyFull);

recorderTest('a disk that hangs for good does not keep the recorder from ending', async (t) => {
  const workload = await startWorkload(t, native('storm'));
  const watch = await withMishaps(t, workload, []);
  const truth = await workload.step(1000);
  await watch.stored(`SELECT count(*) FROM faults WHERE ${inRange(truth)} HAVING count(*) = 1000`);
  watch.mishap('frozen');
  watch.recorder.kill('SIGTERM');
  const { status, stderr } = await watch.recorder.wait();
  await workload.finish();

  assert.equal(status, 1);
  assert.match(stderr, /its disk is still .* behind after 10 s; what was written before is readable\n$/);
  assert.equal(faultsIn(watch.recording, truth), 1000);
}, onlyFull);

recorderTest('the recorder stops cleanly before it fills a disk, and does not start on a full one', async (t) => {
  const [disk, copy] = [scratch(), newRecording()];
  if (run('unshare', ['-m', 'mount', '-t', 'tmpfs', 'none', disk]).status) return t.skip('cannot mount a tmpfs here');
  const workload = await startWorkload(t, native('storm'));
  const script = `mount -t tmpfs -o size=20m none "$1" && head -c 18M /dev/zero >"$1/other" && "$0" -p "$2" -o "$1/run" -e faults --fault-threshold 0
    echo $?; stat -fc %a "$1"; cp -r "$1/run" "$3"; cp /dev/zero "$1/more"; "$0" -p "$2" -o "$1/again"; echo $?; ls "$1"`;
  const recorder = start(t, 'unshare', ['-m', 'sh', '-c', script, stallrec, disk, workload.pid, copy]);
  await recorder.waitFor('stderr', /^stallrec: recording/m);
  while (!recorder.closed) await Promise.all([workload.step(2000), new Promise((resolve) => setTimeout(resolve, 50))]);
  await workload.finish();

  const [status, freePages, refused, ...files] = recorder.stdout.trim().split('\n');
  assert.deepEqual([status, refused, files], ['0', '1', ['more', 'other', 'run']], recorder.stderr);
  assertAtLeast(freePages * 4096, 2 ** 20, 'free bytes');
  assert.match(recorder.stderr, /stopping early, to leave 1\.00 MB free[^]*has only 0 B free/);
  assert.ok(isComplete(copy));
  assert.match(view('summary', copy, '--all'), /stopped early, to leave 1\.00 MB free/);
});

recorderTest('with --min-free 0, a full disk ends the recorder with an error, and leaves what was written', async (t) => {
  const [disk, copy] = [scratch(), newRecording()];
  if (run('unshare', ['-m', 'mount', '-t', 'tmpfs', 'none', disk]).status) return t.skip('cannot mount a tmpfs here');
  const workload = await startWorkload(t, native('storm'));
  const script = 'mount -t tmpfs -o size=64k none "$1" && "$0" -p "$2" -o "$1/run" -e faults --fault-threshold 0 --min-free 0; echo $?; cp -r "$1/run" "$3"';
  const recorder = start(t, 'unshare', ['-m', 'sh', '-c', script, stallrec, disk, workload.pid, copy]);
  await recorder.waitFor('stderr', /^stallrec: recording/m);
  while (!recorder.closed) await workload.step(2000);
  await workload.finish();

  assert.equal(recorder.stdout, '1\n');
  assert.match(recorder.stderr, /cannot write .*000001\.stall.*No space left.*what was written before is readable\n$/i);
  output('zstd', ['-tq', ...segments(copy)]);
  assert.ok(!isComplete(copy));
}, onlyFull);

/** A hash of libjvm's code as the process has it, which a uprobe changes. */
function codeOfJvm(pid) {
  const [, from, to] = fs.readFileSync(`/proc/${pid}/maps`, 'utf8').match(/^(\w+)-(\w+) r-xp .*libjvm\.so$/m);
  const code = Buffer.alloc(parseInt(to, 16) - parseInt(from, 16));
  const memory = fs.openSync(`/proc/${pid}/mem`, 'r');
  assert.equal(fs.readSync(memory, code, 0, code.length, BigInt(`0x${from}`)), code.length);
  fs.closeSync(memory);
  return createHash('sha1').update(code).digest('hex');
}

recorderTest('SIGKILL at any moment leaves all but the last two seconds, and no probe', async (t) => {
  const workload = await night(t);
  const untouched = codeOfJvm(workload.pid);
  let [seed, worst] = [10, 0];
  const random = () => (seed = (seed * 48271) % 0x7fffffff) / 0x7fffffff;
  const delays = [0, 2500, ...Array.from({ length: full ? 48 : 1 }, () => random() * (full ? 4000 : 1000))];
  for (const delay of delays) {
    const { recorder, recording } = await attach(t, workload);
    const startedMs = Date.now();
    const programs = run('sh', ['-c', `cat /proc/${recorder.pid}/fdinfo/*`]).stdout.match(/(?<=^prog_id:\s+)\d+/gm);
    assert.ok(output(tool('loaded_programs')).split('\n').includes(programs[0]));
    if (delay) assert.notEqual(codeOfJvm(workload.pid), untouched, 'uprobes are in place');
    await sleep(delay);
    const killedMs = Date.now();
    recorder.kill('SIGKILL');
    await recorder.wait();

    const [row] = sql(recording, `
      SELECT complete, (SELECT max(ts + dur) / 1000000 FROM server_spans) AS last_ms FROM recordings`);
    assert.equal(row.complete, 0);
    worst = Math.max(worst, killedMs - (row.last_ms ?? startedMs));
    assert.ok(worst <= 2000, `killed after ${delay} ms, it lacks ${worst} ms`);
    await until('the end of its uprobes', () => codeOfJvm(workload.pid) === untouched);
    await until('the end of its programs', () => {
      const loaded = output(tool('loaded_programs')).split('\n');
      return !programs.some((id) => loaded.includes(id));
    });
  }
  t.diagnostic(`${delays.length} kills; the most that one lacked is ${worst} ms`);
  const { served } = await workload.step(0);
  while ((await workload.step(10)).served === served);
  await workload.finish();
});

recorderTest("--cgroup waits for a service's cgroup, and follows it when that is made anew", async (t) => {
  const own = fs.readFileSync('/proc/self/cgroup', 'utf8');
  const v1 = own.match(/^\d+:memory:(.*)$/m);
  const parent = v1 ? `/sys/fs/cgroup/memory${v1[1]}` : `/sys/fs/cgroup${own.match(/^0::(.*)$/m)?.[1]}`;
  const group = path.join(parent, `stallrec-test-${process.pid}.service`);
  if (run('mkdir', [group]).status) return t.skip('no privilege to make a cgroup here');
  fs.rmdirSync(group);
  process.on('exit', () => run('rmdir', [group]));

  const recording = newRecording();
  const recorder = start(t, stallrec, ['--cgroup', group, '-o', recording, '--trigger', 'sleep:200ms', '--segment-time', '100ms']);
  await recorder.waitFor('stderr', /waiting for that service[^]*^stallrec: recording/m);
  const [pids, descriptors] = [[], []];
  for (let life = 0; life < 8; life++) {
    fs.mkdirSync(group);
    const join = ['sh', '-c', 'echo $$ >"$0" && exec "$@"', path.join(group, 'cgroup.procs')];
    const workload = await startWorkload(t, [...join, ...java(anyJdk(21), 'Night', { args: [5] })]);
    while (!recorder.closed && !recorder.stderr.includes(`in process ${workload.pid},`)) await workload.step(200);
    descriptors.push(fs.readdirSync(`/proc/${recorder.pid}/fd`).length);
    await workload.finish();
    await until('an empty cgroup', () => run('rmdir', [group]).status === 0);
    pids.push({ pid: workload.pid });
  }
  t.diagnostic(`descriptors in each life: ${descriptors}`);
  await recorder.waitUntil('closed files', () => fs.readdirSync(`/proc/${recorder.pid}/fd`).length <= descriptors[0]);
  recorder.kill('SIGTERM');
  assert.equal((await recorder.wait()).status, 0, recorder.stderr);
  assert.deepEqual(sql(recording, `
    SELECT pid FROM stalls JOIN stacks ON stacks.id = stack_id WHERE text GLOB '*Night.stall*' GROUP BY pid ORDER BY min(ts)`), pids);
}, onlyFull);

test('the systemd unit is valid, and bounds the folders of earlier starts', (t) => {
  const folder = scratch();
  const unit = fs.readFileSync(path.join(root, 'packaging/stallrec@.service'), 'utf8');
  const names = ['notes', 'stall-20250101-000000.html', ...[1, 2, 3, 4].map((day) => `stall-2025010${day}-000000`)];
  for (const [age, name] of names.entries()) {
    fs.mkdirSync(path.join(folder, name));
    fs.utimesSync(path.join(folder, name), age, age);
  }
  const script = unit.match(/^ExecStartPre=\/bin\/sh -c '(.*)'$/m)[1].replaceAll('$$', '$');
  output('sh', ['-c', script], { cwd: folder, env: { EARLIER: unit.match(/EARLIER=(\d+)/)[1] } });
  assert.deepEqual(fs.readdirSync(folder).sort(), names.toSpliced(2, 2));
  output(stallrec, [...unit.match(/OPTIONS=(.*)"/)[1].split(' '), '--help']);

  if (run('sh', ['-c', 'command -v systemd-analyze']).status) return t.skip('needs systemd-analyze');
  const copy = path.join(scratch(), 'stallrec@shop.service');
  fs.writeFileSync(copy, unit.replace(/^ExecStart=\S+/m, `ExecStart=${stallrec}`));
  const { status, stderr } = run('systemd-analyze', ['verify', '--man=no', copy]);
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(stderr, /stallrec@/);
});
