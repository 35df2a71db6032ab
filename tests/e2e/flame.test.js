import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { after, test } from 'node:test';
import { closeBrowser, hostileNames, inBrowser } from '../lib/browser.js';
import { assertRefused, full, output, run, scratch, sqlValue, stallview, view } from '../lib/run.js';
import { MS, Recording, US, java, kernel, native } from '../lib/synthetic.js';

after(closeBrowser);

const folded = (input, ...args) => view('flame', input, '--format', 'folded', ...args).split('\n').slice(0, -1);
const total = (lines) => lines.reduce((sum, line) => sum + Number(line.split(' ').at(-1)), 0);

function svg(input, ...args) {
  const file = path.join(scratch(), 'flame.svg');
  view('flame', input, '-o', file, ...args);
  output('xmllint', ['--noout', '--nonet', file]);
  return file;
}

/** 100 samples, of which Shop.pay has 60. */
function shop() {
  const recording = new Recording();
  const web = recording.thread('web-1');
  const batch = recording.thread('batch');
  let ts = 0;
  const samples = (count, thread, stack, stackState) => {
    for (let i = 0; i < count; i++) recording.sample(thread, { ts: (ts += MS), stack, stackState });
  };
  samples(30, web, ['app.Shop.pay:10', 'app.Main.run:1']);
  samples(10, web, [java('app.Shop.pay', 11, 'interpreted'), 'app.Main.run:2']);
  samples(20, web, [kernel('sys_read'), native('read'), 'app.Shop.pay:12', 'app.Main.run:1']);
  samples(25, batch, ['app.Tree.walk', 'app.Tree.walk', 'app.Main.run:3']);
  samples(10, batch, ['app.Tree.walk'], 'broken');
  samples(5, batch, []);

  const load = ['app.Index.load', 'app.Main.run'];
  recording.fault(web, { ts: 200 * MS, dur: 5 * MS, major: 1, stack: load });
  recording.fault(web, { ts: 210 * MS, dur: 60 * US });
  recording.fault(web, { ts: 211 * MS, dur: 60 * US, weight: 120 * US, weight_count: 2, stack: ['app.Main.run'] });
  recording.fault(batch, { ts: 220 * MS, dur: 1 * MS });
  return recording.write();
}
const input = shop();

test('folded text merges lines and kinds, and keeps every sample', () => {
  assert.deepEqual(folded(input), [
    '[incomplete];app.Tree.walk 10',
    '[no stack] 5',
    'app.Main.run;app.Shop.pay 40',
    'app.Main.run;app.Shop.pay;read;sys_read 20',
    'app.Main.run;app.Tree.walk;app.Tree.walk 25',
  ]);
});

test('faults and stalls are weighed by time', () => {
  assert.deepEqual(folded(input, '--kind', 'fault'), [
    '[no stack] 1000000',
    'app.Main.run 120000',
    'app.Main.run;app.Index.load 5000000',
  ]);
  assert.equal(total(folded(input, '--kind', 'stall')), sqlValue(input, 'SELECT sum(self_dur) FROM stalls'));
});

test('waits are weighed by time, under their cause, without the idle ones', () => {
  const recording = new Recording({ sources: ['waits'] });
  const web = recording.thread('web-1');
  const stack = ['app.Shop.pay', 'app.Main.run'];
  recording.row('wait', { ...web, ts: 0, dur: 5 * MS, cause: 'monitor', idle: 0, stack });
  recording.row('wait', { ...web, ts: 5 * MS, dur: 2 * MS, cause: 'run_queue', idle: 0, stack });
  recording.row('wait', { ...web, ts: 10 * MS, dur: 6 * MS, cause: 'monitor', idle: 0, stack });
  recording.row('wait', { ...web, ts: 20 * MS, dur: 3 * MS, cause: 'run_queue', idle: 0 });
  recording.row('wait', { ...web, ts: 30 * MS, dur: 90 * MS, cause: 'park', idle: 1, stack: ['app.Pool.take'] });
  const waits = recording.write();
  assert.deepEqual(folded(waits, '--kind', 'wait'), [
    '[monitor];app.Main.run;app.Shop.pay 11000000',
    '[run_queue];[no stack] 3000000',
    '[run_queue];app.Main.run;app.Shop.pay 2000000',
  ]);
  assert.match(fs.readFileSync(svg(waits, '--kind', 'wait'), 'utf8'), /16\.0 ms in all/);
  assertRefused(run(stallview, ['flame', input, '--kind', 'wait']), /waits.*not recorded/);
});

