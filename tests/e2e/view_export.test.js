// stallview export, on made-up recordings.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { readProfile, readTrace } from '../lib/protobuf.js';
import { assertRefused, full, output, run, scratch, stallview, view } from '../lib/run.js';
import { EPOCH, java, kernel, MS, PID, Recording, SECOND, US } from '../lib/synthetic.js';

/** Each piece of code is [address, size, name, from, to, pid], with times in seconds. */
function recordingOf(pieces) {
  const recording = new Recording();
  for (const pid of [PID, PID + 100]) recording.thread('main', { pid });
  for (const [address, size, name, from, to, pid = PID] of pieces) {
    recording.row('jit_code', { pid, address, size, name, from_ts: from * SECOND, to_ts: to && to * SECOND });
  }
  return recording.write({ dur: 10 * SECOND });
}

const exporting = (input, ...args) => ['export', input, '--format', 'perf-map', ...args];

test('a perf map has the code that was live at the end, or at --to', () => {
  const input = recordingOf([
    [0x7f0000002000, 0x80, 'shop.Old.run', 1, 5],
    [0x7f0000002000, 0x40, 'shop.New.run', 5],
    [0x7f0000001000, 0x1000, 'Interpreter', 1],
  ]);
  const first = '7f0000001000 1000 Interpreter\n';
  assert.equal(view(...exporting(input)), `${first}7f0000002000 40 shop.New.run\n`);
  const file = path.join(scratch(), 'perf.map');
  assert.equal(view(...exporting(input, '--to', '3s', '-o', file)), '');
  assert.equal(fs.readFileSync(file, 'utf8'), `${first}7f0000002000 80 shop.Old.run\n`);
});

test('of overlapping code the newer is kept, and a name cannot add a line', () => {
  const input = recordingOf([
    [0x1000, 0x100, 'stale', 1], [0x1080, 0x100, 'fresh', 3], [0x1100, 0x10, 'stale too', 2],
    [0x2000, 0x10, 'a b\n3000 10 forged', 1],
  ]);
  assert.equal(view(...exporting(input)), '1080 100 fresh\n2000 10 a b\\x0a3000 10 forged\n');
});

test('a perf map needs one process with code', () => {
  const input = recordingOf([[0x1000, 16, 'one', 1], [0x1000, 16, 'other', 1, null, PID + 100]]);
  const file = path.join(scratch(), 'perf.map');
  assertRefused(run(stallview, exporting(input, '-o', file)), /--pid among 4000, 4100/);
  assert.ok(!fs.existsSync(file));
  assert.equal(view(...exporting(input, '--pid', PID + 100)), '1000 10 other\n');
  assertRefused(run(stallview, exporting(recordingOf([]))), /no compiled code/);
  assertRefused(run(stallview, ['export', input, '--format', 'elf']), /perf-map/, 2);
});

const READ = [kernel('handle_mm_fault'), java('shop.Index.get', 7, 'inlined'), { ...java('shop.Cart.<init>', 12), file: 'Cart.java' }, 'shop.Main.main:3'];
const ODD = Buffer.from('odd\x1b\xff', 'latin1');

function shop({ id = 1, host = 'web-1' } = {}) {
  const recording = new Recording({ id, host, sources: ['faults', 'cpu', 'waits', 'jvm', 'mounts', 'requests', 'allocs'] });
  const [web, carrier, vm] = ['web', 'carrier', 'VM Thread'].map((name) => recording.thread(name));
  recording.fact('process.name', 'java', PID);
  recording.row('source', { pid: PID, source: 'mounts', state: 'on', from_ts: 0, to_ts: SECOND });
  for (let i = 0; i < 5; i++) recording.sample(web, { ts: (100 + i * 10) * MS, period: 10 * MS, stack: READ.slice(1) });
  recording.sample(carrier, { ts: 201 * MS, period: 10 * MS, vthread: 77, stack: [ODD], stackState: 'broken' });
  recording.sample(carrier, { ts: 300 * MS, period: 10 * MS });
  recording.fault(web, { ts: 10 * MS, dur: 8 * MS, major: 1, path: '/data/index', stack: READ });
  recording.row('reclaim', { ...web, ts: 10 * MS, dur: 3 * MS, scope: 'host' });
  recording.row('wait', { ...web, ts: 16 * MS, dur: 6 * MS, cause: 'sleep', stack: ['shop.Retry.pause:5'] });
  recording.row('mount', { ...carrier, ts: 200 * MS, dur: 2 * MS, vthread: 77, exact: 1, cause: 'sleep', stack: ['shop.Job.nap'] });
  recording.row('mount', { ...carrier, ts: 210 * MS, dur: MS, vthread: 77, exact: 1 });
  recording.row('safepoint', { ...vm, ts: 400 * MS, dur: 5 * MS, sync_dur: 100 * US, operation: 'G1CollectFull' });
  recording.row('collection', { ...vm, ts: 401 * MS, dur: 3 * MS, name: 'G1FullGC', reason: 'System.gc()' });
  recording.row('alloc', { ...web, ts: MS, class: 'byte[]', bytes: 4096, stack: READ.slice(1) });
  recording.span(web, { ts: 9 * MS, dur: 14 * MS, undivided: 1 });
  recording.span(carrier, { ts: 12 * MS, dur: 4 * MS });
  return recording.write({ dur: SECOND });
}
const input = shop();

