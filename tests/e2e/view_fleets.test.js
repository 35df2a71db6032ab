// The exports for systems with many services: OpenTelemetry's traces, and ClickHouse.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { test } from 'node:test';
import { startClickHouse, whyNoClickHouse } from '../lib/clickhouse.js';
import { ns, Server } from '../lib/made_up_server.js';
import { absent, assertRefused, onlyFull, output, root, run, scratch, sql, sqlValue, stallview, view } from '../lib/run.js';
import { MS, PID, SECOND } from '../lib/synthetic.js';

const ODD = "it's a \\ path;\nDROP é";
const [TRACE, PARENT] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7'];

/** Six checkouts wait for another thread's sleep, and `reads` others for a file. Two begin at once. */
function shop({ id = 1, sleep = 50, reads = 3 } = {}) {
  const server = new Server({ id, host: `web-${id}` });
  const [quotes, other] = server.threads('quotes-1', 'http-2');
  server.row('route', { number: 3, same_as: 3, template: 'GET /checkout' });
  for (let at = 11_000; at < 14_000; at += 500) {
    server.request(server.http, at, at + sleep + 2, { route: 3, connection: at });
    server.idle(quotes, at - 100, at + 1, server.http);
    server.sleep(quotes, at + 1, at + sleep + 1, 'Quotes.backOff:7');
    server.join(server.http, at + 1, at + sleep + 1, 'Shop.checkout:8', quotes);
  }
  server.row('request_trace', { ts: ns(11_000), connection: 11_000, trace_high: BigInt.asIntN(64, BigInt(`0x${TRACE.slice(0, 16)}`)), trace_low: BigInt.asIntN(64, BigInt(`0x${TRACE.slice(16)}`)), parent: BigInt(`0x${PARENT}`) });
  server.request(other, 11_500, 11_501);
  for (let at = 15_000; at < 15_000 + 100 * reads; at += 100) {
    server.request(server.http, at, at + 42);
    server.wait(server.http, at + 1, at + 41, 'file_io', `Archive.read:${id % 3 + 1}`, 'disk', { peer: 'file', path: ODD });
  }
  return server.write({ dur: 20 * SECOND });
}

function load(name) {
  try {
    return createRequire(import.meta.url)(`@opentelemetry/${name}`);
  } catch {
    throw absent("OpenTelemetry's schema, which npm ci installs");
  }
}

/** Gives the resources, after checking that OpenTelemetry's own schema takes all of the document. */
function readTraces(text) {
  const { ExportTraceServiceRequest: Schema } = load('otlp-transformer/build/src/generated/root.js').opentelemetry.proto.collector.trace.v1;
  const forProtobuf = JSON.parse(text, (key, value) => {
    if (!/^(trace|span|parentSpan)Id$/.test(key)) return value;
    assert.match(value, key === 'traceId' ? /^[0-9a-f]{32}$/ : /^[0-9a-f]{16}$/);
    return Buffer.from(value, 'hex').toString('base64');
  });
  assert.deepEqual(Schema.toObject(Schema.decode(Schema.encode(Schema.fromObject(forProtobuf)).finish()), { longs: String, bytes: String }), forProtobuf);
  const known = new Set(Object.values(load('semantic-conventions/incubating')));
  const named = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => {
    assert.ok(known.has(key) || key.startsWith('stallrec.'), key);
    return [key, Object.values(value)[0]];
  }));
  return JSON.parse(text).resourceSpans.map(({ resource, scopeSpans: [{ spans }] }) => ({
    ...named(resource.attributes),
    spans: spans.map((span) => ({ ...span, ...named(span.attributes), dur: Number(BigInt(span.endTimeUnixNano) - BigInt(span.startTimeUnixNano)) })),
  }));
}

