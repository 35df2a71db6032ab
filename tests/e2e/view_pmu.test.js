// Hardware counters and compaction in made-up recordings with known values.
import assert from 'node:assert/strict';
import path from 'node:path';
import { after, test } from 'node:test';
import { closeBrowser, inBrowser } from '../lib/browser.js';
import { assertRefused, run, scratch, sql, stallview, view } from '../lib/run.js';
import { MS, PID, Recording, SECOND } from '../lib/synthetic.js';

after(closeBrowser);

const summary = (...args) => JSON.parse(view('summary', ...args, '--format', 'json'));
const causes = (...args) => summary(...args).findings.map((finding) => finding.cause);
const folded = (input, kind) => view('flame', input, '--kind', kind, '--format', 'folded');
const texts = async (page, selector) => (await page.locator(selector).allTextContents()).map((text) => text.trim());
const rows = (page, selector) =>
  page.locator(`${selector} tbody tr`).evaluateAll((all) => all.map((row) => [...row.cells].map((cell) => cell.textContent)));

function inReport(input, use) {
  const file = path.join(scratch(), 'report.html');
  view('report', input, '-o', file);
  return inBrowser(file, {}, use);
}

/** The event under each ratio's line, its count in a second, and the event over it. */
const PAIRS = {
  ipc: ['cycles', 2e9, 'instructions'],
  l1: ['L1-dcache-loads', 1e9, 'L1-dcache-load-misses'],
  llc: ['LLC-loads', 1e7, 'LLC-load-misses'],
  tlb: ['dTLB-loads', 1e9, 'dTLB-load-misses'],
};
const HEALTHY = { ipc: 2, l1: 0.01, llc: 0.002, tlb: 0.001 };
const POOR = { ipc: 0.5, l1: 0.08, llc: 0.2, tlb: 0.02 };

class Jvm extends Recording {
  constructor({ state = 'on', reason, flags, facts, id } = {}) {
    super({ id });
    this.row('source', { source: 'pmu', state, reason, from_ts: 0 });
    this.worker = this.thread('worker-1');
    this.fact('jvm.version', '21.0.4+7', PID);
    const usual = { UseLargePages: false, UseTransparentHugePages: false, UseNUMA: false, AlwaysPreTouch: false };
    for (const [name, value] of Object.entries({ ...usual, ...flags })) this.fact(`jvm.flag.${name}`, value, PID);
    const host = { 'thp.enabled': 'madvise', 'thp.defrag': 'madvise', 'host.numa_nodes': 1 };
    for (const [key, value] of Object.entries({ ...host, ...facts })) this.fact(key, value);
  }

  /** One second of a thread that was on a CPU for the share `busy`, and `counted` in part of that. */
  count(thread, ratios, { second = 0, busy = 1, counted = 1, estimated = 0 } = {}) {
    const enabled_ns = Math.round(busy * SECOND);
    const span = { ...thread, ts: second * SECOND, dur: SECOND, enabled_ns, running_ns: enabled_ns * counted, estimated };
    for (const [name, ratio] of Object.entries(ratios)) {
      const [under, count, over] = PAIRS[name];
      this.row('counter', { ...span, event: under, value: Math.round(count * busy) });
      if (ratio !== null) this.row('counter', { ...span, event: over, value: Math.round(count * busy * ratio) });
    }
    return this;
  }

  samples(thread, event, count, period, method) {
    for (let i = 0; i < count; i++) this.sample(thread, { ts: i * MS, event, period, stack: [method] });
    return this;
  }

  /** A fault that compacts for `ms`, and takes one more. */
  compact(at, ms, method, { huge = 1, result = 'success' } = {}) {
    this.row('compaction', { ...this.worker, ts: at * MS + 1000, dur: ms * MS, result });
    return this.fault(this.worker, { ts: at * MS, dur: (ms + 1) * MS, huge, stack: [method] });
  }
}

test('ratios past a rule of thumb are findings without times, after the others, with their methods', () => {
  const jvm = new Jvm();
  const { worker } = jvm;
  jvm.count(worker, POOR).fault(worker, { ts: 0, dur: 5 * MS, stack: ['app.A.touch'] });
  // The method with the most cycles runs well, and the one with the most samples misses least.
  jvm.samples(worker, 'cycles', 60, 1e6, 'app.A.fast').samples(worker, 'instructions', 60, 2e6, 'app.A.fast');
  jvm.samples(worker, 'cycles', 40, 1e6, 'app.A.chase:7').samples(worker, 'instructions', 20, 2e5, 'app.A.chase:7');
  jvm.samples(worker, 'LLC-load-misses', 50, 100, 'app.A.fast').samples(worker, 'LLC-load-misses', 15, 1000, 'app.A.chase:8');
  jvm.samples(worker, 'dTLB-load-misses', 3, 1000, 'app.A.rare');
  const input = jvm.write();
  const { findings } = summary(input);
  assert.deepEqual(
    findings.map((f) => [f.cause, f.method, f.line, f.total_ns, f.count]),
    [
      ['minor_fault', 'app.A.touch', null, 5 * MS, 1],
      ['low_ipc', 'app.A.chase', 7, null, 2e9],
      ['cache_miss', null, null, null, 8e7],
      ['cache_miss', 'app.A.chase', 8, null, 2e6],
      ['tlb_miss', null, null, null, 2e7],
    ],
  );
  assert.equal(findings[1].detail, 'IPC 0.50; as a rule of thumb, under 0.8 is low');
  assert.deepEqual(findings[3].methods, [
    { method: 'app.A.chase', share: 0.75 },
    { method: 'app.A.fast', share: 0.25 },
  ]);
  assert.match(view('summary', input), /4\. Cache misses in app\.A\.chase:8\n +LLC misses 20\.0% of loads/);
  assert.deepEqual(sql(input, "SELECT value FROM counters WHERE event = 'instructions'"), [{ value: 1e9 }]);
});

