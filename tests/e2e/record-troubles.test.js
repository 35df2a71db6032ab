// The JVM's own stalls are the first finding, under their own names and in one row.
import assert from 'node:assert/strict';
import { findJdk, RELEASES } from '../lib/jdks.js';
import { covering, product } from '../lib/matrix.js';
import { recorderTest } from '../lib/record.js';
import { full, onlyFull, view } from '../lib/run.js';
import { flagsFor, recordTrouble, TROUBLES } from '../lib/troubles.js';

const IN_CI = ['zeroing a direct buffer', 'a full heap', 'the GC locker', 'a huge method'];

function assertFirst({ recording, summary: { findings } }, { first, says, rule }) {
  const text = view('summary', recording, '--all');
  const [{ cause, method, advice_parts: advice }] = findings;
  const named = 'method' in first && { method: method?.replace('workloads.Troubles.', '') ?? null };
  assert.deepEqual({ cause, ...named }, first, text);
  if (says) assert.match(text.replace(/\s+/g, ' '), says);
  if (rule) assert.equal(advice[0]?.rule, rule, text);
  const ofVictims = findings.filter((each) => ['native_lock', 'alloc_stall', 'gc_locker', 'interpreted'].includes(each.cause));
  assert.equal(new Set(ofVictims.map((each) => `${each.cause} ${each.cause === 'native_lock' && each.detail}`)).size, ofVictims.length, text);
}

for (const [name, trouble] of Object.entries(TROUBLES)) {
  const { collectors, has = () => true } = trouble;
  const matrix = product({ collector: collectors, release: RELEASES }).filter(({ release, collector }) => has(release, collector));
  const usual = matrix.filter(({ collector }) => collector === collectors[0]);
  for (const { release, collector } of full ? covering(matrix) : [usual.find((setup) => setup.release === 17) ?? usual[0]]) {
    const jdk = findJdk(release);
    recorderTest(`${name} (JDK ${release}, ${collector})`, async (t) => {
      const recorded = await recordTrouble(t, jdk, trouble, { flags: flagsFor(trouble, collector) });
      return recorded ? assertFirst(recorded, trouble) : t.skip('this host cannot arrange it');
    }, (!full && !IN_CI.includes(name) && onlyFull) || (!jdk && `needs JDK ${release}`));
  }
}
