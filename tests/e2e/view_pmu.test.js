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

/** Misses are per 1,000 instructions. */
const MISSES = { l1: 'L1-dcache-load-misses', llc: 'LLC-load-misses', tlb: 'dTLB-load-misses' };
const HEALTHY = { ipc: 2, l1: 10, llc: 0.2, tlb: 0.1 };
const POOR = { ipc: 0.5, l1: 160, llc: 8, tlb: 20 };

class Jvm extends Recording {
  constructor({ state = 'on', reason, flags, facts, id } = {}) {
    super({ id });
    this.row('source', { source: 'pmu', state, reason, from_ts: 0 });
    this.worker = this.thread('worker-1');
    this.fact('jvm.version', '21.0.4+7', PID);
    const usual = { UseLargePages: false, UseTransparentHugePages: false, UseNUMA: false, AlwaysPreTouch: false, InitialHeapSize: 2 ** 20, MaxHeapSize: 2 ** 30 };
    for (const [name, value] of Object.entries({ ...usual, ...flags })) this.fact(`jvm.flag.${name}`, value, PID);
    const host = { 'thp.enabled': 'madvise', 'thp.defrag': 'madvise', 'host.numa_nodes': 1, 'host.memory_bytes': 2 ** 36 };
    for (const [key, value] of Object.entries({ ...host, ...facts })) this.fact(key, value);
  }

  /** One second of a thread that was on a CPU for the share `busy`, and `counted` in part of that. */
  count(thread, ratios, { second = 0, busy = 1, counted = 1, estimated = 0 } = {}) {
    const enabled_ns = Math.round(busy * SECOND);
    const span = { ...thread, ts: second * SECOND, dur: SECOND, enabled_ns, running_ns: enabled_ns * counted, estimated };
    const { ipc, ...misses } = ratios;
    const add = (event, value) => this.row('counter', { ...span, event, value: Math.round(2e9 * busy * value) });
    add('cycles', 1);
    if (ipc !== null) add('instructions', ipc);
    for (const [name, rate] of Object.entries(misses)) add(MISSES[name], (ipc * rate) / 1000);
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
      ['cache_miss', null, null, null, 1.6e8],
      ['cache_miss', 'app.A.chase', 8, null, 8e6],
      ['tlb_miss', null, null, null, 2e7],
    ],
  );
  assert.equal(findings[1].detail, 'IPC 0.50; as a rule of thumb, under 0.8 is low');
  assert.deepEqual(findings[3].methods, [
    { method: 'app.A.chase', share: 0.75 },
    { method: 'app.A.fast', share: 0.25 },
  ]);
  assert.match(view('summary', input, '--all'), /4\. Cache misses in app\.A\.chase:8\n +LLC misses 8\.00 per 1,000 instructions, an estimated 40% of the cycles/);
  assert.deepEqual(sql(input, "SELECT value FROM counters WHERE event = 'instructions'"), [{ value: 1e9 }]);
});

test('a finding needs the line crossed, enough counts and both events', () => {
  const of = (ratios, options) => {
    const jvm = new Jvm();
    return causes(jvm.count(jvm.worker, ratios, options).write());
  };
  assert.deepEqual(of({ ipc: 0.8, l1: 74, llc: 3.7, tlb: 4.1 }), []);
  assert.deepEqual(of({ ipc: 0.79, l1: 77, llc: 3.9, tlb: 4.3 }), ['low_ipc', 'cache_miss', 'cache_miss', 'tlb_miss']);
  assert.deepEqual(of(POOR, { busy: 0.001 }), []);
  assert.deepEqual(of(POOR, { counted: 0.001 }), []);
  assert.deepEqual(of({ ipc: null }), []);
});

// Counts that their authors published from perf stat. Cycles and instructions come first.
const PUBLISHED = [
  // github.com/KargJonas/tiled-matmul, main.profile: 70% of its "LLC-loads" miss.
  ['Intel, a tiled matrix product', 'x86_64', [4963414681, 11012810078], { 'LLC-loads': 15810416, [MISSES.llc]: 11006799, 'dTLB-loads': 4329049239, [MISSES.tlb]: 306179 }, []],
  // github.com/takenobu-hs/cpu-assembly-examples, x86/linux/E00.perf_expt. Its dTLB-loads are Intel's.
  ['Intel, tlb_miss_few', 'x86_64', [609318688, 901212631], { 'dTLB-loads': 100334179, [MISSES.tlb]: 844 }, []],
  ['Intel, tlb_miss_many', 'x86_64', [2332532859, 910194864], { 'dTLB-loads': 102914279, [MISSES.tlb]: 100014282 }, ['IPC', 'dTLB']],
  // github.com/KeithJH/kinematics-demo, notes/minimal/VectorOfLargeStruct.md: 99% of its "dTLB-loads" miss.
  ['AMD, a prefetched stream', 'x86_64', [33585688938, 138359313230], { 'L1-dcache-loads': 49464605147, [MISSES.l1]: 4941739784, 'dTLB-loads': 77861968, [MISSES.tlb]: 77046097 }, []],
  ['AMD, the same bound by memory', 'x86_64', [41311099209, 26532187446], { 'L1-dcache-loads': 21516761055, [MISSES.l1]: 4957010384, 'dTLB-loads': 78093561, [MISSES.tlb]: 77581999 }, ['IPC', 'L1d']],
  // github.com/malor/podoliaka.org, content/posts/newlines.md, on huge pages: 37% of its "dTLB-loads" miss.
  ['AMD, bound by bandwidth', 'x86_64', [1484131395, 1045862830], { [MISSES.l1]: 156318813, 'dTLB-loads': 37436, [MISSES.tlb]: 13746 }, ['IPC', 'L1d']],
  // plantegg's comparison of branch prediction on several processors.
  ['Kunpeng 920, a sorted sum', 'aarch64', [29716018641, 83666813837], { [MISSES.l1]: 96471779, 'dTLB-loads': 23008097187, [MISSES.tlb]: 3464612 }, []],
  // Arm's learning path top-down-n1. It gives the misses per 1,000 instructions, from runs of their own.
  ['Cortex-A76, stride', 'aarch64', [45157063927, 10002762164], { [MISSES.l1]: 835.7e6, [MISSES.llc]: 1720.8e6, [MISSES.tlb]: 218.9e6 }, ['IPC', 'LLC']],
];

