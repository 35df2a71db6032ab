// The page of a recording with slow requests: the verdict, an opened request, and a chosen range.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { closeBrowser, hostileNames, inBrowser } from '../lib/browser.js';
import { scratch, view } from '../lib/run.js';
import { EPOCH, MS, Recording, SECOND, kernel } from '../lib/synthetic.js';

after(closeBrowser);

function report(input, ...args) {
  const file = path.join(scratch(), 'report.html');
  view('report', input, '-o', file, ...args);
  return file;
}

const text = (page, selector) => page.locator(selector).first().textContent();
const texts = (page, selector) => page.locator(selector).allTextContents();
const hash = (page) => new URL(page.url()).hash;
const isOpen = (page) => page.locator('dialog').evaluate((dialog) => dialog.open);
const fitsWidth = (page) => page.evaluate(() => document.documentElement.scrollWidth <= window.innerWidth);

/** A server with a request of 1 ms every 10 ms, for 10 s. Times are milliseconds. */
class Server extends Recording {
  rows = [];

  constructor(sources = ['faults', 'cpu', 'waits', 'requests']) {
    super({ sources });
    this.hasSpans = sources.includes('requests');
    [this.quick, this.web, this.batch] = ['quick', 'web', 'batch'].map((name) => this.thread(name));
    for (let i = 0; i < 1000; i++) this.request(this.quick, 10 * i + 1, 1);
  }

  request(thread, at, ms, { label = '/home', readAfter = 0 } = {}) {
    this.rows.push(`${(EPOCH + BigInt(at * MS)) / 1000n},${ms + 2},"${label.replaceAll('"', '""')}"`);
    if (this.hasSpans) this.span(thread, { ts: at * MS, dur: ms * MS, read_after: readAfter * MS, undivided: 1 });
  }

  sleep(thread, at, ms, stack) {
    this.row('wait', { ...thread, ts: at * MS, dur: ms * MS, cause: 'sleep', stack });
  }

  /** The page, with a log in which each request took 2 ms more. */
  report(...args) {
    const log = path.join(scratch(), 'log.csv');
    fs.writeFileSync(log, `start_us,duration_ms,label\n${this.rows.join('\n')}\n`);
    return report(this.write({ dur: 10 * SECOND }), '--requests', log, '--log-offset', '0s', '--log-stamp', 'start', ...args);
  }
}

/** Four faults of 60 ms and up before 5 s, with one request behind the first; then three sleeps of 40 ms and a mystery. */
function shop(sources) {
  const server = new Server(sources);
  const filler = (name) => Array.from({ length: 10 }, (_, i) => `java.lang.${name}.step${i}`);
  const stack = [kernel('filemap_fault'), ...filler('Callee'), 'com.shop.Index.load:41', ...filler('Caller')];
  [1025, 2025, 3025, 4025].forEach((at, i) => {
    server.request(server.web, at, 61 + i, { label: '/search' });
    server.fault(server.web, { ts: at * MS, dur: (60 + i) * MS, major: 1, path: '/data/segments.dat', stack });
  });
  server.request(server.web, 1055, 32, { label: '/late', readAfter: 31 });
  for (const at of [6025, 7025, 8025]) {
    server.request(server.web, at, 41, { label: '/pay' });
    server.sleep(server.web, at, 40, ['com.shop.Bank.retry:17']);
  }
  server.request(server.web, 9025, 21, { label: '/odd' });
  for (let at = 5; at < 10_000; at += 10) server.sample(server.batch, { ts: at * MS, period: 10 * MS, stack: ['com.shop.Metrics.rollUp'] });
  return server;
}
const file = shop().report();

/** Drags across a chart of 10 s, between two times in seconds. */
async function drag(page, section, from, to) {
  const plot = page.locator(`${section} .plot:visible`).first();
  await plot.evaluate((element) => element.scrollIntoView({ block: 'center' }));
  const { x, y, width } = await plot.boundingBox();
  await page.mouse.move(x + (width * from) / 10, y + 10);
  await page.mouse.down();
  await page.mouse.move(x + (width * to) / 10, y + 10, { steps: 3 });
  await page.mouse.up();
}

const ranking = (page) =>
  page.locator('.ranking tbody tr').evaluateAll((rows) =>
    rows.map((row) => [row.dataset.cause, ...['.count', '.percent'].map((cell) => row.querySelector(cell).textContent)].join(' ')));

