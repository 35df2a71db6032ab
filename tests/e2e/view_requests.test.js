// How requests are shown: the commands and the page, on made-up recordings and logs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { closeBrowser, inBrowser } from '../lib/browser.js';
import { assertRefused, run, scratch, sql, stallview, view } from '../lib/run.js';
import { EPOCH, MS, PID, Recording, SECOND, US } from '../lib/synthetic.js';

after(closeBrowser);

const json = (command, input, ...args) => JSON.parse(view(command, input, ...args, '--format', 'json'));
const texts = (page, selector) => page.locator(selector).allTextContents();
const nearestRank = (values, perMille) => values.toSorted((a, b) => a - b)[Math.ceil((values.length * perMille) / 1000) - 1];

function report(input, ...args) {
  const file = path.join(scratch(), 'report.html');
  view('report', input, '-o', file, ...args);
  return file;
}

/** A JMeter log of rows { at, ms, label, ok }, with times in milliseconds. */
function log(rows) {
  const file = path.join(scratch(), 'results.jtl');
  const start = Number(EPOCH / BigInt(MS));
  const line = ({ at, ms, label = 'home', ok = true }) => `${start + at},${ms},"${label.replaceAll('"', '""')}",${ok}\n`;
  fs.writeFileSync(file, `timeStamp,elapsed,label,success\n${rows.map(line).join('')}`);
  return file;
}
const logOf = (durations) => log(durations.map((ms, i) => ({ at: 10 * i, ms })));

/** 300 requests of 2 to 6 ms at uneven times. Three take 50, 60 and 70 ms, and the last of them fails. */
const traffic = Array.from({ length: 300 }, (_, i) => ({
  at: 100 + i * 100 + ((i * i * 7) % 23),
  ms: { 50: 50, 150: 60, 250: 70 }[i] ?? 2 + ((i * i) % 5),
  label: i % 3 ? 'GET /cart' : 'POST /pay',
  port: i % 2 ? 8443 : 8080,
  ok: i !== 250,
}));

function service() {
  const recording = new Recording({ sources: ['faults', 'requests'] });
  const threads = [recording.thread('web-1'), recording.thread('web-2')];
  traffic.forEach(({ at, ms, port }, i) => {
    const span = { ts: at * MS + 500 * US, dur: ms * MS, read_after: (ms - 1) * MS, reply_after: ms * MS, port };
    recording.row('span', { ...threads[i % 2], ...span, connection: 1 + (i % 2), arrival_seen: 1, vthread: i === 150 ? 42 : null });
  });
  recording.fault(threads[0], { ts: traffic[250].at * MS, dur: 60 * MS, major: 1, stack: ['app.Index.load:4'] });
  recording.row('loss', { ts: SECOND, dur: MS, source: 'requests', count: 7, reason: 'the ring was full' });
  return recording.write({ dur: 31 * SECOND });
}
const server = service();
const client = log(traffic.map((request) => ({ ...request, ms: request.ms + 1 })));
const both = path.join(scratch(), 'both.db');
view('import', server, client, '-o', both);

