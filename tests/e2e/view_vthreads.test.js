// Virtual threads in made-up recordings: mounts, pinning, starvation, and what reports say of them.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { sql, view } from '../lib/run.js';
import { EPOCH, MS, PID, Recording, SECOND, US } from '../lib/synthetic.js';
import { assertTotals } from '../lib/totals.js';

const values = (input, query) => sql(input, query).map(Object.values);
const summary = (input) => JSON.parse(view('summary', input, '--format', 'json'));
const prose = (...args) => view('summary', ...args, '--all').replace(/\s+/g, ' ');
const starved = (input) =>
  values(
    input,
    `SELECT (ts - ${EPOCH}) / 1e6, dur / 1e6, self_dur / 1e6, detail FROM stalls WHERE cause = 'starved' ORDER BY ts`,
  );

/** A JVM with carriers a, b and c. Times are milliseconds. */
class Jvm extends Recording {
  constructor({ carriers = 2, version = '21.0.4+7', windows = [[0, 1000]] } = {}) {
    super();
    [this.a, this.b, this.c] = [1, 2, 3].map((n) => this.thread(`ForkJoinPool-1-worker-${n}`));
    this.fact('jvm.version', version, PID);
    if (carriers) this.fact('jvm.carriers', carriers, PID);
    this.row('source', { source: 'waits', state: 'on', from_ts: 0, to_ts: SECOND, threshold: MS });
    const state = windows.length > 1 ? 'partial' : 'on';
    for (const [from, to] of windows) {
      const reason = state === 'partial' ? `${from} mounts a second` : null;
      this.row('source', { pid: PID, source: 'mounts', state, reason, from_ts: from * MS, to_ts: to * MS });
    }
  }

  mount(carrier, vthread, from, to, more) {
    return this.row('mount', { ...carrier, vthread, ts: from * MS, dur: (to - from) * MS, exact: 1, ...more });
  }

  pin(carrier, vthread, from, to, more) {
    const why = { cause: 'sleep', pinned: 'monitor', stack: ['app.Cache.load:7'] };
    return this.row('wait', { ...carrier, vthread, ts: from * MS, dur: (to - from) * MS, ...why, ...more });
  }

  end() {
    return this.write({ dur: SECOND });
  }
}

test('of mounts with one carrier and start, the longest is kept, in any order', () => {
  const jvm = new Jvm();
  jvm.mount(jvm.a, 7, 1, 2).mount(jvm.a, 7, 1, 4).mount(jvm.b, 8, 1, 3).mount(jvm.a, 9, 6, 9);
  jvm.segment().mount(jvm.a, 7, 1, 3).mount(jvm.a, 9, 6, 7).mount(jvm.a, 5, 5, 6);
  assert.deepEqual(values(jvm.end(), 'SELECT vthread, dur / 1e6 FROM mounts ORDER BY 1'), [
    [5, 1],
    [7, 3],
    [8, 2],
    [9, 3],
  ]);
});

test('the tables of totals agree with the rows that are kept', () => {
  const jvm = new Jvm();
  jvm.mount(jvm.a, 7, 1, 2).mount(jvm.a, 7, 1, 4, { cause: 'sleep' }).mount(jvm.b, -1, 8, 9).mount(jvm.b, -1, 8, 10);
  jvm.pin(jvm.a, 7, 2, 3);
  const faults = [{}, { major: 1 }, { huge: 1 }, { weight: 9 }, { stack: ['app.A.b'] }, { dur: 100 * US }, { dur: 99 * US }];
  for (const [i, vthread] of [7, -1, null].entries()) {
    for (const more of faults) jvm.row('fault', { ...jvm.a, vthread, ts: (20 + i) * MS, dur: US, ...more });
    for (const stack of [['app.A.b'], ['app.A.c'], []]) jvm.sample(jvm.a, { vthread, ts: (30 + i) * MS, stack });
  }
  const input = jvm.end();
  assertTotals(input);
  assert.deepEqual(values(input, 'SELECT sum(count), sum(unknown) FROM vthread_totals'), [[23, 11]]);
});