test('the first screen is the verdict, and needs no script', async () => {
  await inBrowser(file, { javaScriptEnabled: false, viewport: { width: 1280, height: 720 } }, async (page) => {
    assert.equal(await text(page, '.verdict'), '9 slow requests: 8 explained, 1 not.');
    assert.deepEqual(await texts(page, '#verdict .totals dd'), ['1,009', '3.00 ms', '3.00 ms', '65.0 ms', '66.0 ms']);
    assert.deepEqual(await ranking(page), ['major_fault 5 66%', 'sleep 3 29%', 'unexplained 1 4.8%']);
    assert.match(await text(page, '.ranking tbody tr'), /^Major page faults.*on disk.*Index.load:41segments.dat/);
    assert.match(await text(page, '.ranking thead'), /p99 without itan estimate/);
    assert.match(await text(page, '.innocent'), /Metrics.rollUp/);
    assert.match(await text(page, '.trust'), /^0 events lost, 0.0% of stacks incomplete/);
    assert.ok((await page.locator('.trust').boundingBox()).y < 700);
    assert.deepEqual((await texts(page, '#finding-1[open] .advice dt')).slice(0, 3), ['Change', 'Evidence', 'Price']);
  });
});

test("a dot has its finding's colour, and is hollow if that was inferred", async () => {
  for (const colorScheme of ['light', 'dark']) {
    await inBrowser(file, { colorScheme }, async (page) => {
      const style = (selector, name) => page.locator(selector).first().evaluate((element, key) => getComputedStyle(element)[key], name);
      assert.deepEqual(await texts(page, '#requests .legend button'), ['Major page faults', 'Sleeps', 'Running']);
      const colours = new Set([await style('.plot .dot[data-cause="on_cpu"]', 'stroke')]);
      for (const cause of ['major_fault', 'sleep']) {
        const colour = await style(`.plot .dot[data-cause="${cause}"]`, 'stroke');
        assert.equal(colour, await style(`.ranking [data-cause="${cause}"] .share`, 'fill'));
        assert.equal(colour, await style(`#timeline rect[data-cause="${cause}"]`, 'fill'));
        colours.add(colour);
      }
      assert.equal(colours.size, 3);
      assert.equal(await page.locator('.hole').count(), 0);
      await page.getByRole('button', { name: 'Sleeps' }).click();
      assert.equal(await page.locator('.plot .dot:not(.faint)').count(), 3);
    });
  }
  await inBrowser(shop(['faults', 'cpu', 'waits']).report(), {}, async (page) => {
    assert.deepEqual(await texts(page, '.ranking .tag'), ['inferred', 'inferred']);
    assert.equal(await page.locator('.dot[data-cause="sleep"] + .hole').count(), 3);
    await page.locator('.request summary').first().click();
    assert.equal(await text(page, '.chief'), 'Main cause: Major page faultsinferred');
    assert.equal(await page.locator('.part[open] .span.inferred').count(), 1);
  });
});

test('the page and `requests` name the same main cause, also where no finding explains a request', () => {
  const server = shop();
  server.request(server.web, 9225, 51);
  server.row('wait', { ...server.web, ts: 9225 * MS, dur: 50 * MS, cause: 'park', stack: ['com.shop.Cart.await:9'] });
  const recording = server.write({ dur: 10 * SECOND });
  const page = fs.readFileSync(report(recording), 'utf8');
  const dots = [...page.matchAll(/data-cause="(\w+)" data-request="(\d+)"/g)].map(([, cause, id]) => `${id} ${cause}`);
  const slow = JSON.parse(view('requests', recording, '--format', 'json')).filter((request) => request.slow);
  assert.deepEqual(dots.sort(), slow.map(({ id, cause }) => `${id} ${cause}`).sort());
  assert.deepEqual([...new Set(slow.map(({ cause }) => cause))].sort(), ['major_fault', 'on_cpu', 'park', 'sleep']);
});

