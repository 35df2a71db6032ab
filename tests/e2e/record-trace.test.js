// --trace, against workloads whose calls are known.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { RELEASES, findJdk } from '../lib/jdks.js';
import {
  assertAtLeast, attach, java, jvmTest, native, newRecording, recordSteps, recorderTest, startWorkload,
} from '../lib/record.js';
import { full, run, sql, sqlValue, stallrec } from '../lib/run.js';

const tracing = (...specs) => ['-e', 'trace', ...specs.flatMap((spec) => ['--trace', spec])];
const texts = (recording, name) =>
  sql(recording, `SELECT text FROM traces WHERE name = '${name}' ORDER BY ts`).map((row) => row.text);
const total = (recording, where) =>
  sqlValue(recording, `SELECT total(count) FROM traces LEFT JOIN stacks ON id = stack_id WHERE ${where}`);
const lost = (recording, name) =>
  sqlValue(recording, `SELECT total(count) FROM losses WHERE source = 'trace' AND reason LIKE '${name} %'`);

function hasProbes(jdk) {
  const home = fs.realpathSync(jdk.java).replace(/\/bin\/java$/, '');
  const library = ['lib', 'lib/amd64', 'jre/lib/amd64']
    .map((folder) => `${home}/${folder}/server/libjvm.so`).find((file) => fs.existsSync(file));
  return fs.readFileSync(library).includes('.note.stapsdt');
}
const jdks = RELEASES.map(findJdk).filter(Boolean);
const withProbes = jdks.filter(hasProbes);

/** `target` is a workload, or a command to launch. */
function refusal(target, spec) {
  const recording = newRecording();
  const words = target.pid ? ['-p', target.pid] : ['--', ...target];
  const { status, stderr } = run(stallrec, ['-d', '1s', '-o', recording, ...tracing(spec), ...words]);
  assert.equal(status, 1, stderr);
  assert.doesNotMatch(stderr, /stallrec: recording/);
  assert.ok(!fs.existsSync(recording), 'nothing is left behind');
  return stderr;
}

test('a malformed SPEC gets a caret', () => {
  const { status, stderr } = run(stallrec, ['--trace', 'syscall:write if arg1 = 1', '-p', '1']);
  assert.equal(status, 2);
  assert.match(stderr, /^stallrec: --trace: column 23: .*\n {2}syscall:write if arg1 = 1\n {24}\^\n$/);
});

recorderTest('conditions, values, rates and tallies are exact in a native process', async (t) => {
  const other = await startWorkload(t, native('calls'));
  const workload = await startWorkload(t, native('calls'));
  assert.match(refusal(workload, 'func:calls:take_numbr'), /no function 'take_numbr'; did you mean take_number\?/);
  assert.match(refusal(workload, 'func:cals:take_number'), /no library 'cals'; did you mean calls\?/);

  const watch = await attach(t, workload, ['--trace-rate', '100', ...tracing(
    'func:calls:take_number if arg1 == -2000000000 or arg1 < 0 and str(arg2) contains "hab" show int(arg1), str(arg2)',
    'syscall:write if str(arg2) == "alpha" show str(arg2)',
    'syscall:writev show str(arg2)',
    'func:c:write if arg3 == 5 show str(arg2, arg3), str(arg2)',
    'syscall:openat if arg1 == -100 && arg3 & 0x400 && ret == ENOENT show arg1, str(arg2)',
    'syscall:clock_nanosleep if dur >= 30ms',
    'syscall:lseek if arg2 >= 0',
    'func:c:lseek count arg2',
    'func:m:cbrt',
    'func:never_there:f',
    'syscall:exit_group show arg1')]);
  await other.step('calls');
  await workload.step('calls');
  const { flood } = await workload.step('flood');
  await workload.step('library');
  await watch.stored("SELECT 1 FROM sources WHERE source = 'func:m:cbrt' AND state = 'on'");
  await workload.step('library');
  await workload.finish();
  const recording = await watch.ended();

  assert.deepEqual(texts(recording, 'func:calls:take_number'), ['-7 alphabet', '-2000000000 (null)']);
  assert.deepEqual(texts(recording, 'syscall:write'), ['alpha']);
  assert.deepEqual(texts(recording, 'syscall:writev'), ['alp']);
  assert.deepEqual(texts(recording, 'func:c:write'), ['alpha alpha']);
  assert.deepEqual(texts(recording, 'syscall:openat'), ['-100 /missing/file']);
  assert.equal(total(recording, "name = 'syscall:openat' AND result = -2"), 1);
  assert.equal(total(recording, "name = 'syscall:clock_nanosleep' AND dur >= 30e6 AND stacks.text LIKE '%;main;%'"), 1);
  assert.deepEqual(texts(recording, 'syscall:exit_group'), ['0']);
  assertAtLeast(total(recording, "name = 'func:m:cbrt'"), 1, 'calls of a library that came later');
  assert.match(watch.recorder.stderr, /func:never_there:f was not traced/);

  assertAtLeast(lost(recording, 'syscall:lseek'), 1, 'calls over the rate');
  assert.equal(total(recording, "name = 'syscall:lseek'") + lost(recording, 'syscall:lseek'), flood);
  assert.equal(total(recording, "name = 'func:c:lseek'"), flood);
  assert.equal(total(recording, "name = 'func:c:lseek' AND traces.text = '(others)'"), lost(recording, 'func:c:lseek'));
  assert.equal(total(recording, "name = 'func:c:lseek' AND traces.text != '(others)' AND count != 1"), 0);
});

