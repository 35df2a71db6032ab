// Findings about roots: the way to them, their processes, pools, rivals and other ends. Times are milliseconds.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { ns, Server } from '../lib/made_up_server.js';
import { scratch, sql, view } from '../lib/run.js';
import { MS, PID, Recording, SECOND } from '../lib/synthetic.js';

function imported(...recordings) {
  const database = path.join(scratch(), 'run.db');
  view('import', ...recordings.map((recording) => recording.write({ dur: 30 * SECOND })), '-o', database);
  return database;
}

const json = (command, input, ...args) => JSON.parse(view(command, input, ...args, '--format', 'json'));
const textOf = (input, ...args) => view('summary', input, ...args, '--all').replace(/\s+/g, ' ');
const names = (findings) => findings.map(({ cause, method }) => `${cause} ${method}`);
const rulesOf = (finding) => finding.advice_parts.map(({ rule }) => rule);
const rounded = (list) => list.map((each) => ({ ...each, share: Math.round(100 * each.share) }));

function pageOf(input) {
  const file = path.join(scratch(), 'report.html');
  view('report', input, '-o', file);
  return fs.readFileSync(file, 'utf8');
}

test('a finding is the root, with the waits that lead to it and its callers', () => {
  const server = new Server();
  const [quotes, pricing] = server.threads('quotes-1', 'pricing-3');
  for (let at = 10000; at < 11000; at += 100) {
    server.request(server.http, at, at + 61).join(server.http, at + 0.2, at + 60.8, 'Shop.checkout:8', quotes);
    server.idle(quotes, at - 30, at + 0.3, server.http).join(quotes, at + 0.5, at + 59.5, 'Quotes.get:4', pricing);
    server.idle(pricing, at - 30, at + 0.6, quotes).wait(pricing, at + 0.8, at + 57, 'sleep', null, 'timer', { stack: ['app.Pricing.backOff:7', 'app.Pricing.run:2'] });
  }
  const input = imported(server);
  const { findings, verdict, innocent } = json('summary', input);
  assert.deepEqual(names(findings), ['sleep app.Pricing.backOff']);
  assert.deepEqual(findings[0].via, [
    { cause: 'park', method: 'app.Shop.checkout', line: 8, thread: 'quotes-1' },
    { cause: 'park', method: 'app.Quotes.get', line: 4, thread: 'pricing-3' }]);
  assert.deepEqual([findings[0].callers, findings[0].pid, findings[0].located], [[{ method: 'app.Pricing.run', line: 2 }], PID, false]);
  assert.deepEqual([verdict.explained, verdict.located, innocent], [10, 0, []]);
  const sentence = 'Shop.checkout:8 waited for thread quotes-1, which waited in Quotes.get:4 for thread pricing-3, which slept in Pricing.backOff:7.';
  assert.equal(findings[0].path, sentence);
  assert.ok(textOf(input).split('Slow is')[0].includes(sentence));
  assert.ok(pageOf(input).includes(sentence));
  assert.equal(json('requests', input)[0].method, 'app.Pricing.backOff');
});

test('work in every request stays innocent where it was a small part of a wait, but not a large one', () => {
  const innocentWith = (millis) => {
    const server = new Recording({ sources: ['cpu', 'waits', 'requests'] });
    const [http, keeper] = ['http-1', 'keeper'].map((name) => server.thread(name));
    const sleep = (thread, at, length, method) =>
      server.row('wait', { ...thread, ts: ns(at), dur: ns(length), cause: 'sleep', waker_kind: 'timer', stack: [`app.${method}`] });
    for (let at = 0; at < 10000; at += 10) sleep(http, at + 0.1, 4, 'Quota.check').span(http, { ts: ns(at), dur: ns(5), undivided: 1 });
    for (let count = 0; count < 10; count++) {
      const [at, own] = [10000 + 100 * count, count ? 1 : millis];
      sleep(keeper, at, 60 - own, 'Stock.hold');
      sleep(keeper, at + 60 - own, own, 'Quota.check').span(http, { ts: ns(at), dur: ns(61), undivided: 1 })
        .row('wait', { ...http, ts: ns(at), dur: ns(60), cause: 'monitor', stack: ['app.Stock.take'], awaits: 'lock', lock: 7, owner_tid: keeper.tid });
    }
    return json('summary', imported(server)).innocent.map(({ method }) => method);
  };
  assert.deepEqual([innocentWith(1), innocentWith(20)], [['app.Quota.check'], []]);
});

