// The cross-built recorder on an emulated arm64, which unlike most x86-64 VMs has a PMU.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { boot, skip, whyNoJava } from '../lib/arm64.js';
import { bootGuest, unpacked, whyNoGuest } from '../lib/guest.js';
import { buildThreadSlot } from '../lib/libc.js';
import { assertAtLeast, assertNear, inRange } from '../lib/record.js';
import { sql, sqlValue, view } from '../lib/run.js';

/** The share of an event's samples whose stacks pass an SQL condition. */
function shareOfSamples(t, recording, event, condition, among = 'true') {
  const [{ samples, share }] = sql(recording, `
    SELECT count(*) AS samples, avg(coalesce(${condition}, 0)) AS share
    FROM samples LEFT JOIN stacks ON stacks.id = stack_id WHERE event = '${event}' AND ${among}`);
  t.diagnostic(`${samples} ${event} samples, ${share} of them with ${condition}`);
  assertAtLeast(samples, 20, `${event} samples`);
  return share;
}

test('arm64: counters, samples and faults of native code', { skip }, async (t) => {
  // QEMU counts instructions only with -icount, which makes each of them a nanosecond.
  const recorded = boot(
    `record_step counted 50000000 "-e pmu" loops
     record_step usual 1000000000 "-e default" loops
     record_step sampled 50000000 "-e cpu -F 999 --pmu cycles:500000" loops
     record_step faulted 5000 "-e faults" storm`,
    { qemuArgs: ['-icount', 'shift=0,sleep=off'] },
  );

  await t.test('instructions are within 1% of a known loop', (t) => {
    const { recording, truth } = recorded('counted');
    const counted = sqlValue(recording, "SELECT sum(value) FROM counters WHERE event = 'instructions'");
    t.diagnostic(`${counted} instructions counted, ${truth.instructions} in the loop`);
    assertNear(counted, truth.instructions, 0.01, 'instructions');
    assert.equal(sqlValue(recording, 'SELECT max(estimated) FROM counters'), 0);
  });

  await t.test('by default, cycles and instructions are counted, and no counter is sampled', () => {
    const { recording, truth } = recorded('usual');
    assertNear(sqlValue(recording, "SELECT sum(value) FROM counters WHERE event = 'instructions'"), truth.instructions, 0.1, 'instructions');
    assert.deepEqual(sql(recording, "SELECT state FROM sources WHERE source = 'pmu'"), [{ state: 'on' }]);
    assert.deepEqual(sql(recording, 'SELECT DISTINCT event FROM samples'), [{ event: 'cpu' }]);
  });

  await t.test('cache events that the processor lacks are unavailable, not zero', () => {
    const { recording } = recorded('counted');
    const events = sql(recording, 'SELECT DISTINCT event FROM counters ORDER BY 1').map((row) => row.event);
    assert.deepEqual(events, ['cycles', 'instructions']);
    const { partial } = JSON.parse(view('summary', recording, '--format', 'json'));
    const { reason } = partial.find(({ source }) => source === 'pmu');
    for (const cache of ['L1-dcache', 'LLC', 'dTLB']) {
      assert.match(reason, RegExp(`${cache}-loads: this processor does not have it`));
    }
  });

  await t.test('cycle and CPU samples land in the hot function, with whole stacks', (t) => {
    for (const event of ['cycles', 'cpu']) {
      const isHot = "complete AND text GLOB '_start;*;main;count_down*'";
      assertAtLeast(shareOfSamples(t, recorded('sampled').recording, event, isHot), 0.95, event);
    }
  });

  await t.test('faults agree with getrusage, and have stacks', (t) => {
    const { recording, truth } = recorded('faulted');
    const stored = sqlValue(recording, `SELECT count(*) FROM faults WHERE ${inRange(truth)}`);
    t.diagnostic(`${stored} faults stored, ${truth.faults} by getrusage`);
    assertNear(stored, truth.faults, 0.001, 'faults');
    assertAtLeast(sqlValue(recording, `
      SELECT avg(complete AND text GLOB '*;main;touch_pages*')
      FROM faults JOIN stacks ON stacks.id = stack_id WHERE ${inRange(truth)}`), 0.99, 'whole stacks');
  });
});

test('arm64: on 6.12, counters are read in user space', { skip: skip || whyNoGuest({ arch: 'arm64', kernel: '6.12' }) }, () => {
  const recorded = boot('record_step counted 200000000 "-e pmu --pmu cycles:5000000" loops', { kernel: '6.12', qemuArgs: ['-icount', 'shift=0,sleep=off'] });
  const { recording, truth } = recorded('counted');
  assertNear(sqlValue(recording, "SELECT sum(value) FROM counters WHERE event = 'instructions'"), truth.instructions, 0.1, 'instructions');
  assertAtLeast(sqlValue(recording, "SELECT count(*) FROM samples WHERE event = 'cycles'"), 20, 'samples');
});

test('a recording with the default sources ends, and has its open wait (arm64)', { skip }, () => {
  const { recording } = boot("record_step storm 500 '' storm")('storm');
  // Linux 6.1 has no fexit on arm64.
  const unavailable = sql(recording, "SELECT source, reason GLOB '*needs fexit*' AS says_why FROM sources WHERE state = 'unavailable'");
  assert.deepEqual(unavailable, [{ source: 'requests', says_why: 1 }]);
  assertAtLeast(sqlValue(recording, 'SELECT count(stack_id) FROM waits WHERE ts > (SELECT max(ts) FROM faults)'), 1, 'open waits');
});

test('arm64: failed opens and lookups have their text and caller', { skip: whyNoJava(17) }, () => {
  const recorded = boot(
    `record_step files "missing /no-such-file 1" "-e files" $java workloads.FileWork
     record_step dns "lookup db.test" "-e dns" $java workloads.Lookups`,
    { release: 17 },
  );
  const caller = (name, text) => sqlValue(recorded(name).recording, `
    SELECT method FROM traces AS t JOIN stacks ON stacks.id = stack_id WHERE t.text = '${text}' AND result != 0`);
  assert.equal(caller('files', '/no-such-file'), 'workloads.FileWork.loadOverrides');
  assert.equal(caller('dns', 'db.test'), 'workloads.Lookups.findBackend');
});

test("arm64: each thread's value is found under musl", { skip }, () => {
  const musl = unpacked('arm64', 'musl', ['musl', 'musl-dev', 'linux-libc-dev']);
  const [include, lib] = ['include', 'lib'].map((name) => `${musl}/usr/${name}/aarch64-linux-musl`);
  const loader = `${musl}/lib/aarch64-linux-musl/libc.so`;
  const headers = [include, `${musl}/usr/include/aarch64-linux-gnu`, `${musl}/usr/include`].flatMap((folder) => ['-isystem', folder]);
  const [program, library] = buildThreadSlot(['aarch64-linux-gnu-gcc', '-nostdinc', ...headers, '-B', lib, '-L', path.dirname(loader)]);
  const guest = bootGuest('musl /bin/program 3 /bin/library >found', { arch: 'arm64', programs: { musl: loader, program, library } });
  assert.equal(guest.text('found'), '6 of 6, in a table\n');
});
