import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { closeBrowser, hostileNames, inBrowser } from '../lib/browser.js';
import { output, scratch, stallview, view } from '../lib/run.js';
import { MS, PID, Recording, SECOND, US, kernel } from '../lib/synthetic.js';

after(closeBrowser);

function report(input, ...args) {
  const file = path.join(scratch(), 'report.html');
  view('report', input, '-o', file, ...args);
  return file;
}

const text = (page, selector) => page.locator(selector).first().textContent();
const texts = (page, selector) => page.locator(selector).allTextContents();
const tips = (page, selector) =>
  page.locator(`${selector} [data-tip]`).evaluateAll((marks) => marks.map((mark) => mark.dataset.tip));
const fitsWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth <= window.innerWidth);

/** Ten major faults of 10 to 19 ms, one a second, and 100 minor faults of 2 µs. */
function service() {
  const recording = new Recording();
  const web = [recording.thread('web-1'), recording.thread('web-2')];
  const batch = recording.thread('batch');
  const stack = [kernel('filemap_fault'), 'com.shop.Index.lookup:42', 'com.shop.Main.run:7'];
  for (let i = 0; i < 10; i++) {
    const fault = { ts: i * SECOND + 10 * MS, dur: (10 + i) * MS, major: 1, path: '/data/index.bin', stack };
    recording.fault(web[i % 2], fault);
    recording.sample(batch, { ts: i * SECOND, stack: ['com.shop.Batch.sum'] });
  }
  recording.row('reclaim', { ...web[1], ts: 9 * SECOND + 11 * MS, dur: 3 * MS, result: 32, scope: 'cgroup' });
  for (let i = 1; i <= 100; i++) {
    const weight = i % 50 ? {} : { weight: 100 * US, weight_count: 50, stack: ['com.shop.Batch.fill'] };
    recording.fault(batch, { ts: 5 * SECOND + i * 10 * US, dur: 2 * US, ...weight });
  }
  return recording.fact('jvm.version', '21.0.2', PID).write({ dur: 10 * SECOND });
}
const input = service();

test('the page leads with the finding, and its figures add up', async () => {
  await inBrowser(report(input), {}, async (page) => {
    assert.equal(
      await text(page, '.headline'),
      'No requests were seen, so the findings are of all stalls. Major page faults in Index.lookup:42 held threads up for 142 ms, up to 18.0 ms at a time: /data/index.bin.',
    );
    assert.deepEqual(await texts(page, '.totals dd'), ['145 ms', '19.0 ms', '3', '0']);
    assert.match(await text(page, '.finding[open]'), /\/data\/index\.bin.*web.*What to try/);

    const cells = await tips(page, '#heat-map');
    assert.equal(cells.length, 11);
    assert.ok(cells.includes('5.0–5.1 s · 100 faults of 2.00 µs to 3.00 µs'));
    assert.ok(cells.includes('9.0–9.1 s · 1 fault of 10.0 ms to 20.0 ms'));

    const lanes = await texts(page, '#timeline .tab:last-child .label strong + span');
    assert.deepEqual(lanes, ['2 threads · 145 ms stalled', '1 thread · 200 µs stalled']);
    const columns = await tips(page, '#timeline .tab:last-child');
    assert.ok(columns.includes('9.0–9.1 s · Memory reclaim 3.00 ms · Major page faults 16.0 ms'));

    const major = await texts(page, '#latency .tab:not([hidden]) tbody tr:first-child .number');
    assert.deepEqual(major, ['10', '145 ms', '14.0 ms', '18.0 ms', '19.0 ms', '19.0 ms', '19.0 ms']);

    assert.match(await text(page, '.stall'), /^19.0 ms.*web-2.*at 9.010 s.*14:00:09.010000 UTC.*reclaim 3.00 ms.*filemap_fault/);
    assert.match(await text(page, '#trust'), /No event was lost/);
    assert.match(await text(page, '#facts'), /Process 4000jvm.version21.0.2/);
    assert.match(await text(page, '#timeline .legend'), /Idle or waiting: waits were not recorded/);
    assert.equal(await page.locator('#safepoints, #locks').count(), 0);
  });
});

/**
 * In its second 100 ms, a thread waits 30 ms for a monitor and runs 20 ms. Later it calls
 * System.gc(), and the safepoint waits 40 ms for another thread's fault.
 */
