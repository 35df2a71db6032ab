// How made-up requests are followed to their roots. Times are milliseconds.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { ns, Server } from '../lib/made_up_server.js';
import { scratch, sql, view } from '../lib/run.js';
import { badlyTiled } from '../lib/score_paths.js';
import { PID, SECOND } from '../lib/synthetic.js';

function imported(...servers) {
  const database = path.join(scratch(), 'run.db');
  view('import', ...servers.map((server) => server.write({ dur: 30 * SECOND })), '-o', database);
  assert.deepEqual(badlyTiled(database), []);
  for (const table of ['request_causes', 'request_roots']) {
    assert.deepEqual(sql(database, `SELECT id FROM requests r WHERE dur IS NOT (SELECT sum(dur) FROM ${table} WHERE request_id = r.id)`), []);
  }
  return database;
}

/** For each slow request, its steps of 1.5 ms or more, as "depth link thread cause method ms", with ? if inferred and < if behind. */
function pathsOf(database) {
  const rows = sql(database, `
    SELECT request_id, printf('%d %s %s %s%s %d', depth, link, ifnull('#' || p.vthread, t.name), cause, ifnull(' ' || substr(place, 5), ''), round(p.dur / 1e6))
           || iif(p.inferred, '?', '') || iif(behind, '<', '') AS text
    FROM request_path p JOIN requests r ON r.id = request_id LEFT JOIN stacks s ON s.id = p.stack_id LEFT JOIN threads t ON t.id = p.thread_id
    WHERE slow AND r.dur > 5e6 AND p.dur >= 1.5e6 ORDER BY request_id, seq`);
  return [...new Set(rows.map((row) => row.request_id))].map((id) => rows.filter((row) => row.request_id === id).map((row) => row.text));
}

test('a wait is explained by its waker, to any depth, and keeps its own place in request_causes', () => {
  const server = new Server();
  const [quotes, pricing, decoy] = server.threads('quotes-1', 'pricing-1', 'decoy');
  server.request(server.http, 10000, 10061).join(server.http, 10000.2, 10060.8, 'Shop.checkout', quotes);
  server.idle(quotes, 9000, 10000.1, server.http).sleep(quotes, 10000.3, 10010, 'Quotes.warm').join(quotes, 10010.2, 10060.6, 'Quotes.get', pricing);
  server.idle(pricing, 9000, 10010.1, quotes).sleep(pricing, 10010.4, 10060.4, 'Pricing.backOff');
  server.sleep(decoy, 10000.2, 10060.7, 'Decoy.nap');
  const database = imported(server);
  assert.deepEqual(pathsOf(database), [['1 waker quotes-1 sleep Quotes.warm 10', '2 waker pricing-1 sleep Pricing.backOff 50']]);
  assert.deepEqual(sql(database, 'SELECT cause FROM request_causes WHERE request_id = 1001 AND dur > 2e6'), [{ cause: 'park' }]);
  assert.deepEqual(sql(database, `
    WITH RECURSIVE way AS (SELECT via_id AS id FROM request_roots WHERE dur > 40e6 UNION ALL SELECT via_id FROM request_waits JOIN way USING (id))
    SELECT place, name FROM way JOIN request_waits w USING (id) JOIN stacks s ON s.id = stack_id JOIN threads t ON t.id = thread_id ORDER BY w.id`),
  [{ place: 'app.Shop.checkout', name: 'quotes-1' }, { place: 'app.Quotes.get', name: 'pricing-1' }]);
});

/** Eight waits in every 1.5 ms, which take 1.2 of them. */
function briefIo(server, thread, from, to, cause, place) {
  for (let at = from + 1.4; at < to; at += 1.5) server.row('brief_io', { ...thread, ts: ns(at), cause, count: 8, total_ns: ns(1.2), max_ns: ns(0.3), stack: [`app.${place}:7`] });
}

const sumsIn = (database, table) => sql(database, `
  SELECT cause || ' ' || cast(round(sum(dur) / 1e6) AS int) AS text FROM ${table} WHERE request_id = 1001 AND dur > 1e6 GROUP BY cause`).map(({ text }) => text);

