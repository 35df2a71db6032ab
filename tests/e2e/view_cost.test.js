import assert from 'node:assert/strict';
import path from 'node:path';
import { after, test } from 'node:test';
import { closeBrowser, inBrowser } from '../lib/browser.js';
import { scratch, view } from '../lib/run.js';
import { EPOCH, MS, Recording, SECOND } from '../lib/synthetic.js';

after(closeBrowser);

const MIB = 2 ** 20;

/** Ten seconds long, with those facts of the recorder. */
function recordingWith(facts, options) {
  const recording = new Recording(options);
  recording.sample(recording.thread('main'), { ts: 5 * SECOND, stack: ['app.A.b'] });
  for (const [key, value] of Object.entries(facts)) recording.fact(`recorder.${key}`, value);
  return recording.write({ dur: 10 * SECOND });
}

// The totals cover more than the recording, as after --keep.
const figures = {
  elapsed_ns: 100 * SECOND, cpu_ns: 300 * MS, starting_cpu_ns: 50 * MS, probe_ns: 700 * MS, probe_runs: 123_456,
  target_cpu_ns: 200 * SECOND, max_rss_bytes: 48 * MIB, ring_bytes: 16 * MIB,
};
const whole = recordingWith({ ...figures, 'probe_ns.cpu': 200 * MS, 'probe_ns.<faults>': 500 * MS }, { host: 'web-1' });
const older = recordingWith({ cpu_ns: 200 * MS, max_rss_bytes: 20 * MIB, probe_ns: 'many' }, { id: 2, host: 'web-2' });
const silent = recordingWith({}, { id: 3, host: 'web-3' });

const prose = (...args) => view('summary', ...args, '--all').replace(/\s+/g, ' ');
const costs = (...args) => JSON.parse(view('summary', ...args, '--format', 'json')).cost;

test('the summary tells the cost of the whole run, whatever the filter', () => {
  const told = "Cost of recording: 1.00 s of CPU time, 0.50% of the target's, 1.00% of one CPU over 100 s " +
    '(recorder 300 ms, probes 700 ms); memory 48.0 MB at the peak, 16.0 MB of it in rings.';
  for (const args of [[], ['--from', '4s', '--to', '6s'], ['--format', 'markdown']]) {
    const text = prose(whole, ...args).replaceAll('\\', '');
    assert.ok(text.includes(told), text);
    assert.match(text, /leaves out the kernel's cost of reaching a probe/);
  }
  assert.deepEqual(costs(whole, '--from', '4s'), [{
    ts: `${EPOCH}`, host: 'web-1', ...figures, share_of_target: 0.005, share_of_one_cpu: 0.01,
    probes: [{ source: '<faults>', ns: 500 * MS }, { source: 'cpu', ns: 200 * MS }],
  }]);
});

test('what a recording does not say of its cost is unavailable, not zero', () => {
  assert.match(prose(older), /at least 200 ms of CPU time, 2\.00% of one CPU over 10\.0 s \(recorder 200 ms, probes unavailable\); memory 20\.0 MB at the peak/);
  assert.match(prose(silent), /Cost of recording: CPU time unavailable, .*; memory unavailable/);
  const known = (input) => Object.keys(costs(input)[0]).filter((key) => costs(input)[0][key] !== null);
  assert.deepEqual(known(older), ['ts', 'host', 'elapsed_ns', 'cpu_ns', 'max_rss_bytes', 'probes']);
  assert.deepEqual(known(silent), ['ts', 'host', 'probes']);
});

test('the page shows the cost of each recording, and every link of its menu', async () => {
  const [database, file] = ['all.db', 'report.html'].map((name) => path.join(scratch(), name));
  view('import', whole, older, silent, '-o', database);
  assert.deepEqual(costs(database, '--host', 'web-2').map(({ host }) => host), ['web-2']);
  view('report', database, '-o', file);
  await inBrowser(file, { viewport: { width: 820, height: 800 } }, async (page) => {
    const cards = page.locator('#cost .card');
    const cells = (card) => cards.nth(card).locator('td.number').allTextContents();
    assert.deepEqual(await cells(0), ['300 ms', '0.15%', '0.30%', '700 ms', '0.35%', '0.70%', '1.00 s', '0.50%', '1.00%']);
    assert.match(await cards.nth(0).textContent(), /48\.0 MB at the peak.*<faults> 500 ms, cpu 200 ms/);
    assert.deepEqual(await cells(1), ['200 ms', 'unavailable', '2.00%', ...Array(6).fill('unavailable')]);
    assert.match(await cards.nth(2).textContent(), /^Unavailable.*Memoryunavailable$/);
    assert.match(await page.locator('#cost .note').textContent(), /timer interrupt/);

    await page.locator('nav').evaluate((nav) => nav.append(...[...nav.children].map((link) => link.cloneNode(true))));
    assert.ok(await page.locator('nav').evaluate((nav) => nav.scrollWidth <= nav.clientWidth));
  });
});
