// `stallrec list`, `stallrec check`, and what the recorder refuses.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import {
  NOBODY, java, jvmTest, native, nobodysFolder, publicCopy, recorderTest, startWorkload,
} from '../lib/record.js';
import { assertRefused, output, run, scratch, stallrec, stallrecStatic, start } from '../lib/run.js';

const AS_NOBODY = { uid: NOBODY, gid: NOBODY };

/** Runs the recorder in an empty folder, and asserts one line of error and nothing left there. */
function assertLeavesNothing(args, pattern, { program = stallrec, status = 1, ...options } = {}) {
  const cwd = options.cwd ?? scratch();
  assertRefused(run(program, args, { ...options, cwd }), pattern, status);
  assert.deepEqual(fs.readdirSync(cwd), []);
}

recorderTest('no such process is refused', () => {
  // Pids stay below this one.
  const pid = fs.readFileSync('/proc/sys/kernel/pid_max', 'utf8').trim();
  assertLeavesNothing(['-p', pid, '-o', 'run'], new RegExp(`${pid}.*stallrec list`));
});

recorderTest('a command that does not exist is refused', () => {
  const cwd = scratch();
  const result = run(stallrec, ['-o', 'run', '--', './no-such-program'], { cwd });
  assert.notEqual(result.status, 0);
  assertRefused(result, /no-such-program/, result.status);
  assert.deepEqual(fs.readdirSync(cwd), []);
});

recorderTest('without privilege it says to use sudo, and so does check', (t) => {
  const target = start(t, 'cat', [], { ...AS_NOBODY, cwd: '/' });
  const program = publicCopy(stallrec);
  assertLeavesNothing(['-p', target.pid, '-o', 'run'], /sudo/, { program, cwd: nobodysFolder(), ...AS_NOBODY });

  const check = run(program, ['check'], { ...AS_NOBODY, cwd: '/' });
  assert.equal(check.status, 1);
  assert.match(check.stdout + check.stderr, /sudo/);
});

recorderTest('a kernel without BTF is refused, and a command is then not run', async (t) => {
  const { pid } = await startWorkload(t, native('storm'));
  const env = { STALLREC_BTF: path.join(scratch(), 'absent') };
  assertLeavesNothing(['-p', pid, '-o', 'run'], /BTF/, { env });
  assertLeavesNothing(['-o', 'run', '--', 'touch', 'ran'], /BTF/, { env });
});

recorderTest('an output that exists is left as it was', async (t) => {
  const { pid } = await startWorkload(t, native('storm'));
  const folder = scratch();
  const earlier = path.join(folder, '000001.stall');
  fs.writeFileSync(earlier, 'earlier');

  for (const target of [folder, earlier]) {
    assertRefused(run(stallrec, ['-p', pid, '-d', '1s', '-o', target]), /exists/);
  }
  assert.deepEqual(fs.readdirSync(folder), ['000001.stall']);
  assert.equal(fs.readFileSync(earlier, 'utf8'), 'earlier');
  assertLeavesNothing(['-p', pid, '-d', '1s', '-o', 'absent/run'], /absent\/run/);
});

test('wrong usage names the word at fault, with status 2', async (t) => {
  const { pid } = await startWorkload(t, native('storm'));
  const cases = [
    [['-p', 'twelve'], /twelve/],
    [['-p', pid, '-d', 'soon'], /soon/],
    [['-p', pid, '-e', 'faults,weather'], /weather/],
    [['-p', pid, '-F', '0'], /-F/],
    [['-p', pid, '--ring-size', '1'], /ring-size/],
    [['-p', pid, '--colour'], /--colour/],
    [['-p', pid, '--', 'true'], /-p/],
    [['-d', '1s'], /-p/],
  ];
  for (const [args, pattern] of cases) assertLeavesNothing(args, pattern, { status: 2 });
  assert.match(output(stallrec, ['--help']), /--fault-threshold/);
});

jvmTest('list shows a JVM and no other process, and check what can be recorded', async (t, jdk) => {
  const jvm = await startWorkload(t, java(jdk, 'Regions'));
  const other = await startWorkload(t, native('storm'));
  const [header, ...lines] = output(stallrec, ['list']).split('\n').map((line) => line.trim());
  const lineOf = ({ pid }) => lines.find((line) => line.startsWith(`${pid} `));

  assert.match(header, /^PID +USER +JAVA .*COMMAND$/);
  assert.match(lineOf(jvm), / root .*workloads\.Regions/);
  assert.ok(lineOf(jvm).includes(jvm.ready.version), lineOf(jvm));
  assert.equal(lineOf(other), undefined);

  for (const args of [[], ['-p', jvm.pid]]) {
    const report = output(stallrec, ['check', ...args]);
    assert.match(report, /\bfaults\b/);
    assert.match(report, /\bcpu\b/);
    if (args.length > 0) assert.ok(report.includes(jvm.ready.version), report);
  }
  await jvm.finish();
}, 8);

test('the static recorder needs no library', () => {
  assert.doesNotMatch(output('readelf', ['--program-headers', '--dynamic', stallrecStatic]), /INTERP|NEEDED/);
  assert.match(output(stallrecStatic, ['--version']), /^stallrec \d/);
});
