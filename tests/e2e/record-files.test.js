// Source `files`, against what the workload did.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { assertAtLeast, attach, evictedFile, java, jvmTest, recordSteps, startWorkload } from '../lib/record.js';
import { run, scratch, sql, sqlValue } from '../lib/run.js';

const [ENOENT, ENOTDIR, ENAMETOOLONG] = [-2, -20, -36];
const SIZE = 16 << 20;
// No machine moves SIZE bytes, or syncs them to a disk, this fast.
const FILES = ['-e', 'files', '--wait-threshold', '50us'];
const newFolder = () => fs.realpathSync(scratch());
const ROWS = "traces AS t LEFT JOIN stacks ON stacks.id = stack_id WHERE source = 'files'";

/** The rows whose path matches, in order, as [operation, path, result, method]. */
const calls = (recording, glob, condition = '1') =>
  sql(recording, `SELECT name, t.text, result, method FROM ${ROWS} AND t.text GLOB '${glob}' AND ${condition} ORDER BY ts`)
    .map(({ name, text, result, method }) => [name, text, result, method?.replace('workloads.FileWork.', '')]);

jvmTest('failed opens have their path, error and caller', async (t, jdk) => {
  const folder = newFolder();
  fs.writeFileSync(`${folder}/plain`, '');
  fs.mkdirSync(`${folder}/sub`);
  const workload = await startWorkload(t, java(jdk, 'FileWork'), { cwd: folder });
  const bystander = await startWorkload(t, java(jdk, 'FileWork'));
  const watch = await attach(t, workload, ['-e', 'files']);
  await bystander.step(`missing ${folder}/bystander 5`);
  const { result } = await workload.step(`missing ${folder}/overrides.conf 100`);
  const long = `${folder}/${'x'.repeat(2000)}`;
  for (const step of ['missing plain 3', 'missing conf/app.conf 1', 'missing plain/below 1', `below ${folder}/sub name`, `missing ${long} 1`]) {
    await workload.step(step);
  }
  const virtual = jdk.release >= 21 && await workload.step('virtual missing /no-such-file 1');
  const recording = await watch.stop();

  assert.deepEqual(calls(recording, `${folder}/*`, 'result < 0'), [
    ...Array(Number(result)).fill(['open', `${folder}/overrides.conf`, ENOENT, 'loadOverrides']),
    ['open', `${folder}/conf/app.conf`, ENOENT, 'loadOverrides'],
    ['open', `${folder}/plain/below`, ENOTDIR, 'loadOverrides'],
    ['open', `${folder}/sub/name`, ENOENT, 'openBelow'],
    ['open', `${long.slice(0, 1535)}...`, ENAMETOOLONG, 'loadOverrides'],
  ]);
  assert.equal(sqlValue(recording, 'SELECT count(*) FROM traces WHERE result >= 0 AND dur < 1e6'), 0, 'quick calls');
  if (virtual) {
    assert.deepEqual(sql(recording, `SELECT vthread, method FROM ${ROWS} AND t.text = '/no-such-file'`),
      [{ vthread: virtual.thread, method: 'workloads.FileWork.loadOverrides' }]);
  }
});

jvmTest('every failed open of a flood is a row or a counted loss', async (t, jdk) => {
  const times = 100_000;
  const { recording } = await recordSteps(t, java(jdk, 'FileWork'), [`missing /no-such-file ${times}`], ['-e', 'files']);
  const [{ rows, stacks }] = sql(recording, "SELECT count(*) AS rows, count(stack_id) AS stacks FROM traces WHERE text = '/no-such-file'");
  const lost = (source) => sqlValue(recording, `SELECT total(count) FROM losses WHERE source = '${source}'`);
  t.diagnostic(`${rows} rows, ${stacks} with stacks`);
  assert.equal(rows + lost('files'), times);
  assert.equal(stacks + lost('stacks'), rows);
  assertAtLeast(stacks, 100, 'stacks');
});

jvmTest('slow reads, writes and syncs have the right file', async (t, jdk) => {
  const folder = newFolder();
  const archive = evictedFile('archive.dat', 16);
  // All these files get the same descriptor, one after the other.
  const steps = [`read ${archive}`, `write ${folder}/journal`, `deleted ${folder}/gone`, `variants ${folder}/data ${folder}/copy`, 'streams'];
  const { recording, truths: [read] } = await recordSteps(t, java(jdk, 'FileWork'), steps, FILES);

  assert.deepEqual(calls(recording, archive, "name != 'open'"), [['read', archive, SIZE, 'readArchive']]);
  assert.ok(sqlValue(recording, `SELECT dur FROM traces WHERE text = '${archive}' AND name = 'read'`) <= read.nanos);
  const onData = (name, result) => [name, `${folder}/data`, result, 'useChannel'];
  assert.deepEqual(calls(recording, `${folder}/*`, "name != 'open'"), [
    ['write', `${folder}/journal`, SIZE, 'writeJournal'],
    ['sync', `${folder}/journal`, 0, 'writeJournal'],
    ['write', `${folder}/gone (deleted)`, SIZE, 'writeDeleted'],
    onData('write', SIZE), onData('write', SIZE), onData('sync', 0), onData('read', SIZE), onData('read', SIZE), onData('sync', 0),
    onData('transfer', SIZE),
  ]);
  assert.deepEqual(calls(recording, '*', "method GLOB '*waitForByte' AND result = 1"), [], 'pipes and sockets');
  assert.equal(sqlValue(recording, "SELECT count(*) FROM traces WHERE text IS NULL OR text NOT GLOB '/*'"), 0);
});

jvmTest('paths are those of the JVM\'s own root and mounts, and a cut one is marked', async (t, jdk) => {
  if (run('env', ['unshare', '--mount', 'true']).status !== 0) return t.skip('needs mount namespaces');
  const [outside, inside] = [newFolder(), newFolder()];
  const deep = path.join(newFolder(), ...Array(15).fill('d'.repeat(200)));
  fs.mkdirSync(deep, { recursive: true });
  const contain = 'mount --bind "$0" "$1" && mount --rbind / "$2" && shift && exec chroot "$@"';
  const command = ['unshare', '--mount', '--propagation', 'private', 'sh', '-c', contain, outside, inside, newFolder(), ...java(jdk, 'FileWork')];
  const { recording } = await recordSteps(t, command, [`write ${inside}/journal`, `write ${deep}/journal`], FILES);
  assert.ok(fs.existsSync(`${outside}/journal`));
  const [mounted, cut] = calls(recording, '*/journal', "name = 'write'").map(([, file]) => file);
  assert.equal(mounted, `${inside}/journal`);
  assert.match(cut, /^\.\.\.(\/d{200}){5,}\/journal$/);
});
