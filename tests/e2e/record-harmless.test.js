// What recording costs the JVM: nothing of its behaviour, and a bounded amount of copying.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { RELEASES, anyJdk } from '../lib/jdks.js';
import { assertAtLeast, attach, java, jvmTest, recordSteps, recorderTest } from '../lib/record.js';
import { full, run, sql, sqlValue, start } from '../lib/run.js';
import { FAST, THREAD } from '../lib/tenant.js';

const FLAGS = [[], ['-Xrs'], ['-XX:+DisableAttachMechanism'], ['-Xrs', '-XX:+DisableAttachMechanism']];
const ATTACHES_PER_JVM = 2;

/** Numbers in [0, 1) that are the same in every run. */
function seeded(state) {
  return () => (state = (state * 48271) % 0x7fffffff) / 0x7fffffff;
}

const outcome = ({ status, signal, stdout, stderr }) => ({ status, signal, stdout, stderr });

recorderTest('attaches at random moments change neither output nor exit status', async (t) => {
  const random = seeded(20240607);
  const attaches = full ? 200 : 4;
  const expected = new Map();
  let samples = 0;
  for (let round = 0; round < attaches / ATTACHES_PER_JVM; round++) {
    const jdk = anyJdk(RELEASES.at(-1 - (round % RELEASES.length)));
    const flags = FLAGS[round % FLAGS.length];
    const what = `JDK ${jdk.release} ${flags.join(' ')}, round ${round}`;
    const [program, ...args] = java(jdk, 'Checksum', { flags: ['-Xmx64m', ...flags] });
    if (!expected.has(jdk)) expected.set(jdk, outcome(run(program, args, { input: '\n' })));
    assert.equal(expected.get(jdk).status, 7, expected.get(jdk).stderr);

    // Loading the probes takes longer than a JVM's start, so the JVM is held back by a random time.
    const jvm = start(t, 'sh', ['-c', 'sleep "$0"; exec "$@"', (random() * 0.3).toFixed(3), program, ...args]);
    const first = await attach(t, jvm, FAST);
    await sleep(random() * 150);
    if (random() < 0.25) first.recorder.kill('SIGKILL');
    else await first.stop();

    // The second is there while the JVM exits.
    const second = await attach(t, jvm, FAST);
    await sleep(50 + random() * 100);
    jvm.child.stdin.end('\n');
    assert.deepEqual(outcome(await jvm.wait()), expected.get(jdk), what);
    samples += sqlValue(await second.ended(), 'SELECT count(*) FROM samples');
  }
  assertAtLeast(samples, attaches, 'samples');
  t.diagnostic(`${attaches} attaches`);
});

jvmTest('--stack-budget bounds the bytes copied, and the rest is counted as lost', async (t, jdk) => {
  const budget = 1 << 20;
  const { recording, truths: [{ tid }] } = await recordSteps(
    t, java(jdk, 'Tenant', { flags: ['-Xint'] }), [`deep ${THREAD}`], ['-e', 'cpu', '-F', 999, '--stack-budget', '1M']);
  const cpus = sql(recording, `
    SELECT count(*) AS samples, count(stack_id) AS stacks, (max(ts) - min(ts)) / 1e9 AS seconds
    FROM samples WHERE tid = ${tid} AND ts >= (
      SELECT min(ts) FROM samples JOIN stacks ON stacks.id = stack_id WHERE text GLOB '*.collectRent*')
    GROUP BY cpu`);
  const deep = sqlValue(recording, `
    SELECT count(*) FROM samples JOIN stacks ON stacks.id = stack_id WHERE complete AND text GLOB '*.collectRent*'
      AND (SELECT count(*) FROM stack_frames AS f WHERE f.stack_id = stacks.id AND name GLOB '*.descend') = 900`);
  t.diagnostic(`${deep} deep stacks; ${JSON.stringify(cpus)}`);
  assertAtLeast(deep, 1, 'whole stacks of the recursion');
  // An interpreted frame has nine words or more. A CPU may run a quarter second and one stack ahead.
  const leastBytes = 900 * 9 * 8;
  const allowed = cpus.reduce((sum, { seconds }) => sum + budget * (seconds + 0.25) + leastBytes, 0);
  assert.ok(deep * leastBytes <= allowed, `${deep * leastBytes} bytes were copied, of ${allowed} allowed`);

  const bare = sqlValue(recording, 'SELECT count(*) FROM samples WHERE stack_id IS NULL');
  assertAtLeast(bare, 50, 'samples without a stack');
  const losses = sql(recording, "SELECT reason, sum(count) AS count FROM losses WHERE source = 'stacks' GROUP BY reason");
  assert.deepEqual(losses.map(({ count }) => count), [bare]);
  assert.match(losses[0].reason, /budget/);
});
