// `stallrec probes`, against readelf and the flags that the JVM was given.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { java, jvmTest, recorderTest, startWorkload } from '../lib/record.js';
import { assertRefused, output, run, stallrec } from '../lib/run.js';
import { anyJdk } from '../lib/jdks.js';

const listed = (text) => [...new Set(text.match(/usdt:\S+/g))].sort();

/** The probes of all files that a process has code from. */
function declared(pid) {
  const files = new Set(fs.readFileSync(`/proc/${pid}/maps`, 'utf8').match(/(?<= r-xp .* )\/.*/g));
  const notes = output('readelf', ['-n', ...files]).matchAll(/Provider: (\S+)\n\s+Name: (\S+)/g);
  return [...new Set([...notes].map(([, provider, name]) => `usdt:${provider}:${name}`))].sort();
}

async function checkListing(t, jdk) {
  // A JDK without probes may refuse the flag.
  const flags = ['-XX:+DTraceMonitorProbes'].filter((flag) => run(jdk.java, [flag, '-version']).status === 0);
  const { pid } = await startWorkload(t, java(jdk, 'Plugins', { flags }));
  const truth = declared(pid);
  const result = run(stallrec, ['probes', '-p', pid]);
  assert.equal(result.status, 0, result.stderr);
  assert.deepEqual(listed(result.stdout), truth.filter((name) => !name.includes(':hotspot_jni:')));
  if (!truth.includes('usdt:hotspot:method__entry')) return assert.match(result.stderr, /built without HotSpot's USDT probes; func:/);

  assert.deepEqual(listed(output(stallrec, ['probes', '-p', pid, '*'])), truth);
  for (const entry of result.stdout.split(/^ {2}(?=usdt)/m).filter((each) => /^usdt:(hotspot|hs_private):/.test(each))) {
    assert.match(entry, /^\S+ {2}\w/, 'it has a summary');
    assert.doesNotMatch(entry, /^ {4}\S+ +\S+$/m, 'each argument has a meaning');
  }
  const entry = output(stallrec, ['probes', 'METHOD*entry', '-p', pid]).split(/^ {2}(?=usdt)/m)[1];
  assert.match(entry, /^usdt:hotspot:method__entry .*\n +needs -XX:\+DTraceMethodProbes: off in this JVM\n +arg1 +int64 /);
  assert.match(entry, /str\(arg4\) +text +the method's name\n +arg5 +int32 +its length/);
  assert.match(output(stallrec, ['probes', '-p', pid, 'contended__enter']), /needs -XX:\+DTraceMonitorProbes: on in this JVM/);
  assertRefused(run(stallrec, ['probes', '-p', pid, 'no_such']), /no probe of process \d+ matches 'no_such'/);
}

// Debian's JDK 17 has probes, and conda-forge's 21 has none.
jvmTest('probes lists what the libraries declare, with meanings and flags', checkListing, 17);
recorderTest('probes does so for another JDK, or says that it has none', (t) => checkListing(t, anyJdk(21)));

recorderTest('probes wants one process and at most one pattern', () => {
  assertRefused(run(stallrec, ['probes']), /probes takes one process/, 2);
  assertRefused(run(stallrec, ['probes', '-p', '1,2']), /probes takes one process/, 2);
  assertRefused(run(stallrec, ['probes', '-p', process.pid, 'a', 'b']), /one pattern/, 2);
});
