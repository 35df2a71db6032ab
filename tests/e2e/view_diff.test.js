// stallview diff on made-up runs: its verdicts, rules and formats, and how often it is wrong.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { closeBrowser, hostileNames, inBrowser } from '../lib/browser.js';
import { assertRefused, onlyFull, run, scratch, stallview, view } from '../lib/run.js';
import { EPOCH, MS, PID, Recording, SECOND, US } from '../lib/synthetic.js';

after(closeBrowser);

const LOAD = 'app.Index.load';
const TRIM = 'app.Cache.trim';

/** Uniform numbers between 0 and 1 (mulberry32). */
function seeded(seed) {
  return () => {
    seed = (seed + 0x6d2b79f5) | 0;
    let t = Math.imul(seed ^ (seed >>> 15), seed | 1);
    t ^= t + Math.imul(t ^ (t >>> 7), t | 61);
    return (((t ^ (t >>> 14)) >>> 0) + 0.5) / 2 ** 32;
  };
}

/**
 * A thread pool under random load. `faults` bursts a second, of 100 ms each, make every other
 * request wait for the disk, and each of `pauses` a second stops all requests. `more` adds rows.
 */
function service({ seed = 1, seconds = 20, rate = 150, work = MS, faults = 1, pauses = 0.5, sources, more } = {}) {
  const random = seeded(seed * 7919);
  const exponential = (mean) => Math.round(-Math.log(random()) * mean);
  function times(perSecond, apart = 0) {
    const all = [];
    for (let ts = exponential(SECOND / perSecond); ts < seconds * SECOND; ts += apart + exponential(SECOND / perSecond)) all.push(ts);
    return all;
  }
  const recording = new Recording({ sources: sources ?? ['faults', 'cpu', 'waits', 'jvm', 'requests'] });
  const vm = recording.thread('VM Thread');
  const pool = Array.from({ length: 64 }, (_, i) => recording.thread(`web-${i}`));
  const bursts = times(faults);
  const stops = times(pauses, 100 * MS).map((ts) => ({ ts, dur: Math.round((30 + 40 * random()) * MS) }));
  for (const stop of stops) recording.row('safepoint', { ...vm, ...stop, operation: 'G1CollectFull', stack: [`${TRIM}:88`] });
  times(rate).forEach((ts, i) => {
    const thread = pool[i % pool.length];
    const stop = stops.find((each) => each.ts <= ts && ts < each.ts + each.dur);
    let dur = stop ? stop.ts + stop.dur - ts : 0;
    if (bursts.some((from) => from <= ts && ts < from + 100 * MS) && random() < 0.5) {
      const wait = 5 * MS + exponential(5 * MS);
      recording.fault(thread, { ts: ts + dur, dur: wait, major: 1, path: '/data/index', stack: [`${LOAD}:41`, 'app.Web.serve'] });
      dur += wait;
    }
    dur += Math.round(0.7 * work) + exponential(0.3 * work);
    recording.span(thread, { ts, dur, read_after: 0, undivided: 1, brief_blocked: 0, brief_runnable: 0 });
  });
  more?.(recording, pool[0]);
  return recording.write({ dur: (seconds + 1) * SECOND });
}

/** No requests: one thread with a major fault in each of `methods`, `rate` times a second. */
function batch({ seconds = 10, rate = 10, methods = [LOAD], threshold = MS, more } = {}) {
  const recording = new Recording();
  recording.row('source', { source: 'waits', state: 'on', from_ts: 0, threshold });
  const thread = recording.thread('main');
  for (let i = 0; i < seconds * rate; i++) {
    methods.forEach((method, at) => {
      recording.fault(thread, { ts: (i * SECOND) / rate + at * 3 * MS, dur: 2 * MS, major: 1, stack: [method, 'app.Job.main'] });
    });
  }
  more?.(recording, thread);
  return recording.write({ dur: seconds * SECOND });
}

function log(count, msOf, gapMs = 10, okOf = () => true) {
  const file = path.join(scratch(), 'results.jtl');
  const rows = Array.from({ length: count }, (_, i) => `${Number(EPOCH / BigInt(MS)) + gapMs * i},${msOf(i)},home,${okOf(i)}\n`);
  fs.writeFileSync(file, `timeStamp,elapsed,label,success\n${rows.join('')}`);
  return file;
}

