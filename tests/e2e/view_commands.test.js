// latency, summary and sql on made-up recordings; filters, escaping, bad input and the docs' queries.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { assertRefused, output, root, run, scratch, sql, stallview, view } from '../lib/run.js';
import { MS, PID, Recording, SECOND, US } from '../lib/synthetic.js';

const json = (...args) => JSON.parse(view(...args, '--format', 'json'));

/** A service with one of everything. */
function service(facts = {}) {
  const recording = new Recording();
  const [a, b] = [recording.thread('http-1'), recording.thread('http-2')];
  const batch = recording.thread('batch', { pid: 77 });
  for (const [key, value] of Object.entries(facts)) recording.fact(key, value, PID);
  const read = ['java.nio.Buffer.get', 'shop.Index.read:42'];
  recording.fault(a, { ts: SECOND, dur: 30 * MS, major: 1, path: '/data/index', stack: read });
  recording.fault(b, { ts: 2 * SECOND, dur: 20 * MS, major: 1, path: '/data/index', stack: read, vthread: 9 });
  recording.row('reclaim', { ...b, ts: 2 * SECOND + 1, dur: 4 * MS, scope: 'cgroup', vthread: 9 });
  recording.fault(a, { ts: 3 * SECOND, dur: 8 * MS, huge: 1, stack: ['shop.Cart.add:7'] });
  recording.fault(batch, { ts: 4 * SECOND, dur: 2 * US });
  recording.fault(batch, { ts: 4100 * MS, dur: 99 * US, weight: 101 * US, weight_count: 2, stack: ['shop.Tiny.run'] });
  recording.sample(a, { ts: SECOND, stack: ['shop.Cart.add:7'] });
  recording.row('loss', { ts: 4 * SECOND, dur: MS, source: 'faults', count: 5, reason: 'the ring was full' });
  recording.row('source', { source: 'pmu', state: 'unavailable', reason: 'no counters', from_ts: 0 });
  recording.row('fault_total', { ts: 0, dur: SECOND, count: 10, min_ns: 1024, max_ns: 2047, total_ns: 15000 });
  return recording.write({ dur: 5 * SECOND });
}
const shop = service({ 'cgroup.memory_limit_bytes': 2 ** 30, 'jvm.flag.AlwaysPreTouch': false, 'jvm.flag.InitialHeapSize': 1, 'jvm.flag.MaxHeapSize': 2 });

test('percentiles and histograms equal an independent computation', () => {
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const recording = new Recording();
  const truth = {};
  for (const count of [1, 2, 10, 999, 1000, 1001, 3000, 9000, 9001]) {
    const thread = recording.thread(`t${count}`);
    // Of so many, the short ones are counted rather than sorted. In the last, most are short.
    const bits = count > 9000 ? 17 : 33;
    const durations = Array.from({ length: count }, () => Math.floor(2 ** (random() * bits)));
    durations.forEach((dur, i) => recording.fault(thread, { ts: i, dur }));
    truth[`t${count}`] = durations.sort((a, b) => a - b);
  }
  const folder = recording.write();
  const rows = json('latency', folder, '--by', 'thread');
  assert.equal(rows.length, Object.keys(truth).length);
  for (const row of rows) {
    const sorted = truth[row.key];
    const rank = (perMille) => sorted.find((_, i) => (i + 1) * 1000 >= perMille * sorted.length);
    assert.deepEqual(row, {
      key: row.key,
      count: sorted.length,
      total_ns: sorted.reduce((a, b) => a + b),
      p50_ns: rank(500),
      p90_ns: rank(900),
      p99_ns: rank(990),
      p999_ns: rank(999),
      max_ns: sorted.at(-1),
      threshold_ns: 0,
      lost: 0,
    });
  }
  const buckets = json('latency', folder, '--by', 'thread', '--histogram');
  for (const { key, min_ns, max_ns, count } of buckets)
    assert.equal(count, truth[key].filter((dur) => dur >= min_ns && dur <= max_ns).length);
  assert.equal(buckets.reduce((sum, { count }) => sum + count, 0), Object.values(truth).flat().length);
});

