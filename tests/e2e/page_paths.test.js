// The page's answer, waterfall, routes and links, on two hosts with virtual threads, a hang and lost events.
import assert from 'node:assert/strict';
import path from 'node:path';
import { after, test } from 'node:test';
import { closeBrowser, inBrowser, isFirefox } from '../lib/browser.js';
import { ns, Server } from '../lib/made_up_server.js';
import { scratch, view } from '../lib/run.js';
import { MS, PID, SECOND } from '../lib/synthetic.js';

after(closeBrowser);

const DESKTOP = { viewport: { width: 1280, height: 800 } };
const PHONE = { viewport: { width: 390, height: 844 }, ...(!isFirefox && { isMobile: true, hasTouch: true }) };
const text = (page, selector) => page.locator(selector).first().textContent();
const texts = (page, selector) => page.locator(selector).allTextContents();
const box = (page, selector) => page.locator(selector).first().boundingBox();
const isOpen = (page, selector) => page.locator(selector).first().evaluate((element) => element.open);

function pageOf(servers, command = 'report', name = 'report.html', ...args) {
  const [database, file] = ['run.db', name].map((each) => path.join(scratch(), each));
  view('import', ...servers.map((server) => server.write({ dur: 20 * SECOND })), '-o', database);
  view(command, database, '-o', file, ...args);
  return file;
}

/** From 11 s, six checkouts wait through two pools. From 15 s, three wait for another host. At 18 s, one only runs. */
function shop() {
  const [front, back] = [new Server({ sources: ['cpu', 'waits', 'requests', 'mounts'] }), new Server({ id: 2, host: 'back', pid: 5000 })];
  const [quotes, pricing, carrier] = front.threads('quotes-1', 'pricing-1', 'ForkJoinPool-1-worker-1');
  front.row('route', { number: 3, same_as: 3, template: 'GET /checkout' }).row('route', { number: 4, same_as: 4, template: 'GET /stock' });
  for (let i = 0; i < 400; i++) front.request(front.loop, 20 * i + 3, 20 * i + 5, { route: 3 + (i % 2) });
  for (let at = 11_000; at < 14_000; at += 500) {
    front.request(front.http, at, at + 61, { route: 3 }).join(front.http, at + 0.2, at + 60.8, 'Shop.checkout:8', quotes);
    front.idle(quotes, at - 400, at + 0.1, front.http).sleep(quotes, at + 0.3, at + 5, 'Quotes.warm:3').join(quotes, at + 5.2, at + 60.6, 'Quotes.get:4', pricing);
    front.idle(pricing, at - 400, at + 5.1, quotes).sleep(pricing, at + 5.4, at + 60.4, 'Pricing.backOff:7');
  }
  for (const at of [15_000, 15_500, 16_000]) {
    front.request(front.http, at, at + 43, { route: 4 }).wait(front.http, at + 0.2, at + 42.8, 'net_wait', 'Stock.ask:3', 'network');
    front.row('client_span', { ...front.http, ts: ns(at + 0.1), dur: ns(42.8), port: 8080, reader_tid: front.http.tid, reader_thread_id: front.http.thread_id, exchange: at });
    back.request(back.http, at + 1, at + 42, { exchange: at }).wait(back.http, at + 1.5, at + 41.5, 'file_io', 'Stock.save:5', 'disk');
  }
  front.request(front.http, 18_000, 18_030, { route: 4, brief_blocked: 1.2 * MS });
  for (let i = 0; i < 29; i++) front.sample(front.http, { ts: ns(18_000.5 + i), period: MS, stack: [`app.Sort.step${i}`] });
  front.row('mount', { ...carrier, ts: SECOND, dur: MS, vthread: 7, exact: 1 });
  front.row('loss', { ts: 2 * SECOND, dur: MS, source: 'waits', count: 7, reason: 'the ring was full' });
  return [front, back];
}

function hung() {
  const [front, back] = shop();
  front.threads('a', 'b').forEach((thread, i, both) => {
    const stuck = { ...thread, ts: 17 * SECOND, dur: 3 * SECOND - 1, stack: ['app.Bank.move:9'], cause: 'park' };
    front.row('wait', stuck).row('open_wait', { ...stuck, look_ts: 20 * SECOND - 1, awaits: 'lock', lock: i + 1, owner_tid: both[1 - i].tid, deadlock: 1 });
  });
  front.row('look', { ts: 20 * SECOND - 1, dur: 1, pid: PID, threshold: 0 });
  return [front, back];
}

