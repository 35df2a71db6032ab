// Source `requests` against real servers and a client of our own, where they take turns.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import tlsModule from 'node:tls';
import { anyJdk, findJdk } from '../lib/jdks.js';
import { covering, product } from '../lib/matrix.js';
import { assertAtLeast, assertNear, attach, native, newRecording, recorderTest, startWorkload } from '../lib/record.js';
import { full, sql, stallrec, view } from '../lib/run.js';
import { SERVERS, startClient, startService, whyNoServer } from '../lib/service.js';
import { assertSpans, assertThreads, durations, percentile, spansOf } from '../lib/spans.js';

const ONLY_REQUESTS = ['-e', 'requests'];
const MS = 1e6;

const ALL_SERVERS = Object.keys(SERVERS);
const ALL_TLS = [undefined, '1.2', '1.3'];
const EVERY_SERVER = product({ server: ALL_SERVERS, tls: ALL_TLS });

/** Runs the body with a new service for each setup: the `quick` ones, or `all` under test-full. */
function serverTest(name, { quick, all = quick, options }, body) {
  for (const { server, release, keepAlive, ...setup } of full ? covering(all) : quick) {
    const jdk = release ? findJdk(release) : anyJdk(21);
    const details = [server, setup.tls && `TLS ${setup.tls}`, setup.ipv6 && 'IPv6', keepAlive === false && 'no keep-alive', release && `JDK ${release}`];
    recorderTest(`${name} (${details.filter(Boolean).join(', ')})`, async (t) => {
      const service = await startService(t, jdk, server, { ...setup, ...options });
      const connect = (more) => startClient(t, { ...service.address, keepAlive, ...more });
      await body(t, { service, connect, server, jdk });
    }, !jdk && release ? `needs JDK ${release}` : whyNoServer(server, jdk));
  }
}

/** Loads the classes that a first request needs, and forgets that it was served. */
async function warmUp({ service, connect }) {
  await (await connect({ keepAlive: false, connections: 2 })).get(20, 1000, '/quick');
  await service.step('served');
}

/** Records while `load` runs, and gives the recording and what `load` gave. */
async function record(t, service, load, args = ONLY_REQUESTS) {
  const watch = await attach(t, service, args);
  const requests = await load();
  return { recording: await watch.finish(), requests };
}

serverTest("spans have the client's count and p99, and the service's threads", {
  quick: [{ server: 'Tomcat' }, { server: 'virtual threads', tls: '1.2', keepAlive: false }],
  all: [
    ...product({ server: ALL_SERVERS, tls: ALL_TLS, keepAlive: [true, false] }),
    ...product({ server: ['Netty'], tls: ['1.3'], keepAlive: [false], release: [11, 17, 25] }),
    ...product({ server: ['virtual threads', 'HttpServer'], tls: ['1.3'], release: [25] }),
  ],
}, async (t, bench) => {
  const { service, connect } = bench;
  await warmUp(bench);
  const client = await connect();
  await service.step('pauses 300');
  const { recording, requests } = await record(t, service, async () => {
    const made = await client.get(200, 60, '/delay/30');
    await client.close();
    return made;
  }, []);
  const { pauses } = await service.step('pauses 0');

  const spans = assertSpans(recording, requests);
  const [seen, measured] = [spans, requests].map((rows) => percentile(durations(rows), 0.99));
  const pause = percentile(pauses, 0.5);
  t.diagnostic(`p99 ${seen / MS} ms; the client has ${measured / MS} ms; a pause takes ${pause / MS} ms`);
  assertAtLeast(measured, pause / 2, 'the tail that pauses make');
  assertNear(seen, measured, 0.1, 'p99');
  assertThreads(spans, (await service.step('served')).served, { handsOver: bench.server === 'Tomcat' && service.address.tls === '1.3' });

  const handshakes = spans.filter((span) => span.handshake_dur > 0).length;
  assert.equal(handshakes, service.address.tls ? requests.filter((request) => request.handshake > 0).length : 0, 'handshakes');
  assert.deepEqual(sql(recording, 'SELECT source, port, count(*) AS count FROM requests GROUP BY 1, 2'),
    [{ source: 'server', port: service.address.port, count: requests.length }]);
});