test('OTLP has each slow request with its path below it, and joins the trace that it came with', () => {
  const input = shop();
  const [{ spans, ...resource }] = readTraces(view('export', input, '--format', 'otlp', '--service', 'shop', '--release', '2.4'));
  assert.deepEqual(resource, { 'service.name': 'shop', 'service.version': '2.4', 'host.name': 'web-1', 'process.pid': `${PID}` });
  assert.equal(new Set(spans.map((span) => span.spanId)).size, spans.length);

  const below = (parent) => spans.filter((span) => span.parentSpanId === parent.spanId && span.traceId === parent.traceId);
  const leaves = (span) => (below(span).length ? below(span).flatMap(leaves) : [span]);
  const requests = spans.filter((span) => span['stallrec.request.id']).sort((a, b) => a['stallrec.request.id'] - b['stallrec.request.id']);
  assert.deepEqual(requests.map((span) => ({ dur: span.dur, steps: leaves(span).reduce((sum, leaf) => sum + leaf.dur, 0) })),
    sql(input, 'SELECT dur, dur AS steps FROM requests WHERE slow ORDER BY id'));

  const [joined, alone] = requests;
  assert.deepEqual([joined.traceId, joined.parentSpanId, joined.kind, alone.parentSpanId, alone.kind], [TRACE, PARENT, 1, undefined, 2]);
  assert.deepEqual([joined.name, joined['http.request.method'], joined['http.route'], joined['stallrec.cause']], ['GET /checkout', 'GET', '/checkout', 'sleep']);
  const [cause] = below(below(joined).find((span) => span.name === 'park in app.Shop.checkout'));
  assert.deepEqual([cause.name, cause.dur, cause['thread.name'], cause['code.line.number']], ['sleep in app.Quotes.backOff', 50 * MS, 'quotes-1', '7']);
  assert.match(cause['code.stacktrace'], /^\tat app\.Quotes\.backOff\(.*:7\)/);
  assert.ok(spans.some((span) => span['stallrec.detail']?.includes(ODD)));
});

test('OTLP has a resource for each process, and says when there is nothing to send', () => {
  const both = path.join(scratch(), 'both.db');
  view('import', shop(), shop({ id: 2 }), '-o', both);
  assert.deepEqual(readTraces(view('export', both, '--format', 'otlp')).map((each) => each['host.name']), ['web-1', 'web-2']);
  const { stdout, stderr } = run(stallview, ['export', both, '--format', 'otlp', '--to', '5s']);
  assert.deepEqual([stdout, /no request was slow/.test(stderr)], ['{"resourceSpans":[]}\n', true]);
  assertRefused(run(stallview, ['export', both, '--format', 'clickhouse']), /several hosts; .* --host/);
  assert.doesNotMatch(view('export', both, '--format', 'clickhouse', '--host', 'web-2'), /web-1/);
  assertRefused(run(stallview, ['export', both, '--format', 'pprof', '--service', 'shop']), /--service is only for --format otlp or clickhouse/, 2);
});

const rowsOf = (printed) => printed.split('\n').filter(Boolean).map((line) => Object.values(JSON.parse(line)).map((value) => (/^\d+$/.test(value) ? Number(value) : value)));
const asking = (server) => (query) => rowsOf(server(`${query} FORMAT JSONEachRow`));
const loading = (input, release) => view('export', input, '--format', 'clickhouse', '--service', 'shop', '--release', release);

test("ClickHouse has a recording's totals, however often it is loaded", { skip: whyNoClickHouse() }, async (t) => {
  const [server] = await startClickHouse(t, 1);
  const [input, ask] = [shop(), asking(server)];
  for (let times = 0; times < 2; times++) server(loading(input, '2.3'));
  for (const [theirs, ours] of [['requests', 'requests'], ['request_causes', 'request_roots'], ['stalls', 'stalls']]) {
    assert.deepEqual(ask(`SELECT count(), sum(dur) FROM stallrec.${theirs}`), sql(input, `SELECT count(*), sum(dur) FROM ${ours}`).map(Object.values));
  }
  assert.deepEqual(ask('SELECT cause, method, line, requests, total_ns FROM stallrec.findings ORDER BY rank'),
    JSON.parse(view('summary', input, '--format', 'json')).findings.map((each) => [each.cause, each.method, each.line, each.requests, each.total_ns]));
  assert.deepEqual(ask("SELECT DISTINCT detail FROM stallrec.stalls WHERE cause = 'file_io'"), [[sqlValue(input, "SELECT DISTINCT detail FROM stalls WHERE cause = 'file_io'")]]);
});

