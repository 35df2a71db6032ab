// CPU samples to a flame graph, and a graph of 100,000 distinct stacks in Chromium.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { closeBrowser, inBrowser } from '../lib/browser.js';
import { scratch, sqlValue, stallview } from '../lib/run.js';
import { deepRecording } from './deep.js';
import { coldAndWarm } from './flame.js';
import { each, rounds, sizeOf, timed } from './measure.js';
import { jfrconv, whyNoAsyncProfiler } from './peers.js';
import { sampledTomcat } from './samples.js';

// So short a run is a quarter quicker without the optimising compiler.
const JVM_AT_ITS_QUICKEST = ['-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC', '-XX:-UsePerfData'];
const STACKS = 100_000;

function convert(jfr) {
  const file = path.join(scratch(), 'flame.html');
  const result = timed(jfrconv, [...JVM_AT_ITS_QUICKEST, '--cpu', jfr, file]);
  const samples = Number(/^n\(\d+,(\d+)\)/m.exec(fs.readFileSync(file, 'utf8'))[1]);
  assert.ok(samples > 100_000, `jfrconv drew ${samples} samples`);
  return { ...result, samples };
}

async function againstJfrconv(bench) {
  const { recording, jfr } = await sampledTomcat(bench);
  const unavailable = whyNoAsyncProfiler || (!jfr && 'the input was made without async-profiler');
  const ours = coldAndWarm(recording, sqlValue(recording, "SELECT count(*) FROM samples WHERE event = 'cpu'"));
  const results = await rounds(9, unavailable ? ours : { ...ours, peer: () => convert(jfr) });
  for (const [name, work, target] of [['cold', 'import included', 2], ['warm', 'once imported', 0.25]]) {
    const row = { work: `500,000 samples to a flame graph, ${work}`, ours: each(results[name], 'wall'), unit: 'seconds' };
    if (unavailable) {
      bench.row(row);
      bench.row({ work: row.work, peer: 'jfrconv', unavailable });
    } else {
      const peer = `jfrconv on ${results.peer[0].samples.toLocaleString('en-US')}`;
      bench.row({ ...row, peer, theirs: each(results.peer, 'wall'), target });
    }
  }
}

/** In the page: the seconds from the start of an action until its result has been painted. */
async function act(action) {
  const started = action === 'load' ? 0 : performance.now();
  const graph = document.querySelector('svg.flame');
  graph.scrollIntoView();
  const frames = graph.querySelectorAll('.frame rect');
  if (action === 'zoom') frames[60].dispatchEvent(new MouseEvent('click', { bubbles: true }));
  if (action === 'reset') graph.querySelector('button').click();
  if (action === 'search') Object.assign(graph.querySelector('input'), { value: 'module00[0-4]' }).dispatchEvent(new Event('input'));
  await new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)));
  return (performance.now() - started) / 1000;
}

async function use(file) {
  const times = {};
  await inBrowser(file, { viewport: { width: 1920, height: 1080 } }, async (page) => {
    for (const action of ['load', 'zoom', 'reset', 'search']) {
      times[action] = await page.evaluate(act, action);
      assert.equal(await page.locator('.flame button').isEnabled(), action === 'zoom');
    }
    assert.match(await page.locator('.flame output').textContent(), /^Matched at least/);
    assert.match(await page.locator('.caption', { hasText: 'Width is' }).textContent(), /500,000 samples in all\. Frames under .* left out/);
  });
  return times;
}

async function manyStacks(bench) {
  const recording = await deepRecording(5 * STACKS, STACKS);
  for (const [command, name, kind] of [['flame', 'flame.svg', 'SVG'], ['report', 'report.html', 'report']]) {
    const file = path.join(scratch(), name);
    timed(stallview, [command, recording, '-o', file]);
    const work = `100,000 deep stacks, ${kind}`;
    bench.row({ work: `${work}: size`, ours: [sizeOf(file)], unit: 'bytes', target: 5e6 });
    const { times } = await rounds(3, { times: () => use(file) });
    bench.row({ work: `${work}: load in Chromium`, ours: each(times, 'load'), unit: 'seconds' });
    bench.row({ work: `${work}: zoom, in or out`, ours: times.map(({ zoom, reset }) => Math.max(zoom, reset)), unit: 'seconds' });
    bench.row({ work: `${work}: search`, ours: each(times, 'search'), unit: 'seconds' });
  }
}

export default async function (bench) {
  await againstJfrconv(bench);
  try {
    await manyStacks(bench);
  } finally {
    await closeBrowser();
  }
}
