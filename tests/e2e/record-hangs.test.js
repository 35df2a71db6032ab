// Hung JVMs, against what the workload was told to do.
import assert from 'node:assert/strict';
import { setTimeout as pause } from 'node:timers/promises';
import { linesOf, startHangs, summaryOf } from '../lib/hangs.js';
import { RELEASES, anyJdk, findJdk } from '../lib/jdks.js';
import { covering, product } from '../lib/matrix.js';
import { assertAtLeast, attach, recorderTest } from '../lib/record.js';
import { full, output, run, scratch, sql, sqlValue, stallrec, stallview, start, view } from '../lib/run.js';

const STUCK_MS = 1300;
const THREADS = 8;

/** Runs the body for the `quick` setups, and under test-full for what `vary` makes, across the JDKs. */
function hangTest(name, { quick, vary = {}, only = () => true }, body) {
  const matrix = product({ release: RELEASES, threads: [THREADS, 'virtual'], ...vary });
  const setups = full ? covering(matrix.filter((setup) => (setup.threads !== 'virtual' || setup.release >= 21) && only(setup))) : quick;
  for (const { release, ...setup } of setups) {
    const jdk = release ? findJdk(release) : anyJdk(21);
    recorderTest(`${name} (JDK ${jdk?.release ?? release}, ${Object.values(setup).join(', ')})`,
      async (t) => body(t, await startHangs(t, jdk, setup.threads, setup.flags?.split(' ')), { ...setup, jdk }), !jdk && `needs JDK ${release}`);
  }
}
const platform = { quick: [{ threads: THREADS }], vary: { threads: [THREADS] } };

const snapshot = async (t, server) => (await attach(t, server, ['-d', '1s'])).written();

/** Records a hang that `begin` starts: during the recording, or before one of a second. */
async function recordHang(t, server, when, begin) {
  await server.warm(20);
  if (when === 'before') {
    await begin();
    await pause(STUCK_MS);
    await server.step(''); // A collection moves the locks.
    return snapshot(t, server);
  }
  const watch = await attach(t, server);
  await server.warm(50);
  await begin();
  await pause(STUCK_MS);
  return watch.finish();
}

function onlyHang(recording, kind) {
  const summary = summaryOf(recording);
  assert.deepEqual(summary.hangs.map((hang) => hang.kind), [kind], view('summary', recording));
  // Answering the healthy requests may get enough samples to be cleared.
  const isAnswering = ({ cause, method }) => cause === 'on_cpu' && method === 'workloads.Hangs.serve';
  assert.deepEqual(summary.innocent.filter((each) => each.method?.startsWith('workloads.') && !isAnswering(each)), []);
  assert.match(view('summary', recording), kind === 'deadlock' ? /^Deadlock: / : /^Hang: /);
  return { ...summary.hangs[0], summary };
}

const WHEN = ['before', 'during'];

async function assertDeadlock(t, server, { locks, when, threads, jdk }) {
  const recording = await recordHang(t, server, when, async () => {
    await server.leave(`${locks} 0`, `${locks} 1`);
    await pause(200);
    await server.leave(`${locks} 0`, `${locks} 1`);
  });
  const hang = onlyHang(recording, 'deadlock');
  const cycle = hang.threads.filter((group) => group.in_cycle);
  assert.deepEqual(cycle.map((group) => group.line).sort(), [linesOf(locks)[0], linesOf(locks).at(-1)]);
  assert.deepEqual(cycle.map((group) => group.owner), cycle.map((group) => group.thread).reverse());
  assert.equal(hang.summary.requests.unanswered, 4);
  assert.deepEqual([hang.summary.findings[0].cause, hang.summary.findings[0].requests], ['deadlock', 4]);
  assertAtLeast(hang.summary.verdict.explained, 4, 'explained requests');
  assert.equal(hang.began_earlier, when === 'before');
  assertAtLeast(hang.dur_ns, (when === 'before' ? 900 : STUCK_MS) * 1e6, 'the age');
  assert.equal(sqlValue(recording, 'SELECT count(*) FROM requests WHERE NOT answered AND slow AND dur > 9e8'), 4);
  if (threads === 'virtual') return;

  assert.equal(hang.stuck, 4);
  const told = output(`${jdk.home}/bin/jstack`, [server.pid]).split('Java stack information')[0].split('Found one Java-level deadlock')[1];
  const held = new Set([...told.matchAll(/held by "(.*)"/g)].map((match) => match[1]));
  const dump = JSON.parse(view('threads', recording, '--format', 'json'));
  assert.deepEqual(dump.filter(({ state }) => state === 'deadlock').map(({ name }) => name).sort(), [...held].sort());
}

