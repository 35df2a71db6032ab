// From spans and logs to `requests`, on made-up loads whose right answers are known.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertRefused, full, run, scratch, sql, sqlValue, stallview, view } from '../lib/run.js';
import { EPOCH, MS, Recording, SECOND, US } from '../lib/synthetic.js';
import { load, logOf, recordingOf, seeded } from '../lib/traffic.js';

const HOUR = 3600 * SECOND;

function imported(...args) {
  const database = path.join(scratch(), 'run.db');
  const { status, stderr } = run(stallview, ['import', ...args, '-o', database]);
  assert.equal(status, 0, stderr);
  return { database, stderr, log: sql(database, 'SELECT * FROM logs')[0] };
}

const matchesOf = (database) =>
  sql(database, `SELECT request_bytes AS i, label, client_dur, ambiguous
                 FROM requests JOIN server_spans ON server_spans.rowid = span_id ORDER BY i`);

/** Asserts the shares of spans that got a row, and the right label. */
function assertMatched(t, { database, stderr }, requests, { matched = 0.99, right = 0.99 } = {}) {
  const spans = matchesOf(database);
  const share = (passes, among = spans) => among.filter(passes).length / among.length;
  const isRight = (span) => span.label === requests[span.i].label;
  const found = { matched: share((span) => span.label), right: share(isRight), sure: share(isRight, spans.filter((span) => span.ambiguous === 0)) };
  t.diagnostic(`${JSON.stringify(found)} ${stderr.replace(/^.*requests, /, '')}`);
  assert.ok(found.matched >= matched && found.right >= right, `${JSON.stringify(found)}\n${stderr}`);
}

function assertOffset(log, wanted, within) {
  assert.equal(log.offset_by, 'data', log.note);
  const miss = Math.abs(log.clock_offset - log.zone * SECOND - wanted);
  assert.ok(miss <= log.clock_error + 100 * US, `off by ${miss}, which is more than the ${log.clock_error} claimed`);
  assert.ok(log.clock_error <= within, `known only within ${log.clock_error}`);
}

const usual = load({ dur: 5 * SECOND });
const usualRecording = recordingOf(usual);

test('spans become requests, in order, once each, and the slow ones are marked', () => {
  const recording = new Recording({ sources: ['requests'] });
  const worker = recording.thread('worker');
  for (let i = 200; i > 0; i--) recording.span(worker, { ts: i * MS, dur: i <= 3 ? 11 * MS : MS });
  recording.span(worker, { ts: 300 * MS, dur: MS, connection: 1 });
  recording.span(worker, { ts: 300 * MS, dur: 1500 * US, connection: 2, reply_after: null });
  recording.span(worker, { ts: 300 * MS, dur: 3 * MS, connection: 1 });
  recording.span(worker, { ts: 400 * MS, dur: MS, connection: 3 });
  recording.row('overlap', { ts: 401 * MS, pid: worker.pid, port: 8080, connection: 3, reason: 'HTTP/2' });
  const folder = recording.write();
  assert.deepEqual(sql(folder, 'SELECT id, dur, ok, source, port FROM requests WHERE id > 200'), [
    { id: 201, dur: 1500 * US, ok: 0, source: 'server', port: 8080 },
    { id: 202, dur: 3 * MS, ok: null, source: 'server', port: 8080 },
  ]);
  assert.equal(sqlValue(folder, 'SELECT count(*) FROM server_spans'), 202);
  assert.equal(sqlValue(folder, 'SELECT group_concat(id) FROM requests WHERE slow'), '1,2,3');
});

test('a wait for the next request is idle, and a query while that request arrives is not', () => {
  const recording = new Recording({ sources: ['requests', 'waits'] });
  const worker = recording.thread('worker');
  const wait = (from, to, ...stack) =>
    recording.row('wait', { ...worker, ts: from * MS, dur: (to - from) * MS, cause: 'net_wait', stack });
  recording.span(worker, { ts: 10 * MS, dur: 5 * MS });
  wait(16, 30, 'sun.nio.ch.Poller$Request.awaitFinish', 'app.Server.next:7');
  wait(31, 50, 'app.Server.next:7');
  recording.span(worker, { ts: 50 * MS, dur: 30 * MS, read_after: 50 * US });
  wait(52, 79, 'app.Orders.query');
  recording.span(worker, { ts: 60 * MS, dur: 22 * MS, read_after: 20.5 * MS });
  wait(83, 200, 'app.Server.next:7');
  wait(201, 220, 'app.Server.next:9');
  const stalls = sql(recording.write(), 'SELECT method, dur FROM stalls JOIN stacks ON stacks.id = stack_id ORDER BY ts');
  assert.deepEqual(stalls, [{ method: 'app.Orders.query', dur: 27 * MS }, { method: 'app.Server.next', dur: 19 * MS }]);
});

