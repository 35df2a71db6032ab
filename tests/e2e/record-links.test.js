// The other end of a wait: its waker, a lock's owner, who had the CPU, and the port or file.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { withCpuPriority, withReadLimit } from '../lib/cgroup.js';
import { decompressed } from '../lib/frames.js';
import { NEIGHBOUR, startNeighbour } from '../lib/incidents.js';
import { RELEASES, anyJdk, findJdk } from '../lib/jdks.js';
import { startBank } from '../lib/planted.js';
import { assertAtLeast, attach, evictedFile, java, jvmTest, recorderTest, startWorkload } from '../lib/record.js';
import { full, output, run, scratch, sql, sqlValue, start, view } from '../lib/run.js';

const LOCKING = ['enterMonitor', 'takeLock', 'takeReadLock'];

function startLinks(t, jdk, { flags = [], launcher = [] } = {}) {
  return startWorkload(t, [...withCpuPriority([]) ?? [], ...launcher, ...java(jdk, 'Links', { flags })]);
}

function imported(recording) {
  const file = path.join(scratch(), 'run.db');
  view('import', recording, '-o', file);
  return file;
}

/** Runs the steps once to load their classes, and then records them. Each truth's `ids` are the numbers in its result. */
async function recordLinks(t, workload, steps, { warm = true } = {}) {
  for (const step of warm ? steps : []) await workload.step(step);
  const watch = await attach(t, workload);
  const truths = [];
  for (const step of steps) truths.push(await workload.step(step));
  const recording = await watch.finish();
  return { recording, input: imported(recording), truths: truths.map((truth) => ({ ...truth, ids: truth.result.split(' ').map(Number) })) };
}

const inMethod = (method) => `stack_id IN (SELECT id FROM stack_rows WHERE method = 'workloads.Links.${method}')`;

/** These columns of the longest time that a thread was blocked in a method. */
function longestWait(input, method, columns, where = '1') {
  const [row] = sql(input, `SELECT ${columns} FROM waits WHERE ${inMethod(method)} AND cause <> 'run_queue' AND ${where} ORDER BY dur DESC LIMIT 1`);
  return Object.values(row ?? assert.fail(`no wait in ${method}`));
}

jvmTest('a wait is ended by a thread, a timer, the network or a disk', async (t, jdk) => {
  const folder = fs.realpathSync(scratch());
  const [fifo, file, port] = [path.join(folder, 'fifo'), path.join(folder, 'journal'), await startBank(t)];
  output('mkfifo', [fifo]);
  const workload = await startLinks(t, jdk);
  const { input, truths: [future, pipe] } = await recordLinks(t, workload,
    ['joinFuture platform', `readPipe ${fifo}`, 'nap', 'parkAWhile', `askServer ${port}`, `saveFile ${file}`]);

  const waker = 'waker_kind, waker_pid, waker_tid';
  assert.deepEqual(longestWait(input, 'joinFuture', waker), ['thread', workload.pid, future.ids[0]]);
  assert.deepEqual(longestWait(input, 'readPipe', `${waker}, peer`), ['thread', workload.pid, pipe.ids[0], 'pipe']);
  assert.deepEqual(longestWait(input, 'nap', waker), ['timer', null, null]);
  assert.deepEqual(longestWait(input, 'parkAWhile', waker), ['timer', null, null]);
  assert.deepEqual(longestWait(input, 'askServer', `${waker}, peer, port`), ['network', null, null, 'server', port]);
  assert.deepEqual(sql(input, 'SELECT port, dur > 7e7 AS whole FROM client_spans'), [{ port, whole: 1 }]);

  const number = output('findmnt', ['-nro', 'MAJ:MIN', '-T', file]).trim();
  const disk = fs.existsSync(`/sys/dev/block/${number}`) ? path.basename(fs.realpathSync(`/sys/dev/block/${number}`)) : null;
  // Opening the file can wait too, and has no descriptor yet.
  const inSync = "stack_id IN (SELECT stack_id FROM stack_frames WHERE name = 'java.io.FileDescriptor.sync')";
  assert.deepEqual(longestWait(input, 'saveFile', 'waker_kind, peer, path, device, io_throttled', inSync), ['disk', 'file', file, disk, null]);
}, 17);

