// Logs of real k6 and JMeter runs, and of our own client, matched to the spans of the same run.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { anyJdk } from '../lib/jdks.js';
import { USERS, runHey, runJMeter, runK6, whyNoJMeter, whyNoK6 } from '../lib/load-tools.js';
import { assertAtLeast, attach, recorderTest } from '../lib/record.js';
import { full, onlyFull, scratch, view } from '../lib/run.js';
import { startClient, startService, whyNoServer, writeLog } from '../lib/service.js';

const jdk = anyJdk(21);
const LOOPS = 30;
const SLOW_MS = 40;
const ROUTES = { quick: '/quick', slow: `/delay/${SLOW_MS}`, parts: '/parts/3/2' };
const ROWS = USERS * LOOPS * Object.keys(ROUTES).length;

/** Records a new service while `load` runs, and gives the recording and the log that `load` gave. */
async function recordLoad(t, { server, tls, keepAlive }, load) {
  const service = await startService(t, jdk, server, { tls });
  await (await startClient(t, { ...service.address, connections: 2 })).get(20, 1000, ...Object.values(ROUTES));
  const watch = await attach(t, service, ['-e', 'requests']);
  const log = await load({ ...service.address, keepAlive, routes: ROUTES, loops: LOOPS });
  return { recording: await watch.stop(), log };
}

const query = (recording, log, text, flags = []) => JSON.parse(view('sql', recording, text, '--requests', log, ...flags, '--format', 'json'));

// The size of its reply tells a span's route, and no matching goes by that.
const MATCHES = `
  SELECT label, ambiguous, span_id, requests.dur, reply_bytes FROM requests LEFT JOIN server_spans ON server_spans.rowid = span_id
  WHERE source != 'server' ORDER BY span_id`;
const isRight = ({ label, dur, reply_bytes }) =>
  (label.includes('parts') ? reply_bytes >= 3000 : reply_bytes < 3000) && (!/slow|delay/.test(label) || dur >= SLOW_MS * 1e6);

/** Asserts that 99% of the log's rows have a span, which is of their label's route unless marked ambiguous. */
function assertMatched(t, recording, log) {
  const rows = query(recording, log, MATCHES);
  const matched = rows.filter((row) => row.span_id !== null);
  const right = matched.filter(isRight);
  const misleading = matched.filter((row) => !isRight(row) && !row.ambiguous);
  t.diagnostic(`${path.basename(log)}: ${matched.length} of ${rows.length} rows matched, ${right.length} to their route, ${misleading.length} wrongly and unmarked`);
  assert.equal(rows.length, ROWS, 'rows of the log');
  assert.deepEqual(query(recording, log, 'SELECT count(*) AS count, total(inferred) AS inferred FROM server_spans'), [{ count: ROWS, inferred: 0 }]);
  assertAtLeast(matched.length, 0.99 * ROWS, 'rows with a span');
  assertAtLeast(right.length, 0.9 * ROWS, 'rows with a span of their route');
  assert.ok(misleading.length <= 0.01 * ROWS, `${misleading.length} rows have another route's span, and are not marked`);
}

/** The body runs for the first setup, or for each under test-full. */
function loadTest(name, setups, whyNot, body) {
  for (const setup of full ? setups : setups.slice(0, 1)) {
    const details = [setup.server, setup.tls && 'TLS', setup.keepAlive === false && 'no keep-alive', setup.format];
    recorderTest(`${name} (${details.filter(Boolean).join(', ')})`, (t) => body(t, setup), whyNoServer(setup.server, jdk) || whyNot());
  }
}

const K6_SETUPS = [
  { server: 'Netty with workers', tls: '1.3' },
  { server: 'Tomcat', keepAlive: false },
  { server: 'virtual threads', tls: '1.3', keepAlive: false },
];

loadTest("k6's JSON, and its CSV in whole seconds, match the spans", K6_SETUPS, whyNoK6, async (t, setup) => {
  const { recording, log } = await recordLoad(t, setup, (options) => runK6(t, options));
  assertMatched(t, recording, log.json);

  // Only durations tell the rows of one second apart, and two of the routes differ by little.
  const rows = query(recording, log.csv, MATCHES);
  const matched = rows.filter((row) => row.span_id !== null);
  t.diagnostic(`k6.csv: ${matched.length} of ${rows.length} rows matched, ${matched.filter(isRight).length} to their route`);
  assert.equal(rows.length, ROWS, 'rows of the log');
  assertAtLeast(matched.length, 0.99 * ROWS, 'rows with a span');
  assertAtLeast(matched.filter((row) => row.label === 'slow' && isRight(row)).length, 0.9 * USERS * LOOPS, 'slow rows with a slow span');
  assert.match(query(recording, log.csv, 'SELECT note FROM logs')[0].note, /K6_CSV_TIME_FORMAT|timeFormat/);
});