function exported(from, format, ...args) {
  const file = path.join(scratch(), format);
  view('export', from, '--format', format, '-o', file, ...args);
  return file;
}

const folded = (...args) => view('flame', input, '--format', 'folded', ...args).trim().split('\n').map((line) => line.split(/ (?=\d+$)/));
const sum = (numbers) => numbers.reduce((a, b) => a + Number(b), 0);
const KINDS = [['cpu', 'samples'], ['fault', 'fault_time'], ['stall', 'stall_time'], ['wait', 'wait_time'], ['alloc', 'alloc_space']];

test('a profile has the stacks and totals of the flame graph', () => {
  for (const [kind, type] of KINDS) {
    for (const filter of kind === 'cpu' ? [[], ['--thread', 'web', '--from', '115ms']] : [[]]) {
      const { types, samples } = readProfile(exported(input, 'pprof', '--kind', kind, ...filter));
      const column = types.findIndex((name) => name.startsWith(`${type}/`));
      const stacks = {};
      for (const { locations, values, labels } of samples) {
        const names = locations.flat().map(({ name }) => name).reverse();
        const text = [...(kind === 'wait' ? [`[${labels.cause}]`] : []), ...names, ...(labels.class ? [`[${labels.class}]`] : [])].join(';');
        stacks[text] = (stacks[text] ?? 0) + values[column];
      }
      assert.deepEqual(stacks, Object.fromEntries(folded('--kind', kind, ...filter).map(([text, weight]) => [text, Number(weight)])), kind);
    }
  }
});

test('a profile has units, times, lines, inlining and labels', () => {
  const { samples, ...head } = readProfile(exported(input, 'pprof'));
  assert.deepEqual(head, { types: ['samples/count', 'cpu/nanoseconds'], time: EPOCH, duration: SECOND, period: [10 * MS, 'cpu/nanoseconds'] });
  assert.deepEqual(samples[0], {
    locations: [
      [{ name: 'shop.Index.get', file: '', line: 7 }, { name: 'shop.Cart.<init>', file: 'Cart.java', line: 12 }],
      [{ name: 'shop.Main.main', file: '', line: 3 }],
    ],
    values: [5, 50 * MS],
    labels: { host: 'web-1', pid: '4000', thread: 'web', tid: '4000' },
  });
  assert.deepEqual(samples[1].labels, { host: 'web-1', pid: '4000', thread: 'carrier', tid: '4001', vthread: '77' });
  const stalls = readProfile(exported(input, 'pprof', '--kind', 'stall'));
  assert.deepEqual(stalls.types, ['stalls/count', 'stall_time/nanoseconds']);
  assert.deepEqual([...new Set(stalls.samples.map(({ labels }) => labels.cause))].sort(), ['major_fault', 'reclaim', 'safepoint', 'sleep']);
});

const goRoot = path.join(process.env.JDK_CACHE ?? '/var/cache/stallrec-tests', 'go/bin');
const go = [...process.env.PATH.split(':'), goRoot].map((folder) => path.join(folder, 'go')).find(fs.existsSync);