const counts = (...args) => Object.fromEntries(json('latency', shop, ...args).map((row) => [row.key, row.count]));

test('latency groups every fault', () => {
  assert.deepEqual(counts(), { major_fault: 2, thp_fault: 1, reclaim: 1, minor_fault: 2 });
  assert.deepEqual(counts('--by', 'pool'), { http: 3, batch: 2 });
  assert.deepEqual(counts('--by', 'region'), { file: 2, heap: 3 });
  assert.deepEqual(counts('--by', 'method'), { 'shop.Index.read': 2, 'shop.Cart.add': 1, 'shop.Tiny.run': 2 });
  assert.match(
    view('latency', shop, '--format', 'csv'),
    /^key,count,total_ns,p50_ns,p90_ns,p99_ns,p999_ns,max_ns,threshold_ns,lost\nmajor_fault,2,50000000,.*,5\n/,
  );
});

test('filters choose by time, process and thread', () => {
  const second = { major_fault: 1, reclaim: 1 };
  assert.deepEqual(counts('--from', '2s', '--to', '3s'), second);
  assert.deepEqual(counts('--from', '14:00:01.5', '--to', '15:00:03+01:00'), second);
  assert.deepEqual(counts('--from', '2025-03-01T14:00:02Z', '--to=2500ms'), second);
  assert.deepEqual(counts('--from', '13:59', '--thread', 'h*-2'), second);
  assert.deepEqual(counts('--vthread', '9'), second);
  assert.deepEqual(counts('--pid', '77'), { minor_fault: 2 });
});

test('the summary ranks causes and methods, and leaves out the trivial', () => {
  const { findings, unavailable, lost } = json('summary', shop);
  assert.deepEqual(
    findings.map((f) => [f.cause, f.method, f.line, f.detail, f.count, f.total_ns, f.threads]),
    [
      ['major_fault', 'shop.Index.read', 42, '/data/index', 2, 46 * MS, 'http (2 threads)'],
      ['thp_fault', 'shop.Cart.add', 7, 'heap', 1, 8 * MS, 'http-1'],
      ['reclaim', 'shop.Index.read', 42, 'cgroup', 1, 4 * MS, 'http-2'],
    ],
  );
  assert.deepEqual(unavailable, [{ source: 'pmu', reason: 'no counters' }]);
  assert.equal(lost, 5);
  for (const format of ['text', 'markdown'])
    assert.match(view('summary', shop, '--format', format, '--all'), /shop\.Index\.read:42[^]*\/data\/index[^]*ring was full/);
  assert.match(view('summary', shop, '--pid', '77'), /No findings/);
});

test('advice never recommends what is set', () => {
  assert.match(view('summary', shop), /AlwaysPreTouch[^]*-Xms/);
  const tuned = service({ 'jvm.flag.AlwaysPreTouch': true, 'jvm.flag.InitialHeapSize': 2, 'jvm.flag.MinHeapSize': 2, 'jvm.flag.MaxHeapSize': 2 });
  assert.doesNotMatch(view('summary', tuned), /AlwaysPreTouch|-Xms/);
});

test('a source that was not recorded is not shown as zero', () => {
  const folder = new Recording({ sources: ['cpu'] }).write();
  assertRefused(run(stallview, ['latency', folder]), /faults was not recorded/);
  assert.match(view('summary', folder), /faults was not recorded/);
  assert.equal(json('summary', folder).unavailable[0].source, 'faults');
});

test('names stay text in every format', () => {
  const name = Buffer.concat([Buffer.from('=1+1,"a"|<b>\x1b[2Jé'), Buffer.from([0xe2, 0x82])]);
  const recording = new Recording();
  recording.fault(recording.thread(name), { ts: 1, dur: 5 * MS, stack: [name] });
  const folder = recording.write();
  const latency = (format) => view('latency', folder, '--by', 'thread', '--format', format);
  assert.equal(JSON.parse(latency('json'))[0].key, name.toString('latin1', 0, 16) + 'é\ufffd\ufffd');
  assert.ok(latency('csv').includes(`\n"'=1+1,""a""|<b>\\x1b[2Jé\\xe2\\x82",1,`));
  for (const text of [latency('markdown'), view('summary', folder, '--format', 'markdown')])
    assert.ok(text.includes('\\|\\<b\\>') && !text.includes('<b>'));
  for (const text of [latency('table'), view('summary', folder)])
    assert.ok(text.includes('\\x1b[2J') && !text.includes('\x1b'));
});

