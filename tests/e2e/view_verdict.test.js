// The verdict on made-up services: what becomes a finding, and how it is told. Times are milliseconds.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertRefused, run, scratch, stallview, view } from '../lib/run.js';
import { EPOCH, MS, PID, Recording } from '../lib/synthetic.js';

const ns = (ms) => Math.round(ms * MS);
const json = (command, input, ...args) => JSON.parse(view(command, input, ...args, '--format', 'json'));
const names = (list) => list.map(({ cause, method }) => `${cause} ${method}`);
const verdictOf = (service, ...args) => json('summary', service.done(), ...args);

const wait = (cause, method, ms, columns) => ({ cause, method, ms, columns });
const burn = (method, ms) => ({ cause: 'on_cpu', method, ms });
const ORDINARY = [burn('app.Order.parse', 1), wait('sleep', 'app.Quota.check', 1)];

/** Requests start 100 ms apart on four threads in turn. A CPU sample falls every 10 ms of running. */
class Service extends Recording {
  log = [];
  at = 100;
  #ran = 0;

  constructor({ spans = true, sources = ['faults', 'cpu', 'waits', 'jvm'] } = {}) {
    super({ sources: spans ? [...sources, 'requests'] : sources });
    this.spans = spans;
    this.pool = [1, 2, 3, 4].map((number) => this.thread(`web-${number}`));
    [this.roller, this.poller, this.vm] = ['roller', 'poller', 'VM Thread'].map((name) => this.thread(name));
    this.fact('jvm.version', '21.0.5+11', PID);
  }