function jvm({ web = 'web-1', lock = 'com.shop.Cart', operation = 'G1CollectFull' } = {}) {
  const recording = new Recording({ sources: ['faults', 'cpu', 'waits', 'jvm', 'locks'] });
  const [caller, reader, vm] = [web, 'reader', 'VM Thread'].map((name) => recording.thread(name));
  const stack = ['com.shop.Cart.add:5'];
  recording.row('wait', { ...caller, ts: 0, dur: 100 * MS, cause: 'park', idle: 1 });
  recording.row('lock', { ...caller, ts: 110 * MS, dur: 0, class: lock, owner_tid: reader.tid, stack });
  recording.row('lock', { ...caller, ts: 110 * MS, dur: 30 * MS });
  recording.row('wait', { ...caller, ts: 110 * MS, dur: 30 * MS, cause: 'monitor', idle: 0, stack });
  recording.sample(caller, { ts: 150 * MS, period: 20 * MS, stack });
  recording.fault(caller, { ts: 160 * MS, dur: 2 * MS, stack });
  for (const [state, total_ns] of [['throttled', 4 * MS], ['blocked', 8 * MS]]) {
    recording.row('wait_total', { ...caller, ts: 100 * MS, dur: 200 * MS, state, count: 20, total_ns });
  }

  const ts = 5 * SECOND;
  recording.fault(reader, { ts: ts - MS, dur: 41 * MS, major: 1, stack: ['com.shop.Index.scan:9'] });
  recording.row('safepoint_thread', { ...caller, ts: ts - US, role: 'asked', operation, stack: ['com.shop.Cache.drop:3'] });
  recording.row('safepoint', { ...vm, ts, dur: 90 * MS, sync_dur: 40 * MS, operation, last_tid: reader.tid });
  recording.row('collection', { ...vm, ts: ts + 41 * MS, dur: 48 * MS, name: 'G1FullGC', reason: 'System.gc()' });
  recording.row('wait', { ...caller, ts, dur: 90 * MS, cause: 'safepoint', idle: 0 });
  recording.row('safepoint', { ...vm, ts: 7 * SECOND, dur: 200 * US, sync_dur: 50 * US, operation: 'Cleanup' });
  return recording.write({ dur: 10 * SECOND });
}

test("a pool's time is split by state, and idle time is empty", async () => {
  await inBrowser(report(jvm()), {}, async (page) => {
    const lane = (name) => `#timeline .tab:not([hidden]) .lane:has(strong:text-is("${name}"))`;
    assert.deepEqual(await tips(page, lane('web')), [
      '0.1–0.2 s · Minor page faults 2.00 ms · Monitor waits 30.0 ms · CPU throttling 2.00 ms' +
        ' · On a CPU (sampled) 18.0 ms · Short waits, idle or not 4.00 ms',
      '0.2–0.3 s · CPU throttling 2.00 ms · Short waits, idle or not 4.00 ms',
      '5.0–5.1 s · Safepoints 90.0 ms',
    ]);
    const height = async (part) => Number(await page.locator(`${lane('web')} ${part}`).getAttribute('height'));
    assert.equal((await height('[data-cause=monitor]')) / (await height('.idle')), 0.3);
    assert.deepEqual(await tips(page, lane('Safepoints')), ['5.0–5.1 s · G1CollectFull 90.0 ms', '7.0–7.1 s · Cleanup 200 µs']);
  });
});

test('safepoints and monitors say who asked, who was late and why, and who held the lock', async () => {
  await inBrowser(report(jvm()), {}, async (page) => {
    assert.deepEqual(await texts(page, '#safepoints tbody tr > *'), [
      ...['G1CollectFull, System.gc()', '1', '90.0 ms', '90.0 ms', '40.0 ms', '40.0 ms'],
      ...['Cleanup', '1', '200 µs', '200 µs', '50.0 µs', '50.0 µs'],
      ...['G1FullGC, System.gc()', '1', '48.0 ms', '48.0 ms'],
    ]);
    assert.match(await text(page, '.pause'), /^90.0 ms.*Cache.drop:3.*Asked for byweb-1.*Last to stopreader/);
    for (const where of ['.pause', '#findings', '#slowest']) {
      assert.equal(await page.locator(`${where} .chain`).count(), 1, where);
      assert.match(await text(page, `${where} .chain p`), /Slow to reach.*reader.*40.0 ms.*Major page faults.*Index.scan:9/);
      assert.match(await text(page, `${where} .chain .stack .place`), /com.shop.Index.scan/);
    }
    assert.deepEqual(await texts(page, '#locks tbody tr > *'), ['com.shop.Cart', '1', '30.0 ms', '30.0 ms', '1']);
    assert.match(await text(page, '#locks .stall'), /Cart.add:5.*Waited longestweb-1, at 0.110 s.*Held then byreader/);
  });
});

