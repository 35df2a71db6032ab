// Which stacks are one finding: callers of a shared helper, and CPU time in many leaves. Times are milliseconds.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { view } from '../lib/run.js';
import { MS, Recording } from '../lib/synthetic.js';

const DISPATCH = ['app.Router.dispatch:4', 'java.lang.Thread.run'];
const COUNT = 400;
const summaryOf = (input) => JSON.parse(view('summary', input, '--format', 'json'));
const short = (method) => method.split('.').at(-1);
const found = (input) => summaryOf(input).findings.map(({ method, caller }) => short(method) + (caller ? ` from ${short(caller)}` : '')).sort();

const call = (ms, ...callers) => ({ ms, cause: 'net_wait', stack: ['sun.nio.ch.Net.poll', 'app.Rpc.call:12', ...callers, ...DISPATCH] });
const burn = (ms, ...frames) => ({ ms, stack: [...frames, ...DISPATCH] });

/**
 * A request every 200 ms, with the steps that `stepsOf` gives for its number. A poller calls the helper all the
 * time. With `handsOn`, a worker does the steps, and nothing ties it to the request.
 */
function service(stepsOf, { polls = true, base = [], handsOn = false } = {}) {
  const recording = new Recording({ sources: ['waits', 'requests', 'cpu', 'faults', 'jvm'] });
  const [web, poller, worker] = ['web', 'poller', 'worker'].map((name) => recording.thread(name));
  for (let i = 0; i < COUNT; i++) {
    const ts = (100 + 200 * i) * MS;
    let at = ts;
    for (const { ms, cause, stack } of stepsOf(i).filter(Boolean)) {
      if (cause) recording.row('wait', { ...(handsOn ? worker : web), ts: at, dur: ms * MS, cause, stack: [...stack, ...base] });
      else recording.sample(web, { ts: at + MS / 2, period: ms * MS, stack });
      at += ms * MS;
    }
    recording.span(web, { ts, dur: at - ts, undivided: Number(!handsOn), brief_blocked: 0 });
    if (polls) recording.row('wait', { ...poller, ts: ts + 7 * MS, dur: 199 * MS, cause: 'net_wait', stack: call(0, 'app.Settings.poll:8').stack });
  }
  return recording.write();
}

const USER = call(2, 'app.Shop.loadUser:20');
const withPrices = (i) => [USER, i % 40 === 0 && call(30, 'app.Shop.fetchPrices:30')];

test('a shared helper is the finding of its guilty caller alone, and the others are innocent', () => {
  const input = service(withPrices);
  const { findings: [finding, ...rest], innocent } = summaryOf(input);
  assert.deepEqual([finding.cause, finding.method, finding.callers[0].method, rest], ['net_wait', 'app.Rpc.call', 'app.Shop.fetchPrices', []]);
  assert.deepEqual([finding.count, finding.total_ns, finding.threads], [10, 300 * MS, 'web']);
  assert.deepEqual(innocent.map(({ method, helper }) => [short(method), helper]), [['poll', 'app.Rpc.call'], ['loadUser', 'app.Rpc.call']]);
  assert.match(view('summary', input), /Rpc\.call:12 from Shop\.fetchPrices:30/);
});

test('the guilty caller is found above a second wrapper, and where only overlap ties it to requests', () => {
  const through = (ms, caller) => call(ms, 'app.Client.get:5', caller);
  assert.deepEqual(found(service((i) => [through(2, 'app.Shop.loadUser'), i % 40 === 0 && through(30, 'app.Shop.fetchPrices')], { polls: false })), ['call from fetchPrices']);
  assert.deepEqual(found(service(withPrices, { handsOn: true })), ['call from fetchPrices']);
});

test('callers that a slow server hits alike, or by chance, are one finding', () => {
  const alike = (i) => [call(i % 40 === 0 ? 50 : 2, 'app.Shop.loadUser'), call(i % 40 === 20 ? 50 : 2, 'app.Shop.loadCart')];
  assert.deepEqual(found(service(alike, { polls: false })), ['call']);
  assert.deepEqual(found(service((i) => [call(i % 100 === 0 ? 50 : 2, `app.Shop.route${i % 7}`)], { polls: false })), ['call']);
  const polled = service(alike);
  assert.deepEqual(summaryOf(polled).findings.map(({ count }) => count), [2 * COUNT]);
  assert.match(view('summary', polled), /from Shop\.load\w+ and 1 more/);
});