test("the JVM's housekeeping that mostly waited for a CPU counts as that wait, and a collection does not", () => {
  const findingsWith = (pause) => {
    const server = new Server();
    const [vm] = server.threads('VM Thread');
    for (let at = 10000; at < 11000; at += 100) {
      server.request(server.http, at, at + 61).row('safepoint', { ...vm, ts: ns(at + 0.5), sync_dur: ns(24), dur: ns(60), ...pause });
      for (const [from, length] of [[0.6, 23], [25, 35]]) server.row('wait', { ...vm, ts: ns(at + from), dur: ns(length), cause: 'run_queue', rival: 'cron' });
    }
    return json('summary', imported(server)).findings.map(({ cause, rivals }) => [cause, rivals?.[0]?.name]);
  };
  assert.deepEqual(findingsWith({ operation: 'Cleanup' }), [['run_queue', 'cron']]);
  assert.deepEqual(findingsWith({ operation: 'GenCollectFull', stack: ['app.Cache.trim'] }), [['safepoint', undefined]]);
});

/** Five requests wait at one monitor for a call of its keeper. Each is woken by the one before, 3 ms later. */
function convoy() {
  const server = new Server();
  const [keeper, ...waiters] = server.threads('keeper', 'http-2', 'http-3', 'http-4', 'http-5', 'http-6');
  server.wait(keeper, 9999, 10200, 'net_wait', 'Flags.refresh:5', 'network', { peer: 'server', port: 5432 });
  waiters.forEach((thread, i) => server.request(thread, 10000 + i, 10201 + 3 * i).enter(thread, 10000.1 + i, 10200.5 + 3 * i, waiters[i - 1] ?? keeper, keeper));
  return server;
}

test("a lock's holder is one finding that counts once, and advice goes to the lock too", () => {
  const input = imported(convoy());
  const { findings } = json('summary', input);
  assert.deepEqual(names(findings), ['net_wait app.Flags.refresh']);
  const [root] = findings;
  assert.deepEqual([root.requests, root.count, root.total_ns, root.evidence], [5, 1, 201 * MS, 'port 5432']);
  assert.deepEqual(root.via, [{ cause: 'monitor', method: 'app.Stock.take', line: null, thread: 'keeper' }]);
  assert.deepEqual(rulesOf(root), ['remote_call', 'release_early']);
  assert.deepEqual(sql(input, "SELECT DISTINCT owner, detail FROM stall_details JOIN stalls ON id = stall_id WHERE cause = 'monitor'"),
    [{ owner: 'keeper', detail: 'a monitor, held by keeper' }]);
});

test('a wait that could not be followed is located, even at a line where others were', () => {
  const server = convoy();
  server.request(server.http, 11000, 11150).enter(server.http, 11000.1, 11149.9, 'unknown');
  const input = imported(server);
  const { findings, verdict } = json('summary', input);
  assert.deepEqual(findings.map(({ cause, requests, located }) => [cause, requests, located]), [['net_wait', 5, false], ['monitor', 1, true]]);
  assert.deepEqual([verdict.explained, verdict.located], [5, 1]);
  assert.match(view('summary', input).replace(/\s+/g, ' '), /5 explained, 1 located.* Stock\.take waited for another thread, which could not be followed\./);
});

test('a call is part of its caller, and one topic in two processes is two findings', () => {
  const [front, back] = [new Server(), new Server({ id: 2, host: 'back', pid: 5000 })];
  const pause = (server, at, ms) => server.row('safepoint', { ...server.vm, ts: ns(at), dur: ns(ms), operation: 'G1CollectForAllocation' });
  for (const server of [front, back]) [server.vm] = server.threads('VM Thread');
  front.request(front.http, 10000, 10053).wait(front.http, 10000.2, 10052.8, 'net_wait', 'Stock.ask:3', 'network');
  front.row('client_span', { ...front.http, ts: ns(10000.1), dur: ns(52.8), port: 8081, reader_tid: front.http.tid, reader_thread_id: front.http.thread_id, exchange: 11 });
  pause(back.request(back.http, 10001, 10052, { exchange: 11 }), 10001.5, 50);
  pause(front.request(front.http, 10100, 10131), 10100.5, 30);
  const input = imported(front, back);
  const judged = (...args) => {
    const { findings, requests } = json('summary', input, ...args);
    return [requests.count, ...findings.map(({ cause, pid, via }) => `${cause} ${pid} ${via.length}`)];
  };
  assert.deepEqual(judged(), [2002, 'safepoint 5000 1', 'safepoint 4000 0']);
  for (const filter of [['--pid', '4000'], ['--host', 'test-host']]) assert.deepEqual(judged(...filter), [1002, 'safepoint 5000 1', 'safepoint 4000 0']);
  for (const filter of [['--pid', '5000'], ['--host', 'back']]) assert.deepEqual(judged(...filter), [1001, 'safepoint 5000 0']);
  assert.match(textOf(input), /, process 5000 .*, process 4000 .*Stock\.ask:3 called port 8081, whose process 5000 was paused by G1CollectForAllocation\./);
  const [[caller], [call]] = [json('requests', input), json('requests', input, '--pid', '5000')];
  assert.deepEqual([caller.parent_id, call.parent_id], [null, caller.id]);
  assert.match(view('requests', input, '--id', String(call.id)), /safepoint/);
});

