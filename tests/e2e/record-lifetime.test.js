// How a recording starts and ends, and what is on the disk afterwards.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import {
  NOBODY, assertAtLeast, attach, inRange, native, newRecording, nobodysFolder, recorderTest,
  segments, startWorkload,
} from '../lib/record.js';
import { output, run, scratch, sql, sqlValue, stallrec, start, until } from '../lib/run.js';

const FAULTS = 3000;

const isComplete = (recording) => sqlValue(recording, 'SELECT complete FROM recordings') === 1;
const faultsIn = (input, truth) => sqlValue(input, `SELECT count(*) FROM faults WHERE ${inRange(truth)}`);

async function afterFaults(t, args) {
  const workload = await startWorkload(t, native('storm'));
  const watch = await attach(t, workload, args);
  return { workload, watch, truth: await workload.step(FAULTS) };
}

for (const signal of ['SIGINT', 'SIGTERM']) {
  recorderTest(`${signal} ends the recording whole, and not the target`, async (t) => {
    const { workload, watch, truth } = await afterFaults(t);
    const recording = await watch.stop(signal);

    assert.ok(isComplete(recording));
    assert.equal(faultsIn(recording, truth), FAULTS);
    assert.match(watch.recorder.stderr, /stallview \w+ .*run/, 'it says what to run next');
    await workload.step(1);
    await workload.finish();
  });
}

recorderTest('SIGKILL leaves a readable recording that is marked incomplete', async (t) => {
  const { workload, watch, truth } = await afterFaults(t);
  await watch.stored(`SELECT count(*) FROM faults WHERE ${inRange(truth)} HAVING count(*) = ${FAULTS}`);
  watch.recorder.kill('SIGKILL');
  await watch.recorder.wait();

  assert.ok(!isComplete(watch.recording));
  assert.equal(faultsIn(watch.recording, truth), FAULTS);
  await workload.finish();
});

recorderTest("the target's exit ends the recording whole", async (t) => {
  const { workload, watch, truth } = await afterFaults(t, ['-d', '60m']);
  await workload.finish();
  const recording = await watch.ended();

  assert.ok(isComplete(recording));
  assert.equal(faultsIn(recording, truth), FAULTS);
});

recorderTest('-d ends the recording, and -e picks its sources', async (t) => {
  const workload = await startWorkload(t, native('storm'));
  const recording = await (await attach(t, workload, ['-d', '500ms', '-e', 'cpu'])).ended();

  assert.ok(isComplete(recording));
  assertAtLeast(sqlValue(recording, 'SELECT dur FROM recordings'), 500e6, 'length');
  assert.deepEqual(
    sql(recording, "SELECT DISTINCT source FROM sources WHERE state = 'on' AND source IN ('cpu', 'faults')"),
    [{ source: 'cpu' }],
  );
  await workload.finish();
});

recorderTest('segments pass zstd -t, and read alone or joined by cat', async (t) => {
  const { workload, watch, truth } = await afterFaults(t, ['--segment-time', '1s']);
  let taken = FAULTS;
  for (const count of [2, 3]) {
    await until(`segment ${count}`, () => segments(watch.recording).length >= count);
    await workload.step(FAULTS);
    taken += FAULTS;
  }
  const recording = await watch.stop();
  const files = segments(recording);
  const joined = path.join(scratch(), 'joined.stall');
  fs.writeFileSync(joined, Buffer.concat(files.map((file) => fs.readFileSync(file))));
  output('zstd', ['-tq', ...files, joined]);

  const query = `
    SELECT f.ts, f.dur, f.address, f.region, t.name, (SELECT text FROM stacks WHERE id = stack_id) AS stack
    FROM faults AS f LEFT JOIN threads AS t ON t.id = f.thread_id WHERE ${inRange(truth)} ORDER BY f.ts`;
  const whole = sql(recording, query);
  assert.equal(whole.length, taken);
  assert.ok(whole.every((row) => row.name === 'storm'));
  assert.ok(whole.some((row) => row.stack?.includes('touch_pages')));
  assert.deepEqual(sql(joined, query), whole);
  assert.ok(isComplete(joined));
  // Rings are drained one by one, so rows near the end of a segment may land in the next.
  const pieces = files.flatMap((file) => sql(file, query));
  assert.deepEqual(pieces.sort((a, b) => a.ts.localeCompare(b.ts)), whole);
  for (const file of files) {
    assert.equal(sqlValue(file, "SELECT count(*) FROM facts WHERE key = 'vm.swappiness'"), 1, file);
  }
});