const file = pageOf(shop());
const [EARLY, LATE] = ['#from=10s&to=14s', '#from=14.6s&to=17s'];

async function follow(page, hash) {
  await page.evaluate((value) => (location.hash = value), hash);
  await page.reload();
}

async function openRequest(page, time) {
  await page.locator(`.plot .dot[data-tip^="${time}"]`).first().dispatchEvent('click');
  await page.waitForSelector('dialog[open]');
}

test('the answer is the largest text, and its fix is on the first screen', async () => {
  for (const options of [DESKTOP, PHONE]) {
    await inBrowser(file, options, async (page) => {
      assert.match(await text(page, '.headline'), /^Sleeps in Pricing\.backOff:7 .*slowed 6 requests by 5\d\.\d ms each: Shop\.checkout:8 waited for thread quotes-1, which waited in Quotes\.get:4 for thread pricing-1/);
      const sizes = await page.locator('#verdict *').evaluateAll((all) => all.map((each) => [parseFloat(getComputedStyle(each).fontSize), each.className]));
      assert.equal(sizes.sort((a, b) => b[0] - a[0])[0][1], 'headline');
      const fix = await box(page, '.fix dd');
      assert.match(await text(page, '.fix dd'), /^If this sleep/);
      assert.ok(fix.y + fix.height < options.viewport.height, `${fix.y}`);
      assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= 1280 && document.documentElement.scrollWidth <= innerWidth));
    });
  }
});

test('a hang comes before the answer, with its fix on the first screen', async () => {
  await inBrowser(pageOf(hung()), PHONE, async (page) => {
    assert.match(await text(page, 'main p'), /^Deadlock: /);
    assert.ok((await box(page, '.hang p:has(strong)')).y < 800);
  });
});

test("a request's waterfall has a lane for each thread, arrows, its root and a typical request", async () => {
  await inBrowser(file, DESKTOP, async (page) => {
    await openRequest(page, '61.0 ms');
    assert.deepEqual(await texts(page, '.owner span'), ['http-1', 'quotes-1', 'pricing-1', 'A typical one']);
    assert.match(await text(page, '.bar.root'), /^Root: Sleeps in Pricing\.backOff:7, 55\.0 ms/);
    assert.deepEqual(await Promise.all(['.handoff.down', '.wakeup.up'].map((kind) => page.locator(kind).count())), [2, 2]);
    const [root, track] = await Promise.all([box(page, '.bar.root'), box(page, '.waterfall .track:has(.root)')]);
    assert.ok(Math.abs((root.x - track.x) / track.width - 5.4 / 61) < 0.005 && Math.abs(root.width / track.width - 55 / 61) < 0.005);
    assert.match(await text(page, 'p.usual'), /^A typical request takes 2\.00 ms/);
    await page.locator('.bar.waiting').last().click();
    assert.match(await text(page, '.chosen'), /on quotes-1\. It waited for pricing-1\..*app\.Quotes\.get line 4/);

    await page.keyboard.press('Escape');
    await page.waitForSelector('dialog:not([open])', { state: 'attached' });
    await openRequest(page, '43.0 ms');
    assert.deepEqual(await texts(page, '.owner small'), ['process 4000 on test-host', 'process 5000 on back', 'of its route']);
  });
});

test('routes, pools, stalls and advice follow a range, and come back', async () => {
  await inBrowser(file, DESKTOP, async (page) => {
    const shown = async () => ({
      routes: await page.locator('#routes tbody tr').evaluateAll((rows) => rows.slice(0, 2).map((row) => [row.cells[0].firstChild, row.cells[1], row.cells[2]].map((cell) => cell.textContent).join(' '))),
      arrows: await page.locator('.arrows li:not([data-quiet])').evaluateAll((all) => all.map((each) => [...each.querySelectorAll('.pool, .times')].map((part) => part.textContent.replace(/ of process.*/, '')).join(''))),
      advice: await texts(page, '.finding[open] > summary .cause'),
      fix: (await text(page, '.fix dd')).slice(0, 13),
    });
    const whole = await shown();
    assert.deepEqual(whole, {
      routes: ['GET /checkout 206 6', 'GET /stock 204 4'], arrows: ['http6 waitsquotes', 'quotes6 waitspricing', 'http3 waitshttp'], advice: ['Sleeps'], fix: 'If this sleep',
    });
    await follow(page, LATE);
    assert.deepEqual(await shown(), { routes: ['GET /stock 3 3', 'GET /checkout 0 0'], arrows: ['http3 waitshttp'], advice: ['File I/O'], fix: 'Move this fil' });
    assert.match(await text(page, '.headline'), /File I\/O in Stock\.save:5.*called port 8080/);
    assert.equal(await text(page, '.finding .cause'), 'File I/O');
    const times = (await texts(page, '#slowest summary .number')).map((each) => parseFloat(each.slice(3)));
    assert.ok(times.length === 6 && times.every((time) => time >= 14.6 && time < 17), `${times}`);
    await page.getByRole('button', { name: 'Show the whole recording' }).click();
    assert.deepEqual(await shown(), whole);
  });
});

