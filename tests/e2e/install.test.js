// What is installed works away from the checkout.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { anyJdk } from '../lib/jdks.js';
import { evictedFile, java, recorderTest, recordSteps } from '../lib/record.js';
import { build, onlyFull, output, root, run, scratch, stallrec, stallview } from '../lib/run.js';

const UNSET = { BUILD: undefined, MAKEFLAGS: undefined, SANITIZE: undefined, DEBEMAIL: undefined, DEBFULLNAME: undefined };
const make = (cwd, ...args) => output('make', args, { cwd, env: UNSET, timeout: 15 * 60_000 });
/** Runs make on the programs under test, and never rebuilds them. */
const makeBuilt = (...args) =>
  make(root, `BUILD=${build}`, ...[stallrec, stallview, `${build}/libstallrec-agent.so`].map((file) => `--old-file=${file}`), ...args);
const filesIn = (folder) => output('find', [folder, '-type', 'f', '-printf', '%P\n']).split('\n').filter(Boolean);

/** Records a JVM with the programs in `bin`, and reports from a folder of its own. */
async function recordAndReport(t, bin) {
  const command = java(anyJdk(), 'Ledger', { args: [evictedFile('ledger.dat', 8)] });
  const { recording } = await recordSteps(t, command, ['read reader'], [], path.join(bin, 'stallrec'));
  const view = (...args) => output(path.join(bin, 'stallview'), args, { cwd: path.dirname(recording) });
  for (const text of [view('summary', 'run', '--all'), view('report', 'run')]) {
    assert.match(text, /workloads\.Ledger\.sumEntries/);
    assert.match(text, /ledger\.dat/);
  }
}

recorderTest('make install gives programs that record and report, and make uninstall removes them', async (t) => {
  const stage = path.join(scratch(), 'a stage');
  const settings = [`DESTDIR=${stage}`, 'PREFIX=/opt/tools'];
  makeBuilt('install', ...settings);
  const prefix = path.join(stage, 'opt/tools');
  const files = filesIn(prefix);
  for (const name of ['stallrec', 'stallview']) {
    for (const file of [`share/man/man1/${name}.1`, `share/bash-completion/completions/${name}`, `share/doc/${name}/docs/tutorial.md`]) {
      assert.ok(files.includes(file), file);
    }
  }
  assert.ok(files.includes('lib/stallrec/libstallrec-agent.so'));
  const unit = fs.readFileSync(path.join(prefix, files.find((file) => file.endsWith('.service'))), 'utf8');
  assert.match(unit, /^ExecStart=\/opt\/tools\/bin\/stallrec /m);

  await recordAndReport(t, path.join(prefix, 'bin'));
  makeBuilt('uninstall', ...settings);
  assert.deepEqual(filesIn(stage), []);
});

test('the analyzer installs without clang', () => {
  const prefix = scratch();
  makeBuilt('install-stallview', `PREFIX=${prefix}`, 'CLANG=absent');
  assert.deepEqual(fs.readdirSync(path.join(prefix, 'bin')), ['stallview']);
});

recorderTest('make install from a fresh clone works when the clone is gone', async (t) => {
  const [clone, prefix] = [scratch(), scratch()];
  output('git', ['-c', 'safe.directory=*', 'clone', '--quiet', root, clone]);
  make(clone, '-j2', 'install', `PREFIX=${prefix}`);
  fs.rmSync(clone, { recursive: true });
  await recordAndReport(t, path.join(prefix, 'bin'));
}, onlyFull || (!fs.existsSync(path.join(root, '.git')) && 'needs a git checkout'));

const APT_SOURCES = ['/etc/apt/sources.list.d/debian.sources', '/etc/apt/sources.list'].find((file) => fs.existsSync(file));
const isDebian = /^ID=debian$/m.test(fs.readFileSync('/etc/os-release', 'utf8'));

// The JVM stays outside: its own packages would bring libraries that ours might forget to ask for.
recorderTest('the packages record and report on a minimal Debian', async (t) => {
  const [packages, bin] = [scratch(), scratch()];
  make(root, '-j2', 'deb', `BUILD=${packages}`);
  const debs = fs.readdirSync(packages).filter((name) => name.endsWith('.deb')).sort().map((name) => path.join(packages, name));
  assert.equal(debs.length, 2);
  assert.doesNotMatch(output('dpkg-deb', ['--field', debs[1], 'Depends']), /libbpf|libelf|libdw|stallrec/);

  const system = path.join(scratch(), 'system');
  const [, suite] = fs.readFileSync('/etc/os-release', 'utf8').match(/^VERSION_CODENAME=(.*)/m);
  const install = debs.map((deb) => `--include=${deb}`);
  output('unshare', ['--mount', 'mmdebstrap', '--variant=essential', '--hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount', ...install, suite, system, APT_SOURCES],
    { timeout: 15 * 60_000 });
  assert.deepEqual(filesIn(system).filter((file) => /^usr\/bin\/(cc|clang|java|make)$/.test(file)), []);
  assert.equal(output('find', [system, '-path', '*.wants/stallrec*']), '', 'the unit is not enabled');

  for (const name of ['stallrec', 'stallview']) {
    const script = `#!/bin/sh\nexec unshare --mount '${root}tests/lib/enter.sh' '${system}' '${path.dirname(bin)}' ${name} "$@"\n`;
    fs.writeFileSync(path.join(bin, name), script, { mode: 0o755 });
  }
  await recordAndReport(t, bin);

  output('chroot', [system, 'dpkg', '--purge', 'stallrec', 'stallview']);
  assert.equal(run('find', ['usr', 'etc', '-name', 'stallrec*', '-o', '-name', 'stallview*'], { cwd: system }).stdout, '');
}, onlyFull || (!(isDebian && APT_SOURCES) && 'needs Debian'));