hangTest('a deadlock has its cycle and lines', {
  quick: [
    { release: 8, threads: THREADS, locks: 'monitors', when: 'before' },
    { release: 21, threads: 'virtual', locks: 'locks', when: 'during' },
  ],
  vary: { locks: ['monitors', 'locks', 'mixed'], when: WHEN },
}, assertDeadlock);

hangTest('the owners of locks are read under other collectors and headers', {
  quick: [{ release: 25, threads: THREADS, locks: 'mixed', when: 'before', flags: '-XX:+UseZGC -XX:+UseCompactObjectHeaders' }],
  vary: {
    release: [17, 21, 25], locks: ['mixed'], when: ['before'],
    flags: ['-XX:+UseZGC', '-XX:+UseShenandoahGC', '-XX:+UseParallelGC -XX:-UseCompressedOops', '-XX:+UseG1GC -XX:+UseCompactObjectHeaders'],
  },
  only: ({ release, flags }) => release === 25 || !flags.includes('Compact'),
}, assertDeadlock);

hangTest('threads that wait for a silent peer are a hang, with the requests that nobody read', {
  quick: [{ threads: THREADS, when: 'before' }],
  vary: { when: WHEN },
}, async (t, server, { when, threads }) => {
  const recording = await recordHang(t, server, when, () => server.leave(...Array(THREADS + 3).fill('peer')));
  const hang = onlyHang(recording, 'requests');
  assert.equal(hang.stuck, threads === 'virtual' ? THREADS + 3 : THREADS);
  assert.deepEqual([hang.cause, hang.method, hang.line], ['net_wait', 'workloads.Hangs.askPeer', ...linesOf('peer')]);
  assert.equal(hang.summary.requests.unanswered, THREADS + 3);
  assert.equal(hang.summary.findings[0].advice_parts[0].rule, 'set_timeout');
  if (threads !== 'virtual') assert.equal(sqlValue(recording, "SELECT count(*) FROM server_spans WHERE open = 'unread'"), 3);
});

hangTest("the root of a hang on a lock is what its holder waits for", {
  quick: [{ threads: THREADS, when: 'during' }], vary: { when: WHEN },
}, async (t, server, { when }) => {
  const hang = onlyHang(await recordHang(t, server, when, () => server.leave(...Array(4).fill('holder'))), 'holder');
  assert.deepEqual([hang.stuck, hang.cause, hang.line], [4, 'net_wait', ...linesOf('peer')]);
  assert.deepEqual(hang.threads.map(({ count, line }) => [count, line]), [[1, ...linesOf('peer')], [3, ...linesOf('holder')]]);
});

hangTest('a holder that never stops running is the root', platform, async (t, server) => {
  const hang = onlyHang(await recordHang(t, server, 'during', () => server.leave('spin', 'spin', 'spin')), 'holder');
  assert.deepEqual([hang.stuck, hang.cause, hang.method], [2, 'on_cpu', 'workloads.Hangs.spin']);
});

hangTest('a lock that was never released is a hang', { quick: [{ threads: THREADS }] }, async (t, server) => {
  const recording = await recordHang(t, server, 'during', async () => {
    await (await server.connect()).ask('leak');
    await server.leave('leak', 'leak');
  });
  const hang = onlyHang(recording, 'lock');
  assert.deepEqual([hang.stuck, hang.line], [2, ...linesOf('leak')]);
  assert.equal(hang.summary.findings[0].advice_parts[0].rule, 'release_lock');
});

