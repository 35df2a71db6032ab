// What a newcomer runs first.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { recorderTest } from '../lib/record.js';
import { build, output, root, run, scratch, view } from '../lib/run.js';

const PLANTED = 'com.example.shop.InvoiceArchive.readInvoice';

recorderTest('the demo finds its planted method and file', () => {
  const folder = scratch();
  const printed = output(path.join(root, 'demo/run.sh'), [build, folder, 4]);
  for (const text of [printed, fs.readFileSync(path.join(folder, 'report.html'), 'utf8')]) {
    assert.ok(text.includes(PLANTED), printed);
    assert.ok(text.includes('/invoices.dat'), printed);
  }

  // Which comes first depends on the disk, so both are only looked for.
  const { findings } = JSON.parse(view('summary', path.join(folder, 'recording'), '--format', 'json'));
  const findingIn = (method) => findings.find((finding) => finding.method === method);
  assert.equal(findingIn(PLANTED)?.cause, 'major_fault');
  assert.match(findingIn(PLANTED).detail, /\/invoices\.dat/);
  assert.match(findingIn('com.example.shop.OrderExports.buildExport')?.cause ?? printed, /^(minor|thp)_fault$/);
});

test('make names the packages that are missing', () => {
  const options = { cwd: root, env: { MAKEFLAGS: undefined } };
  const result = run('make', [`BUILD=${scratch()}`, 'CLANG=absent', 'PKG_CONFIG=false'], options);
  assert.notEqual(result.status, 0);
  assert.match(result.stderr, /apt-get install .*libsqlite3-dev .*clang libbpf-dev/);
});