const diff = (...args) => JSON.parse(view('diff', ...args, '--format', 'json'));
const row = ({ changes }, name, method = null) => changes.find((each) => (each.cause ?? each.metric) === name && each.method === method);
const changed = ({ changes }) => changes.filter(({ verdict }) => verdict === 'better' || verdict === 'worse');
const gate = (old, current, ...rules) => run(stallview, ['diff', old, current, ...rules.flatMap((rule) => ['--fail-on', rule])]);

function written(name, ...args) {
  const file = path.join(scratch(), name);
  view('diff', ...args, '-o', file);
  return file;
}

const usual = service();
const again = service({ seed: 2 });
const cured = service({ seed: 3, faults: 0, pauses: 0 });

test('failures lead the diff, however fast they were, and can be rules', () => {
  const healthy = log(2000, () => 20, 10, (i) => i % 500);
  const failing = log(2000, (i) => (i % 100 < 31 ? 1 : 10), 10, (i) => i % 100 >= 31);
  const result = diff(healthy, failing);
  const { metric, unit, before, after: share, verdict } = result.changes[0];
  assert.deepEqual([metric, unit, before, share, verdict, row(result, 'p50').verdict], ['failed', 'share', 0.002, 0.31, 'worse', 'better']);
  assert.match(view('diff', healthy, failing), /^Worse: failed requests \(0\.2% to 31(\.0)?%\)/);
  const statuses = (old, current) => ['failed>1%', 'failed>+1%', 'failed>4'].map((rule) => gate(old, current, rule).status);
  assert.deepEqual([statuses(healthy, failing), statuses(failing, healthy)], [[3, 3, 3], [0, 0, 0]]);
  assert.equal(gate(usual, again, 'failed>0').status, 1);
});

test('one unanswered request breaks every rule on latency', () => {
  const ending = (age) => service({ more: (recording, thread) => {
    recording.row('look', { ts: 21 * SECOND, dur: MS, pid: PID, threshold: 0 });
    recording.span(thread, { ts: 21 * SECOND - age, dur: age, reply_after: null, protocol: 'http', open: 'read' });
  } });
  const [inFlight, hung] = [ending(2 * MS), ending(800 * MS)];
  for (const rule of ['p50>1s', 'p99>50%', 'p99>+1s', 'unanswered>0']) {
    assert.deepEqual([gate(inFlight, hung, rule).status, gate(inFlight, inFlight, rule).status], [3, 0], rule);
  }
  assert.deepEqual([diff(inFlight, hung).changes[0].metric, row(diff(inFlight, hung), 'p99').verdict], ['unanswered', 'unknown']);
});

test('a percentile that is too noisy to judge is not the same', () => {
  const [calm, bursty] = [log(2400, () => 10), log(2400, (i) => (i >= 1000 && i < 1040 ? 500 : 10))];
  const { verdict, reason } = row(diff(calm, bursty), 'p99');
  assert.deepEqual([verdict, gate(calm, bursty, 'p99>10%').status], ['unknown', 1]);
  assert.match(reason, /noisy/);
  assert.match(view('diff', calm, bursty), /^p99 .* unknown/m);
  assert.doesNotMatch(view('diff', calm, bursty), /^No change/);
  assert.match(fs.readFileSync(written('noisy.html', calm, bursty), 'utf8'), /noisy/);
});

test('causes that are gone are better, and worse the other way round', () => {
  for (const [result, verdict] of [[diff(usual, cured), 'better'], [diff(cured, usual), 'worse']]) {
    assert.equal(result.basis, 'in_requests');
    for (const key of [['p99'], ['major_fault'], ['major_fault', LOAD], ['safepoint'], ['safepoint', TRIM]]) {
      assert.equal(row(result, ...key).verdict, verdict, `${key}`);
    }
    for (const name of ['p50', 'monitor']) assert.equal(row(result, name).verdict, 'same');
  }
  const result = diff(usual, cured);
  const [{ ns }] = JSON.parse(view('sql', usual, `SELECT 1.0 * sum(dur) / (SELECT count(*) FROM requests) AS ns
    FROM request_causes WHERE cause = 'major_fault'`, '--format', 'json'));
  const { unit, before, after: left } = row(result, 'major_fault');
  assert.deepEqual([unit, Math.round(before), left], ['ns/request', Math.round(ns), 0]);
  assert.equal(row(result, 'p99').before, JSON.parse(view('sql', usual, `SELECT dur FROM requests ORDER BY dur
    LIMIT 1 OFFSET (SELECT (count(*) * 99 + 99) / 100 - 1 FROM requests)`, '--format', 'json'))[0].dur);
});

