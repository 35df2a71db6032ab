// Traces, locks, allocations and classes in stallview, from made-up recordings.
import assert from 'node:assert/strict';
import path from 'node:path';
import { after, test } from 'node:test';
import { closeBrowser, hostileNames, inBrowser } from '../lib/browser.js';
import { assertRefused, run, scratch, sql, stallview, view } from '../lib/run.js';
import { MS, Recording, SECOND, US } from '../lib/synthetic.js';

after(closeBrowser);

const json = (...args) => JSON.parse(view(...args, '--format', 'json'));
const pick = (rows, ...names) => rows.map((row) => names.map((name) => row[name]));
const selfTimes = (input) =>
  Object.fromEntries(pick(sql(input, 'SELECT cause, sum(self_dur) / 1e6 AS ms FROM stalls GROUP BY 1 HAVING ms'), 'cause', 'ms'));

const QUERY = ['org.postgresql.jdbc.PgStatement.execute:9', 'app.Orders.find:41', 'app.Main.main:5'];
const LOOKUP = ['java.net.InetAddress.getByName', 'app.Peers.locate:12'];
const WRITE = ['java.io.FileOutputStream.write', 'app.Journal.append:77'];

class Traced extends Recording {
  constructor(sources = ['faults', 'waits', 'trace', 'dns', 'locks', 'allocs', 'classes']) {
    super({ sources });
    for (const source of ['files', 'sql']) this.row('source', { source, state: 'on', from_ts: 0, threshold: 10 * MS });
    this.main = this.thread('main');
  }

  trace(source, name, text, columns) {
    return this.row('trace', { ...this.main, ts: MS, source, name, text, result: '0', count: 1, ...columns });
  }

  /** A call from `from` to `to` milliseconds, with its thread's wait inside. */
  call(source, text, from, to, stack, thread = this.main) {
    const [ts, dur] = [from * MS, (to - from) * MS];
    this.row('wait', { ...thread, ts: ts + 100 * US, dur: dur - 200 * US, cause: source === 'files' ? 'file_io' : 'net_wait', stack });
    return this.trace(source, { sql: 'postgresql', dns: 'lookup', files: 'write' }[source], text, { ...thread, ts, dur, stack });
  }
}

function everything() {
  const recording = new Traced();
  const { main } = recording;
  recording.call('sql', 'SELECT * FROM orders WHERE id IN (?, ?)', 10, 110, QUERY);
  recording.call('sql', 'SELECT *\n  FROM orders WHERE id IN ($1,$2,$3)', 120, 170, QUERY);
  recording.call('dns', 'peer.internal', 200, 240, LOOKUP);
  recording.call('files', '/data/journal', 300, 330, WRITE);
  for (const [min_ns, count] of [[2 ** 17, 900], [2 ** 25, 1], [2 ** 26, 1]])
    recording.row('trace_total', { ts: 0, dur: SECOND, source: 'sql', name: 'postgresql', min_ns, max_ns: 2 * min_ns - 1, count, total_ns: count * min_ns });
  for (let i = 0; i < 3; i++)
    recording.trace('files', 'open', '/etc/app.conf', { ts: (400 + i) * MS, dur: 5 * US, result: '-2', stack: ['app.Config.load:8'] });
  for (const result of ['5', '6'])
    recording.trace('trace', 'syscall:write', 'hello', { result, stack: ['app.Log.say:3', 'app.Main.main:6'] });
  recording.trace('trace', 'func:jvm:JVM_GC', null, { result: null, count: 40, stack: ['java.lang.System.gc', 'app.Cache.trim:88'] });
  recording.row('loss', { ts: 0, dur: SECOND, source: 'trace', count: 1234, reason: 'over the rate limit' });
  for (const [name, bytes, place] of [['byte[]', 3 << 20, 'app.Images.scale:20'], ['java.lang.String', 1 << 20, 'app.Log.say:2']])
    recording.row('alloc', { ...main, ts: MS, class: name, bytes, stack: [place] });
  for (const ts of [500, 510]) recording.row('lock', { ...main, ts: ts * MS, dur: 2 * MS, class: 'app.Stock', stack: ['app.Stock.take:30'] });
  for (const name of ['app.A', 'app.B']) recording.row('class_change', { ...main, ts: MS, class: name, loaded: 1, stack: ['app.Plugins.load:4'] });
  return recording;
}
const all = everything().write({ dur: SECOND });