test("a server's own log in milliseconds matches, though its timer starts and stops later than the span", (t) => {
  const random = seeded(5);
  const requests = load({ rate: 200, work: { fast: [0.9, 1.5 * MS], slow: [0.1, 12 * MS] } });
  const rows = requests.map(({ arrived, replied, label }) => {
    const [start, end] = [arrived + random() ** 4 * (replied - arrived), replied + random() ** 4 * MS];
    return `${EPOCH / 1_000_000n + BigInt(Math.floor(start / MS))} ${label} ${Math.floor((end - start) / MS)}\n`;
  });
  const log = path.join(scratch(), 'access.log');
  fs.writeFileSync(log, rows.join(''));
  const matched = imported(recordingOf(requests), '--requests', log, '--log-format', '%{begin:msec}t %U %{ms}T');
  assertMatched(t, matched, requests, { matched: 1, right: 0.98 });
  assert.equal(sqlValue(matched.database, 'SELECT count(*) FROM requests'), requests.length);
});

test('a log that is shifted, in another zone or stamped at the end gives the same matches', (t) => {
  const plain = imported(usualRecording, logOf(usual));
  assertMatched(t, plain, usual);
  assertOffset(plain.log, 0, MS);
  assert.match(plain.stderr, /^stallview: .*JMeter CSV, [\d,]+ requests, [\d,]+ matched .* within .*from the data[^\n]*\n$/);
  const matches = matchesOf(plain.database);
  for (const [options, zone] of [
    [{ shift: 7300 * MS }, 0],
    [{ stamp: 'end' }, 0],
    [{ shift: -8 * HOUR }, -8 * 3600],
    [{ shift: 5.5 * HOUR - 7300 * MS, format: 'dated', stamp: 'end' }, 5.5 * 3600],
  ]) {
    const { database, log } = imported(usualRecording, '--requests', logOf(usual, options));
    assert.deepEqual([log.zone, log.stamp, log.stamp_by], [zone, options.stamp ?? 'start', 'data']);
    assertOffset(log, -(options.shift ?? 0), MS);
    assert.deepEqual(matchesOf(database), matches, JSON.stringify(options));
  }
});

const flat = { users: 4, pauses: 0, work: { fast: [1, MS] } };
const dense = { dur: 30 * SECOND, users: 16, work: { fast: [0.995, 300 * US], slow: [0.005, 8 * MS] } };
const LARGE_LOADS = [
  ['a closed loop at 20,000 a second', dense, {}, MS],
  ['a constant rate without noise', { rate: 2000, noise: 0, work: { fast: [1, MS] } }, {}, 2 * MS],
  ['whole seconds at 20,000 a second', dense, { format: 'k6seconds' }, 400 * MS],
  ['nothing slow, in whole seconds', flat, { format: 'k6seconds' }, 5 * MS],
  ['nothing slow, at 20,000 a second', { ...flat, dur: 3 * SECOND, users: 16, work: { fast: [1, 300 * US] } }, {}, MS],
];
for (const [name, shape, logging, within, shares] of [
  ...(full ? LARGE_LOADS : []),
  ['a constant rate with even pauses', { rate: 1000, evenPauses: true }, {}, MS],
  ['no pauses and one label', { rate: 300, pauses: 0, work: { fast: [1, 3 * MS] } }, { format: 'k6' }, MS],
  ['microseconds', { dur: 3 * SECOND }, { format: 'k6' }, MS],
  ['whole seconds', {}, { format: 'k6seconds' }, 400 * MS],
  ['a far client, whose jitter hides the difference between labels', { network: 15 * MS, users: 30 }, {}, 30 * MS, { right: 0.85 }],
  ['a drift of 50 ppm', { dur: 600 * SECOND, rate: 50, pauses: 20 }, { drift: 50e-6 }],
  ['a few requests', { rate: 2, pauses: 0 }, {}, 2 * MS],
]) {
  test(`the clock is found and labels are right: ${name}`, (t) => {
    const requests = load(shape);
    const result = imported(recordingOf(requests), logOf(requests, { shift: 7300 * MS, ...logging }));
    assertMatched(t, result, requests, shares);
    if (logging.drift) assert.ok(Math.abs(result.log.clock_drift + 50) < 2, `${result.log.clock_drift} ppm`);
    else assertOffset(result.log, -7300 * MS, within);
  });
}