test('filters apply', () => {
  assert.deepEqual(folded(input, '--thread', '*'), folded(input));
  assert.equal(total(folded(input, '--thread', 'web-*')), 60);
  assert.equal(total(folded(input, '--from', '11ms', '--to', '21ms')), 10);
  assert.match(fs.readFileSync(svg(input, '--from', '150ms'), 'utf8'), /Nothing to draw/);
});

test('a kind that was not recorded is refused, and is not the default', () => {
  const recording = new Recording({ sources: ['faults'] });
  recording.fault(recording.thread('main'), { ts: 0, dur: MS, stack: ['app.A.b'] });
  const faultsOnly = recording.write();
  assert.deepEqual(folded(faultsOnly), ['app.A.b 1000000']);

  const file = path.join(scratch(), 'cpu.svg');
  assertRefused(run(stallview, ['flame', faultsOnly, '--kind', 'cpu', '-o', file]), /cpu.*not recorded/);
  assert.deepEqual(fs.readdirSync(path.dirname(file)), []);
  assertRefused(run(stallview, ['flame', faultsOnly, '--kind', 'heat']), /heat.*cpu, fault, stall/, 2);
});

test('any name stays text, in SVG and in folded lines', async () => {
  const recording = new Recording({ host: '<host>&' });
  const thread = recording.thread('main');
  hostileNames.forEach(([bytes], i) => {
    recording.sample(thread, { ts: i * MS, stack: [bytes] });
    recording.fault(thread, { ts: i * MS, dur: 200 * US, stack: [bytes] });
  });
  const hostile = recording.write();
  const shown = hostileNames.map(([, text]) => text);
  assert.deepEqual(folded(hostile).sort(), shown.map((name) => `${name.replaceAll(';', '\\x3b')} 1`).sort());
  svg(hostile, '--kind', 'fault');
  svg(hostile, '--kind', 'stall', '--thread', '[m<&>]*');

  await inBrowser(svg(hostile), {}, async (page) => {
    const tips = [];
    for (const frame of await page.locator('.frame.java rect').all()) {
      await frame.hover();
      tips.push(await page.locator('.tooltip text').first().textContent());
    }
    assert.deepEqual(tips.sort(), shown.sort());
  });
});

const frame = (page, name) => page.locator('.frame', { hasText: name }).first().locator('rect');
const width = async (page, name) => Number(await frame(page, name).getAttribute('width')) + 1;

test('the picture is there without script', async () => {
  await inBrowser(svg(input), { javaScriptEnabled: false }, async (page) => {
    assert.ok(Math.abs((await width(page, 'Shop.pay')) / (await width(page, 'all')) - 0.6) < 0.001);
    assert.ok((await page.locator('.frame title').allTextContents()).includes('app.Shop.pay (60 samples, 60.00%)'));
    const fills = await page.locator('.key rect').evaluateAll((keys) => keys.map((key) => getComputedStyle(key).fill));
    assert.equal(new Set(fills).size, 5);
  });
});

