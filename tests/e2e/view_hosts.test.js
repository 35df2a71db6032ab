// Made-up recordings of several hosts in one database. All have the same pid, tids and thread names.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertRefused, run, scratch, stallview, view } from '../lib/run.js';
import { MS, PID, Recording, SECOND } from '../lib/synthetic.js';

const json = (command, input, ...args) => JSON.parse(view(command, input, ...args, '--format', 'json'));
const ODD = 'web-3<b>|';

/** Ten seconds from `at`, with 200 requests of 2 ms. Every `every`th has `stall` for 40 ms more. */
function service(id, host, { stall, every = 40, at = 0, requests = true, more } = {}) {
  const recording = new Recording({ id, host, sources: ['faults', 'cpu', 'waits', ...(requests ? ['requests'] : [])] });
  const thread = recording.thread('exec-1');
  recording.fact('jvm.version', '21.0.5+11', PID);
  for (let i = 0; i < 200; i++) {
    const ts = at + i * 50 * MS + MS;
    const stalls = stall && i % every === 0;
    if (stalls) stall(recording, { ...thread, ts: ts + MS, dur: 40 * MS });
    if (requests) recording.span(thread, { ts, dur: (stalls ? 42 : 2) * MS, undivided: 1, brief_blocked: 0 });
  }
  more?.(recording);
  return recording.write({ dur: at + 10 * SECOND });
}

const faulting = (recording, event) => recording.fault(event, { dur: event.dur, major: 1, path: '/data/index', stack: ['shop.Index.get:7'] });
const sleeping = (recording, event) => recording.row('wait', { ...event, cause: 'sleep', stack: ['shop.Retry.pause:5'] });
const losing = (recording) => recording.row('loss', { ts: SECOND, dur: MS, source: 'faults', count: 7, reason: 'the ring was full' });

function together(...recordings) {
  const file = path.join(scratch(), 'all.db');
  view('import', ...recordings, '-o', file);
  return file;
}

const second = service(2, 'web-2', { stall: sleeping, every: 20, more: losing });
const fleet = together(service(1, 'web-1', { stall: faulting }), second, service(3, ODD), service(4, 'batch', { requests: false }));

test('the table by host gives each its own requests, cause, stalls and losses', () => {
  const { hosts, findings } = json('summary', fleet);
  assert.deepEqual(Object.keys(hosts[0]), ['host', 'recorded_ns', 'requests', 'p50_ns', 'p99_ns', 'slow', 'cause', 'method', 'stalled_ns', 'lost']);
  assert.deepEqual(hosts.map(Object.values), [
    ['web-2', 10 * SECOND, 200, 2 * MS, 42 * MS, 10, 'sleep', 'shop.Retry.pause', 400 * MS, 7],
    ['web-1', 10 * SECOND, 200, 2 * MS, 42 * MS, 5, 'major_fault', 'shop.Index.get', 200 * MS, 0],
    ['batch', 10 * SECOND, null, null, null, null, null, null, 0, 0],
    [ODD, 10 * SECOND, 200, 2 * MS, 2 * MS, 0, null, null, 0, 0],
  ]);
  assert.deepEqual(findings.map(({ cause, requests, hosts }) => [cause, requests, hosts]), [['sleep', 10, 'web-2'], ['major_fault', 5, 'web-1']]);
  assert.match(view('summary', fleet), /^web-1 +10.0 s +200 +2.00 ms +42.0 ms +5 +major_fault +shop.Index.get +200 ms +0$/m);
  assert.match(view('summary', fleet, '--format', 'markdown'), /^\| web-3\\<b\\>\\\| +\|/m);
  assert.equal(json('summary', second).hosts, undefined);
});

test('--host gives what that host\'s recording gives alone', () => {
  const withoutIds = (text) => text.replace(/^\d+,/gm, '');
  for (const command of [['summary', '--format', 'json'], ['latency', '--histogram'], ['flame', '--kind', 'stall', '--format', 'folded'], ['requests', '--format', 'csv']]) {
    const [name, ...args] = command;
    assert.equal(withoutIds(view(name, fleet, ...args, '--host', '*-2')), withoutIds(view(name, second, ...args)), name);
  }
  const section = (id, ...args) => new RegExp(`<section id="${id}".*?</section>`, 's').exec(view('report', ...args))[0];
  for (const id of ['timeline', 'latency', 'flames']) assert.equal(section(id, fleet, '--host', '*-2'), section(id, second), id);
  assert.deepEqual(json('summary', fleet, '--host', 'web-[12]').hosts.map(({ host }) => host), ['web-2', 'web-1']);
  assertRefused(run(stallview, ['summary', fleet, '--host', 'db*']), /no recorded host matches --host; there are batch, web-1/);
});

test('requests are listed and grouped by host', () => {
  const groups = json('latency', fleet, '--by', 'host');
  assert.deepEqual(groups.map(({ key, count, max_ns }) => [key, count, max_ns]), [['web-2', 200, 42 * MS], ['web-1', 200, 42 * MS], [ODD, 200, 2 * MS]]);
  const slow = json('requests', fleet, '--slow', '10ms', '--limit', 'all');
  assert.deepEqual([...new Set(slow.map(({ host, cause }) => `${host} ${cause}`))].sort(), ['web-1 major_fault', 'web-2 sleep']);
});

test('a finding on several hosts says where, and whose settings its advice is for', () => {
  const options = { stall: faulting, requests: false };
  const input = together(service(1, 'web-1', options), service(2, 'web-2', { ...options, every: 20 }), service(3, 'web-2', { ...options, at: 60 * SECOND }));
  const { findings, hosts } = json('summary', input);
  assert.equal(findings[0].hosts, 'web-2 (75%), web-1 (25%); the advice is for the settings of web-2');
  assert.match(findings[0].threads, /3 threads/);
  assert.deepEqual(hosts.map(({ host, cause, stalled_ns }) => [host, cause, stalled_ns]), [['web-2', 'major_fault', 600 * MS], ['web-1', 'major_fault', 200 * MS]]);
  assert.deepEqual(json('summary', input, '--from', '30s').hosts.map(({ host, recorded_ns, stalled_ns }) => [host, recorded_ns, stalled_ns]), [['web-2', 40 * SECOND, 200 * MS], ['web-1', 0, null]]);
});

test('the report has the table, and a lane for each host\'s pool', () => {
  const file = path.join(scratch(), 'report.html');
  const report = (...args) => view('report', fleet, '-o', file, ...args) + fs.readFileSync(file, 'utf8');
  const page = report();
  assert.match(page, /<section id="hosts".*<th [^>]*>web-3&lt;b&gt;\|<\/th>/);
  for (const host of ['web-1', 'web-2']) assert.ok(page.includes(`>${host}: exec</strong>`) && page.includes(`Process 4000 on ${host}`), host);
  assert.doesNotMatch(report('--host', 'web-1'), /id="hosts"|web-2|shop\.Retry/);
});