jvmTest('a hand-off is known after an idle wait under the threshold', async (t, jdk) => {
  const { input, truths: [{ ids: [worker, , giver, , count, sleeps] }] } = await recordLinks(t, await startLinks(t, jdk), ['handOff']);
  const [brief, long] = ['wakeups', 'waits'].map((table) => sqlValue(input, `SELECT count(*) FROM ${table} WHERE tid = ${worker} AND waker_tid = ${giver}`));
  t.diagnostic(`of ${count} hand-offs, ${brief} came after a short wait and ${long} after a long one`);
  assertAtLeast(brief, count / 4, 'hand-offs after a short wait');
  assertAtLeast(brief + long, count, 'hand-offs');
  // The two can also meet at the queue's lock, so the bound is how often the kernel saw it sleep, and its start.
  assert.ok(brief + long <= sleeps + 1, `${brief + long} wake-ups for ${sleeps} sleeps`);
}, 17);

/** Each JDK with its default collector, and with ZGC, whose pointers have colours. */
const collectors = (releases) => releases.flatMap((release) => [
  { release, flags: [] },
  ...(release >= 17 ? [{ release, flags: ['-XX:+UseZGC'] }] : []),
  ...(release === 21 ? [{ release, flags: ['-XX:+UseZGC', '-XX:+ZGenerational'] }] : []),
]);

for (const { release, flags } of full ? collectors(RELEASES) : [{ release: 8, flags: [] }, { release: 25, flags: ['-XX:+UseZGC'] }]) {
  const jdk = findJdk(release);
  recorderTest(`a contended lock has its owner (${[`JDK ${release}`, ...flags].join(' ')})`, async (t) => {
    const kinds = release >= 21 ? ['platform', 'virtual'] : ['platform'];
    const cases = LOCKING.flatMap((method) => kinds.flatMap((waiter) => kinds.map((owner) => ({ method, waiter, owner }))));
    const steps = cases.map(({ method, waiter, owner }) => `${waiter === 'virtual' ? 'virtual ' : ''}${method} ${owner}`);
    const { input, truths } = await recordLinks(t, await startLinks(t, jdk, { flags: ['-Xmx128m', ...flags] }), steps);

    const found = [], expected = [];
    cases.forEach(({ method, waiter, owner }, index) => {
      const { thread, ids: [tid, id] } = truths[index];
      // Steps run one after the other, so a platform waiter is the next thread in that method.
      const earlier = cases.slice(0, index).filter((each) => each.method === method && each.waiter === 'platform').length;
      const whose = waiter === 'virtual' ? `vthread = ${thread}` : `tid = (
        SELECT tid FROM waits WHERE ${inMethod(method)} AND vthread IS NULL GROUP BY tid ORDER BY min(ts) LIMIT 1 OFFSET ${earlier})`;
      const [row] = sql(input, `
        SELECT owner_tid, owner_vthread FROM (
          SELECT tid, vthread, stack_id, dur, owner_tid, owner_vthread FROM waits WHERE cause <> 'run_queue' AND NOT unmounted
          UNION ALL SELECT tid, vthread, stack_id, 1e9, owner_tid, owner_vthread FROM mount_rows WHERE lock)
        WHERE ${inMethod(method)} AND ${whose} ORDER BY dur DESC LIMIT 1`);
      // Until JDK 24, a monitor belongs to the carrier.
      const byId = owner === 'virtual' && (method !== 'enterMonitor' || release >= 24);
      found.push(`${steps[index]}: ${byId ? row?.owner_vthread : row?.owner_tid}`);
      expected.push(`${steps[index]}: ${byId ? id : tid}`);
    });
    assert.deepEqual(found, expected);
  }, !jdk && `needs JDK ${release}`);
}