test("a range's tables are those of a page that was made for it", async () => {
  const servers = shop();
  const [front] = servers;
  const [vm, worker] = front.threads('VM Thread', 'worker-1');
  for (let at = 500; at < 19_000; at += 700) {
    const event = { ...worker, ts: ns(at), dur: ns(1 + at / 5000), stack: [`app.Work.part${at % 200}:1`] };
    front.row('safepoint', { ...vm, ts: ns(at + 300), dur: event.dur, operation: 'ThreadDump' }).row('lock', { ...event, class: 'app.Stock' });
    front.row('compaction', { ...event, ts: ns(at + 50), result: 'success' }).fault(worker, { ...event, ts: ns(at + 100) });
    front.row('trace', { ...event, source: 'trace', name: 'fsync', count: 1 }).row('alloc', { ...worker, ts: ns(at), class: 'byte[]', bytes: 1000 * at, stack: event.stack });
  }
  for (const source of ['faults', 'trace', 'allocs']) front.row('source', { pid: PID, source, state: 'on', from_ts: 0 });
  const figuresOf = (page) => page.locator('[data-sums]:not(td, [data-quiet])').evaluateAll((rows) => rows.map((row) => [
    row.closest('section').id, ...[...row.querySelectorAll('[data-sum]')].filter((cell) => /^(count|t|m|b|w|l)/.test(cell.dataset.sum)).map((cell) => cell.textContent),
  ].join(' ')).sort());
  for (const args of [[], ['--slow', '1h']]) {
    let exact;
    await inBrowser(pageOf(servers, 'report', 'part.html', '--from', '8s', '--to', '16s', ...args), DESKTOP, async (page) => (exact = await figuresOf(page)));
    await inBrowser(pageOf(servers, 'report', 'whole.html', ...args), DESKTOP, async (page) => {
      await follow(page, '#from=8s&to=16s');
      assert.deepEqual(await figuresOf(page), exact);
      const sections = new Set(exact.map((row) => row.split(' ')[0]));
      for (const id of ['latency', 'safepoints', 'locks', 'compaction', 'traces', 'allocs', 'hosts', 'routes', 'request-times', args.length ? 'findings' : 'pool-waits']) assert.ok(sections.has(id), id);
    });
  }
});