// A body that the handler ignores arrives while it sleeps, so the server drops it after the reply.
const SHAPES = [
  ['a reply in several writes', 'get', '/parts/4/10', 30],
  ['a body in several packets', 'post', '/upload', 15],
  ['a body that is ignored', 'post', '/delay/40', 40],
  ['Expect: 100-continue', 'expect', '/upload', 15],
];

serverTest('a request is one span, whatever its shape', {
  quick: [{ server: 'Tomcat', ipv6: true }, { server: 'Netty', tls: '1.3' }],
  all: [...EVERY_SERVER, ...product({ server: ALL_SERVERS, ipv6: [true], keepAlive: [false] })],
}, async (t, bench) => {
  await warmUp(bench);
  for (const [shape, kind, path, leastMs] of SHAPES) {
    const unseen = kind === 'expect' && bench.server === 'HttpServer' && bench.service.address.tls;
    await t.test(shape, { skip: unseen && 'under TLS, a 100 Continue with headers looks like a reply' }, async () => {
      const client = await bench.connect({ connections: 2 });
      const { recording, requests } = await record(t, bench.service, () => client[kind](12, 100, path));
      const spans = assertSpans(recording, requests);
      assertAtLeast(Math.min(...durations(spans)), (leastMs - 1) * MS, 'the shortest span');
      if (kind === 'get') for (const span of spans) assertAtLeast(span.reply_bytes, 4000, 'bytes of the reply');
      if (path === '/upload') for (const span of spans) assertAtLeast(span.request_bytes, 6000, 'bytes of the request');
    });
  }
});

serverTest('a body that arrives after its reply is no request', {
  quick: [{ server: 'virtual threads' }],
  all: product({ server: ALL_SERVERS }),
}, async (t, bench) => {
  await warmUp(bench);
  const client = await bench.connect({ connections: 2 });
  const { recording, requests } = await record(t, bench.service, () => client.post(12, 20, '/quick'));
  assertSpans(recording, requests);
});

serverTest('connections that are older than the recording have spans', {
  quick: [{ server: 'Tomcat', tls: '1.3' }],
  all: EVERY_SERVER,
}, async (t, { service, connect }) => {
  const client = await connect({ connections: 1 });
  await client.get(5, 100, '/quick');
  const { recording, requests } = await record(t, service, () => client.get(20, 100, '/delay/5', '/parts/2/5'));
  assert.ok(requests.every((request) => request.handshake === 0), 'the client connected again');
  assertSpans(recording, requests);
});

/** A socket of Node's to the service, once it can send. */
async function openSocket(t, { port, tls }) {
  const socket = tls
    ? tlsModule.connect({ port, host: '127.0.0.1', maxVersion: `TLSv${tls}`, rejectUnauthorized: false })
    : net.connect(port, '127.0.0.1');
  t.after(() => socket.destroy());
  await once(socket, tls ? 'secureConnect' : 'connect');
  return socket.setNoDelay().setEncoding('latin1');
}

const httpGet = (path, header = '') => `GET ${path} HTTP/1.1\r\nHost: localhost\r\n${header}\r\n`;

serverTest("the server's closing of an idle connection is no part of a span", {
  quick: [{ server: 'Netty', tls: '1.3' }],
  all: EVERY_SERVER,
  options: { idle: 1500 },
}, async (t, bench) => {
  await warmUp(bench);
  const { recording, requests: repliedAt } = await record(t, bench.service, async () => {
    const socket = await openSocket(t, bench.service.address);
    let time;
    socket.on('data', () => (time = Date.now())).write(httpGet('/quick'));
    await new Promise((resolve) => socket.on('error', resolve).on('close', resolve));
    return time;
  });
  const spans = spansOf(recording);
  assert.equal(spans.length, 1);
  const late = spans[0].start_us / 1000 + spans[0].dur / MS - repliedAt;
  assert.ok(late < 700, `the span ends ${late} ms after the reply`);
});

