// Runs a command under a limit of its own.
import fs from 'node:fs';
import path from 'node:path';
import { run } from './run.js';

/**
 * The command line that runs `command` in a new cgroup of `bytes`, under the same pid, or
 * undefined if this host cannot make one.
 */
export const withMemoryLimit = (bytes, command) =>
  limited('memory', { 'memory.limit_in_bytes': bytes }, `MemoryMax=${bytes}`, command);

/** The same for a share of one CPU. */
export const withCpuQuota = (percent, command) =>
  limited('cpu', { 'cpu.cfs_period_us': 100_000, 'cpu.cfs_quota_us': percent * 1000 }, `CPUQuota=${percent}%`, command);

/** The same with these files of cgroup v1, such as { 'cpu.cfs_burst_us': 1000 }, which share a controller. */
export function withSettings(files, command) {
  const parent = folderInV1(Object.keys(files)[0].split('.')[0], 'self');
  return parent && belowV1(parent, files, command);
}

/** The same for one weight that all its threads share. That of a process is 100. */
export const withCpuWeight = (weight, command) => limited('cpu', { 'cpu.shares': (weight * 1024) / 100 }, `CPUWeight=${weight}`, command);

/** The same for going first when CPUs are short, which `nice` cannot give across sessions. */
export const withCpuPriority = (command) => withCpuWeight(10_000, command);

/** The same for the bytes a second that it may read from the disk of `file`. */
export const withReadLimit = (file, bytes, command) => withDiskLimit('Read', file, bytes, command);

/** The same for those that it may write. */
export const withWriteLimit = (file, bytes, command) => withDiskLimit('Write', file, bytes, command);

function withDiskLimit(way, file, bytes, command) {
  const device = run('findmnt', ['-nro', 'MAJ:MIN', '-T', file]).stdout.trim();
  const block = `/sys/dev/block/${device}`;
  if (!fs.existsSync(block)) return undefined;
  const disk = fs.existsSync(`${block}/partition`) ? fs.readFileSync(`${fs.realpathSync(block)}/../dev`, 'utf8').trim() : device;
  return limited('blkio', { [`blkio.throttle.${way.toLowerCase()}_bps_device`]: `${disk} ${bytes}` }, `IO${way}BandwidthMax=${file} ${bytes}`, command);
}

/** For how many nanoseconds the quota has held back the cgroup of a process. */
export function throttledTime(pid) {
  const v1 = folderInV1('cpu', pid);
  const folder = v1 ?? `/sys/fs/cgroup${fs.readFileSync(`/proc/${pid}/cgroup`, 'utf8').match(/^0::(.*)$/m)[1]}`;
  const [, time] = fs.readFileSync(path.join(folder, 'cpu.stat'), 'utf8').match(/^throttled_(?:time|usec) (\d+)/m);
  return time * (v1 ? 1 : 1000);
}

function folderInV1(controller, pid) {
  const line = new RegExp(`^\\d+:(?:[^:]*,)?${controller}(?:,[^:]*)?:(.*)$`, 'm');
  const own = fs.readFileSync(`/proc/${pid}/cgroup`, 'utf8').match(line);
  return own ? path.join('/sys/fs/cgroup', controller, own[1]) : undefined;
}

function limited(controller, files, property, command) {
  const parent = folderInV1(controller, 'self');
  if (parent) return belowV1(parent, files, command);

  // Under version 2, a cgroup that holds processes cannot give its children a limit.
  const scope = ['systemd-run', '--quiet', '--scope', '-p', property];
  return run('env', [...scope, 'true']).status === 0 ? [...scope, ...command] : undefined;
}

const groups = [];
process.on('exit', () => groups.forEach((group) => run('rmdir', [group])));

function belowV1(parent, files, command) {
  const group = path.join(parent, `stallrec-test-${process.pid}-${Date.now()}-${groups.length}`);
  try {
    fs.mkdirSync(group);
  } catch {
    return undefined;
  }
  groups.push(group);
  if (!Object.keys(files).every((name) => fs.existsSync(path.join(group, name)))) return undefined;
  for (const [name, value] of Object.entries(files)) fs.writeFileSync(path.join(group, name), String(value));
  return ['sh', '-c', 'echo $$ >"$0" && exec "$@"', path.join(group, 'cgroup.procs'), ...command];
}
