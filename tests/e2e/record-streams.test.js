// Connections whose requests overlap: HTTP/2 and gRPC under Node's client, and a session of ZooKeeper.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { setTimeout as pause } from 'node:timers/promises';
import { withCpuPriority } from '../lib/cgroup.js';
import { grpcClient, http1Client, http2Client, openLoad, storePath, wellTimed } from '../lib/clients.js';
import { summaryOf } from '../lib/hangs.js';
import { recordThrottledZooKeeper, whyNoZooKeeper } from '../lib/incidents.js';
import { anyJdk } from '../lib/jdks.js';
import { connectRaw, continuation, getFrame } from '../lib/raw_http2.js';
import { assertAtLeast, assertNear, attach, java, recorderTest, startWorkload } from '../lib/record.js';
import { full, sql, sqlValue, stallrecStatic, view } from '../lib/run.js';
import { startService, whyNoServer } from '../lib/service.js';
import { durations, percentile, shareFound, spansOf } from '../lib/spans.js';

const jdk = anyJdk(21);
const MS = 1e6;
const SLOW = 40 * MS;
/** No collection falls in a recording. */
const FLAGS = ['-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-Xms1g', '-Xmn900m'];

/** Runs the body with a new, warm Store for each setup. `connect` gives a client on a new connection. */
function storeTest(name, { quick, more = [] }, body) {
  for (const { server, tls, isOlder, threads } of full ? [...quick, ...more] : quick) {
    const details = [server, tls && `TLS ${tls}`, isOlder && 'a connection from before the recording', threads && 'virtual threads'];
    recorderTest(`${name} (${details.filter(Boolean).join(', ')})`, async (t) => {
      const service = await startService(t, jdk, server, { application: 'Store', tls, http2: true, flags: FLAGS, ...(threads && { threads }), launcher: withCpuPriority([]) ?? [] });
      const open = () => (server === 'grpc-java' ? grpcClient : http2Client)(t, service.address);
      const older = open();
      await older('/ping');
      await openLoad(600, 400, (number) => older(storePath(number)));
      await body(t, { service, server, connect: isOlder ? () => older : open });
    }, whyNoServer(server, jdk));
  }
}

/** Records 800 requests. The first meets the connection's own start, which only the client would count. */
async function recordLoad(t, { service, connect }) {
  const watch = await attach(t, service);
  const get = connect();
  const requests = [await get('/ping'), ...await openLoad(799, 200, (number) => get(storePath(number)))];
  return { recording: await watch.finish(), requests };
}

const methodsOf = (findings) => findings.map(({ method }) => method?.replace(/.*\./, ''));

storeTest("streams have the client's count and p99, and the fault comes first", {
  quick: [{ server: 'grpc-java', isOlder: true }],
  more: [{ server: 'Jetty' }, { server: 'Jetty', isOlder: true }, { server: 'grpc-java' }, { server: 'Tomcat' }, { server: 'Tomcat', isOlder: true }],
}, async (t, bench) => {
  const { recording, requests } = await recordLoad(t, bench);
  assert.deepEqual(sql(recording, 'SELECT protocol, inferred, answered, streaming, count(*) AS count FROM requests GROUP BY 1, 2, 3, 4'),
    [{ protocol: bench.server === 'grpc-java' ? 'grpc' : 'http2', inferred: 0, answered: 1, streaming: 0, count: requests.length }]);
  const [seen, measured] = [spansOf(recording), requests].map((rows) => percentile(durations(rows), 0.99));
  t.diagnostic(`p99 ${seen / MS} ms; the client has ${measured / MS} ms`);
  assertNear(seen, measured, 0.05, 'p99');
  const { findings, routes } = summaryOf(recording);
  assert.equal(methodsOf(findings)[0], 'cartRetry');
  assert.deepEqual(routes.filter((route) => route.slow_by_design).map(({ route, count }) => [route.replace(/\d+/, 'N'), count]), [['route N (Store.export)', 40]]);
});

storeTest('a streaming call is not slow for being long, and a stream with no reply is unanswered', { quick: [{ server: 'grpc-java' }] }, async (t, { service, connect }) => {
  const watch = await attach(t, service);
  const call = connect();
  call('/hold').catch(() => {});
  await Promise.all([call('/stockWatch'), openLoad(300, 200, (number) => call(`/cart/${25 * number + 1}`))]);
  const recording = await watch.finish();
  assert.deepEqual(sql(recording, 'SELECT streaming, answered, slow, dur > 200e6 AS is_long FROM requests WHERE streaming OR NOT answered ORDER BY 1'),
    [{ streaming: 0, answered: 0, slow: 1, is_long: 1 }, { streaming: 1, answered: 1, slow: 0, is_long: 1 }]);
  assert.deepEqual([summaryOf(recording).requests.count, summaryOf(recording).requests.unanswered], [301, 1]);
});

storeTest('HTTP/1 keeps its own spans beside HTTP/2', { quick: [{ server: 'Tomcat' }] }, async (t, { service, connect }) => {
  const watch = await attach(t, service);
  const clients = [connect(), http1Client(t, service.address)];
  await openLoad(100, 200, (number) => clients[+(number % 5 === 0)](storePath(number)));
  assert.deepEqual(sql(await watch.finish(), 'SELECT protocol, count(*) AS count FROM requests GROUP BY 1'), [{ protocol: 'http', count: 20 }, { protocol: 'http2', count: 80 }]);
});