test('a JVM that could not be probed shows its own totals, as such', () => {
  const recording = new Recording().fact('jvm.safepoints', 7, PID).fact('jvm.safepoint_ns', 21 * MS, PID);
  const section = view('report', recording.write()).match(/<section id="safepoints".*?<\/section>/s)[0];
  assert.match(section, /hsperfdata.*Process 4000.*>7<.*>21.0 ms<.*>–</s);
});

test('names of operations, monitors and their threads stay text', async () => {
  const name = '</script><img src=x onerror=alert(1)>%s%n';
  const file = report(jvm({ web: name, lock: name, operation: name }));
  await inBrowser(file, { viewport: { width: 360, height: 740 } }, async (page) => {
    assert.equal(await text(page, '#locks tbody th'), name);
    assert.equal(await text(page, '.pause dd'), name);
    assert.ok((await text(page, '#safepoints tbody th')).startsWith(name));
    assert.equal(await page.locator('img').count(), 0);
    assert.ok(await fitsWidth(page));
  });
});

test('charts, tabs and flame graphs work by keyboard', async () => {
  await inBrowser(report(input), {}, async (page) => {
    const tabTo = async (selector) => {
      const reached = () => page.evaluate((wanted) => document.activeElement.matches(wanted), selector);
      for (let presses = 0; !(await reached()); presses++) {
        assert.ok(presses < 50, `Tab does not reach ${selector}`);
        await page.keyboard.press('Tab');
      }
    };
    await tabTo('#heat-map .chart');
    assert.equal(await page.evaluate(() => getComputedStyle(document.activeElement).outlineStyle), 'solid');
    await page.keyboard.press('ArrowRight');
    assert.equal(await text(page, '.tip'), '1.0–1.1 s\n1 fault of 10.0 ms to 20.0 ms');

    await tabTo('#latency [role=tab]');
    await page.keyboard.press('ArrowRight');
    assert.equal(await text(page, '#latency .tab:not([hidden]) tbody th'), 'web-2');

    await tabTo('#flames [role=tab]');
    await page.keyboard.press('ArrowRight');
    await tabTo('#flames input');
    await page.keyboard.type('batch');
    assert.equal(await text(page, '#flames .tab:not([hidden]) output'), 'Matched 10 samples, 100.00%');
    await page.locator('#flames .tab:not([hidden]) .match').waitFor();

    await tabTo('.stall summary');
    await page.keyboard.press('Enter');
    assert.ok(await page.locator('.stall .stack').first().isVisible());
  });
});

test('it has a dark theme, fits a phone, and reads without script', async () => {
  const file = report(input);
  const brightness = (page) =>
    page.evaluate(() => Number(getComputedStyle(document.body).backgroundColor.match(/\d+/)[0]));
  await inBrowser(file, { colorScheme: 'dark', viewport: { width: 360, height: 740 } }, async (page) => {
    assert.ok((await brightness(page)) < 50);
    assert.ok(await fitsWidth(page));
  });
  await inBrowser(file, { colorScheme: 'light', javaScriptEnabled: false }, async (page) => {
    assert.ok((await brightness(page)) > 200);
    assert.equal(await page.locator('table:visible').count(), 5);
    assert.equal(await page.locator('svg.flame:visible').count(), 3);
  });
});

