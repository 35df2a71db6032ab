// The recorder under KVM, beside a neighbour that takes its CPU away.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { bootUnderHypervisor, inGuest, whyNoGuest } from '../lib/guest.js';
import { assertAtLeast, assertNear, during, native } from '../lib/record.js';
import { full, root, sql, view } from '../lib/run.js';

for (const kernel of full ? ['6.1', '6.12'] : ['6.1']) {
  const skip = process.arch === 'x64' ? whyNoGuest({ kernel }) : 'needs an x86-64 host';
  test(`time that a hypervisor stole is a wait for a CPU, in a loop and in a sleep (Linux ${kernel})`, { skip }, (t) => {
    const guest = bootUnderHypervisor(`
      . steps.sh
      start_workload robbed ${inGuest(native('robbed')[0])}
      attach -e waits
      # The kernel's own work goes on for seconds after booting, and would be a rival too.
      until grep -q ' 1/' /proc/loadavg; do sleep 0.2; done
      touch /outbox/go; sleep 1
      printf 'spin 4000\\nnap 4000\\n' >&3; sleep 9
      await $workload robbed.answers '^{' 3
      rm /outbox/go; finish`,
    `until [ -e go ]; do sleep 0.5; done; ${inGuest(native('robber')[0])} go`,
    { kernel, hostRoot: true, mebibytes: 512, programs: { 'steps.sh': path.join(root, 'tests/guest/steps.sh') } });

    const [spin, nap] = guest.text('robbed.answers').trim().split('\n').slice(1).map((line) => JSON.parse(line));
    const timesIn = (truth) => sql(guest.file('robbed'), `
      SELECT total(dur) FILTER (WHERE cause = 'run_queue') AS waited, total(dur) FILTER (WHERE rival_tid = -1) AS stolen,
             total(dur) FILTER (WHERE cause = 'sleep') AS slept
      FROM waits WHERE ${during(truth)}`)[0];
    t.diagnostic(JSON.stringify([spin, timesIn(spin), nap, timesIn(nap)]));
    assert.ok(spin.stolen > 0.5e9 && nap.lost > 0.5e9, 'the neighbour took much');
    assertNear(timesIn(spin).stolen, spin.stolen, 0.1, 'stolen from the loop');
    assertNear(timesIn(nap).slept, nap.slept, 0.05, 'the naps, without what they came late');
    assertNear(timesIn(nap).waited, nap.lost, 0.15, 'by how much they came late');
    // This machine may hold up the outer guest too, which no count shows.
    assertAtLeast(timesIn(nap).stolen, 0.8 * Math.min(nap.lost, nap.stolen), 'stolen from the naps');
    const finding = JSON.parse(view('summary', guest.file('robbed'), '--format', 'json')).findings.find(({ cause }) => cause === 'run_queue');
    assert.deepEqual([finding.rivals[0].kind, finding.advice_parts[0].rule], ['hypervisor', 'own_cpus']);
  });
}