test('a quiet, steady load with routes in turn is placed by its small differences, and not on another run', (t) => {
  const cycle = (count) => Object.fromEntries(Array.from({ length: count }, (_, i) => [`route${i}`, [0, (1 + ((i * 7) % count) * 0.1) * MS]]));
  const steady = { rate: 200, dur: 3 * SECOND, pauses: 0, network: 10 * US, noise: 0.05, inTurn: true };
  for (let seed = 1; seed <= (full ? 20 : 1); seed++) {
    for (const shape of [{ work: cycle(3) }, { work: cycle(40) }, { work: cycle(1), rate: 2000, dur: 0.6 * SECOND }]) {
      const [requests, other] = [seed, -seed].map((each) => load({ ...steady, ...shape, seed: each }));
      const recording = recordingOf(requests);
      const result = imported(recording, logOf(requests, { format: 'k6', shift: HOUR + 7300 * MS }));
      assertOffset(result.log, -HOUR - 7300 * MS, 200 * US);
      assertMatched(t, result, requests);
      assertRefused(run(stallview, ['requests', recording, '--requests', logOf(other, { format: 'k6', shift: HOUR })]), /does not overlap/);
    }
  }

  const long = load({ ...steady, work: cycle(1), rate: 10, dur: 200 * SECOND });
  const drifting = imported(recordingOf(long), logOf(long, { format: 'k6', shift: HOUR, drift: 50e-6 }));
  assert.ok(Math.abs(drifting.log.clock_drift + 50) < 2, `${drifting.log.clock_drift} ppm`);
  assertMatched(t, drifting, long);
});

test('a log may outlast the recording, or cover a part of it', (t) => {
  const requests = load({ dur: 40 * SECOND, rate: 500, pauses: 10 });
  const longer = imported(recordingOf(requests, { from: 20 * SECOND, to: 24 * SECOND }), logOf(requests));
  assertOffset(longer.log, -20 * SECOND, MS);
  assertMatched(t, longer, requests);
  assert.ok(longer.log.outside > 17_900);
  assert.equal(sqlValue(longer.database, 'SELECT count(*) FROM requests'), longer.log.count - longer.log.outside);

  const part = imported(recordingOf(requests), logOf(requests.slice(5000, 7000), { shift: -3 * SECOND }));
  assertOffset(part.log, 3 * SECOND, MS);
  assert.ok(part.log.matched >= 1990);
});

test('hosts behind a balancer share a log, and rows for others stay as they are', (t) => {
  const requests = load({ rate: 1000, hosts: 3, dur: 5 * SECOND });
  const result = imported(recordingOf(requests), recordingOf(requests, { host: 1 }), logOf(requests, { shift: 2 * SECOND }));
  assertOffset(result.log, -2 * SECOND, MS);
  assertMatched(t, result, requests, { right: 0.98 });
  const [lone] = sql(result.database, "SELECT count(*) AS n, max(recording_id) AS id FROM requests WHERE source = 'log'");
  assert.deepEqual(lone, { n: requests.length - result.log.matched, id: null });
});

test('the logs of two generators each get their own clock', (t) => {
  const logs = [0, 1].map((odd) => logOf(usual.filter((_, i) => i % 2 === odd), { format: 'k6', shift: odd * 3 * SECOND }));
  const result = imported(usualRecording, '--requests', logs[0], '--requests', logs[1]);
  sql(result.database, 'SELECT * FROM logs').forEach((log, odd) => assertOffset(log, -odd * 3 * SECOND, MS));
  assertMatched(t, result, usual, { matched: 0.98, right: 0.98 });
});

