// Runs a command under a memory limit of its own.
import fs from 'node:fs';
import path from 'node:path';
import { run } from './run.js';

/**
 * The command line that runs `command` in a new cgroup of `bytes`, under the same pid, or
 * undefined if this host cannot make one.
 */
export function withMemoryLimit(bytes, command) {
  const own = fs.readFileSync('/proc/self/cgroup', 'utf8').match(/^\d+:memory:(.*)$/m);
  if (own) return belowV1(path.join('/sys/fs/cgroup/memory', own[1]), bytes, command);

  // Under version 2, a cgroup that holds processes cannot give its children a limit.
  const scope = ['systemd-run', '--quiet', '--scope', '-p', `MemoryMax=${bytes}`];
  return run('env', [...scope, 'true']).status === 0 ? [...scope, ...command] : undefined;
}

function belowV1(parent, bytes, command) {
  const group = path.join(parent, `stallrec-test-${process.pid}-${Date.now()}`);
  try {
    fs.mkdirSync(group);
  } catch {
    return undefined;
  }
  process.on('exit', () => run('rmdir', [group]));
  fs.writeFileSync(path.join(group, 'memory.limit_in_bytes'), String(bytes));
  return ['sh', '-c', 'echo $$ >"$0" && exec "$@"', path.join(group, 'cgroup.procs'), ...command];
}