// Go compiles its pprof on first use, which takes a minute.
if (full) {
  test('go tool pprof reads a profile, with our totals and labels', { skip: !go && 'needs Go' }, () => {
    const env = { CGO_ENABLED: '0', GOTOOLCHAIN: 'local', GOCACHE: process.env.GOCACHE ?? scratch() };
    const pprof = (...args) => output(go, ['tool', 'pprof', ...args], { env, timeout: 600_000 });
    for (const [kind, type] of KINDS) {
      const unit = { cpu: 'count', alloc: 'B' }[kind] ?? 'ns';
      const top = pprof('-top', `-sample_index=${type}`, `-unit=${unit}`, exported(input, 'pprof', '--kind', kind));
      assert.equal(Number(/ of (\d+)\w* total/.exec(top)[1]), sum(folded('--kind', kind).map(([, weight]) => weight)), top);
      if (kind === 'cpu') assert.match(top, /shop\.Index\.get \(inline\)[^]*shop\.Cart\.<init>/);
    }
    const tags = pprof('-tags', exported(input, 'pprof'));
    for (const pattern of [/host: [^]*: web-1/, /thread: [^]*: carrier/, /vthread: .*\s+10ms.*: 77/, /tid: [^]*: 4001/]) assert.match(tags, pattern);
  });
}

test('a trace has threads, virtual threads, pauses and requests, on tracks that nest', () => {
  const slices = readTrace(exported(input, 'perfetto'), EPOCH);
  const on = (track) => slices.filter((slice) => slice.track === `java/${track}`);
  const brief = (track) => on(track).map(({ name, ts, dur, depth }) => `${'>'.repeat(depth)}${name} ${ts / MS}+${dur / MS}`);
  assert.deepEqual(brief('web'), ['major_fault 10+8', '>reclaim 10+3']);
  assert.deepEqual(brief('web/overlapping stalls'), ['sleep 16+6']);
  assert.deepEqual(on('web')[0].args, {
    detail: '/data/index', self_ns: 5 * MS, method: 'shop.Index.get:7', stack: 'shop.Main.main;shop.Cart.<init>;shop.Index.get;handle_mm_fault',
  });
  assert.equal(on('web/CPU samples').length, 5);
  assert.equal(on('carrier/CPU samples')[0].args.stack, 'odd\\x1b\\xff');
  assert.deepEqual(brief('carrier/mounts'), ['mounted 200+2', 'mounted 210+1']);
  assert.deepEqual(brief('Virtual threads'), ['virtual thread #77 200+11', '>mounted 200+2', '>sleep 202+8', '>mounted 210+1']);
  assert.deepEqual([...brief('Safepoints'), ...brief('Collections')], ['G1CollectFull 400+5', 'G1FullGC 401+3']);
  const requests = on('Requests').filter(({ args }) => args.port);
  assert.deepEqual(requests.map(({ ts, dur, depth }) => [ts / MS, dur / MS, depth]), [[9, 14, 0], [12, 4, 0]]);
  assert.match(requests[0].args.causes, /5\.000 ms major_fault in shop\.Index\.get/);

  const narrow = readTrace(exported(input, 'perfetto', '--vthread', 77, '--to', '300ms'), EPOCH);
  assert.deepEqual([...new Set(narrow.map(({ args }) => args.vthread))], [77]);
});

test('equal pids and tids of two hosts stay apart in both formats', () => {
  const both = path.join(scratch(), 'both.db');
  view('import', input, shop({ id: 2, host: 'web-2' }), '-o', both);
  const faults = readTrace(exported(both, 'perfetto'), EPOCH).filter(({ name, args }) => name === 'major_fault' && args.self_ns);
  assert.deepEqual(faults.map(({ track }) => track), ['java 4000 on web-1/web', 'java 4000 on web-2/web (tid 4000)']);
  const hosts = (...args) => readProfile(exported(both, 'pprof', '--thread', 'web', ...args)).samples.map(({ labels, values }) => [labels.host, values[0]]);
  assert.deepEqual(hosts(), [['web-1', 5], ['web-2', 5]]);
  assert.deepEqual(hosts('--host', '*2'), [['web-2', 5]]);
});

test('what cannot be exported is refused, and leaves no file', () => {
  const file = path.join(scratch(), 'out');
  const refused = (...args) => run(stallview, ['export', input, '-o', file, '--format', ...args]);
  assertRefused(refused('pprof', '--kind', 'sql'), /sql/);
  assertRefused(refused('pprof', '--kind', 'heat'), /'heat' is not one of cpu/, 2);
  assertRefused(refused('perfetto', '--kind', 'cpu'), /only for --format pprof/, 2);
  assertRefused(refused('perfetto', '--from', '900ms'), /would be empty/);
  assert.ok(!fs.existsSync(file));
  const onTerminal = run('script', ['-qec', `'${stallview}' export '${input}' --format pprof`, '/dev/null']);
  assert.equal(onTerminal.status, 2);
  assert.match(onTerminal.stdout, /is binary, and not for a terminal/);
});
