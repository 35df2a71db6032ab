// The docs, the man pages and the completion agree with the programs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { output, root, stallrec, stallview, view } from '../lib/run.js';

const read = (file) => fs.readFileSync(path.join(root, file), 'utf8');
const matches = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
const optionsIn = (help) => matches(help, /^ {2}(?:-\w, )?(--[a-z-]+)/gm);

const PAGES = ['README.md', ...fs.readdirSync(path.join(root, 'docs')).filter((name) => name.endsWith('.md')).map((name) => `docs/${name}`)];
const recorderHelp = output(stallrec, ['--help']);
const recorderCommands = matches(recorderHelp.split('\n\n')[0], /^ +stallrec ([a-z]+)/gm);
const commands = matches(view('--help').split('\n\n')[1], /^ {2}(\w+)/gm);
const helps = new Map(commands.map((command) => [command, view(command, '--help')]));

test('every link leads to a file and a heading, and the README lists every page', () => {
  const anchors = (file) => matches(read(file), /^#+ (.*)/gm).map((title) => title.toLowerCase().replace(/[^\w -]/g, '').replaceAll(' ', '-'));
  const broken = PAGES.flatMap((page) => matches(read(page).replace(/```[^]*?```/g, ''), /\]\((?!https?:)([^)\s]+)\)/g).filter((link) => {
    const [target, anchor] = link.split('#');
    const file = target ? path.join(path.dirname(page), target) : page;
    return !fs.existsSync(path.join(root, file)) || (anchor && !anchors(file).includes(anchor));
  }).map((link) => `${page}: ${link}`));
  assert.deepEqual(broken, []);
  assert.deepEqual(PAGES.slice(1).filter((page) => !read('README.md').includes(`(${page})`)), []);
});

test('the commands and options in the docs exist, and every option is in the docs', () => {
  const wrong = [];
  for (const page of PAGES) {
    const lines = read(page).matchAll(/(?:^ *(?:\$ )?|`)(?:sudo )?(stallrec|stallview) (.*?)(?=`| -- |[|&#]|$)/gm);
    for (const [line, program, rest] of lines) {
      const [first] = rest.split(' ');
      const help = program === 'stallrec' ? recorderHelp : helps.get(first);
      const isWord = /^[a-z]+$/.test(first);
      const isProse = isWord && /^stall/.test(line) && /[.,:](\s|$)/.test(rest) && !/ -/.test(rest);
      if (isProse || (!help && !isWord)) continue;
      const known = !isWord || (program === 'stallrec' ? recorderCommands : commands).includes(first);
      const unknown = matches(` ${rest}`, / (--[a-z-]+)/g).filter((option) => option !== '--help' && !help?.includes(`${option} `));
      if (!known || unknown.length) wrong.push(`${page}: ${line}`);
    }
  }
  assert.deepEqual(wrong, []);

  const manual = PAGES.map(read).join('\n');
  const entries = [recorderHelp, ...helps.values()].flatMap((help) => matches(help, /^ {2}((?:-\w, )?--[a-z-]+)/gm));
  const isDocumented = (entry) => entry.split(', ').some((name) => new RegExp(`[\` ]${name}[\` ]`).test(manual));
  assert.deepEqual([...new Set(entries)].filter((entry) => !isDocumented(entry)), []);
});

test('the man pages have every command, option and example of --help', () => {
  for (const [program, texts] of [[stallrec, [recorderHelp]], [stallview, [...helps.values()]]]) {
    const template = `packaging/man/${path.basename(program)}.1.scd`;
    const page = output('packaging/man/page.sh', [program, template], { cwd: root }).replace(/\\(&|f[BIR])/g, '').replaceAll('\\-', '-');
    const examples = texts.flatMap((help) => matches(help, /^ {2}((?:sudo )?stall(?:rec|view) .*)/gm));
    assert.ok(examples.length >= texts.length);
    assert.deepEqual([...texts.flatMap(optionsIn), ...examples].filter((text) => !page.includes(text)), []);
  }
  for (const command of recorderCommands) assert.match(recorderHelp.split('Examples:')[1], new RegExp(`stallrec ${command}\\b`));
});

/** What bash offers for the last of these words. */
function complete(program, ...words) {
  const name = path.basename(program);
  const script = `. packaging/completion/${name}.bash; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
    _${name} "$1" "\${@: -1}" "\${@: -2:1}"; echo "\${COMPREPLY[@]}"`;
  return output('bash', ['-c', script, 'bash', program, ...words], { cwd: root }).split(/\s/).filter(Boolean);
}

test('bash completes commands, options and their values', () => {
  assert.deepEqual(complete(stallview, ''), commands);
  for (const [command, help] of helps) assert.deepEqual(complete(stallview, command, 'run', '--'), ['--help', ...optionsIn(help)]);
  assert.deepEqual(complete(stallview, 'summary', '--format', ''), ['text', 'markdown', 'json']);
  assert.deepEqual(complete(stallview, 'latency', '--by', '=', 'p'), ['pool', 'port']);
  assert.ok(complete(stallview, 'flame', '--kind', 'f').includes('fault'));
  assert.deepEqual(complete(stallview, 'summary', ''), [], 'files are left to bash');

  assert.deepEqual(complete(stallrec, ''), recorderCommands);
  assert.deepEqual(complete(stallrec, '--'), optionsIn(recorderHelp));
  assert.deepEqual(complete(stallrec, '-e', 'default,lo'), ['default,locks']);
  assert.deepEqual(complete(stallrec, '--', 'java', '--'), []);
});

test('--version names the formats', () => {
  assert.match(output(stallrec, ['--version']), /^stallrec \d+\.\d+\.\d+\n.* format \d+\n$/);
  assert.match(view('--version'), /^stallview \d+\.\d+\.\d+\n.* format \d+, .* version \d+\n$/);
});