test('runs of unequal length and load show no change', () => {
  assert.deepEqual(changed(diff(usual, usual)), []);
  assert.deepEqual(changed(diff(usual, again)), []);
  const result = diff(usual, service({ seed: 4, seconds: 8, rate: 450 }));
  assert.deepEqual(changed(result), []);
  assert.match(result.notes[0].text, /load differs/);
});

test('without requests, causes are per second', () => {
  const short = batch();
  const result = diff(short, batch({ seconds: 40 }));
  const { unit, before, after: later, verdict } = row(result, 'major_fault', LOAD);
  assert.deepEqual([unit, before, later, verdict], ['ns/s', 20 * MS, 20 * MS, 'same']);
  assert.equal(row(result, 'p99'), undefined);
  assert.equal(row(diff(short, batch({ seconds: 5, rate: 20 })), 'major_fault').verdict, 'worse');
});

test('five pauses that are gone are better, but one is too rare to tell', () => {
  const paused = (count) => batch({ more(recording, thread) {
    for (let i = 0; i < count; i++) recording.row('wait', { ...thread, ts: (2000 * i + 550) * MS, dur: 35 * MS, cause: 'sleep', stack: [TRIM] });
  } });
  assert.equal(row(diff(paused(5), batch()), 'sleep', TRIM).verdict, 'better');
  const rare = row(diff(paused(1), batch()), 'sleep');
  assert.deepEqual([rare.verdict, rare.reason], ['same', 'too rare to tell: seen 1 time']);
});

test('filters apply to each run', () => {
  const warming = batch({ more(recording, thread) {
    for (let i = 0; i < 40; i++) recording.fault(thread, { ts: (i * 100 + 50) * MS, dur: 9 * MS, stack: [TRIM] });
  } });
  assert.equal(row(diff(warming, batch()), 'minor_fault').verdict, 'better');
  const result = diff(warming, batch(), '--from', '5s');
  assert.deepEqual(changed(result), []);
  assert.deepEqual(result.runs.map(({ dur }) => dur), [5 * SECOND, 5 * SECOND]);
});

test('what a run did not watch, watched otherwise or lost is unknown', () => {
  const blind = diff(usual, service({ pauses: 0, sources: ['faults', 'cpu', 'waits', 'requests'] }));
  const { verdict, after: value, reason } = row(blind, 'safepoint');
  assert.deepEqual([verdict, value], ['unknown', null]);
  assert.match(reason, /^after, the source jvm was not recorded/);
  assert.equal(row(blind, 'on_cpu').verdict, 'unknown');
  assert.equal(row(blind, 'major_fault').verdict, 'same');

  const coarse = diff(batch(), batch({ threshold: 10 * MS }));
  assert.match(row(coarse, 'monitor').reason, /threshold was 1.00 ms before and 10.0 ms after/);
  assert.equal(row(coarse, 'major_fault').verdict, 'same');

  const lossy = (source) => batch({ more: (recording) => recording.row('loss', { ts: SECOND, dur: MS, source, count: 100, reason: 'full' }) });
  assert.match(row(diff(lossy('faults'), batch()), 'major_fault').reason, /^before, 50% of the events/);
  const stackless = diff(lossy('stacks'), batch());
  assert.deepEqual([null, LOAD].map((method) => row(stackless, 'major_fault', method).verdict), ['same', 'unknown']);
  assert.match(view('diff', batch(), lossy('faults')), /^Unknown: .*major_fault.*: after, 50%/m);
});