storeTest('under TLS, slow requests have inferred spans, and the fault is found', {
  quick: [{ server: 'Jetty', tls: '1.3' }],
  more: [{ server: 'Jetty', tls: '1.2', isOlder: true }, { server: 'grpc-java', tls: '1.3' }, { server: 'grpc-java', tls: '1.3', isOlder: true }, { server: 'grpc-java', tls: '1.3', threads: 'virtual' },
    { server: 'Tomcat', tls: '1.3' }],
}, async (t, { service, connect }) => {
  const watch = await attach(t, service);
  const get = connect();
  await get('/ping');
  const requests = await wellTimed(() => openLoad(2000, 200, (number) => get(`/cart/${number + 1}`)));
  const recording = await watch.finish();
  const slow = requests.filter(({ dur }) => dur > SLOW);
  const share = shareFound(spansOf(recording), slow);
  t.diagnostic(`${share} of ${slow.length} slow requests have a span; ${spansOf(recording).length} spans for 2000`);
  assertAtLeast(slow.length, 20, 'slow requests that the client timed well');
  assertAtLeast(share, 0.9, 'the share of slow requests with a span');
  assert.equal(sqlValue(recording, 'SELECT count(*) FROM requests WHERE NOT inferred'), 0);
  assert.equal(methodsOf(summaryOf(recording).findings)[0], 'cartRetry');
  assert.match(view('summary', recording, '--all'), /^Spans are inferred for/m);
  assert.deepEqual(summaryOf(recording).overlaps, []);
});

recorderTest("a pipelined session's slow requests have spans, and the disk is their root", async (t) => {
  const recorded = await recordThrottledZooKeeper(t, jdk, 'Pipeline', 1000);
  if (!recorded) return t.skip('needs a cgroup that limits writes');
  const requests = JSON.parse(recorded.requests.result).map(([start_us, dur]) => ({ start_us, dur }));
  const slow = requests.filter(({ dur }) => dur > 2 * SLOW);
  const share = shareFound(spansOf(recorded.recording), slow);
  t.diagnostic(`${share} of ${slow.length} slow requests have a span; ${spansOf(recorded.recording).length} spans for ${requests.length}`);
  assertAtLeast(slow.length, 20, 'slow requests');
  assertAtLeast(share, 0.9, 'the share of them with a span');
  const [first] = summaryOf(recorded.recording).findings;
  assert.equal(first.cause, 'file_io');
  assert.match(first.method, /FileTxnLog/);
}, jdk?.release >= 11 ? whyNoZooKeeper() : 'needs JDK 11');

/** Records a server that takes any frames while `send` writes some, and asserts that the recorder stays small. */
async function recordFlood(t, send) {
  const server = await startWorkload(t, java(jdk, 'Wires'));
  const port = Number((await server.step('frames')).result);
  const watch = await attach(t, server, ['-e', 'requests,routes'], stallrecStatic);
  const write = await connectRaw(t, port);
  await write(getFrame(1, '/first'));
  await pause(500);
  const peak = () => Number(fs.readFileSync(`/proc/${watch.recorder.pid}/status`, 'utf8').match(/VmHWM:\s*(\d+)/)[1]) / 1024;
  const before = peak();
  await send(write);
  await pause(500);
  const growth = peak() - before;
  t.diagnostic(`the recorder's peak grew by ${growth.toFixed(1)} MiB`);
  assert.ok(growth < 64, `the recorder's peak grew by ${growth} MiB`);
  const recording = await watch.finish();
  return { recording, lost: (words) => sqlValue(recording, `SELECT total(count) FROM losses WHERE reason LIKE '%${words}%'`) };
}

const noWires = !(jdk?.release >= 21) && 'needs JDK 21';

recorderTest('a header block of 10 MB is dropped and counted, and later requests have their routes', async (t) => {
  const { recording, lost } = await recordFlood(t, async (write) => {
    await write(getFrame(3, '/large', { goesOn: true }));
    for (let part = 640; part > 0; part--) await write(continuation(3, Buffer.alloc(16384, 0x82), { goesOn: part > 1 }));
    for (const stream of [5, 7, 9]) await write(getFrame(stream, '/later'));
  });
  assert.equal(lost('headers were too large'), 1);
  assert.deepEqual(sql(recording, 'SELECT request_bytes > 10e6 AS is_large, r.route FROM requests AS r JOIN server_spans ON raw_id = span_id WHERE id > 1')
    .map(({ is_large, route }) => (is_large ? 'large' : route)), ['large', 'GET /later', 'GET /later', 'GET /later']);
}, noWires);

recorderTest('10,000 open streams are followed, or counted as dropped', async (t) => {
  const { recording, lost } = await recordFlood(t, async (write) => {
    for (let first = 3; first < 20_003; first += 40) await write(...Array.from({ length: 20 }, (_, at) => getFrame(first + 2 * at, '/hold')));
  });
  const unanswered = sqlValue(recording, 'SELECT count(*) FROM requests WHERE NOT answered');
  assertAtLeast(unanswered, 5000, 'unanswered requests');
  assert.equal(unanswered + lost('too many were open'), 10_000);
}, noWires);

recorderTest('paths that never repeat make a bounded number of routes', async (t) => {
  const count = full ? 1_000_000 : 100_000;
  const word = (number) => number.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[digit]);
  const { recording, lost } = await recordFlood(t, async (write) => {
    for (let first = 0; first < count; first += 20) {
      await write(...Array.from({ length: 20 }, (_, at) => getFrame(3 + 2 * (first + at), `/${[...word(first + at)].reverse().join('/')}`)));
    }
  });
  const [{ requests, unrouted }] = sql(recording, 'SELECT count(*) AS requests, total(route IS NULL) AS unrouted FROM server_spans');
  assert.deepEqual([requests + lost('ring'), lost('too many different paths')], [count + 1, unrouted]);
  assert.ok(sqlValue(recording, 'SELECT count(*) FROM routes') <= 4096);
  assert.ok(view('summary', recording).split('\n').length < 100, 'the summary is not a list of them');
}, noWires);