test('a log of another run is refused, however alike', () => {
  for (let seed = 2; seed < (full ? 20 : 3); seed++) {
    for (const [shape, format] of [[{}, 'jmeter'], [{ rate: 500, evenPauses: true }, 'jmeter'], [{}, 'k6seconds'], [flat, 'k6seconds']]) {
      const [mine, other] = [1, seed].map((each) => load({ ...shape, seed: each, dur: 8 * SECOND, users: 2 }));
      const result = run(stallview, ['requests', recordingOf(mine), '--requests', logOf(other, { format, shift: HOUR })]);
      assertRefused(result, /does not overlap the recording: it runs from 2025-03-01 1[45]:.* recording from 2025-03-01 14:00:00.*--log-offset/);
    }
  }
});

test('where the data cannot tell, the plain reading is assumed, and that is said', (t) => {
  const requests = load({ rate: 100, noise: 0, pauses: 0, work: { fast: [1, 2 * MS] } });
  const result = imported(recordingOf(requests), logOf(requests));
  assert.deepEqual([result.log.offset_by, result.log.clock_offset, result.log.clock_error], ['assumed', 0, null]);
  assert.match(result.stderr, /Nothing in the data fixes the offset/);
  assertMatched(t, result, requests);
});

test('without spans, slow requests are lined up with stalls if they can be', () => {
  const requests = load({ pauses: 12 });
  const { log, database } = imported(recordingOf(requests, { spans: false }), logOf(requests, { shift: 7300 * MS }));
  assertOffset(log, -7300 * MS, 20 * MS);
  assert.equal(sqlValue(database, "SELECT count(*) FROM requests WHERE source = 'log'"), requests.length);

  const other = imported(recordingOf(requests, { spans: false }), logOf(load({ seed: 2, pauses: 12 })));
  assert.deepEqual([other.log.offset_by, other.log.clock_offset], ['assumed', 0]);
  assert.match(other.stderr, /the clocks are taken to agree/);
});

test('a flag overrides each finding', (t) => {
  const file = logOf(usual, { shift: 2 * HOUR + 7300 * MS, stamp: 'end', format: 'dated' });
  const given = imported(usualRecording, file, '--log-offset', '-7.3s', '--log-zone', '+02:00', '--log-stamp', 'end');
  const { clock_offset, offset_by, zone, zone_by, stamp_by } = given.log;
  assert.deepEqual([clock_offset, zone, offset_by, zone_by, stamp_by], [-7300 * MS, 7200, 'flag', 'flag', 'flag']);
  assertMatched(t, given, usual);
  const wrong = imported(usualRecording, logOf(usual), '--log-offset=1s');
  assert.equal(wrong.log.clock_offset, SECOND);
  assert.match(wrong.stderr, /The data suggests another offset: [+-]0\.000/);
  for (const flag of ['offset', 'zone', 'stamp', 'dates', 'unit']) {
    assertRefused(run(stallview, ['requests', file, `--log-${flag}`, '7']), new RegExp(`--log-${flag} takes .*, not '7'`), 2);
  }
  assertRefused(run(stallview, ['requests', usualRecording, '--log-stamp', 'end']), /needs a log/, 2);
  assertRefused(run(stallview, ['requests', file, '--requests', file]), /given twice/, 2);
});

test('a log is an input of its own, and is never overwritten', () => {
  const file = logOf(usual.slice(0, 100), { stamp: 'end' });
  const query = 'SELECT min(ts) AS ts, count(*) AS n, max(source) AS source, max(pid) AS pid FROM requests';
  const rows = JSON.parse(view('sql', file, query, '--format', 'json', '--log-stamp', 'end'));
  assert.deepEqual(rows, [{ ts: String(EPOCH + 1_000_000n), n: 100, source: 'log', pid: null }]);
  for (const command of ['summary', 'report', 'requests', 'latency']) assert.ok(view(command, file));
  assert.equal(run(stallview, ['summary', usualRecording, '--requests', file, '-o', file]).status, 1);
  assert.equal(sqlValue(file, 'SELECT count(*) FROM requests'), 100);
});