for (const release of full ? [21, 25] : [21]) {
  const jdk = findJdk(release);
  recorderTest(`a virtual thread has who unparked it, and is a waker itself (JDK ${release})`, async (t) => {
    const steps = ['joinFuture virtual', 'virtual joinFuture platform', 'virtual joinFuture virtual'];
    const { input, truths: [platform, byPlatform, byVirtual] } = await recordLinks(t, await startLinks(t, jdk), steps);
    assert.deepEqual(longestWait(input, 'joinFuture', 'waker_kind, waker_vthread', 'vthread IS NULL'), ['thread', platform.ids[1]]);
    await t.test('while it is unmounted', () => {
      assert.deepEqual(longestWait(input, 'joinFuture', 'waker_kind, waker_tid', `vthread = ${byPlatform.thread}`), ['thread', byPlatform.ids[0]]);
      assert.deepEqual(longestWait(input, 'joinFuture', 'waker_kind, waker_vthread', `vthread = ${byVirtual.thread}`), ['thread', byVirtual.ids[1]]);
    });
  }, !jdk && `needs JDK ${release}`);
}

const jdk = anyJdk(17);
const linkTest = (name, body) => recorderTest(name, body, !jdk && 'needs a JDK');

/** The share of a thread's time waiting for a CPU in which this held. */
const shareOfRunQueue = (input, tid, condition) =>
  sqlValue(input, `SELECT total(dur * (${condition})) / sum(dur) FROM waits WHERE tid = ${tid} AND cause = 'run_queue'`);

function redacted(recording) {
  const file = path.join(scratch(), 'ticket.stall');
  view('pack', recording, '--redact', '-o', file);
  return file;
}

linkTest("a wait for a CPU names the target's thread that had it", async (t) => {
  const workload = await startLinks(t, jdk, { launcher: ['taskset', '-c', '0'] });
  const { input, truths: [{ ids: [helper, , step] }] } = await recordLinks(t, workload, ['burnTogether']);
  assertAtLeast(shareOfRunQueue(input, step, `rival_tid IS ${helper} AND rival IS NULL`), 0.6, "the helper's share");
  assertAtLeast(shareOfRunQueue(input, helper, `rival_tid IS ${step} AND rival IS NULL`), 0.6, "the step's share");
  assert.equal(sqlValue(input, `SELECT pool FROM threads WHERE tid = ${helper}`), 'helper');
});

linkTest('a wait for a CPU names a neighbour and its cgroup, which --redact hides', async (t) => {
  const launcher = withCpuPriority([]);
  if (!launcher) return t.skip('no privilege to make a cgroup here');
  const neighbour = await startNeighbour(t, launcher);
  const cgroup = fs.readFileSync(`/proc/${neighbour.pid}/cgroup`, 'utf8').match(/^(?:\d+:(?:[^:]*,)?cpu(?:,[^:]*)?|0:):(.*)$/m)[1];
  const workload = await startLinks(t, jdk, { launcher: ['taskset', '-c', '0'] });
  const watch = await attach(t, workload);
  const [, { result }] = await Promise.all([neighbour.step('user'), workload.step('burn')]);
  const recording = await watch.finish();
  const tid = parseInt(result);
  assertAtLeast(shareOfRunQueue(recording, tid, `rival IS '${NEIGHBOUR}' AND rival_cgroup IS '${cgroup}' AND rival_tid IS NULL`), 0.6, "the neighbour's share");

  const ticket = redacted(recording);
  for (const secret of [NEIGHBOUR, path.basename(cgroup)]) {
    assert.ok(decompressed(recording).includes(secret) && !decompressed(ticket).includes(secret), secret);
  }
  assertAtLeast(shareOfRunQueue(ticket, tid, 'rival NOT NULL AND rival_cgroup NOT NULL'), 0.6, 'the share of its pseudonym');
});