test('I/O under the threshold is the root behind a wait, also where it goes on all the time', () => {
  const server = new Server();
  const [journal] = server.threads('journal-1');
  server.request(server.http, 10000, 10061).join(server.http, 10000.2, 10060.8, 'Shop.checkout', journal);
  briefIo(server, journal, 0, 10060.8, 'file_io', 'Journal.sync');
  const database = imported(server);
  assert.deepEqual(sumsIn(database, 'request_roots'), ['file_io 49', 'park 11']);
  const [first] = JSON.parse(view('summary', database, '--format', 'json')).findings;
  const runs = Math.ceil((10060.8 - 1.4) / 1.5);
  assert.deepEqual([first.cause, first.method, first.count, first.total_ns, first.max_ns], ['file_io', 'app.Journal.sync', 8 * runs, runs * ns(1.2), ns(0.3)]);
});

test("a request's own I/O under the threshold gets no more than it was blocked for", () => {
  const causesWith = (blocked) => {
    const server = new Server();
    server.request(server.http, 10000, 10060, { brief_blocked: ns(blocked) });
    briefIo(server, server.http, 10000, 10060, 'net_wait', 'Orders.lines');
    return sumsIn(imported(server), 'request_causes');
  };
  assert.deepEqual(causesWith(50), ['net_wait 48', 'on_cpu 10', 'unexplained 2']);
  assert.deepEqual(causesWith(20), ['net_wait 20', 'on_cpu 40']);
});

test("a busy pool's earlier task is a queue, which is charged only with what is unusual in it", () => {
  const server = new Server();
  const [other, pricing] = server.threads('http-2', 'pricing-1');
  for (let at = 0; at < 9990; at += 10) server.idle(pricing, at - 1, at, other).sleep(pricing, at + 0.1, at + 8.9, 'Pricing.lookUp');
  server.idle(pricing, 9989, 9999, other).sleep(pricing, 9999.1, 10009, 'Pricing.lookUp').join(other, 9999, 10009.1, 'Shop.checkout', pricing);
  server.request(server.http, 10000, 10060).join(server.http, 10000.1, 10059.9, 'Shop.checkout', pricing).sleep(pricing, 10009.2, 10059.8, 'Pricing.backOff');
  server.request(other, 10020, 10069).join(other, 10020.1, 10068.9, 'Shop.checkout', pricing).sleep(pricing, 10060, 10068.8, 'Pricing.lookUp');
  assert.deepEqual(pathsOf(imported(server)), [
    ['1 waker pricing-1 pool_queue 9', '1 waker pricing-1 sleep Pricing.backOff 51'],
    ['2 handoff pricing-1 sleep Pricing.backOff 40<', '1 waker pricing-1 sleep Pricing.lookUp 9']]);
});

test('a request moves to the thread that is woken, however short its idle wait, and back', () => {
  const server = new Server();
  const [first, second] = server.threads('worker-1', 'worker-2');
  const { loop } = server;
  server.request(loop, 10000, 10050, { undivided: 0 }).request(loop, 10000.5, 10050.1, { undivided: 0 });
  server.row('wakeup', { ...first, ts: ns(10000), dur: ns(0.1), idle: 1, waker_pid: PID, waker_tid: loop.tid });
  server.idle(second, 9000, 10000.6, loop).idle(loop, 10000.7, 10049.9, first);
  server.sleep(first, 10000.2, 10049.8, 'Mail.send').idle(first, 10050, 11000, loop);
  // The second finds the loop awake, so only the way forward leads to it.
  server.wait(second, 10000.7, 10049.9, 'file_io', 'Journal.sync', 'disk').idle(second, 10050, 11000, loop);
  assert.deepEqual(pathsOf(imported(server)), [['0 handoff worker-1 sleep Mail.send 50'], ['0 handoff worker-2 file_io Journal.sync 49']]);
});

test('a worker that goes from one task to the next without a sign has only inferred steps', () => {
  const server = new Server();
  const [busy, spare] = server.threads('worker-1', 'worker-2');
  const { loop } = server;
  server.idle(busy, 9000, 9990, loop).idle(spare, 9000, 11000, loop).sleep(busy, 10000.2, 10004, 'Cache.trim').sleep(busy, 10004.2, 10009.8, 'Quota.check');
  server.request(loop, 10000, 10010, { undivided: 0 }).idle(loop, 10000.1, 10009.9, busy).idle(busy, 10010, 11000, loop);
  assert.deepEqual(pathsOf(imported(server)), [['0 handoff worker-1 sleep Cache.trim 4?', '0 handoff worker-1 sleep Quota.check 6?']]);
});