test('virtual threads of two JVMs with the same id do not share their time', () => {
  const jvm = new Jvm();
  const other = jvm.thread('ForkJoinPool-1-worker-1', { pid: PID + 100 });
  jvm.row('source', { pid: other.pid, source: 'mounts', state: 'on', from_ts: 0, to_ts: SECOND });
  jvm.mount(jvm.a, 7, 1, 2, { cause: 'sleep' }).mount(jvm.a, 7, 50, 51);
  jvm.mount(other, 7, 9, 10, { cause: 'park' }).mount(other, 7, 30, 31);
  assert.deepEqual(values(jvm.end(), 'SELECT cause, self_dur / 1e6, parent_id FROM stalls ORDER BY ts'), [
    ['sleep', 48, null],
    ['park', 20, null],
  ]);
});

test('each pinned wait has its reason and advice', () => {
  const kinds = [
    ['sleep', 'monitor', 'sleep in synchronized', /ReentrantLock in place of synchronized.*JDK 24/],
    ['park', 'class initializer', 'park in a class initializer', /static initializer/],
    ['monitor', 'monitor', 'entering a monitor', /ReentrantLock/],
    ['monitor', 'Object.wait', 'Object.wait', /Condition/],
    [null, 'native frame', 'blocked in a native frame', /native code/],
  ];
  const jvm = new Jvm();
  kinds.forEach(([cause, pinned], i) => jvm.pin(jvm.a, 7, i * 50, i * 49 + 20, { cause, pinned, stack: [`app.A.m${i}`] }));
  const { findings } = summary(jvm.pin(jvm.b, null, 0, 900, { pinned: null, idle: 1 }).end());
  assert.deepEqual(
    findings.map((f) => [f.cause, f.detail, f.advice.length]),
    kinds.map((kind) => ['pinned', kind[2], 1]),
  );
  kinds.forEach((kind, i) => assert.match(findings[i].advice[0], kind[3]));

  const newer = new Jvm({ version: '25+36' });
  assert.doesNotMatch(prose(newer.pin(newer.a, 7, 0, 20).end()), /JDK 24/);
});

test('starvation by pinning names its holders, and adds nothing to the stalled time', () => {
  const jvm = new Jvm();
  jvm.mount(jvm.a, 7, 100, 300).pin(jvm.a, 7, 100, 300).mount(jvm.a, 9, 300, 301);
  const folder = jvm.pin(jvm.b, 8, 200, 350, { stack: ['app.Db.get'] }).end();
  assert.deepEqual(starved(folder), [[200, 100, 0, 'all 2 carriers pinned in app.Cache.load, app.Db.get']]);
  assert.deepEqual(values(folder, 'SELECT vthread, how, dur / 1e6 FROM starvation_holders'), [
    [7, 'pinned', 100],
    [8, 'pinned', 100],
  ]);
  assert.match(prose(folder), /stalled for 350 ms in all.*Starved virtual threads in app.Cache.load.*threads 7, 8/);
  assert.deepEqual(
    JSON.parse(view('latency', folder, '--format', 'json')).map((row) => [row.key, row.count, row.threshold_ns]),
    [
      ['pinned', 2, MS],
      ['starved', 1, 100 * US],
    ],
  );
  assert.match(view('report', folder), /Pinning by method.*What held the carriers/s);
});

test('hogs starve others only if another thread then runs', () => {
  const hogs = (next) => {
    const jvm = new Jvm();
    jvm.mount(jvm.a, 7, 100, 300).mount(jvm.b, 8, 150, 400, { exact: 0 }).mount(jvm.a, next, 301, 302);
    ['app.A.log', 'app.A.hash:1', 'app.A.hash:2'].forEach((frame, i) =>
      jvm.sample(jvm.b, { ts: (200 + i) * MS, vthread: 8, stack: [frame] }),
    );
    return jvm.end();
  };
  const harmful = hogs(9);
  assert.deepEqual(starved(harmful), [[150, 150, 150, 'all 2 carriers hogged in app.A.hash']]);
  assert.match(prose(harmful), /Starved virtual threads in app.A.hash.*not preempted/);
  const harmless = hogs(7);
  assert.match(starved(harmless)[0][3], /no other virtual thread ran right after/);
  assert.deepEqual(summary(harmless).findings, []);
});

