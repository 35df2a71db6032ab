// Finds JDKs by release. As a program it prints the home of one release, or with --missing
// the releases that are not here.
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

/** TEST_JDKS="26 27" picks others for the matrices of make test-full. */
export const RELEASES = process.env.TEST_JDKS?.split(' ').map(Number) ?? [8, 11, 17, 21, 25, ...(process.env.TEST_FULL ? [27] : [])];

export const cache = process.env.JDK_CACHE ?? '/var/cache/stallrec-tests';

function children(folder) {
  return fs.existsSync(folder) ? fs.readdirSync(folder).map((name) => path.join(folder, name)) : [];
}

/** The version of the JDK at `home`, such as 17.0.15 or 1.8.0_472, or undefined. */
function versionAt(home) {
  if (!fs.existsSync(path.join(home, 'bin/javac'))) return undefined;
  const file = path.join(home, 'release');
  if (fs.existsSync(file)) return fs.readFileSync(file, 'utf8').match(/^JAVA_VERSION="(.+)"/m)?.[1];
  const { stderr } = spawnSync(path.join(home, 'bin/java'), ['-version'], { encoding: 'utf8' });
  return stderr?.match(/version "(.+?)"/)?.[1];
}

function findAll() {
  // From release 11, conda-forge keeps the JDK below lib/jvm.
  const cached = children(cache).flatMap((prefix) => [path.join(prefix, 'lib/jvm'), prefix]);
  const found = new Map();
  for (const home of [process.env.JAVA_HOME, ...children('/usr/lib/jvm'), ...cached]) {
    const version = home && versionAt(home);
    if (!version) continue;
    const release = parseInt(version.replace(/^1\./, ''));
    if (found.has(release)) continue;
    found.set(release, { release, version, home, java: path.join(home, 'bin/java') });
  }
  return found;
}

const installed = findAll();

/** { release, version, home, java }, or undefined if that release is not here. */
export const findJdk = (release) => installed.get(release);

/** The preferred release, or else the newest that is here. */
export function anyJdk(preferred = 21) {
  return findJdk(preferred) ?? findJdk(Math.max(...installed.keys()));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const wanted = process.argv[2];
  if (wanted === '--missing') console.log(RELEASES.filter((each) => !findJdk(each)).join(' '));
  else if (findJdk(Number(wanted))) console.log(findJdk(Number(wanted)).home);
  else process.exitCode = 1;
}