test('sql reads standard input, streams long results, and cannot write', () => {
  assert.equal(output(stallview, ['sql', shop, '--format', 'csv'], { input: 'SELECT -1 a, NULL b' }), 'a,b\n-1,\n');
  const many = 'WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 20001) SELECT i FROM n';
  assert.equal(sql(shop, many).length, 20001);
  assert.deepEqual(sql(shop, 'SELECT 1 WHERE 0'), []);
  const folder = scratch();
  for (const query of ['DELETE FROM fault_rows', `VACUUM INTO '${folder}/a'`, `ATTACH '${folder}/b' AS b`])
    assertRefused(run(stallview, ['sql', shop, query]), /bad query/);
  assert.deepEqual(fs.readdirSync(folder), []);
});

test('bad input gets one line, and leaves nothing behind', () => {
  const [inputs, outputs] = [scratch(), scratch()];
  const file = (name, content) => {
    fs.writeFileSync(path.join(inputs, name), content);
    return path.join(inputs, name);
  };
  for (const [args, pattern, status] of [
    [['summary', path.join(inputs, 'none')], /No such file/, 1],
    [['summary', inputs], /no \.stall files/, 1],
    [['summary', file('empty', '')], /is empty/, 1],
    [['summary', file('text', 'hello')], /not a recording/, 1],
    [['summary', file('db', `SQLite format 3\0${'x'.repeat(200)}`)], /cannot read/, 1],
    [['sql', shop, 'SELECT mood FROM faults'], /no such column/, 1],
    [['latency', shop, '--thread', 'typo'], /no recorded thread/, 1],
    [['latency', shop, '--from', '1h'], /leave nothing/, 1],
    [['latency', shop, '--from', '2s', '--to', '1s'], /earlier/, 2],
    [['latency', shop, '--from', 'noon'], /not a time/, 2],
    [['latency', shop, '--by', 'mood'], /cause, thread, pool, method, region, label, route, port or host/, 2],
    [['latency', shop, '--wat'], /no option --wat/, 2],
    [['latency', shop, '--form', 'json'], /no option --form/, 2],
    [['latency', shop, '--histogram=1'], /--histogram takes no value/, 2],
    [['latency', shop, shop], /too many/, 2],
    [['latency'], /INPUT is missing/, 2],
    [['wat'], /not a command/, 2],
  ]) {
    assertRefused(run(stallview, [...args, '-o', path.join(outputs, 'out')]), pattern, status);
    assert.deepEqual(fs.readdirSync(outputs), []);
  }
  assertRefused(run(stallview, ['summary', shop, '-o', path.join(shop, '000001.stall')]), /part of a recording/);
  assertRefused(run(stallview, ['summary', shop, '-o', '/dev/full']), /No space/);
  assertRefused(run(stallview, ['export', shop, '--format', 'pprof', '-o', '/dev/full']), /cannot write \/dev\/full: No space/);
  assertRefused(run(stallview, ['summary', shop, '-o']), /-o needs a value: FILE/, 2);
});

test('every command has help with an example', () => {
  assert.match(view('--version'), /^stallview \d/);
  const commands = [...view('--help').split('\n\n')[1].matchAll(/^ {2}(\w+)/gm)].map((match) => match[1]);
  assert.ok(commands.includes('summary'));
  for (const command of commands) assert.match(view(command, '--help'), new RegExp(`\n +stallview ${command} `));
});

test('the queries in the docs run, and find something', () => {
  const queries = [...fs.readFileSync(path.join(root, 'docs/tables.md'), 'utf8').matchAll(/```sql\n([^]*?)```/g)];
  assert.ok(queries.length >= 10);
  for (const [, query] of queries) assert.ok(sql(shop, query).length > 0, query);
});
