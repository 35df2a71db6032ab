// What a newcomer runs first.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { recorderTest } from '../lib/record.js';
import { build, output, root, run, scratch, sql, view } from '../lib/run.js';

const PLANTED = 'com.example.shop.InvoiceArchive.readInvoice';

recorderTest('the demo finds its planted method and file', () => {
  const folder = scratch();
  const printed = output(path.join(root, 'demo/run.sh'), [build, folder, 4]);
  for (const text of [printed, fs.readFileSync(path.join(folder, 'report.html'), 'utf8')]) {
    assert.ok(text.includes(PLANTED), printed);
    assert.ok(text.includes('/invoices.dat'), printed);
  }

  const recording = path.join(folder, 'recording');
  const { findings } = JSON.parse(view('summary', recording, '--format', 'json'));
  const finding = findings.find((each) => each.method === PLANTED);
  assert.equal(finding?.cause, 'major_fault');
  assert.match(finding.detail, /\/invoices\.dat/);

  // Beside a slow disk, the fresh heap is too small a share to be a finding.
  const exports = sql(recording, `
    SELECT DISTINCT detail FROM stalls JOIN stacks ON stacks.id = stack_id
    WHERE cause IN ('minor_fault', 'thp_fault') AND method GLOB '*.OrderExports.buildExport'`);
  assert.ok(exports.some((row) => row.detail === 'heap'), JSON.stringify(exports));
});

test('make names the packages that are missing', () => {
  const options = { cwd: root, env: { MAKEFLAGS: undefined } };
  const result = run('make', [`BUILD=${scratch()}`, 'CLANG=absent', 'PKG_CONFIG=false'], options);
  assert.notEqual(result.status, 0);
  assert.match(result.stderr, /apt-get install .*libsqlite3-dev .*clang libbpf-dev/);
});