/** One thread takes 8 ms for each request, which it reads when its turn comes. */
function smallPool(arrivals) {
  const recording = new Recording({ sources: ['cpu', 'waits', 'requests'] });
  const [worker, acceptor] = ['worker-1', 'acceptor'].map((name) => recording.thread(name));
  let free = 0;
  for (const at of arrivals) {
    if (at > free) recording.row('wait', { ...worker, ts: ns(free), dur: ns(at - free), cause: 'park', idle: 1, waker_kind: 'thread', waker_pid: PID, waker_tid: acceptor.tid });
    const start = Math.max(at, free);
    free = start + 8;
    recording.row('wait', { ...worker, ts: ns(start + 0.05), dur: ns(7.9), cause: 'sleep', waker_kind: 'timer', stack: ['app.Shop.work:9'] });
    recording.span(worker, { ts: ns(at), dur: ns(free - at), read_after: ns(start - at), undivided: 1 });
  }
  return imported(recording);
}

const times = (count, timeOf) => Array.from({ length: count }, (_, i) => timeOf(i));

test("a pool's queue is a root, with the pool's size, load and work", () => {
  const { findings, verdict } = json('summary', smallPool([...times(500, (i) => 10 + 16 * i), ...times(12, (i) => 4000.5 + i / 10)].sort((a, b) => a - b)));
  assert.deepEqual([names(findings), verdict.explained], [['pool_queue null'], verdict.slow]);
  const { name, size, load, busy_with } = findings[0].pool;
  assert.deepEqual([name, size, Math.round(100 * load)], ['worker', 1, 51]);
  assert.deepEqual(busy_with, [{ cause: 'sleep', method: 'app.Shop.work', line: 9, share: 1 }]);
  assert.match(findings[0].advice[0], /^Give pool worker more than its 1 thread, or shorten its tasks, above all app\.Shop\.work:9/);
});

test('a queue that every request stands in is the first finding, though there is no tail', () => {
  const input = smallPool([...times(5, (i) => 10 + i / 10), ...times(500, (i) => 18 + 8 * i)]);
  const { findings: [first], verdict } = json('summary', input);
  assert.deepEqual([verdict.basis, first.cause, first.pool.name, first.pool.load], ['none_slow', 'pool_queue', 'worker', 1]);
  assert.match(textOf(input), /1\. Waits for a thread of a pool: worker .* in 504 requests.* Pool: 1 thread, 100% busy/);
  assert.match(pageOf(input), /Requests queued for pool worker \(1 thread, 100% busy\)/);
});

for (const [thread, name, kind, rule] of [
  [null, 'backup', 'process', 'move_neighbour'], ['C2 CompilerThread0', 'JIT compiler', 'compiler', 'warm_compiler'],
  ['G1 Conc#0', 'garbage collector', 'collector', 'collect_less'], ['render-2', 'render', 'pool', 'smaller_pool'],
]) {
  test(`a wait for a CPU names its rival, of kind ${kind}`, () => {
    const server = new Server();
    const cgroup = thread ? {} : { cgroup: '/batch' };
    const rival = thread ? { rival_tid: server.threads(thread)[0].tid } : { rival: name, rival_cgroup: cgroup.cgroup };
    const waits = (at, columns) => server.row('wait', { ...server.http, ts: ns(at), dur: 50 * MS, cause: 'run_queue', ...columns });
    [rival, rival, rival, { rival: 'cron' }, {}].forEach((columns, i) => waits(10000.5 + 100 * i, columns).request(server.http, 10000 + 100 * i, 10051 + 100 * i));
    // No request met this one.
    waits(12000, { rival: 'cron', dur: SECOND });
    const [finding] = json('summary', imported(server)).findings;
    assert.deepEqual(rounded(finding.rivals), [{ name, kind, share: 60, ...cgroup }, { name: 'cron', kind: 'process', share: 20 }, { name: null, kind: 'unknown', share: 20 }]);
    assert.deepEqual(rulesOf(finding), [rule]);
  });
}

