// The analyzer needs nothing of the recorded host: not root, not the JVM, not Linux.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import {
  NOBODY, evictedFile, java, jvmTest, nobodysFolder, publicCopy, recordSteps,
} from '../lib/record.js';
import { output, root, scratch, stallview } from '../lib/run.js';

const COMMANDS = [
  ['summary', '--all'],
  ['summary', '--format', 'json'],
  ['latency', '--by', 'method'],
  ['flame', '--kind', 'fault'],
  ['report'],
];

jvmTest('a copied recording reads the same without root, the JVM or its files', async (t, jdk) => {
  const file = evictedFile('ledger.dat', 32);
  const { recording } = await recordSteps(t, java(jdk, 'Ledger', { args: [file] }), ['read reader']);
  const outputs = (program, options) =>
    COMMANDS.map(([command, ...args]) => output(program, [command, 'run', ...args], options));
  const here = outputs(stallview, { cwd: path.dirname(recording) });
  for (const text of here) assert.match(text, /workloads\.Ledger\.sumEntries/);

  const laptop = nobodysFolder();
  output('cp', ['-r', recording, laptop]);
  output('chown', ['-R', NOBODY, laptop]);
  output('chmod', ['-R', 'a-w', path.join(laptop, 'run')]);
  fs.rmSync(recording, { recursive: true });
  fs.rmSync(file);
  const env = { HOME: laptop, XDG_CACHE_HOME: path.join(laptop, 'cache') };
  assert.deepEqual(outputs(publicCopy(stallview), { cwd: laptop, uid: NOBODY, gid: NOBODY, env }), here);
});

const C11 = `assert ctype errno float inttypes limits locale math setjmp signal stdalign stdarg
  stdatomic stdbool stddef stdint stdio stdlib stdnoreturn string time wchar wctype`;
const POSIX = `dirent fcntl fnmatch glob iconv langinfo libgen poll pthread pwd regex strings sys/mman
  sys/resource sys/stat sys/statvfs sys/time sys/types sys/wait termios unistd utime`;
// Not in POSIX, but on every Unix.
const UNIX = 'getopt sys/file sys/ioctl';
const LIBRARIES = 'csv nettle/base64 nettle/sha2 sqlite3 xxhash yajl/yajl_parse zlib zstd zstd_errors';
const ALLOWED = new Set([C11, POSIX, UNIX, LIBRARIES].join(' ').split(/\s+/));
const FOLDERS = ['analyze', 'cli', 'common', 'reports', 'schema'];

test('the analyzer includes no header of Linux', () => {
  const lines = output('grep', ['-rE', '--include=*.[ch]', '^# *include *<', ...FOLDERS], { cwd: root });
  const foreign = lines.trim().split('\n').filter((line) => {
    const [, header] = line.match(/<(.*)\.h>/);
    return !ALLOWED.has(header) && !/^(libxml|unicode)\//.test(header);
  });
  assert.deepEqual(foreign, []);
});

test("the analyzer builds without clang, libbpf or the recorder's sources", () => {
  const folder = scratch();
  output('cp', ['-r', 'Makefile', 'scripts', ...FOLDERS, folder], { cwd: root });
  const pkgConfig = path.join(folder, 'pkg-config');
  fs.writeFileSync(
    pkgConfig,
    '#!/bin/sh\ncase "$*" in *libbpf* | *libelf* | *libdw*) exit 1 ;; esac\nexec pkg-config "$@"\n',
    { mode: 0o755 },
  );
  const options = { cwd: folder, env: { BUILD: undefined, MAKEFLAGS: undefined, SANITIZE: undefined } };
  output('make', ['-j2', 'stallview', 'CFLAGS=-O0', 'CLANG=absent', `PKG_CONFIG=${pkgConfig}`], options);

  const program = path.join(folder, 'build/stallview');
  assert.match(output(program, ['--help']), /summary/);
  assert.doesNotMatch(output('readelf', ['--dynamic', program]), /libbpf|libelf|libdw/);
});
