// Java on arm64 with no flag. With -icount, QEMU interrupts at any instruction, not only at jumps.
import assert from 'node:assert/strict';
import path from 'node:path';
import { test } from 'node:test';
import { RELEASES, boot, whyNoJava } from '../lib/arm64.js';
import { inGuest } from '../lib/guest.js';
import { assertAtLeast } from '../lib/record.js';
import { root, sql, sqlValue, view } from '../lib/run.js';
import { LADDER_FLAGS, assertLadder, assertRests, assertShare, stacksOf } from '../lib/stacks.js';

const GUEST = { kernel: '6.12', mebibytes: 2048, qemuArgs: ['-icount', 'shift=0,sleep=off'], seconds: 1500 };
const LADDER = `-Dclimb.ms=4000 ${LADDER_FLAGS.join(' ')} workloads.Ladder`;
const SAMPLES = '-F 499 --stack-budget 1G';

for (const release of RELEASES) {
  test(`arm64: running and blocked stacks have all their callers (JDK ${release})`, { skip: whyNoJava(release) }, (t) => {
    const steps = ['climb a-thread-with-a-long-name', ...(release >= 21 ? ['virtual starter'] : [])];
    const { recording, printed } = boot(`record_step ladder "${steps.join('\n')}" "${SAMPLES}" $java ${LADDER}`, { release, ...GUEST })('ladder');
    assert.deepEqual(sql(recording, "SELECT reason FROM sources WHERE source = 'java' AND state != 'on'"), []);
    assertLadder(t, recording, 'a-thread-with-a-long-name', 0.95);
    if (release >= 21) assertLadder(t, recording, 'ForkJoinPool-*', 0.95);
    assertRests(recording, printed);
    // Debian's JDK 8 is stripped.
    if (release > 8) assertAtLeast(sqlValue(recording, "SELECT count(*) FROM collections WHERE reason IN ('Allocation Failure', 'G1 Evacuation Pause')"), 1, 'collections with their reason');
  });
}

for (const release of [17, 25]) {
  test(`arm64: 95% of javac's samples reach the root (JDK ${release})`, { skip: whyNoJava(release) }, (t) => {
    const sources = `${inGuest(path.join(root, 'tests/workloads'))}/*.java`;
    const { recording } = boot(`stallrec -o javac -e cpu -F 499 -- $java com.sun.tools.javac.Main -nowarn -encoding UTF-8 -d /tmp ${sources}`, { release, ...GUEST })('javac');
    const stacks = stacksOf(recording, 'main').filter(({ names, state }) => names.length || state !== 'whole');
    t.diagnostic(assertShare(stacks, ({ state }) => state === 'whole', 0.95, 'whole'));
    const working = stacks.filter(({ names, state }) => state === 'whole' && names.some((name) => name.startsWith('com.sun.tools.javac.main.')));
    assertShare(working, ({ names }) => names[0] === 'com.sun.tools.javac.Main.main', 1, 'from main');
  });
}

test('arm64: requests are counted exactly, and the verdict has the line', { skip: whyNoJava(21) }, () => {
  const { recording } = boot(`record_step served "serve driver" "" $java workloads.Pings`, { release: 21, ...GUEST })('served');
  assert.equal(sqlValue(recording, 'SELECT count(*) FROM requests'), 200);
  const [first] = JSON.parse(view('summary', recording, '--format', 'json')).findings;
  assert.deepEqual([first.cause, first.method, first.requests], ['sleep', 'workloads.Pings.dawdle', 4]);
});