test('requests lists the slowest, with both sides and what only the client saw', () => {
  const rows = json('requests', both);
  assert.equal(rows.length, 20);
  assert.deepEqual(rows.slice(0, 4).map((row) => [row.dur / MS, row.slow]), [[70, 1], [60, 1], [50, 1], [6, 0]]);
  assert.deepEqual(rows[0], {
    ...rows[0],
    ...{ id: 251, ts: `${EPOCH + BigInt(traffic[250].at * MS + 500 * US)}`, source: 'both', label: 'GET /cart', port: 8080, ok: 0 },
    ...{ server_dur: 70 * MS, client_dur: 71 * MS, outside_dur: MS, read_after: 69 * MS, pid: PID, thread: 'web-1' },
  });
  const table = view('requests', both, '--limit', 2);
  assert.match(table, /^ id +began \(UTC\) +server +unread +client +client only +ok +port +thread +label +main causes\n/);
  assert.match(table, /\n151 +14:00:15\.\d+ +60.0 ms +59.0 ms +61.0 ms +1.00 ms +yes +8080 +virtual thread #42 +POST \/pay +queued 59.0 ms\n/);
  assert.doesNotMatch(view('requests', server), /client|label/);
  assert.doesNotMatch(view('requests', client), /server|thread/);
});

test('options and filters narrow the list', () => {
  const count = (...args) => json('requests', both, '--limit', 'all', ...args).length;
  assert.equal(count(), 300);
  assert.equal(count('--label', 'POST *'), 100);
  assert.equal(count('--port', 8443), 150);
  assert.equal(count('--thread', 'web-1', '--label', 'POST *'), 50);
  assert.equal(count('--vthread', 42), 1);
  assert.equal(count('--from', '10s', '--to', '20s'), 100);
  assert.equal(count('--slow', '60ms'), 2);
  assert.equal(count('--slow', 'p99'), 3);
  assert.equal(count('--slow', 'p99.9'), 1);
  for (const wrong of [['--slow', 'p100'], ['--slow', 'p9.9.9'], ['--slow', '5'], ['--port', '0'], ['--limit', 'few']]) {
    assertRefused(run(stallview, ['requests', both, ...wrong]), new RegExp(`${wrong[0]}: `), 2);
  }
});

test('slow is the slowest 1% and any over ten times the median, from twice the median', () => {
  const many = (count, ms) => Array(count).fill(ms);
  for (const [durations, slow] of [
    [[...many(198, 10), 19, 19], 0],
    [[...many(196, 10), 20, 21, 22, 23], 2],
    [[...many(190, 10), 100, ...Array.from({ length: 9 }, (_, i) => 101 + i)], 9],
    [[...many(150, 0), ...many(49, 1), 5], 1],
    [many(5, 0), 0],
  ]) {
    const input = logOf(durations);
    assert.equal(json('summary', input).requests.slow, slow);
    assert.deepEqual(sql(input, 'SELECT sum(slow) AS slow FROM requests'), [{ slow }]);
  }
});

test('latency is exact by label and port, for each side, and has a row of requests by cause', () => {
  for (const [side, extra] of [['server', 0], ['client', 1]]) {
    for (const by of ['label', 'port']) {
      const rows = json('latency', both, '--by', by, '--side', side);
      assert.equal(rows.length, 2);
      for (const row of rows) {
        const times = traffic.filter((request) => `${request[by]}` === row.key).map(({ ms }) => (ms + extra) * MS);
        const expected = [times.length, times.reduce((a, b) => a + b), ...[500, 900, 990, 999, 1000].map((p) => nearestRank(times, p))];
        assert.deepEqual(Object.values(row), [row.key, ...expected, 0, 7]);
      }
    }
  }
  assert.deepEqual(json('latency', both).map((row) => [row.key, row.count, row.lost]), [['request', 300, 7], ['major_fault', 1, 0]]);
  assert.equal(json('latency', both, '--by', 'label', '--histogram').reduce((sum, row) => sum + row.count, 0), 300);
  assert.equal(json('latency', server, '--by', 'label')[0].key, '(no label)');
  assertRefused(run(stallview, ['latency', server, '--side', 'client']), /--requests FILE/);
  assertRefused(run(stallview, ['latency', both, '--by', 'pool', '--port', 80]), /choose requests/, 2);
});

test('percentiles of many durations, of every size, are those of a plain sort', () => {
  const durations = Array.from({ length: 5000 }, (_, i) => (i * 7919) % 10 ** (1 + (i % 6)));
  const [row] = json('latency', logOf(durations));
  assert.deepEqual([row.p50_ns, row.p90_ns, row.p99_ns, row.p999_ns], [500, 900, 990, 999].map((p) => nearestRank(durations, p) * MS));
});

test('the summary counts requests, and tells of the log and its clock', () => {
  const text = view('summary', both, '--all');
  assert.match(text, /^300 requests, p50 4.00 ms, p99 7.00 ms, 1 failed. 3 slow requests: 1 explained, 2 not.$/m);
  assert.match(text, /\nclient +300 +4.00 ms .* 71.0 ms\nclient only +300 +1.00 ms/);
  assert.match(text.replace(/\s+/g, ' '), /results.jtl: JMeter CSV, 300 requests, 300 matched to spans on the server \(100.0%\).*The clock .*to within/);
  assert.match(view('summary', both, '--format', 'markdown', '--slow', '55ms'), /^300 requests.* 2 slow requests/m);
  const { requests, logs, findings } = json('summary', both);
  assert.deepEqual([requests.count, requests.slow, requests.failed, requests.client.max_ns], [300, 3, 1, 71 * MS]);
  assert.deepEqual([logs[0].matched, logs[0].stamp, findings[0].cause], [300, 'start', 'major_fault']);
  const alone = json('summary', server).requests;
  assert.deepEqual([alone.client, alone.outside, alone.failed], [null, null, null]);
});

test('without requests, it says why and what to do', () => {
  const requests = (recording, ...args) => run(stallview, ['requests', recording.write({ dur: SECOND }), ...args]);
  const watching = () => new Recording({ sources: ['faults', 'requests'] });
  assertRefused(requests(new Recording()), /not recorded; record with stallrec -e requests; or add .*--requests FILE/);
  const unavailable = { source: 'requests', state: 'unavailable', reason: 'no tcp_probe', from_ts: 0 };
  assertRefused(requests(new Recording().row('source', unavailable)), /unavailable: no tcp_probe/);

  const multiplexed = () => watching().row('overlap', { ts: MS, pid: PID, port: 8443, connection: 1, reason: 'HTTP/2' });
  assertRefused(requests(multiplexed()), /port 8443 overlap .*HTTP\/2.*--requests FILE/);
  const summary = json('summary', multiplexed().write({ dur: SECOND }));
  assert.deepEqual([summary.requests, summary.overlaps], [null, [{ port: 8443, reason: 'HTTP/2', connections: 1 }]]);
  assert.match(summary.warnings[0], /not to be had/);

  const idle = requests(watching(), '--format', 'json');
  assert.deepEqual([idle.status, idle.stdout], [0, '[]\n']);
  assert.match(idle.stderr, /no request reached a recorded port/);
  assert.match(run(stallview, ['requests', server, '--label', 'x']).stderr, /no labels until/);
});

test('a log alone has a time span, and claims nothing about a recording', async () => {
  assert.equal(json('requests', client, '--from', '10s', '--to', '20s', '--limit', 'all').length, 100);
  const database = path.join(scratch(), 'log.db');
  view('import', client, '-o', database);
  assertRefused(run(stallview, ['requests', database, '--from', '1h']), /leave nothing/);
  assertRefused(run(stallview, ['latency', database, '--by', 'thread']), /without a recording/);
  assert.doesNotMatch(view('summary', client, '--all'), /recording is|Warning/);
  await inBrowser(report(client), {}, async (page) => {
    assert.deepEqual(await texts(page, 'nav a'), ['Routes', 'Requests', 'Slowest requests', 'Request times', 'Trust']);
    assert.equal(await page.locator('.plot .dot').count(), 3);
    assert.doesNotMatch(await page.locator('#trust .checks').textContent(), /lost|good order/);
  });
});

test('on the page, a slow request is a dot above the stall that it met', async () => {
  await inBrowser(report(both), {}, async (page) => {
    assert.deepEqual(await texts(page, '#verdict .totals dd'), ['300', '4.00 ms', '7.00 ms', '71.0 ms', '71.0 ms']);
    const dot = page.locator('.dot[data-request="251"]');
    assert.equal(await page.locator('#requests + #timeline').count(), 1);
    const stall = await page.locator('#timeline .tab:not([hidden]) rect[data-cause="major_fault"]').first().boundingBox();
    const box = await dot.boundingBox();
    const x = box.x + box.width / 2;
    assert.ok(x >= stall.x && x <= stall.x + stall.width, `${x} is above ${JSON.stringify(stall)}`);
    await dot.scrollIntoViewIfNeeded();
    const seen = await dot.boundingBox();
    await page.mouse.move(x + 1, seen.y + seen.height / 2);
    assert.match(await page.locator('.tip').textContent(), /^71.0 ms, failed, at 25.1\d+ s\nMajor page faults\n70.0 ms at the server\nGET \/cart\nRequest 251, port 8080$/);

    assert.equal(await page.locator('#request-times .target').last().getAttribute('data-tip'), 'p100 · 70.0 ms at the server · 71.0 ms at the client');
    assert.deepEqual(await texts(page, '#request-times .tab:not([hidden]) tbody th'), ['GET /cart1 failed', 'POST /pay']);
    assert.match((await texts(page, '.request'))[1], /^61.0 msPOST \/pay.*At the server60.0 ms.*not seen by the server1.00 msRead byvirtual thread #42/);
    assert.match(await page.locator('#trust').textContent(), /results.jtl.*matched to spans/);
  });
});

test('a burst of slow requests is thinned, a lone one keeps its dot, and labels stay text', async () => {
  const hostile = `=1+1</script><img src=x onerror=alert(1)>"${'€'.repeat(300)}`;
  const rows = Array.from({ length: 30_000 }, (_, i) => ({ at: i, ms: i < 5000 ? 100 + (i % 50) : 2, label: `/item/${i}` }));
  Object.assign(rows[20_000], { ms: 30, label: 'lone' });
  Object.assign(rows[10], { ms: 900, label: hostile });
  const input = log(rows);
  assert.match(view('requests', input, '--format', 'csv', '--limit', 1), /,"'=1\+1</);
  const file = report(input);
  assert.ok(fs.statSync(file).size < 1e6);
  await inBrowser(file, { viewport: { width: 380, height: 800 } }, async (page) => {
    const tips = await page.locator('.plot .dot').evaluateAll((dots) => dots.map((dot) => dot.dataset.tip));
    assert.ok(tips.length > 1900 && tips.length <= 2000, `${tips.length} dots`);
    assert.ok(tips.some((tip) => tip.includes(' · lone · ')));
    assert.ok(tips.some((tip) => /=1\+1<\/script><img .*"€+… · /.test(tip)));
    assert.match((await texts(page, '#requests .note')).join(), /Of 5,001 slow requests, [\d,]+ have a dot/);
    assert.match((await texts(page, '#request-times .note')).join(), /15 largest of 30,000 rows/);
    assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= window.innerWidth));
  });
});