test('published counts of healthy and sick programs get the right findings', () => {
  const fewWalks = ['few walks in few misses of the first level', 'x86_64', [80e9, 200e9], { 'dTLB-loads': 20e6, [MISSES.tlb]: 400e3 }, []];
  for (const [name, arch, [cycles, instructions], counts, expected] of [...PUBLISHED, fewWalks]) {
    const jvm = new Jvm({ facts: { 'host.arch': arch } });
    const span = { ...jvm.worker, ts: 0, dur: SECOND, enabled_ns: SECOND, running_ns: SECOND, estimated: 0 };
    for (const [event, value] of Object.entries({ cycles, instructions, ...counts })) jvm.row('counter', { ...span, event, value });
    assert.deepEqual(summary(jvm.write()).findings.map(({ detail }) => detail.split(' ')[0]), expected, name);
  }
});

test('one busy pool is a finding, with its own methods; a nearly idle one is not', () => {
  const jvm = new Jvm();
  const [index, timer] = [jvm.thread('index-1'), jvm.thread('timer')];
  jvm.count(jvm.worker, HEALTHY).count(index, { ...HEALTHY, ipc: 0.4 }, { busy: 0.5, counted: 0.25, estimated: 1 });
  jvm.count(timer, { ...HEALTHY, ipc: 1, tlb: 20 }, { busy: 0.05 });
  jvm.samples(jvm.worker, 'cycles', 90, 1e6, 'app.A.serve').samples(index, 'cycles', 30, 1e6, 'app.A.index');
  const input = jvm.write();
  const { findings } = summary(input);
  assert.deepEqual(findings.map((f) => [f.cause, f.method, f.threads]), [['low_ipc', 'app.A.index', 'index (0.40)']]);
  assert.match(findings[0].detail, /0\.40 in one pool, and 1\.45 over all threads \(estimated, multiplexed: counted 25% of/);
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
  jvm.count(worker, { ipc: 2, l1: 10 }).count(worker, { ipc: 0.5, l1: 240 }, { second: 1 });
  jvm.count(jvm.thread('<b>-1'), { ipc: 1.25 }, { busy: 0.5, counted: 0.5, estimated: 1 });
  jvm.samples(worker, 'cycles', 30, 3000, 'app.A.hot').samples(worker, 'instructions', 20, 9000, 'app.A.hot');
  jvm.samples(worker, 'cycles', 10, 1000, 'app.A.rare').samples(worker, 'instructions', 2, 1000, 'app.A.rare');
  jvm.samples(worker, 'LLC-load-misses', 20, 45, 'app.A.hot').samples(worker, '<i>', 1, 1, 'app.A.rare');
  await inReport(jvm.write({ dur: 2 * SECOND }), async (page) => {
    assert.deepEqual((await rows(page, '#counters .tab:nth-child(2)')).slice(1), [
      ['worker', '2.00 s', '1.25', '▲ 35% 56.00 per 1,000 instructions', 'not counted', 'not counted'],
      ['<b>', '500 ms', '1.25 estimated, counted 50%', 'too few', 'not counted', 'not counted'],
    ]);
    assert.deepEqual(await rows(page, '#counters .tab:nth-child(3)'), [
      ['app.A.hot', '90.0% of all', '2.00', 'not sampled', '100.0% of all 5.00 per 1,000 instructions', 'not sampled'],
      ['app.A.rare', '10.0% of all', 'too few', 'not sampled', 'too few', 'not sampled'],
    ]);
    const tips = await page.locator('#counters rect[data-tip]').evaluateAll((all) => all.map((bar) => bar.dataset.tip));
    assert.ok(tips.includes('1.50–1.52 s · IPC 0.50') && tips.includes('1.50–1.52 s · L1d misses 60%'), tips.join());
    assert.match((await texts(page, '#counters .caption'))[0], /no dTLB events/);
    assert.deepEqual((await texts(page, '#flames [role=tab]')).slice(4), ['<i>', 'cycles', 'instructions', 'LLC-load-misses']);
    assert.match((await texts(page, '.finding.untimed > summary')).join(), /^Cache missesL1d misses about 35% of the cycles$/);
  });
});

test('without a PMU, one line says why, and there is no number and no warning', async () => {
  const input = new Jvm({ state: 'unavailable', reason: 'a VM without a virtual PMU' }).write();
  const { unavailable, warnings } = summary(input);
  assert.deepEqual([unavailable, warnings], [[{ source: 'pmu', reason: 'a VM without a virtual PMU' }], []]);
  assert.match(view('summary', input, '--all'), /\n +The source pmu was unavailable: a VM without a virtual PMU\.\n/);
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
  assert.match(view('summary', input, '--all'), /Memory compaction in app\.A\.grow:3/);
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