test('there is no starvation while a carrier is free, even one that never started', () => {
  const lazy = new Jvm({ carriers: 3 });
  assert.deepEqual(starved(lazy.pin(lazy.a, 7, 0, 100).pin(lazy.b, 8, 0, 100).end()), []);
  const added = new Jvm();
  assert.deepEqual(starved(added.pin(added.a, 7, 0, 100).pin(added.b, 8, 0, 100).mount(added.c, 9, 5, 6).end()), []);
  const short = new Jvm();
  assert.deepEqual(starved(short.pin(short.a, 7, 0, 100).mount(short.b, 8, 10, 19).end()), []);
});

test('without the number of carriers nothing is concluded, and that is said', () => {
  const jvm = new Jvm({ carriers: null });
  const folder = jvm.pin(jvm.a, 7, 0, 100).pin(jvm.b, 8, 0, 100).end();
  assert.deepEqual(starved(folder), []);
  assert.match(summary(folder).warnings.join(), /number of carriers is not known for process 4000/);
});

test('windows are one line, and nothing is concluded from the time between them', () => {
  const jvm = new Jvm({ windows: Array.from({ length: 10 }, (_, i) => [i * 100, i * 100 + 20]) });
  jvm.mount(jvm.a, 7, 105, 205).mount(jvm.b, 8, 100, 205);
  jvm.mount(jvm.a, 9, 301, 302, { cause: 'park' }).mount(jvm.b, 9, 305, 306, { cause: 'sleep' });
  const folder = jvm.mount(jvm.a, 9, 401, 402).end();
  assert.deepEqual(starved(folder), [[105, 15, 15, 'all 2 carriers hogged; whether others were waiting is not known']]);
  const { partial, warnings } = summary(folder);
  assert.deepEqual([partial.length, warnings.length], [1, 1]);
  assert.match(warnings[0], /20\.0% of the time, in 10 windows/);
  const life = prose(folder, '--vthread', '9');
  assert.match(life, /off a carrier for 3\.00 ms\. Nothing is known of 95\.0 ms/);
  assert.doesNotMatch(life, /Sleeps \(no stack\): off a carrier/);
  assert.deepEqual(values(folder, "SELECT dur / 1e6 FROM waits WHERE cause = 'sleep'"), [[14]]);
  const page = view('report', folder);
  assert.match(page, /data-cause="unwatched"/);
  assert.equal(page.match(/<dt>mounts</g).length, 1);
});

test('the life of a virtual thread has its carriers, and where it left them', () => {
  const jvm = new Jvm();
  jvm.mount(jvm.a, 7, 10, 12, { cause: 'net_wait', stack: ['app.Db.<b>get:3'] }).mount(jvm.b, 7, 52, 55);
  const folder = jvm.mount(jvm.a, 8, 20, 21).sample(jvm.a, { ts: MS, vthread: -1 }).end();
  assert.match(
    prose(folder, '--vthread', '7'),
    /2 times on 2 carriers, for 5\.00 ms.*Network waits in app.Db.<b>get:3: off a carrier for 40\.0 ms/,
  );
  const page = view('report', folder, '--vthread', '7');
  assert.match(page, /id="life".*worker-2.*Where it left its carrier.*&lt;b&gt;get/s);
  assert.doesNotMatch(view('report', folder), /id="life"/);
  assert.match(prose(folder, '--vthread', '99'), /No mount of it was seen/);
  assert.match(prose(folder), /virtual thread is unknown: 1 of 4 \(25\.00%\)/);
});

test('a process without virtual threads gets no warning and no section', () => {
  for (const windows of [[], [[0, 1000]]]) {
    const folder = new Jvm({ carriers: null, windows }).end();
    assert.deepEqual(summary(folder).warnings, []);
    assert.doesNotMatch(view('report', folder).match(/<header>.*<\/main>/s)[0], /carrier/i);
  }
});