/** The manual's questions, for SQLite. */
const ANSWERS = [
  'SELECT cause, method, sum(dur) AS ns, count(DISTINCT host) FROM roots WHERE slow GROUP BY 1, 2 ORDER BY ns DESC LIMIT 10',
  `SELECT host, n, dur, slows FROM (SELECT host, dur, count(*) OVER h AS n, sum(slow) OVER h AS slows, row_number() OVER (h ORDER BY dur) AS place
     FROM all_requests WINDOW h AS (PARTITION BY host)) WHERE place = n * 99 / 100 + 1 ORDER BY dur DESC, host LIMIT 10`,
  `SELECT cause, sum(dur * (version = '2.3')) / (SELECT count(*) FROM all_requests WHERE version = '2.3') AS a,
     sum(dur * (version = '2.4')) / (SELECT count(*) FROM all_requests WHERE version = '2.4') AS b FROM roots GROUP BY 1 ORDER BY b - a DESC, 1`,
  'SELECT cause, method, rule, count(*) AS n, sum(requests) FROM firsts GROUP BY 1, 2, 3 ORDER BY n DESC, 1 LIMIT 10',
  "SELECT frame, sum(self_dur) AS ns FROM reads GROUP BY 1 ORDER BY ns DESC",
];

test("on two shards with 100 hosts, the manual's questions have SQLite's answers", { skip: onlyFull || whyNoClickHouse() }, async (t) => {
  const servers = await startClickHouse(t, 2);
  const folder = scratch();
  const sqlite = (text) => output('sqlite3', ['-json', path.join(folder, 'all.db'), text]);
  sqlite('CREATE TABLE roots (host, version, slow, cause, method, dur); CREATE TABLE all_requests (host, version, slow, dur); CREATE TABLE reads (frame, self_dur); CREATE TABLE firsts (cause, method, rule, requests)');
  for (let id = 1; id <= 100; id++) {
    const [input, version] = [path.join(folder, `${id}.db`), id > 60 ? '2.4' : '2.3'];
    view('import', shop({ id, sleep: 30 + id, reads: id > 60 ? 20 + id % 7 : id % 5 }), '-o', input);
    if (id === 1) for (const server of servers) server(view('export', input, '--format', 'clickhouse', '--cluster', 'fleet'));
    for (const server of id % 10 ? [servers[id % 2]] : servers) server(loading(input, version));
    const [{ cause, method, advice_parts: [{ rule }], requests }] = JSON.parse(view('summary', input, '--format', 'json')).findings;
    sqlite(`ATTACH '${input}' AS one;
      INSERT INTO roots SELECT 'web-${id}', '${version}', slow, cause, ifnull(place, ''), c.dur
        FROM request_roots AS c JOIN requests AS r ON r.id = request_id LEFT JOIN stacks AS s ON s.id = c.stack_id;
      INSERT INTO all_requests SELECT 'web-${id}', '${version}', slow, dur FROM requests;
      INSERT INTO reads SELECT text || ':' || line, self_dur FROM stalls JOIN stacks ON stacks.id = stack_id WHERE cause = 'file_io';
      INSERT INTO firsts VALUES ('${cause}', '${method}', '${rule}', ${requests})`);
  }
  const shares = servers.map((server) => asking(server)('SELECT count() FROM stallrec_shard.recordings')[0][0]);
  assert.ok(shares[0] + shares[1] === 100 && Math.min(...shares) > 20, `hosts by shard: ${shares}`);
  const questions = [...fs.readFileSync(path.join(root, 'docs/fleets.md'), 'utf8').matchAll(/```sql\n(.*?)```/gs)].map((match) => match[1]);
  assert.deepEqual(questions.map(asking(servers[1])), ANSWERS.map((query) => JSON.parse(sqlite(query)).map(Object.values)));
});