test('a finding needs the line crossed, enough counts and both events', () => {
  const of = (ratios, options) => {
    const jvm = new Jvm();
    return causes(jvm.count(jvm.worker, ratios, options).write());
  };
  assert.deepEqual(of({ ipc: 0.8, l1: 0.05, llc: 0.01, tlb: 0.005 }), []);
  assert.deepEqual(of({ ipc: 0.79, l1: 0.051, llc: 0.011, tlb: 0.0051 }), ['low_ipc', 'cache_miss', 'cache_miss', 'tlb_miss']);
  assert.deepEqual(of(POOR, { busy: 0.001 }), []);
  assert.deepEqual(of(POOR, { counted: 0.001 }), []);
  assert.deepEqual(of({ ipc: null, tlb: 0.02 }), ['tlb_miss']);
});

test('one busy pool is a finding, with its own methods; a nearly idle one is not', () => {
  const jvm = new Jvm();
  const [index, timer] = [jvm.thread('index-1'), jvm.thread('timer')];
  jvm.count(jvm.worker, HEALTHY).count(index, { ...HEALTHY, ipc: 0.4 }, { busy: 0.5, counted: 0.25, estimated: 1 });
  jvm.count(timer, { ...HEALTHY, tlb: 0.02 }, { busy: 0.05 });
  jvm.samples(jvm.worker, 'cycles', 90, 1e6, 'app.A.serve').samples(index, 'cycles', 30, 1e6, 'app.A.index');
  const input = jvm.write();
  const { findings } = summary(input);
  assert.deepEqual(findings.map((f) => [f.cause, f.method, f.threads]), [['low_ipc', 'app.A.index', 'index (0.40)']]);
  assert.match(findings[0].detail, /0\.40 in one pool, and 1\.48 over all threads \(estimated, multiplexed: counted 25% of/);
  assert.deepEqual(causes(input, '--thread', 'worker-*'), []);
});

test('advice leaves out what is set, and has one answer to TLB misses with compaction', () => {
  const advice = (options, compacts) => {
    const jvm = new Jvm(options);
    if (compacts) jvm.compact(0, 20, 'app.A.grow');
    return summary(jvm.count(jvm.worker, POOR).write()).findings.flatMap((f) => f.advice).join('\n');
  };
  const usual = advice({});
  assert.match(usual, /flat[^]*false sharing[^]*\+UseTransparentHugePages/);
  assert.doesNotMatch(usual, /NUMA|Alignment|UseLargePages/);
  const facts = { 'host.numa_nodes': 2, 'thp.enabled': 'never', 'jvm.collector': 'G1' };
  assert.match(advice({ facts, flags: { ObjectAlignmentInBytes: 32, MaxHeapSize: 2 ** 30 } }), /\+UseNUMA[^]*ObjectAlignment[^]*\+UseLargePages/);
  assert.doesNotMatch(advice({ facts, flags: { UseNUMA: true, UseLargePages: true } }), /NUMA|Pages/);
  const both = advice({ flags: { UseTransparentHugePages: true } }, true);
  assert.match(both, /AlwaysPreTouch.*both TLB misses and compaction/);
  assert.doesNotMatch(both, /defer|UseTransparentHugePages/);
});

test('each sampled event has its flame graph, and CPU graphs count only CPU samples', () => {
  const jvm = new Jvm();
  jvm.samples(jvm.worker, 'cpu', 3, MS, 'app.A.run').samples(jvm.worker, 'r01d1', 2, 100, 'app.A.load');
  const input = jvm.samples(jvm.worker, 'r01d1', 1, 7, 'app.A.load').write();
  assert.equal(folded(input, 'cpu'), 'app.A.run 3\n');
  assert.equal(folded(input, 'r01d1'), 'app.A.load 207\n');
  assert.match(view('flame', input, '--kind', 'r01d1'), /207 events/);
  assertRefused(run(stallview, ['flame', input, '--kind', 'cycles']), /cycles was not sampled.*--pmu cycles/);
  assertRefused(run(stallview, ['flame', input, '--kind', 'r02']), /not one of cpu, fault, stall, wait, .*r01d1/, 2);
});

test('the report has ratios over time, by pool and by method, with their caveats', async () => {
  const jvm = new Jvm({ state: 'partial', reason: 'no dTLB events' });
  const { worker } = jvm;
  jvm.count(worker, { ipc: 2, l1: 0.01, llc: null }).count(worker, { ipc: 0.5, l1: 0.11, llc: null }, { second: 1 });
  jvm.count(jvm.thread('<b>-1'), { ipc: 1.25 }, { busy: 0.5, counted: 0.5, estimated: 1 });
  jvm.samples(worker, 'cycles', 30, 3000, 'app.A.hot').samples(worker, 'instructions', 20, 9000, 'app.A.hot');
  jvm.samples(worker, 'cycles', 10, 1000, 'app.A.rare').samples(worker, 'instructions', 2, 1000, 'app.A.rare');
  jvm.samples(worker, 'LLC-load-misses', 20, 45, 'app.A.hot').samples(worker, '<i>', 1, 1, 'app.A.rare');
  await inReport(jvm.write({ dur: 2 * SECOND }), async (page) => {
    assert.deepEqual((await rows(page, '#counters .tab:nth-child(2)')).slice(1), [
      ['worker', '2.00 s', '1.25', '▲ 6.00%', 'not counted', 'not counted'],
      ['<b>', '500 ms', '1.25 estimated, counted 50%', 'too few', 'not counted', 'not counted'],
    ]);
    assert.deepEqual(await rows(page, '#counters .tab:nth-child(3)'), [
      ['app.A.hot', '90.0% of all', '2.00', 'not sampled', '100.0% of all 5.00 per 1,000 instructions', 'not sampled'],
      ['app.A.rare', '10.0% of all', 'too few', 'not sampled', 'too few', 'not sampled'],
    ]);
    const tips = await page.locator('#counters rect[data-tip]').evaluateAll((all) => all.map((bar) => bar.dataset.tip));
    assert.ok(tips.includes('1.50–1.52 s · IPC 0.50') && tips.includes('0.50–0.52 s · L1d misses 1.00%'), tips.join());
    assert.match((await texts(page, '#counters .caption'))[0], /no dTLB events/);
    assert.deepEqual((await texts(page, '#flames [role=tab]')).slice(4), ['<i>', 'cycles', 'instructions', 'LLC-load-misses']);
    assert.match((await texts(page, '.finding.untimed > summary')).join(), /^Cache missesL1d misses 6\.00%$/);
  });
});

test('without a PMU, one line says why, and there is no number and no warning', async () => {
  const input = new Jvm({ state: 'unavailable', reason: 'a VM without a virtual PMU' }).write();
  const { unavailable, warnings } = summary(input);
  assert.deepEqual([unavailable, warnings], [[{ source: 'pmu', reason: 'a VM without a virtual PMU' }], []]);
  assert.match(view('summary', input), /\n +The source pmu was unavailable: a VM without a virtual PMU\.\n/);
  assertRefused(run(stallview, ['flame', input, '--kind', 'cycles']), /without a virtual PMU/);
  await inReport(input, async (page) => {
    assert.deepEqual(await texts(page, '#counters > :not(h2), #compaction, .warning'), [
      'Not recorded · the source pmu was unavailable: a VM without a virtual PMU',
    ]);
  });
});

test('compaction leads when it is the largest cause besides faults, and the report tells of each', async () => {
  const make = (reclaim) => {
    const jvm = new Jvm({ flags: { UseTransparentHugePages: true } });
    jvm.compact(0, 8, 'app.A.grow:3').compact(20, 7, 'app.A.copy', { huge: 0, result: 'contended' }).compact(40, 6, 'app.A.fill');
    jvm.row('reclaim', { ...jvm.worker, ts: 60 * MS, dur: reclaim * MS, scope: 'host', stack: ['app.A.read'] });
    for (let i = 0; i < 30; i++) jvm.fault(jvm.worker, { ts: (110 + i * 50) * MS, dur: 40 * MS, stack: [`app.A.m${i}`] });
    return jvm.write();
  };
  const input = make(15);
  const first = summary(input).findings.find((f) => !f.cause.endsWith('_fault'));
  assert.deepEqual([first.cause, first.method, first.total_ns], ['compaction', 'app.A.grow', 8 * MS]);
  assert.match(view('summary', input), /Memory compaction in app\.A\.grow:3/);
  assert.equal(causes(make(41)).find((cause) => !cause.endsWith('_fault')), 'reclaim');
  await inReport(input, async (page) => {
    assert.deepEqual(await rows(page, '#compaction'), [
      ['Got a huge page (success)', '2', '14.0 ms', '8.00 ms'],
      ['Got no huge page (contended)', '1', '7.00 ms', '7.00 ms'],
    ]);
    assert.ok((await texts(page, '#compaction .facts > div')).includes('thp.defragmadvise'));
    assert.deepEqual(await texts(page, '#compaction .list:last-of-type .stall:nth-child(2) > summary > *'), [
      '7.00 ms',
      'Got no huge page',
      'app.A.copy',
      'worker-1',
      'at 0.020 s',
    ]);
  });
});