test('a click on a dot opens its timeline and stack', async () => {
  await inBrowser(file, {}, async (page) => {
    const dot = page.locator('.dot[data-tip*="/late"]');
    await dot.evaluate((element) => element.scrollIntoView({ block: 'center' }));
    const box = await dot.boundingBox();
    await page.mouse.click(box.x + box.width / 2 + 5, box.y + box.height / 2 + 3);
    assert.equal(hash(page), `#request=${await dot.getAttribute('data-request')}`);
    assert.equal(await text(page, 'dialog h2'), '32.0 ms /late');
    assert.match(await text(page, '.brief'), /1.055 s in, 2025-03-01 14:00:01.055000 UTCThreadweb/);
    assert.match(await text(page, '.moments'), /not yet read 31.0 msRead, until the reply 1.00 ms/);
    assert.equal(await text(page, '.part[open] summary'), 'Major page faultsbehindIndex.load:4130.0 ms');
    assert.match(await text(page, '.outside'), /only by the client.*2.00 ms/);
    const [bar, track] = await Promise.all(['.span.behind', '.track'].map((part) => page.locator(`.part[open] ${part}`).boundingBox()));
    assert.ok(Math.abs(bar.x - track.x) < 1 && Math.abs(bar.width / track.width - 30 / 34) < 0.01);

    assert.match(await text(page, '.part[open] .place'), /com.shop.Index.load line 41/);
    assert.doesNotMatch(await text(page, '.part[open] .stack'), /filemap_fault/);
    await page.locator('.part[open] .link').first().click();
    assert.equal(await page.locator('.part[open] .stack li').count(), 22);

    await page.getByRole('button', { name: 'Slower' }).click();
    await page.reload();
    assert.equal(await text(page, 'dialog h2'), '41.0 ms /pay');
    await page.getByRole('button', { name: 'Close' }).click();
    assert.deepEqual([await isOpen(page), hash(page)], [false, '']);
  });
});

test('requests open, and a range is chosen, by keyboard', async () => {
  await inBrowser(file, {}, async (page) => {
    await page.locator('.request summary').first().press('Enter');
    assert.equal(await text(page, 'dialog h2'), '64.0 ms /search');
    await page.keyboard.press('Escape');
    await page.waitForURL((url) => !url.hash);

    await page.locator('#requests .legend button').last().press('Tab');
    for (const key of ['ArrowRight', 'ArrowLeft']) await page.keyboard.press(key);
    await page.keyboard.press('[');
    assert.equal(hash(page), '#from=1.0s&to=10.0s');
    await page.keyboard.press('Enter');
    assert.equal(await text(page, 'dialog h2'), '61.0 ms /search');
  });
});

test('a drag narrows the page to what its command gives, and there is a way back', async () => {
  await inBrowser(file, {}, async (page) => {
    const shown = async () => ({
      verdict: await text(page, '.verdict'),
      ranking: await ranking(page),
      count: await text(page, '[data-figure="count"]'),
      slowest: (await texts(page, '.request > summary')).slice(0, 3),
      flame: await page.locator('#flames .tab:not([hidden]) .frame rect').evaluateAll((boxes) => boxes.map((box) => Math.round(box.getAttribute('width')))),
    });
    await page.waitForSelector('#flames .tools');
    const whole = await shown();
    await drag(page, '#requests', 3.55, 7.45);
    assert.equal(hash(page), '#from=3.5s&to=7.5s');
    assert.equal(await isOpen(page), false);
    const part = await shown();
    assert.deepEqual(part.ranking, ['sleep 2 56%', 'major_fault 1 44%', 'unexplained 0 0.0%']);
    assert.equal(await text(page, '[data-figure="p50"]'), '≈ 2.9 ms');
    assert.equal(await text(page, '#flames .caption'), 'In the chosen range: 143 ms.');
    assert.equal(await page.locator('#timeline .plot').first().getAttribute('viewBox'), '35 0 40 46');
    assert.deepEqual(await texts(page, '#requests .ticks text'), ['4.0 s', '5.0 s', '6.0 s', '7.0 s']);
    for (const section of ['changes', 'timeline']) assert.ok(await page.locator(`#${section} .unchanged`).isVisible());
    const flags = (await text(page, '.command code')).match(/^stallview report INPUT (.*) -o /)[1].split(' ');

    await page.getByRole('link', { name: 'Flame graphs' }).click();
    await page.reload();
    assert.deepEqual(await shown(), part);
    await page.getByRole('button', { name: 'Show the whole recording' }).click();
    assert.deepEqual(await shown(), whole);
    assert.equal(await page.locator('.unchanged:visible, .range:visible').count(), 0);
    await page.goBack();
    await page.waitForSelector('.narrowed');

    await inBrowser(shop().report(...flags), {}, async (exact) => {
      assert.deepEqual([await text(exact, '.verdict'), await ranking(exact), await text(exact, '[data-figure="count"]')], [part.verdict, part.ranking, part.count]);
      assert.deepEqual((await texts(exact, '.request > summary')).slice(0, 3), part.slowest);
      assert.match(await text(exact, '#flames .caption'), /143 ms in all/);
    });
  });
});

