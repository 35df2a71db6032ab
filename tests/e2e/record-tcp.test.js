// TCP's own delays and Unix sockets, with no log: tests/workloads/jdk21/Wires.java under Node's client.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { withCpuPriority } from '../lib/cgroup.js';
import { http1Client, inTurn, openLoad, readSlowly } from '../lib/clients.js';
import { summaryOf } from '../lib/hangs.js';
import { anyJdk } from '../lib/jdks.js';
import { lossyLink, whyNoLossyLink } from '../lib/lossy_link.js';
import { assertAtLeast, assertNear, attach, java, recorderTest, startWorkload } from '../lib/record.js';
import { scratch, sql, sqlValue, view } from '../lib/run.js';
import { durations, percentile } from '../lib/spans.js';

const jdk = anyJdk(21);
const MS = 1e6;
const noWires = !(jdk?.release >= 21) && 'needs JDK 21';
const startWires = (t, launcher = []) => startWorkload(t, [...withCpuPriority([]) ?? [], ...launcher, ...java(jdk, 'Wires', { flags: ['-XX:TieredStopAtLevel=1'] })]);

/** Runs the body with a server that listens on loopback. `record` runs a load, and gives what it gave too. */
function wiresTest(name, body, backlog = 50) {
  recorderTest(name, async (t) => {
    const server = await startWires(t);
    const port = Number((await server.step(`listen 127.0.0.1 ${backlog}`)).result);
    const get = http1Client(t, { port });
    await get('/ping');
    const record = async (load) => {
      const watch = await attach(t, server);
      const requests = await load();
      const recording = await watch.finish();
      return { recording, requests, summary: summaryOf(recording) };
    };
    await body(t, { server, port, get, record });
  }, noWires);
}

const timeIn = (recording, cause) => sqlValue(recording, `SELECT total(dur) FROM request_roots WHERE cause = '${cause}'`);
const timeOver = (requests, least) => durations(requests).filter((dur) => dur > least).reduce((sum, dur) => sum + dur, 0);

function assertFirst(summary, cause, advice) {
  assert.equal(summary.findings[0]?.cause, cause);
  assert.match(summary.findings[0].advice[0], advice);
}

/** The client's clock also has its own waits for a CPU, so the usual request stands for all. */
function assertNagle(recording, requests) {
  const delayed = durations(requests).filter((dur) => dur > 30 * MS);
  assertNear(timeIn(recording, 'nagle'), delayed.length * percentile(delayed, 0.5), 0.1, 'the time in nagle');
}

wiresTest("a reply in two writes waits for Nagle's algorithm", async (t, { get, record }) => {
  const { recording, requests, summary } = await record(() => inTurn(60, () => get('/split')));
  assertFirst(summary, 'nagle', /off on accepted connections: Socket\.setTcpNoDelay/);
  assertNagle(recording, requests);
  assertNear(summary.requests.server.p50_ns, percentile(durations(requests), 0.5), 0.1, 'p50');
});

wiresTest('so does a call in two writes', async (t, { server, get, record }) => {
  const peer = net.createServer({ noDelay: true }, (socket) => socket.on('error', () => {}).on('data', (text) => text.includes('\n') && socket.write('!')));
  t.after(() => peer.close());
  await once(peer.listen(0, '127.0.0.1'), 'listening');
  await server.step(`peer ${peer.address().port}`);
  await get('/call');
  const { recording, requests, summary } = await record(() => inTurn(60, () => get('/call')));
  assertFirst(summary, 'nagle', new RegExp(`off on the connection to port ${peer.address().port}:`));
  assert.equal(summary.findings[0].method, 'workloads.Wires.askPeer');
  assertNagle(recording, requests);
});

wiresTest('a reply in one write meets none of these', async (t, { get, record }) => {
  const { recording } = await record(() => openLoad(300, 300, () => get('/ping')));
  assert.equal(sqlValue(recording, 'SELECT count(*) FROM request_roots JOIN causes USING (cause) WHERE is_of_tcp'), 0);
});

wiresTest('a burst of connections overflows a short listen queue', async (t, { server, port, get, record }) => {
  const getAnew = http1Client(t, { port }, { keepAlive: false });
  const { recording, requests, summary } = await record(async () => {
    await inTurn(100, () => get('/ping'));
    await server.step('pause 300');
    return Promise.all(Array.from({ length: 12 }, () => getAnew('/ping')));
  });
  assertAtLeast(requests.filter(({ dur }) => dur > 900 * MS).length, 3, 'requests that were tried again');
  assertFirst(summary, 'listen_overflow', new RegExp(`on port ${port} a longer queue than 4:`));
  assert.doesNotMatch(view('report', recording), /≈ 0 ns/);
}, 4);

wiresTest('a client that stops reading is a slow reader', async (t, { port, get, record }) => {
  const { recording, summary } = await record(() => inTurn(60, (number) => (number % 15 === 7 ? readSlowly(port, 400) : get('/blob'))));
  assertFirst(summary, 'slow_reader', /^Clients read their replies slowly/);
  assertNear(timeIn(recording, 'slow_reader'), 4 * 400 * MS, 0.25, 'the time that the client did not read');
  assert.doesNotMatch(view('summary', recording, '--all'), /service that this code talks to/);
});

recorderTest('packets that are lost between two network namespaces are retransmissions', async (t) => {
  const link = await lossyLink(t);
  const server = await startWires(t, link.inServer);
  const port = Number((await server.step(`listen ${link.address} 50`)).result);
  const watch = await attach(t, server);
  link.loseEvery(40);
  const requests = await link.get(port, 300, '/ping');
  const recording = await watch.finish();
  const delayed = requests.filter(({ dur }) => dur > 100 * MS);
  assertAtLeast(delayed.length, 5, 'requests that lost a packet');
  const summary = summaryOf(recording);
  assertFirst(summary, 'retransmit', /^Find where packets are lost on the way to the clients/);
  assert.equal(summary.findings[0].requests, delayed.length);
  assertNear(timeIn(recording, 'retransmit'), timeOver(requests, 100 * MS), 0.1, 'the time in retransmit');
}, noWires || whyNoLossyLink());

recorderTest('requests on a Unix socket have spans, routes and a verdict', async (t) => {
  const server = await startWires(t);
  const socketPath = path.join(scratch(), 'socket');
  await server.step(`unix ${socketPath}`);
  const get = http1Client(t, { socketPath });
  await get('/pay/1');
  const watch = await attach(t, server, ['-e', 'default,routes']);
  const requests = await openLoad(400, 200, (number) => get(`/pay/${number + 1}`));
  get('/hold').catch(() => {});
  await pause(1200);
  const recording = await watch.finish();
  assert.deepEqual(sql(recording, 'SELECT route, port, protocol, answered, count(*) AS count FROM requests GROUP BY 1, 2, 3, 4'), [
    { route: 'GET /pay/{id}', port: null, protocol: 'http', answered: 1, count: 400 }, { route: 'GET /{id}', port: null, protocol: 'http', answered: 0, count: 1 },
  ]);
  assertNear(percentile(durations(sql(recording, 'SELECT dur FROM requests WHERE answered')), 0.98), percentile(durations(requests), 0.98), 0.05, 'p98');
  assert.ok(summaryOf(recording).findings.slice(0, 2).some(({ method }) => method === 'workloads.Wires.fraudCheck'));
}, noWires);