test("a lock's queue leads to the holder, and to its owner where a timer ended the wait", () => {
  const server = new Server();
  const [second, third, keeper] = server.threads('http-2', 'http-3', 'keeper');
  server.wait(keeper, 9990, 10080, 'net_wait', 'Flags.refresh', 'network');
  // The one that came last is woken first, and had been busy elsewhere.
  server.sleep(second, 9995, 10060, 'Other.work').enter(second, 10060.1, 10080.1, keeper, keeper);
  server.request(server.http, 10000, 10081).enter(server.http, 10000.1, 10080.2, second);
  server.request(third, 10030, 10081).enter(third, 10030.1, 10080.5, 'timer', keeper);
  assert.deepEqual(pathsOf(imported(server)), [['1 waker keeper net_wait Flags.refresh 80'], ['1 owner keeper net_wait Flags.refresh 50']]);
});

test('a task that was scheduled for later is a sleep, and a waker that is not recorded leaves the wait', () => {
  const server = new Server();
  const [timer] = server.threads('retries-1');
  server.request(server.http, 10000, 10041).join(server.http, 10000.1, 10040.9, 'Shop.retry', timer).idle(timer, 10000.2, 10040.5, 'timer');
  server.request(server.http, 10100, 10131).wait(server.http, 10100.1, 10130.9, 'file_io', 'Log.write', { pid: 77, tid: 77 });
  assert.deepEqual(pathsOf(imported(server)), [['1 waker retries-1 sleep Shop.retry 40'], ['0 own http-1 file_io Log.write 31']]);
});

for (const [where, skew] of [['with the same clock', 0], ['whose clock is 7 s ahead', 7000]]) {
  test(`a call goes on in a host ${where}, and is no user's request`, () => {
    const [front, back] = [new Server(), new Server({ id: 2, host: 'back', pid: 5000 })];
    const [reader, vm] = [...front.threads('selector'), ...back.threads('VM Thread')];
    const call = (from, to, columns) => front.row('client_span', { ...front.http, ts: ns(from), dur: ns(to - from), port: 8080, ...columns });
    front.request(front.http, 10000, 10053).wait(front.http, 10000.2, 10052.8, 'net_wait', 'Stock.ask', 'network');
    call(10000.1, 10052.9, { reader_tid: front.http.tid, reader_thread_id: front.http.thread_id, exchange: 11 });
    back.request(back.http, 10001 + skew, 10052 + skew, { exchange: 11 });
    back.row('safepoint', { ...vm, ts: ns(10001.5 + skew), dur: ns(50), operation: 'GenCollectFull', stack: ['app.Cache.trim'] });
    // No thread waits for the second at its socket.
    front.request(front.http, 10100, 10133).join(front.http, 10100.2, 10132.9, 'Stock.await', reader).idle(reader, 10000, 10132.7, 'network');
    call(10100.1, 10132.8, { reader_tid: reader.tid, reader_thread_id: reader.thread_id, exchange: 12 });
    back.request(back.http, 10101 + skew, 10132 + skew, { exchange: 12 }).sleep(back.http, 10101.5 + skew, 10131.5 + skew, 'Stock.count');
    const database = imported(front, back);
    assert.deepEqual(pathsOf(database), [['1 connection http-1 safepoint Cache.trim 50'], ['2 connection http-1 sleep Stock.count 30']]);
    assert.deepEqual(sql(database, "SELECT DISTINCT pid FROM request_path WHERE link = 'connection'"), [{ pid: 5000 }]);
    assert.deepEqual(sql(database, 'SELECT c.slow, round(p.dur / 1e6) AS ms FROM requests c LEFT JOIN requests p ON p.id = c.parent_id WHERE c.is_call ORDER BY c.id'),
      [{ slow: 0, ms: 53 }, { slow: 0, ms: 33 }]);
  });
}

