// How made-up requests are split into causes. Times are milliseconds.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { scratch, sql, view } from '../lib/run.js';
import { EPOCH, kernel, MS, PID, Recording, SECOND } from '../lib/synthetic.js';

const ns = (ms) => Math.round(ms * MS);

/** A server with 1,000 requests of 1 ms in its first 10 s. Tests put theirs among them, from 10 s. */
class Server extends Recording {
  log = [];

  constructor(sources = ['faults', 'cpu', 'waits', 'requests']) {
    super({ sources });
    this.hasSpans = sources.includes('requests');
    [this.loop, this.worker, this.other, this.vm] = ['loop', 'worker', 'other', 'VM Thread'].map((name) => this.thread(name));
    for (let i = 0; i < 1000; i++) this.request(this.loop, 10 * i, 1);
  }

  request(thread, at, length, { readAfter = 0, ...columns } = {}) {
    this.log.push(`${(EPOCH + BigInt(ns(at))) / 1000n},${length}`);
    if (this.hasSpans) this.span(thread, { ts: ns(at), dur: ns(length), read_after: ns(readAfter), undivided: 1, ...columns });
    return this;
  }

  wait(thread, at, length, cause, method, columns) {
    return this.row('wait', { ...thread, ts: ns(at), dur: ns(length), cause, stack: method && [method], ...columns });
  }

  pause(at, length) {
    return this.row('safepoint', { ...this.vm, ts: ns(at), dur: ns(length), operation: 'ThreadDump' });
  }

  burn(thread, at, length, method) {
    for (let ms = 5; ms < length; ms += 10) this.sample(thread, { ts: ns(at + ms), period: 10 * MS, stack: [method] });
    return this;
  }

  /** For each request from 10 s, its rows as "cause method ms", with ? if inferred and < if behind. */
  splits() {
    let input = this.write({ dur: 20 * SECOND });
    if (!this.hasSpans) {
      const [log, database] = ['log.csv', 'run.db'].map((name) => path.join(scratch(), name));
      fs.writeFileSync(log, `start_us,duration_ms\n${this.log.join('\n')}\n`);
      view('import', input, '--requests', log, '--log-offset', '0s', '--log-stamp', 'start', '-o', database);
      input = database;
    }
    assert.deepEqual(sql(input, 'SELECT id FROM requests r WHERE dur IS NOT (SELECT sum(dur) FROM request_causes WHERE request_id = r.id)'), []);
    assert.deepEqual(sql(input, 'SELECT * FROM request_causes WHERE to_ts - from_ts < dur'), []);
    const rows = sql(input, `
      SELECT request_id, cause || ifnull(' ' || place, '') || ' ' || round(sum(c.dur) / 1e6) || iif(inferred, '?', '') || iif(behind, '<', '') AS text
      FROM request_causes c LEFT JOIN stacks s ON s.id = c.stack_id
      WHERE request_id > 1000 GROUP BY request_id, cause, place, inferred, behind ORDER BY request_id, sum(c.dur) DESC, cause`);
    const splits = [];
    for (const { request_id, text } of rows) (splits[request_id - 1001] ??= []).push(text.replace('.0', ''));
    return splits.map((parts) => parts.join(', '));
  }
}

test("a request has its own thread's stalls, counted once, and no other thread's", () => {
  const server = new Server();
  const { worker, other } = server;
  server.request(worker, 10000, 60).wait(other, 10000, 60, 'sleep', 'app.Other.nap');
  server.fault(worker, { ts: ns(10001), dur: ns(30), major: 1, path: '/index', stack: ['app.Index.load'] });
  server.row('reclaim', { ...worker, ts: ns(10005), dur: ns(8) });
  server.wait(worker, 10035, 20, 'park', 'app.Pool.take').pause(10040, 4);
  assert.deepEqual(server.splits(), ['major_fault app.Index.load 22, park app.Pool.take 16, on_cpu 10, reclaim app.Index.load 8, safepoint 4']);
});