test('advice on an event loop counts only what held it', () => {
  const { findings: [{ advice_parts }] } = summaryOf(service(withPrices, { base: ['io.netty.channel.nio.NioEventLoop.run'] }));
  const { change, evidence } = advice_parts.find(({ rule }) => rule === 'off_loop');
  assert.match(change, /fetchPrices/);
  assert.match(evidence, /^300 ms .*held event loop web/);
});

test('without requests, that advice still names the caller on the loop', () => {
  const recording = new Recording({ sources: ['waits'] });
  const [loop, poller] = ['loop', 'poller'].map((name) => recording.thread(name));
  recording.row('wait', { ...poller, ts: MS, dur: 900 * MS, cause: 'net_wait', stack: call(0, 'app.Settings.poll').stack });
  recording.row('wait', { ...loop, ts: MS, dur: 300 * MS, cause: 'net_wait', stack: [...call(0, 'app.Shop.fetchPrices').stack, 'io.netty.channel.nio.NioEventLoop.run'] });
  const { change, evidence } = summaryOf(recording.write()).findings[0].advice_parts.find(({ rule }) => rule === 'off_loop');
  assert.match(change, /as app\.Shop\.fetchPrices calls it/);
  assert.match(evidence, /^300 ms of the 1\.20 s/);
});

const LEAVES = ['decode', 'compare', 'hash', 'copy', 'match'].map((name) => `app.Row.${name}:3`);
const PARSE = burn(2, 'app.Order.parse:6');
const scan = (leaves, ms = 10) => leaves.map((leaf) => burn(ms, leaf, 'app.Table.scanTable:40', 'app.Query.run:9'));
const busy = (slowOf, normal = [PARSE]) => service((i) => [...normal, ...(i % 40 === 0 ? slowOf(i / 40) : [])], { polls: false });

test('CPU time in many leaves is one finding, at the deepest caller that holds most of it', () => {
  const { findings: [finding, ...rest] } = summaryOf(busy(() => scan(LEAVES)));
  assert.deepEqual([finding.cause, finding.method, finding.line, finding.callers[0].method, rest], ['on_cpu', 'app.Table.scanTable', 40, 'app.Query.run', []]);
  assert.deepEqual([finding.count, finding.total_ns], [50, 500 * MS]);
  assert.deepEqual(found(busy(() => scan(LEAVES), [PARSE, ...scan(LEAVES, 1)])), ['scanTable'], 'though normal requests scan a little');
});

test('a hot leaf stays the finding, unrelated hot spots stay apart, and no dispatcher gathers', () => {
  const times = (count, step) => Array(count).fill(step);
  assert.deepEqual(found(busy(() => scan(times(5, LEAVES[0])))), ['decode']);
  assert.deepEqual(found(busy(() => scan([...times(3, LEAVES[0]), ...times(3, LEAVES[1])]))), ['compare', 'decode']);
  assert.deepEqual(found(busy((nth) => scan(times(5, LEAVES[nth % 3])))), ['compare', 'decode', 'hash']);
  assert.deepEqual(found(busy((nth) => (nth % 2 ? scan(LEAVES) : times(5, burn(10, 'app.Mail.sign'))))), ['scanTable', 'sign']);
  assert.deepEqual(found(busy(() => LEAVES.slice(0, 3).flatMap((leaf) => times(3, burn(10, leaf))))), ['compare', 'decode', 'hash']);
});

test("a method that spreads out for one small caller does not hide its other callers' hot leaf", () => {
  const forReport = Array(5).fill(burn(10, LEAVES[0], 'app.Table.scanTable:40', 'app.Report.build:5'));
  const [first] = summaryOf(busy((nth) => (nth < 2 ? scan(LEAVES) : forReport))).findings;
  assert.equal(first.method, 'app.Row.decode');
});