linkTest('a real-time task that ran briefly is not taken for the rival', async (t) => {
  if (run('chrt', ['--fifo', '1', 'true']).status !== 0) return t.skip('real-time tasks are refused here');
  const blip = 'console.log("ready"); setInterval(() => { for (const end = performance.now() + 0.1; performance.now() < end; ); }, 5)';
  await start(t, 'taskset', ['-c', '0', 'chrt', '--fifo', '1', process.execPath, '-e', blip]).waitFor('stdout', /ready/);
  const workload = await startLinks(t, jdk, { launcher: ['taskset', '-c', '0'] });
  const { input, truths: [{ ids: [helper, , step] }] } = await recordLinks(t, workload, ['burnTogether']);
  assertAtLeast(shareOfRunQueue(input, step, `rival_tid IS ${helper}`), 0.6, "the helper's share");
});

linkTest("a cgroup's limit on a disk is noted, and --redact hides the file", async (t) => {
  const file = evictedFile('salaries.dat', 4);
  const launcher = withReadLimit(file, 8 << 20, []);
  if (!launcher) return t.skip('no privilege to limit a disk here');
  const { recording, input } = await recordLinks(t, await startLinks(t, jdk, { launcher }), [`readFile ${file}`], { warm: false });
  const throttled = `SELECT total(dur * io_throttled) / sum(dur) FROM waits WHERE path = '${file}' AND cause = 'file_io' AND waker_kind = 'disk'`;
  assertAtLeast(sqlValue(input, throttled), 0.8, 'the throttled share of its waits');

  const ticket = redacted(recording);
  assert.ok(!decompressed(ticket).includes('salaries'));
  assertAtLeast(sqlValue(ticket, 'SELECT count(*) FROM waits WHERE path NOT NULL AND io_throttled'), 1, 'waits with a pseudonym');
});

linkTest('a blocked write to standard output says so', async (t) => {
  const workload = await startLinks(t, jdk);
  const watch = await attach(t, workload);
  const printed = workload.step('print');
  // This process is the reader, and reads nothing meanwhile.
  output('sleep', ['0.5']);
  await printed;
  assert.deepEqual(longestWait(await watch.finish(), 'print', 'peer, port, path'), ['standard output', null, null]);
});

linkTest("a client's address and port are nowhere", async (t) => {
  const address = '127.93.57.211';
  const workload = await startLinks(t, jdk);
  const port = Number((await workload.step('port')).result);
  const watch = await attach(t, workload);
  const ports = [];
  while (ports.length < 3) {
    const client = net.connect({ host: '127.0.0.1', port, localAddress: address });
    client.once('data', () => {
      client.pause().write('.');
      setTimeout(() => client.resume(), 200);
    });
    await once(client, 'connect');
    ports.push(client.localPort);
    await workload.step('serveClient');
    client.destroy();
  }
  const recording = await watch.finish();
  const input = imported(recording);
  assert.deepEqual(longestWait(input, 'serveClient', 'waker_kind, waker_pid, peer, port', "peer = 'client'"), ['network', null, 'client', null]);
  assert.equal(sqlValue(input, 'SELECT count(*) FROM client_spans'), 0);

  const bytes = Buffer.from(address.split('.').map(Number));
  for (const form of [address, bytes, Buffer.from(bytes).reverse()]) assert.ok(!decompressed(recording).includes(form));
  // Any one port may equal some other number by chance, but no column has all three.
  const swapped = ports.map((each) => ((each & 0xff) << 8) | (each >> 8));
  const forms = [ports, swapped, [bytes.readUInt32BE()], [bytes.readUInt32LE()]];
  const tables = sql(input, "SELECT name FROM sqlite_schema WHERE type = 'table'").map(({ name }) => name);
  assert.ok(tables.includes('server_spans'));
  for (const table of tables) {
    const rows = JSON.parse(output('sqlite3', ['-json', input, `SELECT * FROM ${table}`]) || '[]');
    const leaks = (column) => forms.some((form) => form.every((value) => rows.some((row) => row[column] === value)));
    assert.deepEqual(Object.keys(rows[0] ?? {}).filter(leaks), [], table);
  }
});