  step(thread, at, { cause, method, ms, columns }) {
    const event = { ...thread, ts: ns(at), dur: ns(ms), stack: method && [method], ...columns };
    if (cause === 'safepoint') this.row('safepoint', { ...event, ...this.vm, operation: 'ThreadDump' });
    else if (cause === 'major_fault') for (let i = 0; i < ms; i++) this.fault(thread, { ...event, ts: ns(at + i), dur: MS, major: 1 });
    else if (cause !== 'on_cpu') this.row('wait', { cause, ...event });
    else for (let i = 0; i < ms; i++) if (++this.#ran % 10 === 0 && method) this.sample(thread, { ts: ns(at + i + 0.5), period: 10 * MS, stack: [method] });
  }

  request(steps, columns) {
    const thread = this.pool[this.log.length % this.pool.length];
    let ms = 0;
    for (const step of steps) {
      this.step(thread, this.at + ms, step);
      ms += step.ms;
    }
    this.log.push(`${(EPOCH + BigInt(ns(this.at))) / 1000n},${ms}`);
    if (this.spans) this.span(thread, { ts: ns(this.at), dur: ns(ms), undivided: 1, brief_blocked: 0, ...columns });
    this.at += 100;
    return this;
  }

  /** `count` ordinary requests, of which some have the further steps that `extra` gives for their number. */
  traffic(count, extra = () => []) {
    for (let i = 0; i < count; i++) this.request([...ORDINARY, ...(extra(i) ?? [])]);
    return this;
  }

  /** Work that uses more CPU, and waits longer, than any cause. */
  background() {
    for (let at = 0; at < this.at; at += 20) this.sample(this.roller, { ts: ns(at + 3), period: 10 * MS, stack: ['app.Metrics.rollUp'] });
    for (let at = 0, i = 0; at < this.at; i++) {
      const ms = 20 + ((i * 37) % 11) ** 2 * 3;
      this.step(this.poller, at, wait('net_wait', 'app.Config.poll', ms));
      at += ms + 1;
    }
    return this;
  }

  done() {
    if (this.input) return this.input;
    this.input = this.write({ dur: ns(this.at + 500) });
    if (this.spans) return this.input;
    const [log, database] = ['log.csv', 'run.db'].map((name) => path.join(scratch(), name));
    fs.writeFileSync(log, `start_us,duration_ms\n${this.log.join('\n')}\n`);
    view('import', this.input, '--requests', log, '--log-offset', '0s', '--log-stamp', 'start', '-o', database);
    return (this.input = database);
  }
}

const LOCK = ['java.util.concurrent.locks.ReentrantLock.lock', 'app.Ledger.post:9'];
function planted(i) {
  if (i % 25 === 7) return [wait('safepoint', null, 35)];
  if (i % 200 === 10) return [wait('major_fault', 'app.Index.load:41', 64, { path: '/data/segments.dat' })];
  if (i === 333) return [wait('park', null, 80, { stack: LOCK })];
  if (i === 444 || i === 644) return [burn('app.Receipt.sign:5', 40)];
  return i === 555 ? [burn(null, 50)] : [];
}
const PLANTED = ['safepoint null', 'major_fault app.Index.load', 'park app.Ledger.post', 'on_cpu app.Receipt.sign'];
const shop = new Service().traffic(1000, planted).background();

/** Its slow requests wait for no other thread, and all their time is known. */
const selfMade = (i) => (i % 50 === 10 ? [wait('major_fault', 'app.Index.load:41', 64, { path: '/data/segments.dat' })] : []);
const reasonsOf = (innocent) => innocent.map(({ method, reason }) => `${method}: ${reason}`);

test('every cause is a finding, by its share of the tail, and a wait for a lock is only located', () => {
  const { findings, verdict } = verdictOf(shop);
  assert.deepEqual(names(findings), PLANTED);
  assert.deepEqual(findings.map((finding) => [finding.requests, finding.each_ns / MS, finding.evidence, finding.inferred]), [
    [40, 35, 'ThreadDump, 40 pauses', false],
    [5, 64, 'segments.dat, 64 faults each', false],
    [1, 80, 'ReentrantLock.lock', false],
    [2, findings[3].each_ns / MS, '4 CPU samples each', false],
  ]);
  const tail = 40 * 35 + 5 * 64 + 80 + 2 * 40 + 50;
  assert.deepEqual([verdict.slow, verdict.explained, verdict.located, verdict.tail_ns / MS], [49, 47, 1, tail]);
  assert.ok(Math.abs(findings[1].tail_share - (5 * 64) / tail) < 1e-5);
  const sum = findings.reduce((all, { tail_share }) => all + tail_share, verdict.unexplained_share);
  assert.ok(sum <= 1 && sum > 0.9999, `shares add up to ${sum}`);
  assert.deepEqual([findings[1].line, findings[1].count, findings[1].total_ns / MS], [41, 320, 320]);
});

test('heavy work is innocent only if no slow request waited for a thread, or a pause, that it could have held up', () => {
  const innocentWith = (step) => reasonsOf(verdictOf(new Service().traffic(1000, (i) => (i === 333 ? step : selfMade(i))).background()).innocent);
  const [waits, runs] = ['app.Config.poll', 'app.Metrics.rollUp'].map((method) => `${method}: on threads that no request waited for`);
  assert.deepEqual(innocentWith([]), [waits, runs]);
  assert.deepEqual(innocentWith([wait('safepoint', null, 35)]), [waits]);
  for (const cause of ['park', 'monitor']) assert.deepEqual(innocentWith([wait(cause, null, 80, { stack: LOCK })]), []);
});

test('with only a log, the same causes are findings, marked inferred in every format', () => {
  const service = new Service({ spans: false }).traffic(1000, planted).background();
  const { findings } = verdictOf(service);
  assert.deepEqual(names(findings).sort(), PLANTED.toSorted());
  assert.ok(findings.every(({ inferred }) => inferred));
  const { innocent } = verdictOf(new Service({ spans: false }).traffic(1000, selfMade).background());
  assert.deepEqual(innocent.map(({ reason }) => reason), Array(2).fill('as common when no request is slow'));
  assert.match(view('summary', service.done()), /^major_fault \(inferred\) +5 /m);
  assert.match(view('summary', service.done(), '--format', 'markdown', '--all'), /^\| park \\?\(inferred\\?\) \| 1 \|/m);
  assert.match(view('requests', service.done()), /park 80.0 ms in Ledger.post:9 \(inferred\)/);
});

test('a background wait that happens to fill a slow request is not inferred to be its cause', () => {
  const service = new Service({ spans: false });
  service.traffic(500, (i) => {
    if (i % 10 === 0) service.step(service.poller, service.at + 1, wait('net_wait', 'app.Config.poll', 60));
    for (let ms = 70; ms < 95; ms += 2) service.step(service.poller, service.at + ms, wait('net_wait', 'app.Config.poll', 1));
    return i === 100 || i % 100 === 55 ? [burn(null, 60)] : [];
  });
  assert.deepEqual(names(verdictOf(service).findings), []);
});

test('estimates take the percentiles again, without one cause', () => {
  const estimates = verdictOf(shop).findings.map(({ estimate }) => [estimate.p99_ns / MS, estimate.p999_ns / MS]);
  assert.deepEqual(estimates.slice(0, 3), [[2, 66], [37, 52], [37, 66]]);
  assert.match(view('summary', shop.done(), '--all'), /If gone: p99 from 37.0 ms to 2.00 ms, p99.9 stays 66.0 ms \(an estimate\)/);
});

test('the first screen has the verdict, and Markdown what a ticket needs', () => {
  const lines = view('summary', shop.done()).split('\n').filter(Boolean).map((line) => line.replace(/ +/g, ' '));
  assert.deepEqual(lines.slice(4, 9), [
    '1,000 requests, p50 2.00 ms, p99 37.0 ms. 49 slow requests: 47 explained, 1 located, 1 not.',
    'A typical request takes 2.00 ms: on_cpu 1.00 ms, sleep 1.00 ms in Quota.check.',
    'CAUSE REQUESTS EACH SHARE WHERE EVIDENCE',
    'safepoint 40 35.0 ms 72.5% (any method) ThreadDump, 40 pauses',
    'major_fault 5 64.0 ms 16.6% Index.load:41 segments.dat, 64 faults each',
  ]);
  assert.match(lines.at(-1), /^0 events lost, 0.0% of stacks incomplete/);
  assert.match(view('summary', shop.done(), '--all'), /^Located: [^]*Ledger.post:9 waited for another thread, which could not be followed/m);
  const acquitting = view('summary', new Service().traffic(1000, selfMade).background().done());
  assert.match(acquitting, /^Busy but innocent: Config.poll .*\n +Metrics.rollUp \(on_cpu about 50.\d s, on threads that no request waited for\)$/m);
  const ticket = view('summary', shop.done(), '--format', 'markdown', '--all').replaceAll('\\', '');
  for (const part of [/^# Safepoints slowed/, /test-host, from 2025-03-01/, /JVM 21.0.5\+11, Linux 6.1.0/, /^\| major_fault \| 5 \|/m, /^- Advice: /m, /^## How far to trust this/m]) {
    assert.match(ticket, part);
  }
});

test('work in every request is innocent, and a stray sample names no method', () => {
  const service = new Service();
  for (let i = 0; i < 500; i++) {
    const extra = { 100: [burn(null, 90)], 200: [wait('file_io', 'app.Log.sync', 70)] }[i] ?? [];
    if (i === 100) service.sample(service.pool[0], { ts: ns(service.at + 50), period: 10 * MS, stack: ['app.Rare.seen'] });
    service.request([burn('app.Order.parse', 5), wait('net_wait', 'app.Db.query', 4), ...extra]);
  }
  const { findings, innocent, verdict } = verdictOf(service);
  assert.deepEqual(names(findings), ['file_io app.Log.sync']);
  assert.deepEqual(reasonsOf(innocent), ['app.Order.parse: as common in fast requests', 'app.Db.query: as common in fast requests']);
  assert.match(verdict.hint, /^No finding explains 5\d% .* too few CPU samples .* -F 999/);
});

test('a call that every request makes is a finding where it took far longer, but a late wake-up is not', () => {
  const service = new Service();
  for (let i = 0; i < 1000; i++) {
    const pause = i % 20 === 7 ? [wait('safepoint', null, 40)] : [];
    service.request([wait('net_wait', 'app.Db.query', i === 500 ? 30 : 2), wait('sleep', 'app.Quota.check', i === 600 ? 30 : 1), ...pause]);
  }
  const { findings } = verdictOf(service);
  assert.deepEqual(names(findings), ['safepoint null', 'net_wait app.Db.query']);
  assert.equal(findings[1].each_ns / MS, 28);
});

test('a sleep of every request is a finding where its lateness is much of the tail', () => {
  const service = new Service();
  for (let i = 0; i < 500; i++) service.request([wait('sleep', 'app.Quota.check', i % 100 === 7 ? 60 : 1)]);
  assert.deepEqual(names(verdictOf(service).findings), ['sleep app.Quota.check']);
});

test('one brief hit is no finding, but many brief hits are a finding', () => {
  function findingsWith(isHit) {
    const service = new Service();
    for (let i = 0; i < 1000; i++) {
      const extra = i === 500 ? [wait('file_io', 'app.Log.sync', 70)] : isHit(i) ? [wait('net_wait', 'app.Cache.get', 1.5)] : [];
      service.request([wait('net_wait', 'app.Db.query', 0.5), ...extra]);
    }
    return names(verdictOf(service).findings);
  }
  assert.deepEqual(findingsWith((i) => i === 7), ['file_io app.Log.sync']);
  assert.deepEqual(findingsWith((i) => i % 125 === 7), ['file_io app.Log.sync', 'net_wait app.Cache.get']);
});

test('a collection is laid to a method only if it began most of many', () => {
  function findingsWith([every, methods]) {
    const service = new Service();
    for (let i = 0; i < 500; i++) {
      if (i % every === 7) service.row('safepoint', { ...service.vm, ts: ns(service.at + 5), dur: ns(40), operation: 'G1CollectForAllocation', stack: [methods[i % methods.length]] });
      service.request([burn('app.Order.parse', 5), ...(i % every === 7 ? [burn(null, 40)] : [])]);
    }
    return names(verdictOf(service).findings);
  }
  const [one, three] = [['app.Report.build'], ['app.Report.build', 'app.Order.parse', 'app.Order.save']];
  assert.deepEqual([[100, one], [25, three], [25, one]].map(findingsWith), [['safepoint null'], ['safepoint null'], ['safepoint app.Report.build']]);
});

test('health checks do not hide a stall', () => {
  const service = new Service();
  for (let i = 0; i < 30; i++) service.request([burn(null, i === 9 ? 30 : 1)]).at += 2000;
  service.step(service.roller, 500, wait('major_fault', 'app.Backup.read', 500));
  const { findings, verdict } = verdictOf(service);
  assert.deepEqual([verdict.basis, names(findings)], ['few_requests', ['major_fault app.Backup.read']]);
});

test('a route that is always slower is why its requests are slow', () => {
  const service = new Service().traffic(400, (i) => (i % 4 ? [] : [wait('sleep', 'app.Report.build', 12 + i / 400)]));
  const { findings, verdict } = verdictOf(service);
  assert.deepEqual(names(findings), ['sleep app.Report.build']);
  assert.equal(verdict.explained, verdict.slow);
});

test('a stall counts once, however many requests queued behind it', () => {
  const service = new Service().traffic(200);
  const [loop] = service.pool;
  service.step(loop, service.at, wait('file_io', 'app.Audit.write', 60));
  service.span(loop, { ts: ns(service.at), dur: ns(61), undivided: 1 });
  for (let i = 1; i <= 3; i++) service.span(loop, { ts: ns(service.at + 5 * i), read_after: ns(61 - 4 * i), dur: ns(62 - 4 * i), undivided: 1 });
  const [finding] = verdictOf(service).findings;
  assert.deepEqual([finding.requests, finding.behind, finding.count, finding.total_ns / MS], [4, 3, 1, 60]);
  assert.match(finding.evidence, /3 queued behind it/);
});

test('one sample names no method, however many requests queued behind it', () => {
  const service = new Service().traffic(200);
  const [loop] = service.pool;
  service.span(loop, { ts: ns(service.at), dur: ns(20), undivided: 1, brief_blocked: 0 });
  service.sample(loop, { ts: ns(service.at + 15), period: 10 * MS, stack: ['app.Rare.seen'] });
  for (let i = 1; i <= 5; i++) service.span(loop, { ts: ns(service.at + i), read_after: ns(20), dur: ns(21), undivided: 1 });
  assert.match(view('requests', service.done()), /on_cpu .* in Rare.seen \(behind\)/);
  assert.deepEqual(names(verdictOf(service).findings), []);
});

test('where every request is slow, the first lines say where the typical one spends its time', () => {
  const service = new Service().traffic(200, () => [wait('net_wait', 'app.Db.query:8', 39)]);
  const { dur_ns, causes: [main] } = verdictOf(service).typical;
  assert.deepEqual([dur_ns / MS, main.cause, main.method, main.dur_ns / MS], [41, 'net_wait', 'app.Db.query', 39]);
  assert.match(view('summary', service.done()).split('\n\n')[1], /A typical request takes 41.0 ms: net_wait 39.0 ms in Db.query:8/);
});

test('a request is as slow as its client found it, and what only the client saw is outside', () => {
  function summaryWith(extra, ...args) {
    const service = new Service().traffic(200, (i) => (i % 20 === 3 ? [wait('run_queue', null, 3)] : []));
    const log = path.join(scratch(), 'log.csv');
    const rows = service.log.map((row, i) => row.replace(/\d+$/, (ms) => Number(ms) + extra(i)));
    fs.writeFileSync(log, `start_us,duration_ms\n${rows.join('\n')}\n`);
    return verdictOf(service, '--requests', log, '--log-offset', '0s', '--log-stamp', 'start', ...args);
  }
  const some = summaryWith((i) => (i % 50 === 7 ? 80 : 0), '--slow', '50ms');
  assert.deepEqual([some.requests.slow, some.requests.max_ns / MS, some.verdict.located, some.verdict.explained], [4, 82, 4, 0]);
  assert.deepEqual([some.findings[0].cause, Math.round(some.findings[0].each_ns / MS)], ['outside', 80]);
  const all = summaryWith(() => 41);
  assert.deepEqual([all.findings[0].cause, all.typical.causes[0].cause, all.typical.causes[0].dur_ns / MS], ['outside', 'outside', 41]);
});

test('the longest of a batch of fast faults is one fault', () => {
  const service = new Service().traffic(200);
  const [thread] = service.pool;
  for (let i = 0; i < 400; i++) {
    const last = i % 4 === 3 && { weight: 240_000, weight_count: 4, stack: ['app.Buffer.fill'] };
    service.fault(thread, { ts: ns(service.at + i / 10), dur: 60_000, ...last });
  }
  service.span(thread, { ts: ns(service.at), dur: ns(41), undivided: 1, brief_blocked: 0 });
  const [{ cause, count, max_ns }] = verdictOf(service).findings;
  assert.deepEqual([cause, count, max_ns], ['minor_fault', 400, 60_000]);
});

test('--slow and the filters choose the requests', () => {
  assert.deepEqual(names(verdictOf(shop, '--slow', '60ms').findings), PLANTED.slice(1, 3));
  assert.deepEqual(names(verdictOf(shop, '--from', '30s', '--to', '40s').findings), [PLANTED[0], PLANTED[2]]);
  const [pauses] = verdictOf(shop, '--thread', 'web-2').findings;
  assert.deepEqual([pauses.cause, pauses.requests, pauses.count, pauses.total_ns / MS], ['safepoint', 10, 10, 350]);
});

test('a stall that touched no slow request is no finding, unless there is no verdict to give', () => {
  function withStall(count, extra) {
    const service = new Service().traffic(count, extra);
    service.step(service.roller, 110, wait('major_fault', 'app.Backup.read', 500));
    return service;
  }
  const slowOnce = (i) => (i === 3 ? [wait('file_io', 'app.Ledger.post', 50)] : []);
  const busy = verdictOf(withStall(100, slowOnce));
  assert.deepEqual([names(busy.findings), names(busy.innocent)[0]], [['file_io app.Ledger.post'], 'major_fault app.Backup.read']);
  for (const [service, basis, words] of [[withStall(5, slowOnce), 'few_requests', /too few to go by/], [withStall(100), 'none_slow', /No request stands out/]]) {
    const { findings, verdict } = verdictOf(service);
    assert.deepEqual([verdict.basis, findings[0].method, findings[0].tail_share], [basis, 'app.Backup.read', null]);
    assert.match(view('summary', service.done()), words);
  }
});

test('time that nothing explains comes with the sources that were off', () => {
  const service = new Service({ sources: ['faults'] });
  for (let i = 0; i < 100; i++) service.request([burn(null, i === 50 ? 90 : 1)]);
  const { findings, verdict } = verdictOf(service);
  assert.deepEqual([findings, verdict.explained, verdict.unexplained_share], [[], 0, 1]);
  assert.match(verdict.hint, /Sources that were off: waits, cpu, jvm\.$/);
});

test('requests gives each its causes, and --id all of one', () => {
  const input = shop.done();
  const rows = json('requests', input);
  for (const { dur, causes } of rows) assert.equal(causes.reduce((sum, cause) => sum + cause.dur, 0), dur);
  assert.deepEqual([rows[0].id, rows[0].cause, rows[0].method, rows[0].causes[0].line], [334, 'park', 'app.Ledger.post', 9]);
  assert.match(view('requests', input), /^ *334 .* park 80.0 ms in Ledger.post:9$/m);
  assert.match(view('requests', input, '--format', 'csv'), /,park,app.Ledger.post,9,80000000,0,"park 80.0 ms in Ledger.post:9; /);
  assert.match(view('requests', input, '--id', '11'), /^major_fault +64.0 ms +97.0% +64 +Index.load:41 .* \/data\/segments.dat\n(.*\n)*sleep +1.00 ms/m);
  assert.deepEqual(json('requests', input, '--id', '2').map(({ id, slow }) => [id, slow]), [[2, 0]]);
  assertRefused(run(stallview, ['requests', input, '--id', '5000']), /there is no request 5000/);
});

test('a bad option is refused before the input is read', () => {
  for (const [command, option] of [['summary', '--slow'], ['report', '--slow'], ['requests', '--port'], ['requests', '--limit'], ['requests', '--id']]) {
    assertRefused(run(stallview, [command, '/no/such/recording', option, 'x']), new RegExp(`${option}: `), 2);
  }
});

test('a request without a time shows none', () => {
  const log = path.join(scratch(), 'results.jtl');
  fs.writeFileSync(log, 'timeStamp,elapsed,label,success\n2001/20/20 12:05:05.123,1425,login,true\n');
  assert.match(view('requests', log), /^id +client +ok +label\n +1 +1.43 s +yes +login\n/);
});

test('the summary opens with the answer, fits a screen, and leaves the rest to --all', () => {
  const text = view('summary', shop.done());
  assert.match(text.replace(/\s+/g, ' '), /^Safepoints slowed 40 requests by 35\.0 ms each, by stopping every thread: ThreadDump\. Fix: Take fewer dumps.* Gain: p99 from 37\.0 ms to about 2\.00 ms\./);
  assert.ok(text.split('\n').length <= 40, text);
  assert.match(text, /^Smaller: .*\(\d\.\d%\)/m);
  assert.doesNotMatch(text, /Price:/);
  const all = view('summary', shop.done(), '--all');
  assert.equal(all.match(/^\d+\. /gm).length, JSON.parse(view('summary', shop.done(), '--format', 'json')).findings.length);
  assert.match(all, /Price:[^]*How far to trust this/);
});

test('innocent work is told only if a profile would have led to it', () => {
  const toldWith = (samples) => {
    const service = new Service().traffic(1000, (i) => (i % 100 === 7 ? [wait('sleep', 'app.Bank.retry', 12)] : []));
    for (let i = 0; i < samples; i++) service.sample(service.roller, { ts: i * 10 * MS, period: 10 * MS, stack: [i % 3 ? 'app.Metrics.rollUp' : 'app.Metrics.flush'] });
    return [[], ['--all']].map((args) => view('summary', service.done(), ...args).match(/Metrics\.\w+/g));
  };
  assert.deepEqual(toldWith(900), [['Metrics.rollUp'], ['Metrics.rollUp', 'Metrics.flush']]);
  assert.deepEqual(toldWith(30), [null, ['Metrics.rollUp']]);
});