test('a pause behind an inferred call is inferred too', () => {
  const [front, back] = [new Server(), new Server({ id: 2, host: 'back', pid: 5000 })];
  const [carrier, pricing, selector, vm] = [...front.threads('ForkJoinPool-1-worker-1', 'pricing-1', 'selector'), ...back.threads('VM Thread')];
  front.row('source', { pid: PID, source: 'mounts', state: 'on', from_ts: 0 });
  const mount = (at, more) => front.row('mount', { ...carrier, vthread: 41, ts: ns(at), dur: ns(0.1), exact: 1, ...more });
  mount(10000, { cause: 'park', stack: ['app.Shop.checkout'] }).request(carrier, 10000, 10053.4, { vthread: 41, undivided: 0 });
  front.idle(selector, 9000, 10052.6, 'network').idle(carrier, 10000.2, 10052.7, selector).wait(pricing, 10000.3, 10052.8, 'net_wait', 'Stock.ask', 'network');
  front.row('client_span', { ...pricing, ts: ns(10000.2), dur: ns(52.7), port: 8080, reader_tid: pricing.tid, reader_thread_id: pricing.thread_id, exchange: 11 });
  mount(10053.3);
  back.request(back.http, 10001, 10052, { exchange: 11 });
  back.row('safepoint', { ...vm, ts: ns(10001.5), dur: ns(50), operation: 'GenCollectFull', stack: ['app.Cache.trim'] });
  assert.deepEqual(pathsOf(imported(front, back)), [['2 connection http-1 safepoint Cache.trim 50?']]);
});

test("a later request that wakes a client's selector is not what an earlier one waited for", () => {
  const server = new Server();
  const [other, selector, worker] = server.threads('http-2', 'selector', 'client-1');
  server.request(server.http, 10000, 10050).join(server.http, 10000.2, 10049.9, 'Stock.await', worker);
  server.idle(other, 9000, 9999, server.loop).sleep(other, 10001, 10048, 'Audit.flush').request(other, 10049, 10050.5);
  server.idle(selector, 10001, 10049.2, other).idle(worker, 10001, 10049.4, selector);
  assert.deepEqual(sql(imported(server), `SELECT cause FROM request_path WHERE tid = ${other.tid} AND dur > 1e6 AND NOT inferred`), []);
});

test('while mounts are not watched, the root of a virtual thread is inferred', () => {
  const server = new Server();
  const [carrier, pricing] = server.threads('ForkJoinPool-1-worker-1', 'pricing-1');
  server.request(carrier, 10000, 10050.3, { vthread: 41, undivided: 0 }).sleep(pricing, 10000.2, 10050.2, 'Pricing.backOff');
  assert.deepEqual(sql(imported(server), 'SELECT cause, tid, inferred FROM request_path WHERE dur > 1e6'), [{ cause: 'sleep', tid: pricing.tid, inferred: 1 }]);
});

test("a virtual thread's wait ends when its carrier is woken, and the rest is a wait for a CPU", () => {
  const server = new Server();
  const [carrier, pricing, timer] = server.threads('ForkJoinPool-1-worker-1', 'pricing-1', 'unparker');
  server.row('source', { pid: PID, source: 'mounts', state: 'on', from_ts: 0 });
  const mount = (vthread, at, cause, method) => server.row('mount', { ...carrier, vthread, ts: ns(at), dur: ns(0.1), exact: 1, cause, stack: method && [`app.${method}`] });
  const lacksCpu = (thread, from, to) => server.row('wait', { ...thread, ts: ns(from), dur: ns(to - from), cause: 'run_queue' });
  mount(41, 10000, 'park', 'Shop.checkout').request(carrier, 10000, 10060.1, { vthread: 41, undivided: 0 });
  server.sleep(pricing, 10000.2, 10049.9, 'Pricing.backOff').idle(carrier, 10000.2, 10050, pricing);
  lacksCpu(carrier, 10050, 10059.9);
  mount(41, 10060);
  // A sleep of 2 ms, once on time and once with the thread of the timers kept from its CPU.
  mount(42, 10100, 'sleep', 'Shop.pause').idle(carrier, 10100.2, 10102.05, timer);
  mount(42, 10102.1);
  mount(43, 10200, 'sleep', 'Shop.pause').request(carrier, 10200, 10272.2, { vthread: 43, undivided: 0 }).idle(carrier, 10200.2, 10272, timer);
  lacksCpu(timer, 10202.1, 10271.9);
  mount(43, 10272.1);
  const database = imported(server);
  assert.deepEqual(pathsOf(database), [
    ['1 waker pricing-1 sleep Pricing.backOff 50', '0 own #41 run_queue Shop.checkout 10'],
    ['0 own #43 sleep Shop.pause 2', '0 own #43 run_queue Shop.pause 70']]);
  assert.deepEqual(sql(database, 'SELECT waker_kind, waker_tid FROM waits WHERE unmounted AND waker_kind NOT NULL ORDER BY ts'),
    [{ waker_kind: 'thread', waker_tid: pricing.tid }, { waker_kind: 'timer', waker_tid: null }, { waker_kind: 'timer', waker_tid: null }]);
});

