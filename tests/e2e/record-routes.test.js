// Routes on real servers: each has its own idea of normal, and a recording keeps no request's text.
import assert from 'node:assert/strict';
import { randomBytes, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { withCpuPriority } from '../lib/cgroup.js';
import { grpcClient, http1Client, http2Client, openLoad, storePath } from '../lib/clients.js';
import { summaryOf } from '../lib/hangs.js';
import { anyJdk } from '../lib/jdks.js';
import { assertAtLeast, attach, recorderTest, segments } from '../lib/record.js';
import { full, output, scratch, sql, until, view } from '../lib/run.js';
import { SERVICE_FLAGS, startService, whyNoServer } from '../lib/service.js';

const jdk = anyJdk(21);
// With room for its code, no full collection for the code cache outweighs the planted fault.
const FLAGS = [...SERVICE_FLAGS, '-XX:ReservedCodeCacheSize=240m'];
const CLIENTS = { 'HTTP/1': http1Client, 'HTTP/2': http2Client, 'gRPC': grpcClient };

/** Runs the body with a new, warm Store for each setup. `record` takes a load, which gets a new client. */
function storeTest(name, { quick, more = [] }, body) {
  for (const { server, protocol = 'HTTP/1', logs, ...options } of full ? [...quick, ...more] : quick) {
    recorderTest(`${name} (${[server, protocol, options.tls && 'TLS'].filter(Boolean).join(', ')})`, async (t) => {
      const log = logs && path.join(scratch(), 'access.log');
      const service = await startService(t, jdk, server, { application: 'Store', flags: FLAGS, launcher: withCpuPriority([]) ?? [], ...(logs && { log, pattern: logs }), ...options });
      const connect = () => CLIENTS[protocol](t, service.address);
      const warm = connect();
      await warm('/ping');
      await openLoad(400, 400, (number) => warm(storePath(number)));
      const record = async (load, args) => {
        const watch = await attach(t, service, args);
        await load(connect());
        return watch.finish();
      };
      await body(t, { record, warm, protocol, log, pattern: logs });
    }, whyNoServer(server, jdk));
  }
}

const mixedLoad = (get) => openLoad(600, 200, (number) => get(storePath(number)));
const byDesign = ({ routes }) => routes.filter((route) => route.slow_by_design).map(({ route }) => route);

storeTest('the fault comes first, and an export that is always slow is slow by design', { quick: [{ server: 'Tomcat' }], more: [{ server: 'virtual threads' }, { server: 'Netty with workers' }] }, async (t, { record }) => {
  const recording = await record(mixedLoad);
  const summary = summaryOf(recording);
  assert.equal(summary.findings[0].method, 'workloads.Store.cartRetry');
  assert.match(summary.findings[0].route, /^route \d \(Store\.cart\)$/);
  assert.match(byDesign(summary).join(), /^route \d \(Store\.export\)$/);
  assert.deepEqual(summary.routes.map(({ count }) => count).sort((a, b) => a - b), [30, 30, 540]);
  assert.match(view('summary', recording, '--all'), /Store\.export\).* by design|by design.*Store\.export/);
});

storeTest('slow requests that are far larger than the rest are said to be', { quick: [{ server: 'Tomcat' }] }, async (t, { record }) => {
  const recording = await record((post) => openLoad(400, 200, (number) => post('/search', { body: Buffer.alloc(number % 20 ? 500 : 87_000) })));
  const { part, requests, bytes, normal_bytes } = summaryOf(recording).verdict.larger;
  assert.deepEqual([part, requests, Math.round(bytes / 1000), Math.round(normal_bytes / 1000)], ['request', 20, 87, 1]);
  assert.match(view('summary', recording, '--all'), /^The slow requests are larger: 20 of \d+ were about 85\.1 KB, and normal ones 5\d\d B\./m);
});

const letters = () => [...randomBytes(14)].map((byte) => String.fromCharCode(97 + byte % 26)).join('');
const TRACE = { id: '4bf92f3577b34da6a3ce929d0e0e4736', parent: '00f067aa0ba902b7' };

/** Asks for paths with secrets of each kind, some of them many times, and gives those. */
async function sendSecrets(get) {
  const lasting = { query: letters(), token: letters(), cookie: letters(), key: randomBytes(16).toString('hex'), matrix: letters(), regular: letters() };
  const headers = { authorization: `Bearer ${lasting.token}`, cookie: `sid=${lasting.cookie}` };
  const secrets = Object.values(lasting);
  const fresh = (secret) => secrets[secrets.push(secret) - 1];
  await get('/ping', { headers: { traceparent: `00-${TRACE.id}-${TRACE.parent}-01`, ...headers } });
  await openLoad(400, 400, (number) => get([
    () => `/users/${number % 50 ? fresh(letters()) : lasting.regular}/wishlists?key=${lasting.query}`,
    () => `/reset/${fresh(randomUUID())}`,
    () => `/hooks/${lasting.key}/fire;jsessionid=${lasting.matrix}`,
    () => `/mail/${fresh(`${letters()}@example.com`)}`,
    () => (number === 4 ? `/${fresh(letters())}` : '/ping'),
  ][number % 5](), { headers }));
  return secrets;
}

