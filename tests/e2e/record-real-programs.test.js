// Programs that were not written for these tests: javac, and Tomcat under wrk.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { isHidden, jfrFlags, jfrSamples } from '../lib/jfr.js';
import { assertAtLeast, attach, newRecording, someJvmsTest } from '../lib/record.js';
import { full, output, scratch, sql, stallrec, start } from '../lib/run.js';
import { loadTomcat, startTomcat, whyNoTomcat } from '../lib/tomcat.js';

const JAVA_KINDS = ['java', 'inlined', 'interpreted'];
const FREQUENCY = ['-e', 'cpu', '-F', 199];
const percent = (share) => `${(100 * share).toFixed(1)}%`;

const sourceZip = (jdk) =>
  ['lib/src.zip', 'src.zip'].map((name) => path.join(jdk.home, name)).find(fs.existsSync);

/** Records javac from its start, as it compiles the JDK's own java.util, or a part of it. */
async function recordJavac(t, jdk, flags) {
  const cwd = scratch();
  const hasModules = jdk.release > 8;
  const tree = path.join(hasModules ? 'java.base' : '', 'java/util', full ? '' : 'concurrent');
  output(path.join(jdk.home, 'bin/jar'), ['xf', sourceZip(jdk), tree], { cwd });
  const sources = output('find', [tree, '-name', '*.java'], { cwd }).trim().split('\n');
  assertAtLeast(sources.length, full ? 300 : 80, 'source files');

  const recording = newRecording();
  const javac = [
    path.join(jdk.home, 'bin/javac'),
    ...flags.map((flag) => `-J${flag}`),
    ...(hasModules ? ['--patch-module', 'java.base=java.base'] : ['-XDignore.symbol.file']),
    ...['-nowarn', '-encoding', 'UTF-8', '-d', scratch(), ...sources],
  ];
  const recorder = start(t, stallrec, ['-o', recording, ...FREQUENCY, '--', ...javac], { cwd });
  const { status, stderr } = await recorder.wait();
  assert.equal(status, 0, stderr);
  return recording;
}

/** Records Tomcat from its first request, so through warm-up too. */
async function recordTomcat(t, jdk, flags) {
  const tomcat = await startTomcat(t, jdk, flags);
  const watch = await attach(t, tomcat, FREQUENCY);
  // JFR also samples threads that wait for a CPU. One request at a time keeps those few.
  const load = flags.length ? { seconds: 30, connections: 1 } : { seconds: 10 };
  assertAtLeast(await loadTomcat(t, tomcat, load), 1, 'requests');
  const recording = await watch.finish();
  await tomcat.finish();
  return recording;
}

// A stack with a method that matches `work` must begin at `root`.
const PROGRAMS = [
  {
    name: 'javac',
    record: recordJavac,
    whyNot: (jdk) => !sourceZip(jdk) && 'this build of Java comes without src.zip',
    work: /^com\.sun\.tools\.javac\.main\./,
    root: 'com.sun.tools.javac.Main.main',
  },
  {
    name: 'Tomcat under wrk',
    record: recordTomcat,
    whyNot: whyNoTomcat,
    work: /^org\.apache\.tomcat\.util\.net\.SocketProcessorBase\.run$/,
    root: 'java.lang.Thread.run',
    // By the threads' CPU clocks, `render` is 45% of the servlet's time. JFR makes it 52%.
    jfrBias: 0.07,
  },
];

/** The samples of every thread that ever ran Java code. Frames and methods are leaf first. */
function javaThreadSamples(recording) {
  const frameById = new Map(sql(recording, 'SELECT * FROM frames').map((frame) => [frame.id, frame]));
  const samples = sql(
    recording,
    `SELECT ts / 1000000000 % 86400 AS second, tid, state, frame_ids
     FROM samples LEFT JOIN stack_rows AS s ON s.id = stack_id`,
  ).map(({ second, tid, state, frame_ids: ids }) => {
    const frames = JSON.parse(ids ?? '[]').map((id) => frameById.get(id));
    const methods = frames.filter(({ kind }) => JAVA_KINDS.includes(kind)).map(({ name }) => name);
    return { second, tid, state, frames, methods };
  });
  const javaThreads = new Set(samples.filter(({ methods }) => methods.length).map(({ tid }) => tid));
  return samples.filter(({ tid }) => javaThreads.has(tid));
}

const isWorking = (program, { methods }) => methods.some((method) => program.work.test(method));

