// JVMs that are hard to find or to read: in containers, started later, or with an odd libjvm.
import assert from 'node:assert/strict';
import { randomBytes, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { anyJdk } from '../lib/jdks.js';
import {
  assertAtLeast, attach, java, newRecording, recordSteps, someJvmsTest, startWorkload,
} from '../lib/record.js';
import { assertRefused, output, run, scratch, sql, stallrec, stallrecStatic, stallview, start, until, view } from '../lib/run.js';
import { FAST, THREAD, assertWholeStacks } from '../lib/tenant.js';

const WORK = `work ${THREAD}`;
const UNSHARE = ['unshare', '--pid', '--mount', '--fork', '--kill-child', '--mount-proc'];

const tenant = (jdk, flags = []) => java(jdk, 'Tenant', { flags });
const jdkAt = (home) => ({ home, java: path.join(home, 'bin/java') });
const childOf = (pid) => parseInt(fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'));

/** Runs `script` with these arguments, then the command. */
const afterScript = (script, args, command) =>
  ['sh', '-ec', `${script}\nshift ${args.length}; exec "$@"`, 'sh', ...args, ...command];

function namespaceTest(name, body, preferred) {
  someJvmsTest(name, (t, jdk) => {
    if (run('env', [...UNSHARE, 'true']).status === 0) return body(t, jdk);
    return t.skip('no privilege to make namespaces here');
  }, preferred);
}

/** Attaches to `pid`, has the workload work, and gives its thread's row. */
async function assertRecorded(t, workload, pid = workload.pid) {
  const watch = await attach(t, { pid }, FAST);
  const truth = await workload.step(WORK);
  const recording = await watch.stop();
  await workload.finish();
  const thread = assertWholeStacks(recording, truth);
  assert.equal(thread.pid, pid);
  return thread;
}

/** Launches a command that leads to one Tenant, has that work, and gives its thread's row. */
async function assertLaunched(t, command, prefix = []) {
  const recording = newRecording();
  const workload = await startWorkload(t, [...prefix, stallrec, '-o', recording, ...FAST, '--', ...command]);
  const truth = await workload.step(WORK);
  await workload.finish();
  return assertWholeStacks(recording, truth);
}

/** A JDK of links to the real one, but for its own launcher and libjvm. */
function privateJdk(jdk) {
  const home = path.join(fs.realpathSync(scratch()), 'jdk');
  const real = fs.realpathSync(jdk.home);
  output('cp', ['-rs', real, home]);
  const find = (...test) => output('find', [home, ...test]).split('\n').filter(Boolean);
  // These find their neighbours from their own real path.
  for (const file of find('-name', 'java', '-xtype', 'f', '-o', '-name', 'libjli.so', '-o', '-path', '*/server/libjvm.so')) {
    const source = fs.realpathSync(path.join(real, path.relative(home, file)));
    fs.rmSync(file);
    fs.copyFileSync(source, file);
  }
  return { ...jdkAt(home), libjvm: find('-path', '*/server/libjvm.so')[0] };
}

namespaceTest('a JVM in its own PID and mount namespace, at a path that the host lacks', async (t, jdk) => {
  const folder = scratch();
  const home = path.join(folder, 'jdk');
  const mount = 'mount -t tmpfs none "$1"; mkdir "$1/jdk"; mount --bind "$2" "$1/jdk"';
  const workload = await startWorkload(t,
    [...UNSHARE, ...afterScript(mount, [folder, jdk.home], tenant(jdkAt(home), ['-XX:-UsePerfData']))]);
  const pid = childOf(workload.pid);
  assert.ok(!fs.existsSync(home));
  assert.ok(fs.readFileSync(`/proc/${pid}/maps`, 'utf8').includes(`${home}/`));
  const thread = await assertRecorded(t, workload, pid);
  assert.notEqual(thread.tid, thread.ns_tid);
}, 25);

namespaceTest('a JVM in a chroot', async (t, jdk) => {
  const root = scratch();
  // The mounts are private to the namespace, so the host sees the folder empty.
  const mount = 'mount --bind / "$1"; mount -t proc none "$1/proc"; mount --rbind /dev "$1/dev"\n' +
    'mount -t tmpfs none "$1/mnt"; mkdir "$1/mnt/jdk" "$1/mnt/classes"\n' +
    'mount --bind "$2" "$1/mnt/jdk"; mount --bind "$3" "$1/mnt/classes"';
  const classes = tenant(jdk).at(-2);
  const command = ['chroot', root, '/mnt/jdk/bin/java', '-XX:-UsePerfData', '-cp', '/mnt/classes', 'workloads.Tenant'];
  const workload = await startWorkload(t,
    ['unshare', '--mount', ...afterScript(mount, [root, jdk.home, classes], command)]);
  await assertRecorded(t, workload);
}, 17);

namespaceTest('the recorder in the PID namespace of the JVM', async (t, jdk) => {
  const workload = await startWorkload(t, [...UNSHARE, ...tenant(jdk, ['-XX:-UsePerfData'])]);
  const recording = newRecording();
  const recorder = start(t, 'nsenter',
    ['--target', childOf(workload.pid), '--pid', '--mount', stallrec, '-p', 1, '-o', recording, ...FAST]);
  await recorder.waitFor('stderr', /^stallrec: recording/m);
  const truth = await workload.step(WORK);
  process.kill(childOf(recorder.pid), 'SIGINT');
  assert.equal((await recorder.wait()).status, 0, recorder.stderr);
  await workload.finish();
  const { pid, tid } = assertWholeStacks(recording, truth);
  assert.deepEqual({ pid, tid }, { pid: 1, tid: truth.tid });
}, 11);

namespaceTest('the recorder in one PID namespace, and the JVM in another below it', async (t, jdk) => {
  const thread = await assertLaunched(t, [...UNSHARE, ...tenant(jdk, ['-XX:-UsePerfData'])], UNSHARE);
  assert.notEqual(thread.tid, thread.ns_tid);
});

/** A new cgroup below our own, or undefined. It is removed at the end. */
function newCgroup(prefix = '') {
  const own = fs.readFileSync('/proc/self/cgroup', 'utf8');
  const v1 = own.match(/^\d+:memory:(.*)$/m);
  const parent = v1 ? `/sys/fs/cgroup/memory${v1[1]}` : `/sys/fs/cgroup${own.match(/^0::(.*)$/m)?.[1]}`;
  const group = path.join(parent, `${prefix}stallrec-test-${process.pid}-${Date.now()}`);
  if (run('mkdir', [group]).status !== 0) return undefined;
  process.on('exit', () => run('rmdir', [group]));
  return group;
}

someJvmsTest('--cgroup records its JVMs, also one that starts or is moved there later, and no other', async (t, jdk) => {
  const group = newCgroup();
  if (!group) return t.skip('no privilege to make a cgroup here');
  const members = path.join(group, 'cgroup.procs');
  const inGroup = afterScript('echo $$ >"$1"', [members], tenant(jdk));
  const [first, moved, outsider] =
    await Promise.all([inGroup, tenant(jdk), tenant(jdk)].map((command) => startWorkload(t, command)));
  const recording = newRecording();
  const recorder = start(t, stallrec, ['--cgroup', group, '-o', recording, ...FAST]);
  await recorder.waitFor('stderr', /^stallrec: recording/m);
  fs.writeFileSync(members, String(moved.pid));
  const inside = [first, moved, await startWorkload(t, inGroup)];
  await until('three JVMs', () => run(stallview, ['sql', recording, '--format', 'csv',
    "SELECT count(DISTINCT pid) FROM sources WHERE source = 'java'"]).stdout.match(/^3\s*$/m));

  const truths = [];
  for (const workload of [...inside, outsider]) truths.push(await workload.step(`${WORK}-${workload.pid}`));
  recorder.kill('SIGINT');
  assert.equal((await recorder.wait()).status, 0, recorder.stderr);
  for (const workload of [...inside, outsider]) await workload.finish();
  inside.forEach(({ pid }, at) => assert.equal(assertWholeStacks(recording, truths[at], `${THREAD}-${pid}`).pid, pid));
  assert.deepEqual(sql(recording, `SELECT name FROM threads WHERE pid = ${outsider.pid}`), []);
});

namespaceTest('a container is listed with its pod, and recorded from a debug container that shares only its processes', async (t, jdk) => {
  const [id, pod] = [randomBytes(32).toString('hex'), randomUUID()];
  const [group, own] = [`kubepods-pod${pod.replaceAll('-', '_')}.slice:cri-containerd:${id}.`, 'debug-'].map(newCgroup);
  if (!group) return t.skip('no privilege to make a cgroup here');
  const within = (folder, command) => afterScript('echo $$ >"$1/cgroup.procs"', [folder], command);
  const workload = await startWorkload(t, within(group, [...UNSHARE, '--net', ...tenant(jdk)]));
  const pid = childOf(workload.pid);
  assert.match(output(stallrec, ['list']), RegExp(`^ *${pid} .* \\[container ${id.slice(0, 12)}, pod ${pod}, pid 1\\] `, 'm'));
  assertRefused(run(stallrec, ['--container', randomBytes(8).toString('hex')]), /no process here is in a container with the id/);

  // Its image holds nothing but the recorder.
  const image = scratch();
  fs.copyFileSync(stallrecStatic, path.join(image, 'stallrec'));
  const mounts = 'cd "$1"; mkdir proc sys; mount -t proc proc proc; mount -t sysfs -o ro sysfs sys';
  const [program, ...args] = within(own, ['nsenter', '-t', pid, '--pid', '--net', 'unshare', '--mount', '--cgroup',
    ...afterScript(mounts, [image], ['chroot', image, '/stallrec', '--container', `containerd://${id}`, '-o', '/run', ...FAST])]);
  const recorder = start(t, program, args);
  await recorder.waitFor('stderr', /^stallrec: recording/m);
  const truth = await workload.step(WORK);
  process.kill(childOf(recorder.pid), 'SIGINT');
  assert.equal((await recorder.wait()).status, 0, recorder.stderr);
  await workload.finish();
  assert.equal(assertWholeStacks(path.join(image, 'run'), truth).pid, 1);
});

someJvmsTest('several JVMs at once, each with its own perf map', async (t, jdk) => {
  const jdks = [jdk, anyJdk(8), anyJdk(25)];
  const workloads = await Promise.all(jdks.map((each) => startWorkload(t, tenant(each))));
  const watch = await attach(t, { pid: workloads.map(({ pid }) => pid).join() }, FAST);
  // In turn, since threads that share a CPU get its ticks unevenly.
  const truths = [];
  for (const workload of workloads) truths.push(await workload.step(`${WORK}-${workload.pid}`));
  const recording = await watch.stop();
  workloads.forEach(({ pid }, at) => {
    assert.equal(assertWholeStacks(recording, truths[at], `${THREAD}-${pid}`).pid, pid);
    const map = view('export', recording, '--format', 'perf-map', '--pid', pid);
    const address = BigInt(`0x${map.match(/^(\w+) \w+ workloads\.Tenant\.addInterest$/m)[1]}`);
    const code = [...fs.readFileSync(`/proc/${pid}/maps`, 'utf8').matchAll(/^(\w+)-(\w+) rwx/gm)];
    assert.ok(code.some(([, from, to]) => BigInt(`0x${from}`) <= address && address < BigInt(`0x${to}`)));
  });
}, 17);

someJvmsTest('a JVM that a launched script starts later, after another has come and gone', async (t, jdk) => {
  await assertLaunched(t, ['sh', '-ec', '"$1" -version 2>/dev/null; sleep 0.3; ("$@"; true); true', 'sh', ...tenant(jdk)]);
}, 8);

someJvmsTest('a JVM that is held in its start-up is waited for', async (t, jdk) => {
  const pause = path.join(scratch(), 'paused');
  const flags = ['-XX:+UnlockDiagnosticVMOptions', '-XX:+PauseAtStartup', `-XX:PauseAtStartupFile=${pause}`];
  const [program, ...args] = tenant(jdk, flags);
  const jvm = start(t, program, args);
  await jvm.waitUntil('the pause', () => fs.existsSync(pause));
  const watch = await attach(t, jvm, FAST);
  // Longer than the recorder gives a JVM whose tables are wrong.
  await new Promise((resolve) => setTimeout(resolve, 2500));
  fs.rmSync(pause);
  await jvm.waitFor('stdout', /"version"/);
  jvm.child.stdin.write(`${WORK}\n`);
  const [answer] = await jvm.waitFor('stdout', /^\{"tid".*\n/m);
  assertWholeStacks(await watch.stop(), JSON.parse(answer));
});

someJvmsTest('a stripped libjvm', async (t, jdk) => {
  const copy = privateJdk(jdk);
  output('strip', ['--strip-all', '--remove-section=.note.gnu.build-id', '--remove-section=.gnu_debuglink', copy.libjvm]);
  await assertRecorded(t, await startWorkload(t, tenant(copy)));
}, 25);

const changes = {
  deleted: (libjvm) => fs.rmSync(libjvm),
  'replaced by that of another JDK': (libjvm, jdk) => {
    const other = privateJdk(anyJdk(jdk.release === 17 ? 11 : 17));
    fs.renameSync(other.libjvm, libjvm);
  },
};
for (const [name, change] of Object.entries(changes)) {
  someJvmsTest(`a libjvm that was ${name}`, async (t, jdk) => {
    const copy = privateJdk(jdk);
    const workload = await startWorkload(t, tenant(copy));
    change(copy.libjvm, jdk);
    assert.ok(fs.readFileSync(`/proc/${workload.pid}/maps`, 'utf8').includes(`${copy.libjvm} (deleted)`));
    await assertRecorded(t, workload);
  });
}

/** A JDK whose structure tables lack a field, as a future one might. */
function jdkWithout(jdk, field) {
  const copy = privateJdk(jdk);
  const bytes = fs.readFileSync(copy.libjvm);
  for (let at = 0; (at = bytes.indexOf(`${field}\0`, at)) >= 0; ) bytes.write('X', at + 1);
  fs.writeFileSync(copy.libjvm, bytes);
  return copy;
}

someJvmsTest('an unknown layout is named, and frame pointers and the perf map take over', async (t, jdk) => {
  if (jdk.release < 17) return t.skip('this JDK cannot write a perf map');
  const flags = ['-XX:+PreserveFramePointer', '-XX:CompileCommand=quiet', '-XX:CompileCommand=dontinline,workloads.Tenant::*'];
  const workload = await startWorkload(t, tenant(jdkWithout(jdk, '_log2_segment_size'), flags));
  t.after(() => fs.rmSync(`/tmp/perf-${workload.pid}.map`, { force: true }));
  await workload.step('work warm-up');
  output(path.join(jdk.home, 'bin/jcmd'), [workload.pid, 'Compiler.perfmap']);
  const watch = await attach(t, workload, FAST);
  const { tid } = await workload.step(WORK);
  await watch.stored("SELECT 1 FROM sources WHERE source = 'java'");
  const recording = await watch.stop();

  const [source] = sql(recording, "SELECT state, reason FROM sources WHERE source = 'java'");
  assert.equal(source.state, 'partial');
  assert.match(source.reason, /CodeHeap::_log2_segment_size/);
  const [samples] = sql(recording, `
    SELECT count(*) AS count, total(complete AND text GLOB '*JavaCalls::call*;workloads.Tenant.addInterest*') AS named
    FROM samples LEFT JOIN stacks ON stacks.id = stack_id WHERE tid = ${tid}`);
  assertAtLeast(samples.count, 50, 'samples');
  assertAtLeast(samples.named, samples.count * 0.8, 'whole samples in the hot method');
});

someJvmsTest('a field that only some stacks need is named too', async (t, jdk) => {
  const field = { 8: '_deoptimize_offset', 25: '_deopt_handler_offset' }[jdk.release] ?? (jdk.release > 25 ? '_deopt_handler_entry_offset' : '_deopt_handler_begin');
  const { recording, truths: [truth] } = await recordSteps(t, tenant(jdkWithout(jdk, field)), [WORK], FAST);
  assert.deepEqual(sql(recording, "SELECT state, reason FROM sources WHERE source = 'java'"),
    [{ state: 'partial', reason: "this JVM's structure tables lack nmethod::_deopt_handler_offset" }]);
  assertAtLeast(sql(recording, `SELECT 1 FROM samples JOIN stacks ON stacks.id = stack_id WHERE complete AND tid = ${truth.tid}`).length, 50, 'whole stacks');
}, 25);

someJvmsTest('an unknown layout without frame pointers gives no stack that passes for whole', async (t, jdk) => {
  const { recording, truths: [{ tid }] } =
    await recordSteps(t, tenant(jdkWithout(jdk, '_log2_segment_size')), [WORK], FAST);
  const [samples] = sql(recording, `
    SELECT count(*) AS count, total(complete) AS whole
    FROM samples LEFT JOIN stacks ON stacks.id = stack_id WHERE tid = ${tid}`);
  assertAtLeast(samples.count, 50, 'samples');
  assert.ok(samples.whole <= samples.count * 0.05, `${samples.whole} of ${samples.count} are whole`);
  // Also when the recording is over in a moment.
  assert.match(sql(recording, "SELECT reason FROM sources WHERE source = 'java'")[0]?.reason ?? '', /_log2_segment_size/);
});

someJvmsTest('an unknown layout is named for a JVM that exits at once', (t, jdk) => {
  const recording = newRecording();
  output(stallrec, ['-o', recording, '--', ...tenant(jdkWithout(jdk, '_log2_segment_size'))], { input: `${WORK}\n` });
  assert.match(sql(recording, "SELECT reason FROM sources WHERE source = 'java'")[0]?.reason ?? '', /_log2_segment_size/);
});