test('the wake-up of a carrier that finds the work taken tells who unparked', () => {
  const server = new Server();
  const [carrier, spare] = server.threads('ForkJoinPool-1-worker-1', 'ForkJoinPool-1-worker-2');
  server.row('source', { pid: PID, source: 'mounts', state: 'on', from_ts: 0 });
  const mount = (vthread, at, more) => server.row('mount', { ...carrier, vthread, ts: ns(at), dur: ns(0.2), exact: 1, ...more });
  mount(41, 10000, { cause: 'park', stack: ['app.Shop.checkout'] });
  mount(42, 10050);
  server.row('wait', { ...spare, ts: ns(10000), dur: ns(50.1), cause: 'park', idle: 1, waker_kind: 'thread', waker_pid: PID, waker_tid: carrier.tid, waker_vthread: 42 });
  mount(41, 10050.3);
  assert.deepEqual(sql(imported(server), 'SELECT waker_kind, waker_vthread FROM waits WHERE vthread = 41'), [{ waker_kind: 'thread', waker_vthread: 42 }]);
});

test("a virtual thread's root is inferred where its carrier was woken for other work just before", () => {
  const server = new Server();
  const [carrier, pricing, selector] = server.threads('ForkJoinPool-1-worker-1', 'pricing-1', 'selector');
  server.row('source', { pid: PID, source: 'mounts', state: 'on', from_ts: 0 });
  const mount = (at, more) => server.row('mount', { ...carrier, vthread: 41, ts: ns(at), dur: ns(0.1), exact: 1, ...more });
  mount(10000, { cause: 'park', stack: ['app.Shop.checkout'] }).request(carrier, 10000, 10050.4, { vthread: 41, undivided: 0 });
  server.idle(selector, 9000, 10049.9, 'network').idle(carrier, 10000.2, 10050, selector).sleep(pricing, 10000.2, 10050.1, 'Pricing.backOff');
  mount(10050.3);
  assert.deepEqual(pathsOf(imported(server)), [['1 overlap pricing-1 sleep Pricing.backOff 50?']]);
});

test('a long path has a step for each root, and wakers that name each other end', () => {
  const server = new Server();
  const [pricing, other] = server.threads('pricing-1', 'other');
  server.request(server.http, 10000, 20000);
  for (let at = 10000; at < 20000; at += 2) {
    server.join(server.http, at + 0.1, at + 1.9, 'Shop.checkout', pricing).sleep(pricing, at + 0.2, at + 1.8, 'Pricing.backOff');
  }
  server.request(server.http, 21000, 21050).join(server.http, 21000, 21050, 'Shop.checkout', other).join(other, 21000, 21049, 'Other.join', server.http);
  const [long, cycle] = pathsOf(imported(server));
  assert.deepEqual([long.length, [...new Set(long)]], [5000, ['1 waker pricing-1 sleep Pricing.backOff 2']]);
  assert.deepEqual(cycle, ['1 waker other park Other.join 49']);
});

test("one request's rows are found without reading those of all, as the page does for each", () => {
  const database = imported(new Server());
  for (const table of ['request_causes', 'request_roots', 'request_path']) {
    const plan = sql(database, `EXPLAIN QUERY PLAN SELECT * FROM ${table} WHERE request_id = 1`).map(({ detail }) => detail);
    assert.match(plan.join(), /USING INDEX request_\w+_rows_key/);
    assert.deepEqual(plan.filter((step) => /^SCAN request_\w*rows/.test(step)), [], table);
  }
});