test('a call is a stall that takes the time of the wait inside it', () => {
  assert.deepEqual(selfTimes(all), { sql: 150, dns: 40, file_io: 30 });
  assert.deepEqual(pick(json('summary', all).findings, 'cause', 'method', 'count', 'detail'), [
    ['sql', 'app.Orders.find', 2, 'SELECT * FROM orders WHERE id IN (...)'],
    ['dns', 'app.Peers.locate', 1, 'peer.internal'],
    ['file_io', 'app.Journal.append', 1, '/data/journal'],
  ]);
});

test('a virtual thread is counted once in a call, on whichever carrier, and pinning goes first', () => {
  const recording = new Traced(['faults', 'waits', 'dns']);
  const [one, two] = ['carrier-1', 'carrier-2'].map((name) => ({ ...recording.thread(name), vthread: 70 }));
  recording.row('source', { pid: one.pid, source: 'mounts', state: 'on', from_ts: 0, to_ts: SECOND });
  recording.row('mount', { ...one, ts: 9 * MS, dur: 2 * MS, exact: 1, cause: 'net_wait', stack: QUERY });
  recording.row('mount', { ...two, ts: 105 * MS, dur: 8 * MS, exact: 1 });
  recording.fault(two, { ts: 106 * MS, dur: 2 * MS, stack: QUERY });
  recording.trace('sql', 'mysql', 'SELECT ?', { ...two, ts: 10 * MS, dur: 100 * MS, stack: QUERY });
  // Meanwhile the carrier that it comes back on runs another.
  const other = { ...two, vthread: 71, stack: LOOKUP };
  recording.trace('dns', 'lookup', 'peer', { ...other, ts: 20 * MS, dur: 40 * MS });
  recording.row('wait', { ...other, ts: 21 * MS, dur: 38 * MS, cause: 'net_wait', pinned: 'native frame' });
  const input = recording.write({ dur: SECOND });
  assert.deepEqual(selfTimes(input), { sql: 98, minor_fault: 2, pinned: 38, dns: 2 });
  assert.equal(json('summary', input).findings[1].detail, 'network wait in a native frame: lookup peer');
  assert.deepEqual(pick(json('latency', input, '--by', 'method'), 'key', 'total_ns'), [
    ['app.Orders.find', 102 * MS],
    ['app.Peers.locate', 40 * MS],
  ]);
});

test('statements that differ only in lists of placeholders are one', () => {
  const shapes = [
    ['select a from t where b in(?) and c = $12', 'select a from t where b in(...) and c = ?'],
    ['DELETE FROM t WHERE (a, b) IN ((?, ?), (?, NULL))', 'DELETE FROM t WHERE (a, b) IN (...)'],
    ['SELECT a FROM t WHERE b IN (?, ?, ', 'SELECT a FROM t WHERE b IN (...)'],
    ['INSERT INTO t VALUES (?, ?), (?, ?),(?, ?) RETURNING a', 'INSERT INTO t VALUES (?, ?), ... RETURNING a'],
    ...['SELECT min(?), a$1 WHERE b IN (SELECT ?)', "SELECT 'IN (?,  ?)' WHERE b IN (1, 2)", "IN (') $"].map((same) => [same, same]),
  ];
  const recording = new Traced();
  for (const [text] of shapes) recording.trace('sql', 'mysql', text);
  assert.deepEqual(pick(sql(recording.write(), 'SELECT text, shape FROM traces'), 'text', 'shape'), shapes);
});