test('a range with nothing slow says so, and nonsense in the URL is ignored', async () => {
  await inBrowser(file, { viewport: { width: 380, height: 800 } }, async (page) => {
    await drag(page, '#timeline', 5.85, 4.55);
    assert.equal(await text(page, '.verdict'), 'No request was slow.');
    assert.match(await text(page, '#slowest-requests .list'), /No request in the chosen range/);
    assert.equal(await text(page, '#flames .caption'), 'No such event in the chosen range.');
    assert.ok(await fitsWidth(page));
    for (const nonsense of ['from=9s&to=2s', 'from=x&to=&request=<b>', 'from=-1e99s&to=Infinity', 'from=50s&to=60s']) {
      await page.evaluate((value) => (location.hash = value), nonsense);
      await page.reload();
      assert.deepEqual([await page.locator('.narrowed').count(), await isOpen(page)], [0, false]);
    }
  });
});

test('labels, threads and methods stay text in an opened request', async () => {
  const server = new Server();
  const label = '</div></script><img src=x onerror=alert(1)> "1 2"';
  hostileNames.forEach(([name], i) => {
    const thread = server.thread(name);
    server.request(thread, 505 + 500 * i, 90 - i, { label });
    server.sleep(thread, 505 + 500 * i, 89 - i, [name]);
  });
  await inBrowser(server.report(), { viewport: { width: 380, height: 800 } }, async (page) => {
    await drag(page, '#requests', 0.2, 9);
    await page.locator('.request summary').first().click();
    for (const [, name] of hostileNames) {
      assert.equal(await text(page, 'dialog h2 .name'), label);
      assert.equal((await texts(page, '.brief dd'))[1], name);
      assert.equal((await text(page, '.part[open] .stack li > :last-child')).trim(), name);
      await page.getByRole('button', { name: 'Faster' }).dispatchEvent('click');
    }
    assert.equal(await page.locator('img').count(), 0);
    assert.ok(await fitsWidth(page));
  });
});

test('where there is too much to embed, totals stay exact and the rest says what it lacks', async () => {
  const server = new Server();
  const threads = Array.from({ length: 20 }, (_, i) => server.thread(`web-${i}`));
  for (let i = 0; i < 3000; i++) {
    const stack = Array.from({ length: 12 }, (_, depth) => `com.shop.${'Long'.repeat(20)}.m${i}x${depth}`);
    server.request(threads[i % 20], 3 * i, 20 + (i % 7));
    server.sleep(threads[i % 20], 3 * i, 19, [...stack, 'com.shop.Main.run']);
  }
  const samples = Array.from({ length: 300 }, (_, i) => [`com.shop.Work.m${i}`, 'com.shop.Main.run']);
  for (let i = 0; i < 30_000; i++) server.sample(server.batch, { ts: Math.floor((i * MS) / 3), period: MS / 10, stack: samples[i % 300] });
  const large = server.report('--slow', '10ms');
  assert.ok(fs.statSync(large).size < 6e6);
  await inBrowser(large, {}, async (page) => {
    await drag(page, '#requests', 3.05, 5.95);
    assert.match(await text(page, '.verdict'), /^1,000 slow requests/);
    assert.deepEqual(new Set(await texts(page, '.request .amount')), new Set(['28.0 ms']));
    const captions = (await texts(page, '#flames .caption')).join('\n');
    assert.match(captions, /range: 19.0 s. Light frames are counted in their callers/);
    assert.match(captions, /range: 9,000 samples. Light frames are counted in their callers/);
    await page.locator('.plot .dot[data-tip^="24.0 ms"]').first().dispatchEvent('click');
    assert.match(await text(page, '.part[open]'), /Frames left out, to keep the page small: 13/);
  });
});