recorderTest('a launched program is traced from its first call', () => {
  const recording = newRecording();
  const { status, stderr } = run(stallrec, ['-o', recording, ...tracing('func:calls:main show arg1'), '--', ...native('calls')], { input: '' });
  assert.equal(status, 0, stderr);
  assert.deepEqual(texts(recording, 'func:calls:main'), ['1']);
});

jvmTest('system calls and functions have their Java line, and are counted by stack', async (t, jdk) => {
  const { recording } = await recordSteps(t, java(jdk, 'Callers'), ['greet a', 'collect b', 'flood c'], tracing(
    'syscall:write if str(arg2) startswith "hello" show str(arg2)',
    'func:jvm:JVM_GC',
    'func:libjvm:VMThread::execute(VM_Operation*)',
    'syscall:write if arg3 == 7 count'));
  const source = fs.readFileSync(new URL('../workloads/Callers.java', import.meta.url), 'utf8').split('\n');
  const line = source.findIndex((text) => text.includes('hello')) + 1;
  const method = 'workloads.Callers.greet';
  assert.deepEqual(
    sql(recording, 'SELECT t.text, result, method, line FROM traces AS t JOIN stacks ON id = stack_id WHERE t.text NOTNULL ORDER BY ts'),
    [{ text: 'hello, wide world\n', result: 18, method, line }, { text: 'hello', result: 5, method, line: line + 1 }]);
  assert.equal(total(recording, "name = 'func:jvm:JVM_GC' AND method = 'workloads.Callers.collect'"), 1);
  assert.equal(total(recording, "name LIKE '%::execute%' AND method = 'workloads.Callers.collect'"), 1);

  const counted = "name = 'syscall:write' AND traces.text ISNULL";
  assert.equal(total(recording, counted), 45000);
  const stackless = total(recording, `${counted} AND stack_id ISNULL`);
  const byLine = sql(recording, `
    SELECT total(count) AS hits FROM traces WHERE name = 'syscall:write' AND text ISNULL AND stack_id NOTNULL
    GROUP BY (SELECT line FROM stack_frames AS f WHERE f.stack_id = traces.stack_id
              AND f.name = 'workloads.Callers.descend' ORDER BY depth LIMIT 1)`);
  t.diagnostic(`${stackless} had no stack; by line: ${byLine.map((row) => row.hits)}`);
  assert.equal(byLine.length, 3);
  [20000, 20000, 5000].forEach((truth, i) =>
    assert.ok(byLine[i].hits <= truth && byLine[i].hits >= truth - stackless, `${byLine[i].hits} of ${truth}`));
  assertAtLeast(total(recording, `${counted} AND stack_id NOTNULL AND count > 1`), 1, 'hits counted in the kernel');
});

for (const jdk of full ? withProbes : [withProbes.at(-1)]) {
  recorderTest(`method__entry names the caller, interpreted and compiled (JDK ${jdk?.release})`, async (t) => {
    const flags = ['-XX:+DTraceMethodProbes', '-Xbatch'];
    const workload = await startWorkload(t, java(jdk, 'Callers', { flags }));
    assert.match(refusal(workload, 'usdt:hotspot:method_entry'), /did you mean method__entry/);
    assert.match(refusal(workload, 'usdt:hotspot:monitor__wait'), /-XX:\+DTraceMonitorProbes/);
    assert.match(refusal([jdk.java, '-version'], 'usdt:hotspot:method__entry'), /-XX:\+DTraceMethodProbes/);
    for (const kind of ['interpreted', 'compiled']) {
      const watch = await attach(t, workload, tracing('usdt:hotspot:method__entry if str(arg4) == "price" show str(arg2), str(arg4)'));
      await workload.step('call caller');
      const recording = await watch.stop();
      assert.equal(total(recording, "traces.text = 'workloads/Callers price'"), 40);
      for (const [caller, calls] of [['buyer', 30], ['seller', 10]]) {
        const frames = ['callOften', caller, 'price'].map((name) => `workloads.Callers.${name};`).join('');
        assert.equal(total(recording, `complete AND stacks.text LIKE '%${frames}%'`), calls, `${kind} ${caller}`);
      }
      assert.deepEqual(
        sql(recording, "SELECT DISTINCT kind = 'interpreted' AS slow FROM stack_frames WHERE name LIKE '%.price'"),
        [{ slow: Number(kind === 'interpreted') }]);
      await workload.step('warm warmer');
    }
  }, !jdk && 'needs a JDK with USDT probes');
}

const bare = jdks.find((jdk) => !withProbes.includes(jdk));
recorderTest('a JDK without USDT probes is refused before recording', async (t) => {
  const workload = await startWorkload(t, java(bare, 'Callers'));
  assert.match(refusal(workload, 'usdt:hotspot:gc__begin'), /built without USDT probes/);
  assert.match(refusal([bare.java, '-version'], 'usdt:hotspot:gc__begin'), /built without USDT probes/);
}, !bare && 'needs a JDK without USDT probes');