test('queries, lookups and files are causes of slow requests', () => {
  const recording = new Traced();
  const calls = [['sql', 'SELECT ?', QUERY], ['dns', 'peer.internal', LOOKUP], ['files', '/data/journal', WRITE]];
  for (let i = 0, now = 1; i < 1500; i++) {
    const call = i % 100 === 50 && calls[Math.floor(i / 100) % 3];
    const ms = call ? 52 : 1;
    recording.span(recording.main, { ts: now * MS, dur: ms * MS, undivided: 1 });
    if (call) recording.call(call[0], call[1], now + 1, now + 51, call[2]);
    now += ms + 1;
  }
  const input = recording.write();
  assert.deepEqual(pick(json('summary', input).findings, 'cause', 'method', 'detail', 'requests').sort(), [
    ['dns', 'app.Peers.locate', 'peer.internal', 5],
    ['file_io', 'app.Journal.append', '/data/journal', 5],
    ['sql', 'app.Orders.find', 'SELECT ?', 5],
  ]);
});

test('latency has the slow queries, and the histogram of all without percentiles', () => {
  assert.deepEqual(pick(json('latency', all), 'key', 'count', 'p99_ns', 'threshold_ns'), [
    ['sql', 2, 100 * MS, 10 * MS],
    ['sql_all', 902, null, 0],
    ['dns', 1, 40 * MS, 0],
    ['file_io', 1, 30 * MS, 0],
  ]);
  const buckets = json('latency', all, '--histogram').filter((row) => row.key === 'sql_all' && row.count);
  assert.deepEqual(pick(buckets, 'min_ns', 'count'), [[2 ** 17, 900], [2 ** 25, 1], [2 ** 26, 1]]);
  assert.match(view('latency', all), /Only slow queries are recorded one by one/);
  assert.doesNotMatch(view('latency', all, '--thread', 'main'), /sql_all/);
});

test('traces groups events by what they were and who caused them', () => {
  assert.deepEqual(pick(json('traces', all), 'count', 'total_ns', 'max_ns', 'method', 'line', 'name', 'result'), [
    [2, 150 * MS, 100 * MS, 'app.Orders.find', 41, 'postgresql', 'ok'],
    [1, 40 * MS, 40 * MS, 'app.Peers.locate', 12, 'lookup', 'ok'],
    [1, 30 * MS, 30 * MS, 'app.Journal.append', 77, 'write', 'ok'],
    [3, 15 * US, 5 * US, 'app.Config.load', 8, 'open', 'ENOENT'],
    [40, null, null, 'app.Cache.trim', 88, 'func:jvm:JVM_GC', null],
    [2, null, null, 'app.Log.say', 3, 'syscall:write', 'ok'],
  ]);
  assert.deepEqual(pick(json('traces', all, '--failed'), 'text'), [['/etc/app.conf']]);
  assert.deepEqual(pick(json('traces', all, '--name', 'syscall:*', '--by', 'caller'), 'caller', 'count'), [['app.Main.main:6', 2]]);
  assert.deepEqual(pick(json('traces', all, '--text', 'hel*', '--list'), 'result', 'thread'), [['5', 'main'], ['6', 'main']]);
  assert.equal(json('traces', all, '--source', 'sql', '--from', '115ms')[0].count, 1);
  assert.match(view('traces', all, '--limit', '1'), /app.Orders.find:41[^]*not shown: 5[^]*1,234 \(over the rate limit\)/);
  assert.match(run(stallview, ['traces', all, '--format', 'csv']).stderr, /1,234 \(over the rate limit\)/);
  assert.match(view('traces', all, '--name', 'nothing'), /^No such events/);
});

test('locks, allocs and classes give the same view', () => {
  assert.match(view('locks', all), /2 +4.00 ms +2.00 ms +app.Stock.take:30 +main +app.Stock\n/);
  assert.match(view('allocs', all), /3.00 MB +75.0% +1 +app.Images.scale:20 +main +byte\[\]\n/);
  assert.deepEqual(pick(json('classes', all), 'count', 'event', 'method'), [[2, 'load', 'app.Plugins.load']]);
  assert.deepEqual(pick(json('classes', all, '--class', '*.B', '--list'), 'class'), [['app.B']]);
  assert.match(view('summary', all), /Allocations \(stallview allocs\)\n +3.00 MB \(75%\) in app.Images.scale:20: byte\[\]/);
  assert.equal(json('summary', all).failed_files[0].result, 'ENOENT');
});