test('its policy allows only its own script and style', () => {
  const policy = fs.readFileSync(report(input), 'utf8').match(/Content-Security-Policy" content="([^"]*)"/)[1];
  assert.match(policy, /^default-src 'none';.* style-src( 'sha256-[^']+')+; script-src( 'sha256-[^']+')+$/);
});

test('any name stays text', async () => {
  const recording = new Recording({ host: '</title><script>alert(1)</script>' });
  hostileNames.forEach(([name], i) => {
    const thread = recording.thread(name);
    recording.fault(thread, { ts: i * 10 * MS, dur: 5 * MS, major: 1, path: name, stack: [name] });
    recording.row('fact', { key: name, value: name });
    recording.row('source', { source: name, state: 'unavailable', reason: name, from_ts: 0 });
  });
  const file = report(recording.write());
  output('xmllint', ['--noout', '--nonet', '-'], {
    input: `<all>${fs.readFileSync(file, 'latin1').match(/<main .*<\/main>/s)[0]}</all>`,
    encoding: 'latin1',
  });
  await inBrowser(file, { viewport: { width: 360, height: 740 } }, async (page) => {
    const shown = hostileNames.map(([, name]) => name);
    assert.deepEqual(await texts(page, '.stall .thread'), shown);
    assert.deepEqual(await texts(page, '.stall summary code'), shown);
    assert.equal(await page.locator('script').count(), 9);
    assert.equal(await page.locator('img').count(), 0);
    assert.ok(await fitsWidth(page));
  });
});

test('what was lost or not recorded is said, and never shown as zero', async () => {
  const noFaults = new Recording({ sources: ['cpu'] });
  noFaults.row('source', { source: 'faults', state: 'unavailable', reason: 'the kernel said no', from_ts: 0 });
  noFaults.sample(noFaults.thread('main'), { ts: MS, stack: ['app.A.b'] });
  await inBrowser(report(noFaults.write()), {}, async (page) => {
    for (const id of ['findings', 'heat-map', 'latency', 'slowest', 'trust']) {
      assert.match(await text(page, `#${id}`), /not recorded.*the kernel said no/i);
    }
    assert.equal(await page.locator('.totals').count(), 0);
    assert.equal(await text(page, '#flames [aria-selected=true]'), 'CPU');
  });

  const lossy = new Recording();
  lossy.fault(lossy.thread('main'), { ts: MS, dur: 5 * MS, stack: ['app.A.b'] });
  lossy.row('loss', { ts: 2 * SECOND, dur: SECOND, source: 'faults', count: 1234, reason: 'ring full' });
  await inBrowser(report(lossy.write({ dur: 10 * SECOND })), {}, async (page) => {
    assert.match(await text(page, '.warning'), /1,234/);
    assert.equal(await page.locator('#heat-map .lost').count(), 10);
    assert.match(await text(page, '#flames .caption'), /Lost events, not drawn: 1,234/);
  });
});

test('an empty recording, or an empty part of one, gives a page that says so', async () => {
  for (const file of [report(new Recording().write()), report(input, '--from', '500ms', '--to', '600ms')]) {
    assert.doesNotMatch(fs.readFileSync(file, 'utf8').match(/<main .*<\/main>/s)[0], /\b(nan|inf|null)\b/i);
    await inBrowser(file, {}, async (page) => {
      assert.match(await text(page, '.verdict'), /^No stalls were seen/);
      assert.match(await text(page, '#heat-map'), /No page faults were seen/);
    });
  }
});

test('thousands of threads give a small page that says what it left out', () => {
  const recording = new Recording();
  for (let i = 0; i < 3000; i++) {
    const name = i.toString(26).replace(/\d/g, (digit) => 'qrstuvwxyz'[digit]);
    recording.fault(recording.thread(name), { ts: i * MS, dur: 500 * US, stack: [`app.${name}.run`] });
  }
  const html = view('report', recording.write());
  assert.ok(html.length < 2e6);
  assert.match(html, /2,989 other pools/);
  assert.match(html, /the 15 largest of 3,000 rows/);
});

test('the same recording gives the same bytes, wherever it is', () => {
  const copy = path.join(scratch(), 'elsewhere');
  fs.cpSync(input, copy, { recursive: true });
  const env = { TZ: 'Asia/Tokyo', LC_ALL: 'C.UTF-8', XDG_CACHE_HOME: scratch() };
  assert.equal(output(stallview, ['report', copy], { env }), view('report', input));
});

test('sections come out the same on one thread, which is all that an uncached import has', () => {
  for (const filter of [[], ['--thread', 'web-1', '--from', '2s']]) {
    const alone = output(stallview, ['report', input, ...filter], { env: { STALLVIEW_CACHE_SIZE: '0' } });
    assert.equal(alone, view('report', input, ...filter));
  }
});