test('time on a CPU that only shows under another method is no change', () => {
  const running = (samplesOf) => batch({ methods: [], more(recording, thread) {
    for (let tenth = 0; tenth < 100; tenth++) {
      Object.entries(samplesOf).flatMap(([method, count]) => Array(count).fill(method)).forEach((method, at) =>
        recording.sample(thread, { ts: (100 * tenth + 10 * at) * MS, stack: [method, 'app.Job.main'] }));
    }
  } });
  const old = running({ [LOAD]: 4, [TRIM]: 1 });
  const moved = diff(old, running({ [LOAD]: 1, [TRIM]: 4 }));
  assert.deepEqual(changed(moved), []);
  assert.match(row(moved, 'on_cpu', TRIM).reason, /moved between methods/);
  const grown = diff(old, running({ [LOAD]: 2, [TRIM]: 5 }));
  assert.deepEqual(changed(grown).map(({ method, verdict }) => [method, verdict]), [[null, 'worse'], [TRIM, 'worse']]);
});

test('a stall that moves to another method is named in the headline', () => {
  assert.match(view('diff', batch(), batch({ methods: [TRIM] })), /^Worse: major page faults in app\.Cache\.trim\. Better: major page faults in app\.Index\.load\./);
});

test('settings leave out what differs in every run', () => {
  const configured = (n, facts) => batch({ more(recording) {
    const volatile = { 'process.ports': n, 'cgroup.path': `/pod${n}`, 'recorder.cpu_ns': n, 'jvm.safepoints': n };
    for (const [key, value] of Object.entries({ ...volatile, 'jvm.version': '21', ...facts })) recording.fact(key, value, PID + n);
  } });
  const old = configured(1, { 'thp.enabled': 'always', 'process.command': 'java -Dpool=4 App /tmp/1' });
  const current = configured(2, { 'thp.enabled': 'never', 'jvm.flag.UseNUMA': true, 'process.command': 'java -Dpool=8 App /tmp/2' });
  assert.deepEqual(diff(old, current).settings, [
    { key: 'jvm.flag.UseNUMA', before: null, after: 'true' },
    { key: 'jvm.property.pool', before: '4', after: '8' },
    { key: 'thp.enabled', before: 'always', after: 'never' },
  ]);
});

const quick = log(1000, (i) => 20 + (i % 5));
const slower = log(1000, (i) => 26 + (i % 5));