const countByPort = (recording) => Object.fromEntries(sql(recording, 'SELECT port, count(*) AS count FROM server_spans GROUP BY port').map(Object.values));

serverTest("only the target's own, chosen ports have spans", {
  quick: [{ server: 'Netty' }],
  all: product({ server: ALL_SERVERS }),
  options: { ports: 2 },
}, async (t, { service, connect }) => {
  const [first, second] = service.ready.ports;
  const get = async (port, count) => (await connect({ port, connections: 2 })).get(count, 200, '/delay/2');

  await t.test('a port that opens during the recording', async () => {
    const { recording, requests } = await record(t, service, async () => get((await service.step('listen')).port, 10));
    assert.ok(assertSpans(recording, requests).every((span) => span.arrival_seen));
  });
  await t.test('--port', async () => {
    const load = async () => [await get(first, 5), await get(second, 7), await get((await service.step('listen')).port, 3)];
    assert.deepEqual(countByPort((await record(t, service, load, [...ONLY_REQUESTS, '--port', second])).recording), { [second]: 7 });
    assert.deepEqual(countByPort((await record(t, service, load, ['--port', `${first},${second}`])).recording), { [first]: 5, [second]: 7 });
  });
  await t.test("its own calls, and another process's server", async () => {
    const other = (await startWorkload(t, native('server'))).ready.port;
    const { recording } = await record(t, service, async () => {
      assert.equal((await service.step(`call ${other} 10`)).bytes, 30);
      await get(other, 10);
      await get(first, 4);
      await service.step(`call ${second} 3`);
    });
    assert.deepEqual(countByPort(recording), { [first]: 4, [second]: 3 });
  });
});

recorderTest('a service that stallrec starts has spans from its first request', async (t) => {
  const recording = newRecording();
  const service = await startService(t, anyJdk(21), 'virtual threads', { launcher: [stallrec, '-o', recording, '--'] });
  const requests = await (await startClient(t, service.address)).get(20, 100, '/delay/5');
  await service.finish();
  assertSpans(recording, requests);
}, whyNoServer('virtual threads', anyJdk(21)));

// A worker pool would answer pipelined requests out of order.
serverTest('pipelined requests have inferred spans, and the summary says so', {
  quick: [{ server: 'virtual threads' }],
  all: product({ server: ['Tomcat', 'Netty', 'virtual threads'], tls: ALL_TLS }),
}, async (t, bench) => {
  await warmUp(bench);
  for (const [name, writes] of [['in one write', (batch) => [batch.join('')]], ['in a write each', (batch) => batch]]) {
    if (name === 'in one write' && bench.service.address.tls) continue; // One record looks like one request.
    await t.test(name, async () => {
      const { recording } = await record(t, bench.service, async () => {
        const socket = await openSocket(t, bench.service.address);
        let replies = '';
        socket.on('data', (text) => (replies += text));
        for (let sent = 4; sent <= 48; sent += 4) {
          for (const text of writes(Array(4).fill(httpGet('/delay/20')))) {
            socket.write(text);
            await new Promise((resolve) => setTimeout(resolve, 2));
          }
          while (replies.split('rested').length <= sent) await once(socket, 'data');
        }
      }, []);
      const overlaps = sql(recording, 'SELECT port, reason FROM overlaps');
      assert.deepEqual(overlaps.map((row) => row.port), [bench.service.address.port]);
      assert.match(overlaps[0].reason, /pipelining|overlapping/);
      assert.match(view('summary', recording, '--all'), /^Spans are inferred for/m);
      const spans = spansOf(recording);
      assert.deepEqual(spans.filter((span) => !span.inferred), []);
      // Until the overlap has shown, which can take four batches, a batch is one span.
      assertAtLeast(spans.length, name === 'in one write' ? 8 : 32, 'spans');
    });
  }
});