test('a hypervisor leads over the pool whose backlog it left, once it has a real share', () => {
  const summaryOf = (stolen, isHandedOff) => {
    const server = new Server();
    const [{ tid }, pricing] = server.threads('render-2', 'pricing-1');
    for (let i = 0; i < 10; i++) {
      const at = 10000 + 100 * i;
      server.request(server.http, at, at + 51);
      if (isHandedOff) server.join(server.http, at + 0.2, at + 50.8, 'Shop.checkout:8', pricing).idle(pricing, at - 30, at + 0.3, server.http);
      server.row('wait', { ...(isHandedOff ? pricing : server.http), ts: ns(at + 0.5), dur: 50 * MS, cause: 'run_queue', rival_tid: i < stolen ? -1 : tid });
    }
    const input = imported(server);
    return { ...json('summary', input).findings[0], text: textOf(input) };
  };
  const [much, little] = [summaryOf(3), summaryOf(1)];
  assert.deepEqual(rounded(much.rivals), [{ name: 'render', kind: 'pool', share: 70 }, { name: 'hypervisor', kind: 'hypervisor', share: 30 }]);
  assert.deepEqual([rulesOf(much), rulesOf(little)], [['own_cpus'], ['smaller_pool']]);
  assert.match(much.text, /on their own threads: the hypervisor had the CPU \(30%\)/);
  assert.match(summaryOf(3, true).text, /for thread pricing-1, which waited for a CPU while the hypervisor had it.*the hypervisor had the CPU \(30%\)/);
});

test('a virtual thread that is ready has the rival of its carrier', () => {
  const server = new Server();
  const [carrier, pricing] = server.threads('ForkJoinPool-1-worker-1', 'pricing-1');
  server.row('source', { pid: PID, source: 'mounts', state: 'on', from_ts: 0 });
  const mount = (at, columns) => server.row('mount', { ...carrier, vthread: 41, ts: ns(at), dur: ns(0.1), exact: 1, ...columns });
  mount(10000, { cause: 'park', stack: ['app.Shop.checkout'] }).request(carrier, 10000, 10072.1, { vthread: 41, undivided: 0 });
  server.idle(carrier, 10000.2, 10002, pricing).row('wait', { ...carrier, ts: ns(10002), dur: ns(69.9), cause: 'run_queue', rival: 'backup' });
  const [finding] = json('summary', imported(mount(10072))).findings;
  assert.deepEqual([finding.cause, finding.rivals[0].name, rulesOf(finding)], ['run_queue', 'backup', ['move_neighbour']]);
});

test('a wait on a descriptor says its other end, also inside a traced call', () => {
  const server = new Server();
  const file = { peer: 'file', path: '/data/log.1', device: 'vda', io_throttled: 1 };
  const waits = (at, ms, ...rest) => server.request(server.http, at, at + ms + 1).wait(server.http, at + 0.5, at + ms + 0.5, ...rest);
  waits(10000, 90, 'file_io', 'Log.print', 'unknown', { peer: 'standard output' });
  waits(10100, 80, 'file_io', 'Journal.sync', 'disk', file);
  waits(10200, 70, 'file_io', 'Journal.write', 'disk', file);
  server.row('trace', { ...server.http, ts: ns(10200.4), dur: ns(70.2), source: 'files', name: 'write', text: file.path, count: 1, stack: ['app.Journal.write'] });
  waits(10300, 60, 'net_wait', 'Bank.ask', 'network', { peer: 'server', port: 443 });
  const { findings } = json('summary', imported(server));
  const throttled = ['/data/log.1 on vda, throttled by a cgroup', 'io_limit'];
  assert.deepEqual(findings.map((finding) => [finding.detail, rulesOf(finding)[0]]), [['standard output', 'drain_output'], throttled, throttled, ['port 443', 'remote_call']]);
  assert.deepEqual(findings[1].peer, { kind: 'file', port: null, path: '/data/log.1', device: 'vda', io_throttled: true });
});

test('advice about an event loop quotes only the time that held it', () => {
  const server = new Server();
  const [loop, pricing] = server.threads('netty-1', 'pricing-1');
  const onLoop = (method) => ({ stack: [`app.${method}`, 'io.netty.channel.nio.NioEventLoop.run'] });
  server.request(server.http, 10000, 10301).sleep(server.http, 10000.5, 10300.5, 'Mail.send');
  server.request(loop, 11000, 11101).wait(loop, 11000.5, 11100.5, 'sleep', null, 'timer', onLoop('Mail.send'));
  server.request(loop, 12000, 12051).wait(loop, 12000.5, 12050.5, 'park', null, pricing, { awaits: 'task', lock: 9, ...onLoop('Shop.checkout:8') });
  server.sleep(pricing, 12000.6, 12050.4, 'Pricing.backOff');
  const [own, awaited] = json('summary', imported(server)).findings.map(({ advice }) => advice[0]);
  assert.match(own, /100 ms of the 400 ms .*held event loop netty-1/);
  assert.match(awaited, /^Do not wait on the event loop \(app\.Shop\.checkout:8\).*netty-1.* 50\.0 ms in all/);
});