const textOf = (recording) => output('zstd', ['-dcq', ...segments(recording)], { encoding: 'latin1' });
const routesOf = (recording) => Object.fromEntries(sql(recording, 'SELECT route, count(*) FROM requests GROUP BY 1').map(Object.values));

storeTest("a recording holds none of a request's text, and with `routes` only templates and trace ids", {
  quick: [{ server: 'Jetty' }, { server: 'Jetty', protocol: 'HTTP/2' }],
  more: [{ server: 'Tomcat' }],
}, async (t, { record }) => {
  let secrets;
  const load = async (get) => (secrets = await sendSecrets(get));
  const plain = await record(load);
  const words = ['/users', 'wishlists', '/reset', '/hooks', '/mail', TRACE.id, 'Bearer'];
  assert.deepEqual([...secrets, ...words].filter((word) => textOf(plain).includes(word)), []);
  assert.deepEqual(sql(plain, 'SELECT * FROM request_traces'), []);

  const spelled = await record(load, ['-e', 'default,routes']);
  const text = textOf(spelled);
  assert.deepEqual([...secrets, 'Bearer'].filter((word) => text.includes(word)), []);
  assert.deepEqual(routesOf(spelled), {
    'GET /hooks/{id}/fire': 80, 'GET /mail/{id}': 80, 'GET /ping': 80, 'GET /reset/{id}': 80, 'GET /users/*/wishlists': 8, 'GET /users/{id}/wishlists': 72, 'GET /{id}': 1,
  });
  const counts = (recording) => Object.values(routesOf(recording)).sort();
  assert.deepEqual(counts(plain), counts(spelled));
  assert.deepEqual(sql(spelled, 'SELECT route, trace_id, trace_parent FROM requests WHERE trace_id NOT NULL'), [{ route: 'GET /ping', trace_id: TRACE.id, trace_parent: TRACE.parent }]);
});

storeTest('a gRPC method is a route', { quick: [{ server: 'grpc-java', protocol: 'gRPC' }] }, async (t, { record }) => {
  const recording = await record((call) => openLoad(100, 200, (number) => call(storePath(number))), ['-e', 'default,routes']);
  assert.deepEqual(routesOf(recording), { '/shop.v1.Store/Cart': 90, '/shop.v1.Store/Export': 5, '/shop.v1.Store/Ping': 5 });
});

/** Node puts the requests of one tick in one packet, and under TLS those are one span. */
function apart(get) {
  let turn = Promise.resolve();
  return (target) => (turn = turn.then(() => pause(2))).then(() => get(target));
}

storeTest("under TLS, the server's access log gives routes and statuses", {
  quick: [{ server: 'Tomcat', tls: '1.3', logs: '%h %l %u %t "%r" %s %b %D' }],
  more: [
    { server: 'Jetty', tls: '1.3', logs: '%{client}a - %u %{dd/MMM/yyyy:HH:mm:ss.SSS ZZZ|GMT}t "%r" %s %O %{ms}T' },
    { server: 'Jetty', tls: '1.3', protocol: 'HTTP/2', logs: '%{client}a - %u %{dd/MMM/yyyy:HH:mm:ss.SSS ZZZ|GMT}t "%r" %s %O %{ms}T' },
    { server: 'Tomcat', tls: '1.3', logs: '%{msec}t "%r" %s %{ms}T' },
    { server: 'Tomcat', tls: '1.3', logs: '%{begin:msec}t %m %U %s %{us}T' },
  ],
}, async (t, { record, warm, protocol, log, pattern }) => {
  // A new client of HTTP/1 begins with dozens of handshakes, which on two CPUs can rightly come first.
  const recording = await record((get) => mixedLoad(protocol === 'HTTP/1' ? warm : apart(get)));
  await until('the whole log', () => fs.readFileSync(log, 'latin1').split('\n').length > 1001);
  const args = ['--requests', log, '--log-format', pattern];
  const summary = JSON.parse(view('summary', recording, ...args, '--format', 'json'));
  const rows = JSON.parse(view('sql', recording, "SELECT route, status, count(*) AS count FROM requests WHERE source = 'both' GROUP BY 1, 2", '--format', 'json', ...args));
  t.diagnostic(JSON.stringify(rows));
  assert.deepEqual(rows.map(({ route, status }) => [route, status]), [['GET /cart/{id}', 200], ['GET /export', 200], ['GET /ping', 200]]);
  assertAtLeast(rows[0].count, 500, 'carts that have both a row and a span');
  assert.equal(summary.findings[0].method, 'workloads.Store.cartRetry');
  assert.deepEqual([summary.findings[0].route, byDesign(summary)], ['GET /cart/{id}', ['GET /export']]);
});