loadTest("k6's CSV in milliseconds matches the spans", K6_SETUPS.slice(1), () => onlyFull || whyNoK6(), async (t, setup) => {
  const { recording, log } = await recordLoad(t, setup, (options) => runK6(t, { ...options, timeFormat: 'unix_milli' }));
  assertMatched(t, recording, log.csv);
});

loadTest("JMeter's XML matches the spans", [
  { server: 'virtual threads', keepAlive: false },
  { server: 'Netty with workers', tls: '1.3' },
], () => onlyFull || whyNoJMeter(), async (t, setup) => {
  const { recording, log } = await recordLoad(t, setup, (options) => runJMeter(t, { ...options, format: 'xml' }));
  assertMatched(t, recording, log);
});

loadTest("hey's CSV, whose times count from its start, matches the spans", [{ server: 'virtual threads' }], () => false, async (t, setup) => {
  const { recording, log } = await recordLoad(t, setup, (address) => runHey(address, '/delay/5', ROWS));
  const [found] = query(recording, log, "SELECT total(source = 'both') AS matched, count(*) AS count, avg(client_dur >= dur - 1e5) AS longer FROM requests");
  assertAtLeast(found.matched, 0.99 * ROWS, 'rows with a span');
  assertAtLeast(found.longer, 0.95, "clients' times that hold the server's");
});

const HOUR_MS = 3_600_000;
const asLocalTime = (ms) => new Date(ms).toISOString().replaceAll('-', '/').replace('T', ' ').replace('Z', '');

/** What another machine or setting would have stamped, given a row's start and duration in ms. */
const RESTAMPS = [
  { name: 'a clock that is 7.3 s ahead', stamp: (start) => start + 7300, shift: 7300 },
  { name: 'a clock that is 7.3 s behind', stamp: (start) => start - 7300, shift: -7300 },
  { name: 'local time at +05:30', stamp: (start) => asLocalTime(start + 5.5 * HOUR_MS), shift: 5.5 * HOUR_MS },
  { name: 'stamps at the end', stamp: (start, dur) => start + dur, shift: 0, marks: 'end' },
  { name: 'all three', stamp: (start, dur) => asLocalTime(start + dur + 7300 - 8 * HOUR_MS), shift: 7300 - 8 * HOUR_MS, marks: 'end' },
];

/** A copy of a CSV log, whose first two columns are the start and the duration, with other stamps. */
function restamped(log, stamp) {
  const copy = path.join(scratch(), path.basename(log));
  const rewrite = (_, start, dur) => `${stamp(Number(start), Number(dur))},${dur}`;
  fs.writeFileSync(copy, fs.readFileSync(log, 'utf8').replace(/^([\d.]+),([\d.]+)/gm, rewrite));
  return copy;
}

loadTest("JMeter's CSV matches the spans, and the same ones on any clock", [
  { server: 'Tomcat' },
  { server: 'HttpServer', tls: '1.3', keepAlive: false },
], whyNoJMeter, async (t, setup) => {
  const { recording, log } = await recordLoad(t, setup, (options) => runJMeter(t, { ...options, format: 'csv' }));
  assertMatched(t, recording, log);
  const pairs = "SELECT span_id, label, client_dur FROM requests WHERE source = 'both' ORDER BY span_id";
  const expected = query(recording, log, pairs);
  for (const { name, stamp, shift, marks = 'start' } of RESTAMPS) {
    await t.test(name, () => {
      const copy = restamped(log, stamp);
      assert.deepEqual(query(recording, copy, pairs), expected);
      const [found] = query(recording, copy, 'SELECT ifnull(zone, 0) * 1e3 - clock_offset / 1e6 AS shift, stamp FROM logs');
      assert.ok(Math.abs(found.shift - shift) < SLOW_MS / 2, `found a shift of ${found.shift} ms`);
      assert.equal(found.stamp, marks);
    });
  }
});

// At a steady rate with routes in turn, many wrong offsets fit nearly as well as the right one.
loadTest('a plain CSV of a steady load matches the spans', [{ server: 'virtual threads' }], () => false, async (t, setup) => {
  const { recording, log } = await recordLoad(t, setup, async (address) =>
    writeLog(await (await startClient(t, address)).get(ROWS, 200, ...Object.values(ROUTES))));
  assertMatched(t, recording, log);
  assertMatched(t, recording, restamped(log, (start) => (start + 7300).toFixed(3)));
});
