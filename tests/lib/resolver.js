// A slow name server for tests, in network and mount namespaces that nothing can leave.
import fs from 'node:fs';
import path from 'node:path';
import { root, run, scratch, start } from './run.js';

const SERVER = path.join(root, 'tests/workloads/name-server.js');

/** Why startResolver() cannot work on this host, or false. */
export const resolverTrouble = () =>
  run('env', ['unshare', '--net', '--mount', 'ip', 'link', 'set', 'lo', 'up']).status !== 0 && 'needs network namespaces and iproute2';

// A caching daemon's socket is a file, which would lead out of the namespace.
const SET_UP = `set -e
  ip link set lo up
  for name in resolv.conf nsswitch.conf; do mount --bind "$0/$name" "/etc/$name"; done
  if [ -d /var/run/nscd ]; then mount -t tmpfs none /var/run/nscd; fi
  exec "$@"`;

/**
 * Starts the server, until the test `t` ends. The command line `inside(command)` runs under the same
 * pid in its namespaces, where there is only loopback.
 *
 *   slow-MS.ANYTHING.test   is 127.0.0.2, after MS milliseconds
 *   missing.ANYTHING.test   does not exist
 *   any other name          is 127.0.0.2 at once
 *   127.0.1.N               is host-N.test, after N milliseconds; other addresses have no name
 */
export async function startResolver(t) {
  const folder = scratch();
  fs.writeFileSync(path.join(folder, 'resolv.conf'), 'nameserver 127.0.0.1\nsearch .\noptions timeout:30 attempts:1\n');
  fs.writeFileSync(path.join(folder, 'nsswitch.conf'), 'passwd: files\ngroup: files\nhosts: files dns\n');
  const server = start(t, 'unshare', ['--net', '--mount', '--propagation', 'private', 'sh', '-c', SET_UP, folder, process.execPath, SERVER]);
  await server.waitFor('stdout', /listening/);
  return { inside: (command) => ['nsenter', `--target=${server.pid}`, '--net', '--mount', `--wd=${process.cwd()}`, ...command] };
}