hangTest('a pool that waits for itself is a hang', { quick: [{ threads: THREADS, when: 'before' }], vary: { when: WHEN } }, async (t, server, { when }) => {
  const hang = onlyHang(await recordHang(t, server, when, () => server.leave('nested', 'nested')), 'pool');
  assert.deepEqual([hang.stuck, hang.method, hang.line], [4, 'workloads.Hangs.splitJob', ...linesOf('nested')]);
  assert.equal(hang.summary.findings[0].advice_parts[0].rule, 'separate_pool');
});

hangTest('carriers that are all pinned are a hang', {
  quick: [{ release: 21, threads: 'virtual', when: 'before' }], vary: { threads: ['virtual'], when: WHEN },
}, async (t, server, { when }) => {
  const recording = await recordHang(t, server, when, async () => {
    await server.leave('pin 0', 'pin 1');
    await pause(300);
    await server.leave('ok', 'ok', 'ok');
  });
  const hang = onlyHang(recording, 'carriers');
  assert.deepEqual([hang.cause, hang.line, hang.summary.requests.unanswered], ['pinned', ...linesOf('pin'), 5]);
});

hangTest('an idle pool of 200 threads, with idle connections, has no finding', {
  quick: [{ threads: 200 }], vary: { threads: [200, 'virtual'] },
}, async (t, server) => {
  for (let i = 0; i < 5; i++) await (await server.connect()).ask('ok');
  await server.connect();
  await pause(STUCK_MS);
  const recording = await snapshot(t, server);
  const { hangs, findings, requests } = summaryOf(recording);
  assert.deepEqual({ hangs, findings, unanswered: requests?.unanswered ?? 0 }, { hangs: [], findings: [], unanswered: 0 });
  assert.deepEqual(sql(recording, 'SELECT name, cause FROM open_waits WHERE NOT idle'), []);
});

for (const ending of ['the JVM', 'the recorder']) {
  hangTest(`a hang is told though ${ending} is killed`, { ...platform, only: ({ release }) => release === 21 }, async (t, server) => {
    const watch = await attach(t, server);
    await server.leave('monitors 0', 'monitors 1');
    await watch.stored('SELECT 1 FROM hangs WHERE dur > 1e9');
    process.kill(ending === 'the JVM' ? server.pid : watch.recorder.pid, 'SIGKILL');
    await watch.recorder.wait();
    const hang = onlyHang(watch.recording, 'deadlock');
    assert.deepEqual([hang.stuck, hang.summary.requests.unanswered], [2, 2]);
  });
}

hangTest('triggers fire while the hang lasts', { quick: [{ release: 25, threads: 'virtual' }] }, async (t, server) => {
  for (const trigger of ['request', 'net_wait', 'hang']) {
    const watch = await attach(t, server, ['--keep', '10s', '--trigger', `${trigger}:1s`]);
    await server.leave('peer');
    await watch.stored('SELECT 1 FROM triggers');
    const rows = sql(await watch.finish(), 'SELECT cause, dur >= 1e9 AS long FROM triggers');
    assert.deepEqual(rows[0], { cause: trigger, long: 1 });
  }
});

hangTest('top shows stuck threads while they are stuck', platform, async (t, server) => {
  const top = start(t, stallrec, ['top', '-p', server.pid], { cwd: scratch() });
  await top.waitFor('stdout', / rates /);
  await server.leave('monitors 0', 'monitors 1');
  const [line] = await top.waitFor('stdout', /^\S+ stuck .*deadlock.*$/m);
  assert.match(line, new RegExp(` method=workloads.Hangs.transfer line=${linesOf('monitors')} `));
  await top.waitFor('stdout', / unanswered=2\b/);
});

hangTest('the gate fails a hung run', { ...platform, only: ({ release }) => release === 21 }, async (t, server) => {
  const runs = [];
  for (const requests of [[], ['locks 0', 'locks 1']]) {
    const watch = await attach(t, server);
    await server.warm(1000);
    await server.leave(...requests);
    await pause(STUCK_MS);
    runs.push(await watch.finish());
  }
  const { status, stdout } = run(stallview, ['diff', ...runs, '--fail-on', 'p99>100ms']);
  assert.equal(status, 3, stdout);
  assert.match(stdout, /^Worse: unanswered requests .*deadlock/);
});
