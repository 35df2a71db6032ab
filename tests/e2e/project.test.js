// What a newcomer runs first.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { recorderTest } from '../lib/record.js';
import { build, onlyFull, output, root, run, scratch, sql, view } from '../lib/run.js';
import { watchSteal } from '../lib/steal.js';

const PLANTED = 'com.example.shop.InvoiceArchive.readInvoice';

const diff = (old, current) => JSON.parse(view('diff', old, current, '--format', 'json'));

recorderTest('the demo finds its planted stalls, applies the advice and shows that it helped', () => {
  const folder = scratch();
  const printed = output(path.join(root, 'demo/run.sh'), [build, folder, 5]);
  for (const text of [printed, fs.readFileSync(path.join(folder, 'report.html'), 'utf8')]) {
    assert.ok(text.includes(PLANTED.split('.').slice(-2).join('.')), printed);
    assert.ok(text.includes('invoices.dat'), printed);
  }

  const recording = path.join(folder, 'before');
  const { findings } = JSON.parse(view('summary', recording, '--format', 'json'));
  const finding = findings.find((each) => each.method === PLANTED && each.cause === 'major_fault');
  assert.ok(finding, printed);
  assert.match(finding.detail, /\/invoices\.dat/);

  assert.match(findings.find(({ cause }) => cause === 'sleep').path, /^Quotes\.getQuote:\d+ waited for thread pricing-\d, which slept in Quotes\.backOff/);

  // Beside a slow disk, the fresh heap is too small a share to be a finding.
  const exports = sql(recording, `
    SELECT DISTINCT detail FROM stalls JOIN stacks ON stacks.id = stack_id
    WHERE cause IN ('minor_fault', 'thp_fault') AND method GLOB '*.OrderExports.buildExport'`);
  assert.ok(exports.some((row) => row.detail === 'heap'), JSON.stringify(exports));

  const { settings, changes } = diff(recording, path.join(folder, 'after'));
  assert.ok(settings.some(({ key }) => key === 'jvm.property.shop.loadArchive'), printed);
  const faults = changes.find(({ cause, method }) => cause === 'major_fault' && method === PLANTED);
  assert.equal(faults.verdict, 'better', printed);
  assert.match(printed, /Better: .*major page faults/);
  assert.ok(fs.readFileSync(path.join(folder, 'diff.html'), 'utf8').includes(PLANTED));

  const tutorial = fs.readFileSync(path.join(root, 'docs/tutorial.md'), 'utf8');
  for (const command of tutorial.match(/^stallview .*/gm)) {
    const { status, stderr } = run('sh', ['-c', command], { cwd: folder, env: { PATH: `${build}:${process.env.PATH}` } });
    // On a busy host, the second run can be the slower one.
    assert.ok(status === 0 || (status === 3 && command.includes('--fail-on')), `${command}: ${stderr}`);
  }
});

// Each recording is compared with every other. Other work on the host is a real change, so those
// in which a hypervisor stole most are left out.
recorderTest('two runs of the demo with nothing changed show no change in nine tries of ten', (t) => {
  const runs = Array.from({ length: 12 }, () => {
    const [recording, stolenShare] = [path.join(scratch(), 'run'), watchSteal()];
    output(path.join(root, 'demo/record.sh'), [build, recording, 10]);
    return { recording, stolen: stolenShare() };
  }).sort((a, b) => a.stolen - b.stolen);
  t.diagnostic(`stolen: ${runs.map(({ stolen }) => `${(100 * stolen).toFixed(1)}%`).join(' ')}`);
  const recordings = runs.slice(0, 8).map(({ recording }) => recording);
  const tries = recordings.flatMap((old, i) => recordings.slice(i + 1).map((current) =>
    diff(old, current).changes.filter(({ verdict }) => verdict === 'better' || verdict === 'worse')));
  const alarms = tries.filter((changes) => changes.length);
  t.diagnostic(`no change in ${tries.length - alarms.length} of ${tries.length} pairs`);
  assert.ok(alarms.length <= tries.length / 10, JSON.stringify(alarms));
}, onlyFull);

test('make names the packages that are missing', () => {
  const options = { cwd: root, env: { MAKEFLAGS: undefined } };
  const result = run('make', [`BUILD=${scratch()}`, 'CLANG=absent', 'PKG_CONFIG=false'], options);
  assert.notEqual(result.status, 0);
  assert.match(result.stderr, /apt-get install .*libsqlite3-dev .*clang libbpf-dev/);
});

test('make names what installing will need, but builds without it', () => {
  const bin = scratch();
  for (const name of ['sh', 'make', 'find', 'cc']) fs.symlinkSync(output('which', [name]).trim(), path.join(bin, name));
  const make = (...args) => run('make', args, { cwd: root, env: { MAKEFLAGS: undefined, PATH: bin } });
  for (const goal of ['all', 'install']) {
    assert.match(make(`BUILD=${scratch()}`, `DESTDIR=${scratch()}`, goal).stderr, /apt-get install .*libsqlite3-dev .*libbpf-dev .*scdoc\n/);
  }
  const built = make(...['stallrec', 'stallview', 'build/needs-view+record'].map((goal) => `--assume-old=${goal}`), 'BUILD=build');
  assert.equal(built.status, 0, built.stderr);
  assert.match(built.stderr, /apt-get install scdoc\nThe programs are built/);
});