test('what was not recorded is said, with how to record it', () => {
  const plain = new Recording().write();
  const refused = (args, ...expected) => assertRefused(run(stallview, [args[0], plain, ...args.slice(1)]), ...expected);
  refused(['traces'], /nothing was traced; record with stallrec --trace SPEC/);
  refused(['traces', '--source', 'sql'], /sql was not recorded; record with stallrec -e sql/);
  refused(['flame', '--kind', 'trace'], /stallrec --trace SPEC/);
  for (const source of ['locks', 'allocs', 'classes']) refused([source], new RegExp(`stallrec -e ${source}`));
  refused(['allocs', '--by', 'method,result'], /'result' is not one of method, /, 2);
  refused(['traces', '--limit', '0'], /--limit/, 2);
});

test('diff does not take a wait that became a query for an improvement', () => {
  const before = new Recording({ sources: ['faults', 'waits'] });
  const main = before.thread('main');
  for (let i = 0; i < 9; i++) before.row('wait', { ...main, ts: i * 100 * MS, dur: 90 * MS, cause: 'net_wait', stack: QUERY });
  const { changes } = json('diff', before.write({ dur: SECOND }), all);
  const verdicts = changes.filter((change) => ['net_wait', 'sql'].includes(change.cause)).map((change) => change.verdict);
  assert.deepEqual([...new Set(verdicts)], ['unknown']);
});

test('flame graphs weigh bytes, counts and time', () => {
  const folded = (kind) => view('flame', all, '--kind', kind, '--format', 'folded');
  assert.match(folded('alloc'), /^app.Images.scale;\[byte\[\]\] 3145728$/m);
  assert.match(folded('trace'), /^\[func:jvm:JVM_GC\];app.Cache.trim;java.lang.System.gc 40$/m);
  assert.match(folded('sql'), /^app.Main.main;.*;\[SELECT \* FROM orders WHERE id IN \(...\)\] 150000000\n$/);
  assert.match(folded('dns'), /;\[peer.internal\] 40000000\n$/);
  assert.match(folded('file'), /^[^\n]*;\[\/data\/journal\] 30000000\n$/);
  assert.equal(folded('failed-open'), 'app.Config.load;[/etc/app.conf] 3\n');
});

test('the report has a list and a flame graph of each, and traced text stays text', async () => {
  const recording = everything();
  hostileNames.forEach(([text], i) => recording.call('sql', text, 600 + 20 * i, 615 + 20 * i, QUERY));
  recording.trace('trace', 'syscall:write', '=1+1');
  const input = recording.write({ dur: SECOND });
  assert.match(view('traces', input, '--format', 'csv'), /,"?'=1\+1/);
  for (const command of ['traces', 'summary']) assert.ok(!view(command, input).includes('\x1b'));

  const file = path.join(scratch(), 'report.html');
  view('report', input, '-o', file);
  await inBrowser(file, {}, async (page) => {
    const expected = {
      queries: /All queries, quick ones too\s*902[^]*150 ms[^]*IN \(...\)\s*app.\s*Orders.find:41/,
      lookups: /lookup peer.internal/,
      files: /3 ×\s*open \/etc\/app.conf → ENOENT[^]*30.0 ms\s*write \/data\/journal/,
      traces: /40 ×\s*func:jvm:JVM_GC[^]*1,234 \(over the rate limit\)/,
      allocs: /3.00 MB\s*byte\[\][^]*75.0%/,
      classes: /2 ×\s*load/,
    };
    for (const [id, pattern] of Object.entries(expected)) assert.match(await page.innerText(`#${id}`), pattern);
    const subjects = await page.locator('#queries .subject').allTextContents();
    for (const [, shown] of hostileNames) assert.ok(subjects.includes(`postgresql ${shown.replace('\\x0a', ' ')}`), shown);
    const tabs = await page.locator('#flames [role=tab]').allTextContents();
    for (const title of ['Allocations', 'Traces', 'Slow files', 'Failed opens', 'Lookups', 'Slow queries', 'Class loads'])
      assert.ok(tabs.includes(title), title);
  });
});