test('logs compare alone, and too few requests are no change', () => {
  const result = diff(quick, slower);
  assert.deepEqual(['p50', 'p99', 'p999', 'major_fault'].map((name) => row(result, name).verdict), ['worse', 'worse', 'unknown', 'unknown']);
  assert.match(row(result, 'p999').reason, /needs 2,000 requests/);
  assert.match(row(diff(usual, quick), 'p50').reason, /server's times/);
  assert.deepEqual(changed(diff(quick, log(1000, (i) => (i > 500 && i < 550 ? 900 : 20 + (i % 5))))), [], 'one pause');
});

test('each run takes its own log, and work by the clock does not improve with load', () => {
  const [old, current] = [batch(), batch()];
  const result = diff(old, current, '--requests', quick, '--requests', slower);
  assert.deepEqual([result.basis, row(result, 'p50').verdict], ['per_request', 'worse']);
  assert.deepEqual(diff(old, current, '--after-requests', slower, '--before-requests', quick), result);
  assertRefused(run(stallview, ['diff', old, current, '--requests', quick]), /twice/, 2);

  const busier = log(1000, () => 20);
  fs.appendFileSync(busier, fs.readFileSync(quick, 'utf8').replace(/.*\n/, ''));
  const faults = row(diff(old, current, '--requests', quick, '--requests', busier), 'major_fault');
  assert.deepEqual([faults.before / faults.after, faults.verdict], [2, 'same']);

  const halved = log(500, () => 22, 20);
  const waiting = diff(batch({ rate: 100 }), batch({ rate: 100 }), '--requests', log(1000, () => 20), '--requests', halved);
  assert.equal(row(waiting, 'major_fault').verdict, 'worse', 'slower requests, and so fewer');
});

test('requests that were handed off are compared by the time of all threads', () => {
  const recording = new Recording({ sources: ['faults', 'cpu', 'waits', 'jvm', 'requests'] });
  const loop = recording.thread('loop');
  for (let i = 0; i < 300; i++) {
    recording.span(loop, { ts: i * 50 * MS, dur: 5 * MS, read_after: 0, undivided: 0 });
    recording.row('wait', { ...loop, ts: i * 50 * MS + 100 * US, dur: 4800 * US, cause: 'net_wait', idle: 1 });
  }
  const result = diff(usual, recording.write());
  assert.deepEqual([result.basis, row(result, 'unexplained')], ['per_request', undefined]);
});

test('a broken rule exits with 3 and its figures', () => {
  const broken = {
    'p99>10%': /p99 went from [\d.]+ ms to [\d.]+ ms/,
    'p99>+5ms': /p99 went from/,
    'p99.9 > 20ms': /p99.9 is [\d.]+ ms/,
    'major_fault>0': /has \d+ of them/,
    'safepoint>5ms': /the longest of [\d.]+ ms/,
    'major_fault>50%': /major_fault went from 0 to .* per request \(new\)/,
  };
  const result = gate(cured, usual, ...Object.keys(broken), 'p50>10%');
  assert.equal(result.status, 3);
  assert.match(result.stdout, /^Worse: .*p99/);
  const lines = result.stderr.trimEnd().split('\n');
  assert.equal(lines.length, Object.keys(broken).length, result.stderr);
  Object.entries(broken).forEach(([rule, figures], i) => {
    assert.ok(lines[i].includes(`'${rule}' is broken`), lines[i]);
    assert.match(lines[i], figures);
  });
  assert.equal(gate(usual, cured, ...Object.keys(broken)).status, 0);
  assert.equal(gate(usual, again, 'p99>0%', 'safepoint>0%', 'safepoint>100ms', 'monitor>0').status, 0);
  assert.deepEqual(['p50>20%', 'p50>30%'].map((rule) => gate(quick, slower, rule).status), [3, 0]);
});

test('a rule about what was not recorded fails', () => {
  const job = batch();
  for (const rule of ['p99>10%', 'p99>1s', 'safepoint>0', 'safepoint>10%', 'sql>0', 'monitor>100us', 'client_p99>1%']) {
    const result = gate(job, job, rule);
    assert.equal(result.status, 1, rule);
    assert.match(result.stderr, /^stallview: the rule .* cannot be checked: .+\n$/);
  }
  assert.equal(gate(job, job, 'major_fault>0', 'p99>1s').status, 3);
});

test('wrong usage is refused before any input is read', () => {
  for (const rule of ['p99', 'p99>', '>1', 'p98>1%', 'p99>5', 'p99<5ms', 'p99>=5ms', 'p99>-5%', 'p99>1.2.3%', 'low_ipc>0', 'on_cpu>0', 'park>1.5', 'x'.repeat(200)]) {
    assertRefused(gate('absent', 'absent', rule), /--fail-on/, 2);
  }
  assertRefused(run(stallview, ['diff', usual]), /AFTER is missing/, 2);
  assertRefused(run(stallview, ['diff', usual, cured, '--kind', 'cpu']), /FILE\.svg/, 2);
  assertRefused(run(stallview, ['diff', usual, cured, '--kind', 'bogus', '--format', 'svg']), /bogus/, 2);
  assertRefused(run(stallview, ['diff', quick, slower, '-o', slower]), /is the input/);
  assertRefused(run(stallview, ['diff', usual, service({ seconds: 1, sources: ['requests'] }), '--kind', 'cpu', '--format', 'svg']), /cannot compare.*after, the source cpu/);
});

test('the flame graph is scaled, and shows code that vanished', async () => {
  const old = batch({ methods: [LOAD, TRIM] });
  const file = written('diff.svg', old, batch({ seconds: 30, methods: [LOAD, 'app.Fresh.run'] }), '--kind', 'fault');
  const picture = fs.readFileSync(file, 'utf8');
  assert.ok(picture.includes(`class="frame gone"><title>${TRIM} (600 ms before, 0 ns after)`));
  assert.ok(picture.includes(`class="frame steady"><title>${LOAD} (600 ms before, 600 ms after)`));
  await inBrowser(file, {}, async (page) => {
    assert.deepEqual(await page.locator('.frame.new').allTextContents(), ['app.Fresh.run']);
    await page.locator('.frame.gone').hover();
    assert.match(await page.locator('.tooltip').textContent(), /600 ms before, 0 ns after/);
  });
});

test('the page has the verdicts, and names stay text in every format', async () => {
  await inBrowser(written('diff.html', usual, cured), {}, async (page) => {
    assert.match(await page.locator('.headline').textContent(), /^Better: .*p99.*major page faults/);
    assert.deepEqual((await page.locator('.method[data-verdict=better] th').allTextContents()).sort(), [TRIM, LOAD]);
    assert.ok(await page.locator('.frame.gone').first().isVisible());
  });
  const hostile = batch({ methods: hostileNames.map(([bytes]) => Buffer.concat([Buffer.from('app.'), bytes])), more: (recording) => recording.fact('a|<b>', '\x1b[0m*x*') });
  const plain = batch({ methods: [], more: (recording) => recording.fact('host.cpus', 2) });
  await inBrowser(written('diff.html', hostile, plain), {}, async (page) => {
    const shown = await page.locator('.method th').allTextContents();
    assert.deepEqual(shown.sort(), hostileNames.map(([, text]) => `app.${text}`).sort());
  });
  assert.ok(!view('diff', hostile, plain).includes('\x1b'));
  const markdown = fs.readFileSync(written('diff.md', hostile, plain), 'utf8');
  assert.match(markdown, /^## Better/);
  assert.doesNotMatch(markdown, /(?<!\\)<(script|b>)|\*x\*/);
  assert.ok(changed(diff(hostile, plain)).length > hostileNames.length);
});

test('on bursty runs, false alarms are rare and real changes are found', { skip: onlyFull }, (t) => {
  const PAIRS = 60;
  const pairs = Array.from({ length: PAIRS }, (_, i) => ({ seed: 1000 + i, old: service({ seed: 100 + i }) }));
  function share(name, options, holds) {
    const count = pairs.filter(({ old, seed }) => holds(diff(old, service({ seed, ...options })))).length;
    t.diagnostic(`${name}: ${count} of ${PAIRS}`);
    return count / PAIRS;
  }
  const alarmed = (result) => changed(result).length > 0;
  const says = (name, verdict) => (result) => row(result, name).verdict === verdict;
  assert.ok(share('false alarms', {}, alarmed) <= 0.05);
  assert.ok(share('false alarms, a quarter as long at thrice the load', { seconds: 5, rate: 450 }, alarmed) <= 0.1);
  assert.ok(share('faults gone', { faults: 0 }, says('major_fault', 'better')) >= 0.95);
  assert.ok(share('pauses gone', { pauses: 0 }, says('safepoint', 'better')) >= 0.9);
  assert.ok(share('five times the bursts of faults', { faults: 5 }, says('major_fault', 'worse')) >= 0.8);
  assert.ok(share('30% more work', { work: 1300 * US }, says('p50', 'worse')) >= 0.95);
});

test('past the limit of methods, one that BEFORE had is still followed in AFTER', () => {
  const runWith = (others, dur) => {
    const recording = new Recording();
    const thread = recording.thread('batch');
    for (let i = 0; i < others; i++) recording.fault(thread, { ts: i * 10 * US, dur: 5 * US, major: 1, weight: 5 * US, stack: [`app.Other.m${i}`] });
    for (let i = 1; i < 10; i++) recording.fault(thread, { ts: i * SECOND, dur, major: 1, stack: [LOAD] });
    return recording.write({ dur: 10 * SECOND });
  };
  const { changes, notes } = JSON.parse(view('diff', runWith(0, 100 * MS), runWith(20_001, 300 * MS), '--format', 'json'));
  const { before, after: later } = changes.find((change) => change.method === LOAD);
  assert.deepEqual([before, later], [90 * MS, 270 * MS]);
  assert.match(JSON.stringify(notes), /Only the first 20,000 methods/);
});

test('a pause is compared in a method only where a finding would name that method', () => {
  const methodsOf = (operation) => {
    const pauses = (recording, thread) => {
      recording.row('source', { source: 'jvm', state: 'on', from_ts: 0 });
      for (let i = 0; i < 10; i++) recording.row('safepoint', { ...thread, ts: i * SECOND + 20 * MS, dur: 40 * MS, operation, stack: [TRIM] });
    };
    const paused = batch({ more: pauses });
    const { changes } = JSON.parse(view('diff', paused, paused, '--format', 'json'));
    return changes.filter(({ cause, method }) => cause === 'safepoint' && method).map(({ method }) => method);
  };
  assert.deepEqual(methodsOf('G1CollectFull'), [TRIM]);
  assert.deepEqual(methodsOf('G1CollectForAllocation'), []);
});