test('a finding and a request are copied as Markdown, with a link that restores the view', async () => {
  await inBrowser(file, DESKTOP, async (page) => {
    const copy = async (button) => {
      await page.evaluate(() => (navigator.clipboard.writeText = async (value) => (window.copied = value)));
      await page.locator(button).click();
      return page.evaluate(() => window.copied);
    };
    await follow(page, LATE);
    const finding = await copy('.finding[open] .copy');
    assert.match(finding, /^### File I\/O in app\.Stock\.save:5.*\n\n- \*\*Requests:\*\* 3\n[^]*- \*\*Change:\*\* Move this file/);
    await openRequest(page, '43.0 ms');
    const request = await copy('dialog .copy');
    assert.match(request, /^### Request \d+: GET \/stock, 43\.0 ms\n[^]*- \*\*40\.0 ms:\*\* File I\/O in Stock\.save:5/);
    for (const [markdown, opened] of [[finding, '.finding[open]:focus'], [request, 'dialog[open]']]) {
      await follow(page, markdown.match(/\(<report\.html(#.*)>\)/)[1]);
      await page.waitForSelector(`.narrowed ${opened}`);
    }
  });
});

test('links are followed, or get a message', async () => {
  await inBrowser(file, DESKTOP, async (page) => {
    await follow(page, '#finding-2');
    await page.waitForSelector('#finding-2[open]');
    for (const [hash, title] of [['#from=12000ms', 'Only 12.0–20.0 s'], ['#to=5s', 'Only 0.0–5.0 s']]) {
      await follow(page, hash);
      assert.equal(await text(page, '.range strong'), title);
    }
    for (const [hash, words] of [['#request=5', /not request 5\./], ['#from=50s', /from 50s, which is no part/], ['#finding-99', /no finding 99/]]) {
      await follow(page, hash);
      assert.match(await text(page, '.notice'), words);
    }
  });
});

test('in a range, a link of the menu takes the focus along, and an empty flame graph says so', async () => {
  await inBrowser(file, DESKTOP, async (page) => {
    await follow(page, '#from=0.7s&to=1.0s');
    await page.getByRole('link', { name: 'Flame graphs' }).press('Enter');
    for (let count = 0; count < 5; count++) {
      await page.keyboard.press('Tab');
      if (!count) assert.equal(await page.evaluate(() => document.activeElement.closest('section')?.id), 'flames');
    }
    await page.locator('#flames .frames').first().press('ArrowDown');
    assert.equal(await text(page, '#flames .frames'), 'Nothing here in the chosen range.');
    const [graph, words] = await Promise.all([box(page, '#flames svg.flame'), box(page, '#flames .frames text')]);
    assert.ok(words.y + words.height <= graph.y + graph.height);
  });
});

test('a frame is found as the page prints it', async () => {
  await inBrowser(file, DESKTOP, async (page) => {
    for (const query of ['Pricing.backOff:7', 'Pricing.backOff ']) {
      await page.locator('#flames input:visible').fill(query);
      assert.match(await text(page, '#flames output:visible'), /^Matched 330 ms/);
    }
  });
});

test('selecting text neither folds nor closes', async () => {
  await inBrowser(file, DESKTOP, async (page) => {
    async function select(selector, endX) {
      await page.locator(selector).first().evaluate((element) => element.scrollIntoView({ block: 'center' }));
      const { x, y, width, height } = await box(page, selector);
      await page.mouse.move(x + 25, y + height / 2);
      await page.mouse.down();
      await page.mouse.move(endX ?? x + width / 4, y + height / 2, { steps: 4 });
      await page.mouse.up();
    }
    await select('#finding-1 .what');
    await page.locator('#finding-1 .what').dblclick();
    assert.equal(await isOpen(page, '#finding-1'), true);
    await page.locator('.request summary').first().dblclick({ position: { x: 30, y: 10 } });
    assert.equal(await isOpen(page, 'dialog'), true);
    await select('dialog h2', 5);
    assert.equal(await isOpen(page, 'dialog'), true);
    await page.waitForTimeout(600); // Past a double click.
    await page.mouse.click(5, 400);
    assert.equal(await isOpen(page, 'dialog'), false);
  });
});

test('a request that ran in many methods has that as its main cause', async () => {
  await inBrowser(file, DESKTOP, async (page) => {
    await openRequest(page, '30.0 ms');
    assert.equal(await text(page, '.chief'), 'Main cause: Running');
  });
});

test('the arrow keys go from dot to dot in time, and the page says so', async () => {
  await inBrowser(file, DESKTOP, async (page) => {
    await follow(page, EARLY.replace('14s', '17s'));
    await page.locator('#requests .legend button').last().press('Tab');
    const times = [];
    for (let count = 0; count < 9; count++) {
      times.push(Number((await text(page, '.tip')).match(/at ([\d.]+) s/)[1]));
      await page.keyboard.press('ArrowRight');
    }
    assert.deepEqual(times, [11, 11.5, 12, 12.5, 13, 13.5, 15, 15.5, 16]);
    assert.match(await text(page, '#requests .hint'), /← and →/);
  });
});

test('on a phone, a tapped frame tells its time, a graph is legible, and no table is cut', async () => {
  await inBrowser(file, PHONE, async (page) => {
    const frame = page.locator('#flames .frame:visible').nth(1);
    await (isFirefox ? frame.click() : frame.tap());
    assert.match(await text(page, '#flames .tooltip:visible'), /\d+ ms/);
    const cut = await page.locator('.scrolls:visible').evaluateAll((all) => all.filter((each) => each.scrollWidth > each.clientWidth + 1).map((each) => each.closest('section').id));
    assert.deepEqual(cut, []);
    assert.equal(await page.locator('.unbroken').evaluateAll((all) => all.filter((each) => each.getClientRects().length > 1).length), 0);
  });
  await inBrowser(pageOf(shop(), 'flame', 'graph.svg'), PHONE, async (page) => {
    await page.waitForFunction(() => innerWidth === 390 && visualViewport.scale === 1);
  });
});