test('a pause is not blamed for a sleep that outlasts it', () => {
  const server = new Server();
  server.request(server.worker, 10000, 60).wait(server.worker, 10000, 60, 'sleep', 'app.A.nap').pause(10005, 40);
  server.request(server.worker, 11000, 60).wait(server.worker, 11000, 60, 'sleep', 'app.A.nap').pause(11020, 40);
  assert.deepEqual(server.splits(), ['sleep app.A.nap 60', 'safepoint 40, sleep app.A.nap 20']);
});

test('time between stalls is on the CPU only as far as that was measured', () => {
  const server = new Server();
  const { worker } = server;
  server.request(worker, 10000, 52).burn(worker, 10000, 50, 'app.A.hash');
  server.request(worker, 11000, 50, { brief_blocked: ns(40), brief_runnable: ns(4) });
  server.request(worker, 12000, 50).burn(worker, 12000, 10, 'app.A.hash');
  server.request(worker, 13000, 50).burn(worker, 13000, 20, 'app.A.hash');
  server.row('loss', { ts: ns(13000), dur: SECOND, source: 'waits', count: 1 });
  assert.deepEqual(server.splits(), [
    'on_cpu app.A.hash 52',
    'unexplained 40, on_cpu 6, run_queue 4',
    'on_cpu 30, on_cpu app.A.hash 20',
    'unexplained 30, on_cpu app.A.hash 20',
  ]);
});

test('the untimed part of a storm of faults is told from the samples', () => {
  const server = new Server();
  const { worker } = server;
  const stack = ['app.Buffers.grow'];
  server.request(worker, 10000, 50).burn(worker, 10040, 10, stack[0]);
  for (let at = 10000; at < 10040; at += 10) {
    server.fault(worker, { ts: ns(at + 1), dur: ns(5), stack });
    server.sample(worker, { ts: ns(at + 8), period: 10 * MS, stack: [kernel('asm_exc_page_fault'), ...stack] });
  }
  assert.deepEqual(server.splits(), ['minor_fault app.Buffers.grow 44, on_cpu app.Buffers.grow 6']);
});

test('without source waits, a gap is unexplained', () => {
  const server = new Server(['cpu', 'requests']);
  assert.deepEqual(server.request(server.worker, 10000, 50).splits(), ['unexplained 50']);
});

test('requests behind a stall on an event loop are charged to it, and not to the ordinary work of the backlog', () => {
  const server = new Server();
  const { loop } = server;
  for (let i = 0; i < 1000; i++) server.wait(loop, 10 * i, 1, 'sleep', 'app.Usual.nap');
  server.request(loop, 10000, 50).wait(loop, 10000, 50, 'file_io', 'app.Audit.sync');
  for (const [at, read] of [[10010, 10050], [10030, 10051], [10050.5, 10052]]) {
    server.request(loop, at, read - at + 1, { readAfter: read - at }).wait(loop, read, 1, 'sleep', 'app.Usual.nap');
  }
  server.request(loop, 15000, 9, { readAfter: 8 });
  assert.deepEqual(server.splits().map((split) => split.replace(', sleep app.Usual.nap 1', '')), [
    'file_io app.Audit.sync 50',
    'file_io app.Audit.sync 40<',
    'file_io app.Audit.sync 20<, file_io app.Audit.sync 1?<',
    'file_io app.Audit.sync 2?<',
    'queued 8, on_cpu 1',
  ]);
});

test('a virtual thread is followed off its carrier, and one without a carrier is charged to the holder', () => {
  const server = new Server(['faults', 'cpu', 'waits', 'requests']);
  const { worker: carrier } = server;
  server.fact('jvm.carriers', 1, PID).row('source', { pid: PID, source: 'mounts', state: 'on', from_ts: 0, to_ts: 20 * SECOND });
  const mount = (vthread, at, length, columns) => server.row('mount', { ...carrier, vthread, ts: ns(at), dur: ns(length), exact: 1, ...columns });
  server.request(carrier, 10000, 42, { vthread: 7, undivided: 0 });
  mount(7, 10000, 1, { cause: 'park', stack: ['app.Stock.lock'] });
  mount(7, 10041, 1);
  server.request(carrier, 11000, 60, { vthread: 8 }).wait(carrier, 11000, 60, 'sleep', 'app.Audit.write', { vthread: 8, pinned: 'monitor' });
  mount(8, 11000, 60);
  server.request(carrier, 11020, 41, { vthread: 9, readAfter: 40 });
  mount(9, 11060, 1);
  assert.deepEqual(server.splits(), ['park app.Stock.lock 40, unexplained 2', 'pinned app.Audit.write 60', 'pinned app.Audit.write 40<, on_cpu 1']);
});

