// The facts that advice depends on, against what the kernel was told.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { withCpuQuota } from '../lib/cgroup.js';
import { recorderTest } from '../lib/record.js';
import { output, scratch, sql, stallrec, start, until } from '../lib/run.js';

const command = withCpuQuota(50, ['prlimit', '--memlock=65536', 'sleep', '600']);

recorderTest('a process has its quota period and its limit on locking as facts', async (t) => {
  const { pid } = start(t, command[0], command.slice(1));
  await until('the command', () => fs.readFileSync(`/proc/${pid}/comm`, 'utf8') === 'sleep\n');
  const recording = path.join(scratch(), 'run');
  output(stallrec, ['-e', 'cpu', '-d', '100ms', '-o', recording, '-p', String(pid)]);
  const facts = Object.fromEntries(sql(recording, 'SELECT key, value FROM facts').map(Object.values));
  const hugePage = fs.readFileSync('/proc/meminfo', 'utf8').match(/^Hugepagesize: +(\d+)/m)?.[1];
  const expected = {
    'cgroup.cpu_quota': '0.5',
    'cgroup.cpu_period_us': '100000',
    'cgroup.cpu_burst_us': '0',
    'cgroup.version': fs.existsSync('/sys/fs/cgroup/cgroup.controllers') ? '2' : '1',
    'process.memlock_limit_bytes': '65536',
    'process.locked_bytes': '0',
    'host.huge_page_bytes': hugePage && String(hugePage * 1024),
  };
  for (const [key, value] of Object.entries(expected)) assert.equal(facts[key], value, key);
}, !command && 'needs a cgroup with a CPU quota');
