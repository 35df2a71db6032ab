// Debian's Java packages, only unpacked into the test cache, so that no service is installed.
import fs from 'node:fs';
import path from 'node:path';
import { cache } from './jdks.js';
import { output, run, scratch } from './run.js';

/** The path of a file of the packages that were unpacked under this name. */
export const unpacked = (name, file = '') => path.join(cache, name, file);

/** Unpacks packages under one name, on first use. Gives why that cannot be done, or false. */
export function whyNotUnpacked(name, packages) {
  if (fs.existsSync(unpacked(name))) return false;
  const folder = scratch();
  if (run('sh', ['-c', 'apt-get -qq download "$@"', 'sh', ...packages], { cwd: folder }).status !== 0) {
    return `needs the package ${packages[0]}, which apt-get could not download`;
  }
  fs.mkdirSync(cache, { recursive: true });
  const partial = fs.mkdtempSync(`${unpacked(name)}-`);
  for (const file of fs.readdirSync(folder)) output('dpkg', ['-x', path.join(folder, file), partial]);
  fs.renameSync(partial, unpacked(name));
  return false;
}