recorderTest('a launched command is recorded with its children, and gives its status', () => {
  const recording = newRecording();
  const script = `echo ${FAULTS} | "$0"; echo ${FAULTS} | "$0"; exit 7`;
  const result = run(stallrec, ['-o', recording, '--', 'sh', '-c', script, ...native('storm')]);
  assert.equal(result.status, 7, result.stderr);

  const answers = result.stdout.trim().split('\n').map((line) => JSON.parse(line));
  assert.equal(answers.length, 4, "standard output is the command's alone");
  assert.ok(isComplete(recording));
  for (const [{ pid }, truth] of [answers.slice(0, 2), answers.slice(2)]) {
    const [row] = sql(recording, `
      SELECT count(*) AS count, total(region = 'anon') AS anon, total(text GLOB '*touch_pages*') AS named
      FROM faults LEFT JOIN stacks ON stacks.id = stack_id WHERE pid = ${pid} AND ${inRange(truth)}`);
    assert.deepEqual([row.count, row.anon], [FAULTS, FAULTS]);
    assertAtLeast(row.named, 1, 'named stacks of a short-lived child');
  }
});

recorderTest('a launched command that a signal ends gives 128 plus its number', () => {
  const result = run(stallrec, ['-o', newRecording(), '--', 'sh', '-c', 'kill -TERM $$']);
  assert.equal(result.status, 143, result.stderr);
});

recorderTest('-d leaves a launched command running', async (t) => {
  const recording = newRecording();
  // Through a descriptor of its own, since Node closes a child's input when that child exits.
  const gate = path.join(scratch(), 'gate');
  output('mkfifo', [gate]);
  const descriptor = fs.openSync(gate, 'r+');
  t.after(() => fs.closeSync(descriptor));
  const script = 'read -r word <"$0" && echo "still $word"';
  const recorder = start(t, stallrec, ['-o', recording, '-d', '300ms', '--', 'sh', '-c', script, gate]);
  await recorder.waitFor('stderr', /stallview /);

  assert.ok(isComplete(recording));
  fs.writeSync(descriptor, 'running\n');
  const { status, stdout } = await recorder.wait();
  assert.deepEqual([status, stdout], [0, 'still running\n']);
});

recorderTest('under sudo, a launched command runs as the caller', () => {
  const env = { SUDO_UID: String(NOBODY), SUDO_GID: String(NOBODY), SUDO_USER: 'nobody' };
  const folder = nobodysFolder();
  const status = output(stallrec, ['-o', 'run', '--', 'cat', '/proc/self/status'], { env, cwd: folder });
  const field = (name) => status.match(new RegExp(`^${name}:(.*)$`, 'm'))[1].trim().split(/\s+/);

  assert.deepEqual(field('Uid'), Array(4).fill(String(NOBODY)));
  assert.deepEqual(field('Gid'), Array(4).fill(String(NOBODY)));
  assert.ok(!field('Groups').includes('0'));
  assert.match(field('CapPrm')[0], /^0+$/);
  assert.match(field('SigBlk')[0], /^0+$/, "it does not inherit the recorder's signal mask");
  assertAtLeast(sqlValue(path.join(folder, 'run'), 'SELECT count(*) FROM faults'), 1, 'faults');
});