/** [key, share of the samples that have it], commonest first. */
function ranked(samples, keysOf) {
  const counts = new Map();
  for (const key of samples.flatMap((sample) => [...new Set(keysOf(sample))])) {
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  return [...counts].map(([key, count]) => [key, count / samples.length]).sort((a, b) => b[1] - a[1]);
}

function assertRootsReached(t, program, samples) {
  const working = samples.filter((sample) => isWorking(program, sample));
  assertAtLeast(working.length, 100, 'samples at work');
  const wrongRoot = working.filter(({ state, methods }) => state === 'whole' && methods.at(-1) !== program.root);
  assert.deepEqual(wrongRoot.map(({ methods }) => methods.join(' < ')), [], 'passed off as whole');

  const lost = samples.filter(({ state }) => state !== 'whole');
  const share = 1 - lost.length / samples.length;
  t.diagnostic(`${percent(share)} of ${samples.length} samples reach the root`);
  const lastFrames = ({ state, frames }) => [`${state}: ${frames.slice(-3).map(({ name }) => name).join(' < ')}`];
  const commonest = ranked(lost, lastFrames).slice(0, 8);
  const lines = commonest.map(([text, part]) => `${Math.round(part * lost.length)} ${text}`);
  assert.ok(share >= 0.99, `only ${percent(share)} reach the root:\n${lines.join('\n')}`);
}

// Some 50 methods are compared in each of ten runs, so chance alone must not reach this.
const STANDARD_ERRORS = 4.5;

/** The hottest of all are in nearly every stack, so those below each of these shares count too. */
const CEILINGS = [1, 0.9, 0.5, 0.25];

/**
 * Keeps equally many of both in each second. JFR samples by the wall clock and drops what it cannot
 * walk, so it would give more weight to phases in which the program waits for a CPU.
 */
function matchRates(...profiles) {
  const kept = profiles.map(() => []);
  for (const second of new Set(profiles[0].map((sample) => sample.second))) {
    const groups = profiles.map((samples) => samples.filter((sample) => sample.second === second));
    const count = Math.min(...groups.map((group) => group.length));
    groups.forEach((group, side) => {
      for (let i = 0; i < count; i++) kept[side].push(group[Math.floor((i * group.length) / count)]);
    });
  }
  return kept;
}

function assertAgreement(t, [ours, theirs], jfrBias = 0) {
  assertAtLeast(Math.min(ours.length, theirs.length), 100, 'samples to compare');
  const visible = ({ methods }) => methods.filter((method) => !isHidden(method));
  const rankings = [ours, theirs].map((samples) => ranked(samples, visible));
  const hottest = (ranking) =>
    CEILINGS.flatMap((ceiling) => ranking.filter(([, share]) => share <= ceiling).slice(0, 10));
  const shares = rankings.map((ranking) => new Map(ranking));

  const rows = [...new Map(rankings.flatMap(hottest)).keys()].map((method) => {
    const [our, their] = shares.map((byMethod) => byMethod.get(method) ?? 0);
    // The added samples keep the error of a share near 0 or 1 from vanishing.
    const pooled = (our * ours.length + their * theirs.length + 2) / (ours.length + theirs.length + 4);
    const error = Math.sqrt(pooled * (1 - pooled) * (1 / ours.length + 1 / theirs.length));
    const distance = Math.abs(our - their) / error;
    const text = `${method}: ${percent(our)}, JFR ${percent(their)} (${distance.toFixed(1)} standard errors)`;
    return { distance, text, agrees: Math.abs(our - their) <= STANDARD_ERRORS * error + jfrBias };
  });
  rows.sort((a, b) => b.distance - a.distance);
  t.diagnostic(`${rows.length} methods in ${ours.length} samples, JFR ${theirs.length}; furthest ${rows[0].text}`);
  assert.deepEqual(rows.filter(({ agrees }) => !agrees).map(({ text }) => text), []);
}

function programTest(program, claim, body) {
  someJvmsTest(`${program.name}: ${claim}`, async (t, jdk) => {
    const reason = program.whyNot(jdk);
    return reason ? t.skip(reason) : body(t, jdk);
  });
}

for (const program of full ? PROGRAMS : PROGRAMS.slice(0, 1)) {
  programTest(program, '99% of the samples of Java threads reach the root', async (t, jdk) => {
    assertRootsReached(t, program, javaThreadSamples(await program.record(t, jdk, [])));
  });
  if (!full) continue;

  programTest(program, "the hottest methods agree with JFR's", async (t, jdk) => {
    const file = path.join(scratch(), 'run.jfr');
    const samples = javaThreadSamples(await program.record(t, jdk, jfrFlags(file)));
    // JFR samples only Java code: not the kernel, the JVM, its stubs or native methods.
    const ours = samples.filter(
      (sample) => isWorking(program, sample) && JAVA_KINDS.includes(sample.frames[0].kind),
    );
    const theirs = jfrSamples(jdk, file).filter((sample) => isWorking(program, sample));
    assertAgreement(t, matchRates(ours, theirs), program.jfrBias);
  });
}