test('a database takes a log without being written, and the cache follows the log and the flags', () => {
  const { database } = imported(usualRecording);
  const before = fs.readFileSync(database);
  const file = logOf(usual);
  const both = (input, ...flags) =>
    Number(view('sql', input, "SELECT count(*) FROM requests WHERE source = 'both'", '--format', 'csv', '--requests', file, ...flags).split('\n')[1]);
  const whole = imported(database, file);
  assert.deepEqual(matchesOf(whole.database), matchesOf(imported(usualRecording, file).database));
  assert.equal(both(database), whole.log.matched);
  assert.ok(both(database, '--log-offset', '3s') < whole.log.matched / 2);
  fs.copyFileSync(logOf(usual.slice(0, 1000)), file);
  assert.ok(both(database) <= 1000);
  assert.ok(both(whole.database) <= 1000, 'a log that is given again replaces itself');
  assert.ok(before.equals(fs.readFileSync(database)));
});

test('absurd times on either side give an answer or a refusal', () => {
  const random = seeded(1);
  for (let round = 0; round < (full ? 40 : 4); round++) {
    const wild = (bits) => Math.floor(2 ** (random() * bits));
    const recording = new Recording({ sources: ['requests'] });
    const worker = recording.thread('worker');
    const rows = ['timeStamp,elapsed,label'];
    for (let i = 0; i < 200; i++) {
      recording.span(worker, { ts: BigInt(wild(62)), dur: wild(60) });
      rows.push(`${1_740_837_600_000 + wild(40)},${wild(30)},x`);
    }
    const file = path.join(scratch(), 'log.csv');
    fs.writeFileSync(file, `${rows.join('\n')}\n`);
    const result = run(stallview, ['sql', recording.write({ dur: HOUR }), 'SELECT count(*) FROM requests', '--requests', file]);
    if (result.status !== 0) assertRefused(result, /log\.csv/);
  }
});

/** The milliseconds of three small requests under TLS, each read at its time, whose thread wakes another once. */
function pipelined(readTimes, wokenName) {
  const recording = new Recording({ sources: ['requests', 'waits'] });
  const [worker, woken] = ['worker', wokenName].map((name) => recording.thread(name));
  const transfer = (at, until, written) =>
    recording.row('transfer', { ...worker, ts: at * MS, dur: (until - at) * MS, port: 8080, connection: 1, bytes: 60, written, tls: 1 });
  readTimes.forEach((until, i) => transfer(10 + 2 * i, until, 0));
  recording.row('wait', { ...woken, ts: MS, dur: 15 * MS, cause: 'park', idle: 1, waker_kind: 'thread', waker_pid: worker.pid, waker_tid: worker.tid });
  for (const at of [35, 55, 75]) transfer(at, at, 1);
  return sql(recording.write(), 'SELECT dur FROM requests ORDER BY ts').map(({ dur }) => dur / MS);
}

test('pipelined requests are answered in turn, though their thread wakes a compiler or a timer meanwhile', () => {
  assert.deepEqual(pipelined([15, 15, 15], 'C2 CompilerThre'), [25, 43, 61]);
  assert.deepEqual(pipelined([15, 36, 56], 'timer'), [25, 43, 61]);
});

test('a request that an event loop hands out in two steps lasts until the second is answered', () => {
  const recording = new Recording({ sources: ['requests', 'waits'] });
  const [loop, worker] = ['loop', 'worker'].map((name) => recording.thread(name));
  const transfer = (at, written) => recording.row('transfer', { ...loop, ts: at * MS, dur: 0, port: 8080, connection: 1, bytes: 90, written, tls: 1 });
  const rest = (thread, from, to, { pid, tid }) => recording.row('wait', {
    ...thread, ts: from * MS, dur: (to - from) * MS, cause: thread === loop ? 'net_wait' : 'park', idle: 1, waker_kind: 'thread', waker_pid: pid, waker_tid: tid });
  transfer(10, 0);
  for (const at of [12, 21, 60]) transfer(at, 1);
  rest(worker, 1, 11, loop);
  rest(loop, 13, 18, worker);
  rest(worker, 19, 22, loop);
  rest(loop, 23, 58, worker);
  assert.deepEqual(sql(recording.write(), 'SELECT dur FROM requests'), [{ dur: 50 * MS }]);
});