test('zoom, search and tooltips work by pointer and by keyboard', async () => {
  await inBrowser(svg(input), {}, async (page) => {
    const whole = await width(page, 'all');
    const tip = async () => (await page.locator('.tooltip text').allTextContents()).join('|');
    await frame(page, 'Shop.pay').hover();
    assert.equal(await tip(), 'app.Shop.pay|60 samples, 60.00% · itself 40 samples · Java, compiled (83%)');

    await frame(page, 'Shop.pay').click();
    assert.equal(Math.round(await width(page, 'Shop.pay')), whole);
    assert.equal(await page.locator('.frame', { hasText: 'Tree.walk' }).count(), 0);
    await page.locator('button').click();
    assert.equal(Math.round(await width(page, 'Shop.pay')), Math.round(0.6 * whole));

    const searches = [
      ['walk', 'Matched 35 samples, 35.00%', 3], // The recursion counts once.
      ['^(sys_)?read$', 'Matched 20 samples, 20.00%', 2],
      ['[no stack]', 'Matched 5 samples, 5.00%', 1],
      ['(', 'No match', 0],
    ];
    for (const [query, result, matches] of searches) {
      await page.locator('input').evaluate((field) => field.blur());
      await page.keyboard.press('/');
      await page.keyboard.type(query);
      assert.equal(await page.locator('output').textContent(), result);
      assert.equal(await page.locator('.match').count(), matches);
      await page.keyboard.press('Escape');
    }

    for (const key of ['Tab', 'ArrowDown', 'ArrowDown', 'ArrowRight', 'Enter']) await page.keyboard.press(key);
    assert.match(await tip(), /^app.Tree.walk\|25 samples/);
    assert.equal(Math.round(await width(page, 'Tree.walk')), whole);
    await page.keyboard.press('Escape');
    assert.equal(Math.round(await width(page, 'Shop.pay')), Math.round(0.6 * whole));
  });
});

test('a huge profile is pruned, says so, and keeps its total', async () => {
  const count = full ? 100_000 : 20_000;
  const recording = new Recording();
  const thread = recording.thread('main');
  for (let i = 0; i < count; i++) {
    const stack = [1, 1, 1, 7, 49, 343, 2401].map((size, depth) => `com.example.deep.Layer${depth}.call${Math.floor(i / size)}`);
    recording.sample(thread, { ts: i * US, stack });
  }
  const huge = recording.write();
  assert.equal(folded(huge).length, count);
  const file = svg(huge);
  assert.ok(fs.statSync(file).size < 5e6);
  await inBrowser(file, {}, async (page) => {
    const caption = await page.locator('.caption').textContent();
    assert.match(caption, new RegExp(`${count.toLocaleString('en-US')} samples in all. Frames under 2 samples are left out`));
    await page.locator('input').fill('Layer6');
    assert.match(await page.locator('output').textContent(), /at least .* 100.00%/);
  });
});

test('deep stacks with long names stay small and few enough to draw, alone and in the report', async () => {
  const [count, columns, depth] = [full ? 100_000 : 5000, 500, 20];
  const name = (...parts) => `com.example.${'package.'.repeat(12)}Layer.call${parts.join('_')}`;
  const recording = new Recording();
  const thread = recording.thread('main');
  for (let i = 0; i < count; i++) {
    const column = Array.from({ length: depth }, (_, level) => name(level, level === depth - 1 ? i % columns : ''));
    recording.sample(thread, { ts: i * US, stack: [0, 1, 2, 3, 4].map((leaf) => name('leaf', leaf, i)).concat(column) });
    if (i % 5000 === 0) recording.chunk();
  }
  const deep = recording.write();
  const report = path.join(scratch(), 'report.html');
  view('report', deep, '-o', report);
  const all = `${count.toLocaleString('en-US')} samples`;
  for (const file of [svg(deep), report]) {
    assert.ok(fs.statSync(file).size < 5e6);
    assert.match(fs.readFileSync(file, 'utf8'), /Frames under 4 px wide are drawn only with script/);
    await inBrowser(file, {}, async (page) => {
      if (file === report) await page.locator('#flames').getByRole('tab', { name: 'CPU' }).click();
      assert.match(await page.locator('.caption', { hasText: 'Width is' }).textContent(), new RegExp(`${all} in all. Frames under 2 samples are left out`));
      await page.locator('.undrawn', { hasText: `Zoom in for ${(1 + columns * depth - 4000).toLocaleString('en-US')} more` }).waitFor();
      assert.equal(await page.locator('.frame').count(), 4000);
      await page.locator('.flame input').fill('call0_');
      assert.equal(await page.locator('.flame output').textContent(), `Matched at least ${all}, 100.00%`);

      await page.locator('.frame rect').nth(1).dispatchEvent('click');
      assert.equal(await page.locator('.frame').count(), 1 + depth);
      assert.equal(await page.locator('.undrawn').textContent(), '');
    });
  }
});
