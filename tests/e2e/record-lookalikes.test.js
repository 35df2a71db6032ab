// Requests and waits that are not what they seem.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { setTimeout as pause } from 'node:timers/promises';
import { linesOf, startHangs, summaryOf } from '../lib/hangs.js';
import { assertAtLeast, assertNear, attach, java, someJvmsTest, startWorkload } from '../lib/record.js';
import { sql, sqlValue, view } from '../lib/run.js';

/** Records the server, with four threads, while `act` drives it. */
async function record(t, jdk, act, { flags, args } = {}) {
  const server = await startHangs(t, jdk, 4, flags);
  await server.warm(20);
  const watch = await attach(t, server, args);
  await act(server);
  return watch.finish();
}

someJvmsTest('the time from an acknowledgement to the next push is no request', async (t, jdk) => {
  const recording = await record(t, jdk, async (server) => {
    const { socket } = await server.connect();
    socket.write('SUB /subscribe/0');
    await server.warm(30);
    for (let i = 0; i < 60; i++) {
      await once(socket, 'data');
      socket.write(i === 30 ? 'wak' : 'ack');
    }
    await pause(20);
  });
  assertAtLeast(sqlValue(recording, "SELECT count(*) FROM server_spans WHERE left_out = 'push'"), 55, 'pushes');
  assert.deepEqual(sql(recording, "SELECT r.dur FROM requests AS r JOIN server_spans AS s ON s.rowid = span_id WHERE request_bytes = 3"), []);
  assertAtLeast(sqlValue(recording, 'SELECT count(*) FROM requests'), 30, 'requests');
});

someJvmsTest("what a server writes after its client has gone is no part of the last reply", async (t, jdk) => {
  const recording = await record(t, jdk, async (server) => {
    for (const leave of ['destroy', 'resetAndDestroy']) {
      const { socket, ask } = await server.connect();
      await ask('ok');
      await pause(700);
      socket[leave]();
      await pause(100);
    }
  });
  assert.deepEqual(sql(recording, 'SELECT dur < 5e8 AS brief, answered FROM requests'), Array(2).fill({ brief: 1, answered: 1 }));
});

someJvmsTest("a wait between a request's read and its reply is never idle", async (t, jdk) => {
  const recording = await record(t, jdk, async (server) => {
    for (const what of ['take', 'select']) {
      await server.warm(50);
      await server.warm(3, what, 200);
    }
  });
  const { findings } = summaryOf(recording, '--slow', '150ms');
  const found = findings.slice(0, 2).map(({ cause, line, requests }) => [cause, line, requests]).sort();
  assert.deepEqual(found, [['net_wait', ...linesOf('select'), 3], ['park', ...linesOf('take'), 3]]);
});

someJvmsTest('a stopped process is stopped, and a hang if it stays so', async (t, jdk) => {
  let client;
  const recording = await record(t, jdk, async (server) => {
    client = await server.connect();
    await server.warm(50);
    for (const goesOn of [true, false]) {
      process.kill(server.pid, 'SIGSTOP');
      await pause(50);
      const reply = client.ask('ok');
      await pause(goesOn ? 1350 : 1100); // so the open request is no older than an answered one got
      if (goesOn) await Promise.all([reply, process.kill(server.pid, 'SIGCONT')]);
      else reply.catch(() => {});
    }
  });
  const { findings, hangs, requests } = summaryOf(recording);
  assert.deepEqual([findings[0].cause, findings[0].requests, findings[0].advice_parts.map(({ rule }) => rule)], ['stopped', 2, ['find_stopper']]);
  assertNear(findings[0].each_ns, 1.2e9, 0.2, 'the stop');
  assert.deepEqual([hangs.map(({ kind, cause }) => [kind, cause]), requests.unanswered], [[['process', 'stopped']], 1]);
});

const NO_POLLS = ['-XX:+UseSerialGC', '-XX:-UseCountedLoopSafepoints', '-XX:-TieredCompilation', '-Xcomp', '-XX:CompileCommand=quiet', '-XX:CompileCommand=compileonly,workloads.Hangs::count'];

someJvmsTest("a pause that crosses the recording's start or end is a safepoint", async (t, jdk) => {
  const server = await startHangs(t, jdk, 4, NO_POLLS);
  await server.warm(1, 'nap', 60);
  const first = await attach(t, server);
  const pausing = (await server.connect()).ask('loop', 5000);
  await pause(1500);
  await first.stop();
  const second = await attach(t, server);
  await pausing;
  await second.stop();
  for (const { recording } of [first, second]) {
    const { longest, whole } = sql(recording, 'SELECT max(dur) AS longest, (SELECT dur FROM recordings) AS whole FROM safepoints')[0];
    assertAtLeast(longest, whole / 2, 'the pause');
    assert.equal(summaryOf(recording).findings[0].cause, 'safepoint', view('summary', recording, '--all'));
  }
});

someJvmsTest('a wait keeps its cause without its stack', async (t, jdk) => {
  const recording = await record(t, jdk, (server) => Promise.all([1, 2, 3, 4].map(() => server.warm(1, 'doze', 700))), { args: ['--stack-budget', '1M'] });
  const waits = sql(recording, `SELECT cause, count(*) AS count FROM waits JOIN threads ON id = thread_id
    WHERE pool = 'worker' AND stack_id IS NULL AND cause IN ('sleep', 'other_wait') GROUP BY 1`);
  const { sleep, other_wait: other = 0 } = Object.fromEntries(waits.map(Object.values));
  assertAtLeast(sleep, 500, 'sleeps without a stack');
  // A worker can also wait at one of the JVM's own locks, which only a stack tells from a safepoint.
  assert.ok(other <= sleep / 100, `${other} waits of no cause`);
});

someJvmsTest('a thread that is renamed for each request does not show its last name for all', async (t, jdk) => {
  const recording = await record(t, jdk, async (server) => {
    const { ask } = await server.connect();
    for (let order = 1; order <= 8; order++) await ask('rename', order);
  });
  const names = JSON.parse(view('requests', recording, '--limit', 'all', '--format', 'json')).sort((a, b) => a.id - b.id).map(({ thread }) => thread);
  assert.equal(names.length, 8);
  names.forEach((name, i) => assert.ok(name === `order ${i + 1}` || name.endsWith('…'), name));
});

someJvmsTest('the idle pool of a relocated Jetty is idle', async (t, jdk) => {
  const workload = await startWorkload(t, java(jdk, 'org.eclipse.jetty.util.thread.QueuedThreadPool'));
  const watch = await attach(t, workload);
  await pause(1000);
  const recording = await watch.finish();
  const waits = sql(recording, "SELECT DISTINCT idle FROM waits JOIN threads ON id = thread_id WHERE name = 'qtp' AND cause = 'park'");
  assert.deepEqual([waits, summaryOf(recording).findings], [[{ idle: 1 }], []]);
});
