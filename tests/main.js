// Runs the unit and end-to-end tests, and prints one total. A file that records on this machine
// has it to itself; the others share its CPUs. Arguments pick the files whose path holds one of them.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import readline from 'node:readline';
import { build, checking, full, root } from './lib/run.js';
import { watchSteal } from './lib/steal.js';

const MAX_AT_ONCE = 4;
const BRIEF_LENGTH = 500;
const FILE_TIMEOUT_MS = (full ? 60 : 30) * 60_000;
/** Skips that a CI machine has no excuse for: what it lacks, not what an old JDK cannot do. */
const REQUIRED_IN_CI = / -- (needs|no) .*\b(JDK|root|privilege)/i;
/** With more of the CPU time stolen, a p99 or a time that a workload measured may not be the truth. */
const MAX_STOLEN = 0.01;

const KINDS = [
  {
    suffix: '_test.c',
    command: (file) => [path.join(build, file.replace(/\.c$/, ''))],
    translate: fromTap,
  },
  {
    suffix: '.test.js',
    command: (file, names) => [process.execPath, `--test-reporter=${root}tests/lib/reporter.js`,
      ...names.map((name) => `--test-name-pattern=^${name.replace(/[^\w\s]/g, '\\$&')}$`), file],
    translate: (line) => line,
  },
];

/** A line of cmocka's TAP in the form of lib/reporter.js, or null for one that says nothing. */
function fromTap(line) {
  if (/^(\d+\.\.\d+|# (not )?ok - .*|TAP version.*)$/.test(line)) return null;
  return line
    .replace(/^(?:not )?ok \d+ # SKIP /, '  skip  ')
    .replace(/^not ok \d+ - /, '  FAIL  ')
    .replace(/^ok \d+ - /, '  ok    ');
}

function filesBelow(folder) {
  return fs.readdirSync(path.join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const name = path.join(folder, entry.name);
    return entry.isDirectory() ? filesBelow(name) : [name];
  });
}

/** Runs one file, or its tests of these names, passing the lines to `print`. Gives its results: { outcome, name, text, details }. */
async function runFile(file, print, names = []) {
  const kind = KINDS.find(({ suffix }) => file.endsWith(suffix));
  const started = Date.now();
  print(file);
  const [program, ...args] = kind.command(file, names);
  if (checking && !fs.existsSync(program)) return [{ outcome: 'skip', text: `${file} -- needs cmocka` }];
  const child = spawn(program, args, {
    cwd: root,
    env: { ...process.env, CMOCKA_MESSAGE_OUTPUT: 'TAP' },
    stdio: ['ignore', 'pipe', 'inherit'],
    timeout: FILE_TIMEOUT_MS,
  });
  const results = [];
  const take = (line) => {
    if (line === null) return;
    print(line);
    const [, outcome, text] = line.match(/^ {2}(ok|FAIL|skip) +(.*)/) ?? [];
    if (!outcome) return results.at(-1)?.details.push(line);
    const refused = outcome === 'skip' && process.env.CI === 'true' && !checking && REQUIRED_IN_CI.test(text);
    results.push({ outcome: refused ? 'FAIL' : outcome, name: text.replace(/ \([\d.]+ s\)$/, ''), text: `${file}: ${text}`, details: [] });
  };
  readline.createInterface(child.stdout).on('line', (line) => take(kind.translate(line)));
  const [status, signal] = await once(child, 'close').catch((error) => [error.message]);

  const failed = results.some((result) => result.outcome === 'FAIL');
  // node:test counts a test that threw absent() as failed.
  const lackedTool = checking && status === 1 && results.some((result) => result.outcome === 'skip');
  if (status !== 0 && !failed && !lackedTool) take(`  FAIL  ended with ${signal ?? status}`);
  else if (results.length === 0) take('  FAIL  ran no test');
  print(`  ${((Date.now() - started) / 1000).toFixed(1)} s for ${file}`);
  return results;
}

/** Runs a file that records. What failed while the CPUs were being stolen is measured once more, and stays `disturbed` if it then passes. */
async function measureFile(file) {
  const stolenShare = watchSteal();
  const results = await runFile(file, console.log);
  const [stolen, failed] = [stolenShare(), results.filter(({ outcome }) => outcome === 'FAIL')];
  for (const result of failed) result.text += ` [${(100 * stolen).toFixed(1)}% of the CPU time was stolen]`;
  if (failed.length === 0 || stolen <= MAX_STOLEN) return results;
  const again = await runFile(file, (line) => /^ {2}skip/.test(line) || console.log(line), failed.map(({ name }) => name));
  for (const result of failed) {
    // The subtests of several setups can have one name.
    const outcomes = again.filter(({ name }) => name === result.name).map(({ outcome }) => outcome);
    if (outcomes.includes('ok') && !outcomes.includes('FAIL')) result.outcome = 'disturbed';
  }
  return results;
}

/** A failure's message on one line, and the place of the assertion. */
function inBrief(lines) {
  const place = lines.join('\n').match(/[\w-]+\.test\.js:\d+/)?.[0] ?? '';
  return `${place} ${lines.filter((line) => !/^\s*at /.test(line)).join(' ').replace(/\s+/g, ' ').slice(0, BRIEF_LENGTH)}`.trim();
}

const wanted = process.argv.slice(2);
const files = filesBelow('tests')
  .filter((file) => wanted.length === 0 || wanted.some((word) => file.includes(word)))
  .filter((file) => KINDS.some(({ suffix }) => file.endsWith(suffix)))
  .sort();
const records = (file) => /\b(recorderTest|jvmTest|someJvmsTest)\b|^tests\/e2e\/record-/.test(file + fs.readFileSync(path.join(root, file), 'utf8'));
const results = [];

// The guests take longest, so they start first.
const sharing = files.filter((file) => !records(file)).sort((a, b) => b.includes('/guest/') - a.includes('/guest/'));
await Promise.all(Array.from({ length: Math.min(os.availableParallelism(), MAX_AT_ONCE) }, async () => {
  for (let file; (file = sharing.shift()); ) {
    const lines = [];
    results.push(...(await runFile(file, (line) => lines.push(line))));
    console.log(lines.join('\n'));
  }
}));
for (const file of files.filter(records)) results.push(...(await measureFile(file)));

const [passed, failed, skipped, disturbed] = ['ok', 'FAIL', 'skip', 'disturbed'].map((outcome) =>
  results.filter((result) => result.outcome === outcome),
);
console.log();
for (const { text } of skipped) console.log(`Skipped: ${text}`);
for (const { text, details } of disturbed) console.log(`Passed when measured again: ${text}\n  ${inBrief(details)}`);
for (const { text, details } of failed) console.log(`Failed: ${text}\n  ${inBrief(details)}`);
if (results.length === 0) console.log(`No test file matches: ${wanted.join(' ')}`);
console.log(`${passed.length} passed, ${failed.length} failed, ${skipped.length} skipped${disturbed.length > 0 ? `, ${disturbed.length} passed when measured again` : ''}`);
process.exitCode = failed.length > 0 || results.length === 0 ? 1 : 0;