/** A worker's sleep and its burn, beside a thread that always sleeps and a stall that goes on. */
function plantAcrossThreads(server, request) {
  const { worker, other, loop } = server;
  const decoy = server.thread('decoy');
  for (let at = 0; at < 15000; at += 50) server.wait(decoy, at, 50, 'sleep', 'app.Decoy.nap');
  request(10000, 52).wait(worker, 10001, 50, 'park', 'app.Stock.lock').wait(other, 10010, 90, 'monitor', 'app.Late.enter');
  request(11000, 62).burn(worker, 11001, 60, 'app.Report.render');
  request(12000, 50);
  request(13000, 41).pause(13000, 40);
  return loop;
}

test('across a hand-off a cause is inferred or unexplained, and never certain', () => {
  const server = new Server();
  plantAcrossThreads(server, (at, length) => server.request(server.loop, at, length).wait(server.loop, at + 0.1, length - 0.2, 'net_wait', 'io.Loop.select', { idle: 1 }));
  assert.deepEqual(server.splits(), ['park app.Stock.lock 50?, unexplained 2', 'on_cpu app.Report.render 60?, unexplained 2', 'unexplained 50', 'safepoint 40, unexplained 1']);
});

test('with only a log, every cause is inferred', () => {
  const server = new Server(['faults', 'cpu', 'waits']);
  plantAcrossThreads(server, (at, length) => server.request(null, at, length));
  assert.deepEqual(server.splits(), ['park app.Stock.lock 50?, unexplained 2', 'on_cpu app.Report.render 60?, unexplained 2', 'unexplained 50', 'safepoint 40?, unexplained 1']);
});

test('a wait that every request has is blamed only where nothing else fits', () => {
  const server = new Server(['faults', 'cpu', 'waits']);
  const { loop, worker } = server;
  for (let i = 0; i < 1000; i++) server.wait(loop, 10 * i, 1, 'park', 'app.Front.await');
  server.request(null, 10000, 50).wait(loop, 10000, 50, 'park', 'app.Front.await').wait(worker, 10005, 40, 'file_io', 'app.Audit.sync');
  server.request(null, 11000, 50).wait(loop, 11000, 50, 'park', 'app.Front.await');
  assert.deepEqual(server.splits(), ['file_io app.Audit.sync 40?, unexplained 10', 'park app.Front.await 50?']);
});

test('the rows of random and absurd requests add up', () => {
  let seed = 8;
  const random = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const server = new Server();
  const threads = [server.loop, server.worker, server.other];
  for (let i = 0; i < 1500; i++) {
    const [thread, at, length] = [threads[random(3)], 10000 + random(4000), 1 + random(80)];
    [
      () => server.request(thread, at, length, { readAfter: random(2 * length), undivided: random(2), brief_blocked: ns(random(90)), vthread: random(3) - 1 }),
      () => server.wait(thread, at, length, ['sleep', 'park', 'run_queue'][random(3)], `app.A.m${random(9)}`, { idle: random(5) === 0, vthread: random(3) - 1 }),
      () => server.fault(thread, { ts: ns(at), dur: ns(length / 50), weight: ns(length), weight_count: length }),
      () => server.burn(thread, at, length, `app.A.m${random(9)}`),
      () => server.pause(at, length / 10),
    ][random(5)]();
  }
  server.span(server.loop, { ts: ns(15000), dur: 2n ** 61n }).sample(server.loop, { ts: ns(15001), period: 2n ** 62n });
  assert.ok(server.splits().length > 200);
});
