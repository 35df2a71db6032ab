// Runs the commands of docs/recipes.md, as they are written there, on real JVMs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { test } from 'node:test';
import { DATABASES, jdbcClassPath, startDatabase, startQueries, whyNoDatabases } from '../lib/databases.js';
import { anyJdk, findJdk } from '../lib/jdks.js';
import { assertAtLeast, assertNear, attach, java, recorderTest, startWorkload } from '../lib/record.js';
import { resolverTrouble, startResolver } from '../lib/resolver.js';
import { build, full, output, root, scratch, start, view } from '../lib/run.js';

const page = fs.readFileSync(path.join(root, 'docs/recipes.md'), 'utf8');
const recipes = new Map(
  page.split(/^## /m).slice(1).map((section) => {
    const [, title, record, show, sample] = section.match(/^(.+)\n[^]*?```sh\nsudo (stallrec .+)\n(stallview .+)\n```\n\n```\n([^]*?)```/);
    return [title, { record, show, sample }];
  }),
);
const tried = new Set();
const jdk = anyJdk();
const SLEEP = { mysql: 'SLEEP', postgresql: 'pg_sleep' };

/** Records the steps by a recipe. Gives { rows, truths }, with the rows of its command as JSON. */
async function follow(t, recipe, workload, steps) {
  const options = { cwd: scratch(), env: { PID: String(workload.pid), PATH: `${build}:${process.env.PATH}` } };
  const recorder = start(t, 'sh', ['-c', `exec ${recipe.record}`], options);
  await recorder.waitFor('stderr', /^stallrec: recording/m);
  const truths = [];
  for (const step of steps) truths.push(await workload.step(step));
  recorder.kill('SIGINT');
  const { status, stderr } = await recorder.wait();
  assert.equal(status, 0, stderr);

  const text = output('sh', ['-c', recipe.show], options);
  if (process.env.SHOW_OUTPUT) console.log(`${recipe.record}\n${text}`);
  const rows = JSON.parse(output('sh', ['-c', `${recipe.show} --format json`], options));
  const titles = (table) => table.split('\n')[0].trim().split(/ {2,}/);
  assert.deepEqual(titles(text), titles(recipe.sample), 'the columns of the sample');
  assert.ok(text.includes(rows[0].method), text);
  return { rows, truths };
}

/** `body` gets the test, and follow() for that recipe. */
function recipeTest(title, body, { skip = false, variant = '' } = {}) {
  tried.add(title);
  recorderTest(title + variant, (t) => body(t, (...rest) => follow(t, recipes.get(title), ...rest)), jdk ? skip : 'needs a JDK');
}

/** Asserts a row's members, and that its line in the workload's source has `code`. */
function assertRow(row, members, code) {
  assert.deepEqual(row, { ...row, ...members });
  const file = path.join(root, 'tests/workloads', `${row.method.split('.')[1]}.java`);
  const line = fs.readFileSync(file, 'utf8').split('\n')[row.line - 1];
  assert.ok(line?.includes(code), `line ${row.line} of ${file} is: ${line}`);
}

const habits = (t) => startWorkload(t, java(jdk, 'Habits'));

recipeTest('Who prints this message?', async (t, record) => {
  const { rows } = await record(await habits(t), ['print 12']);
  assert.equal(rows.length, 1);
  assertRow(rows[0], { method: 'workloads.Habits.warnOfRetry', count: 12 }, 'println');
  assert.match(rows[0].text, /retrying the payment/);
});

recipeTest('Who calls System.gc()?', async (t, record) => {
  const { rows } = await record(await habits(t), ['gc 3']);
  assert.equal(rows.length, 1);
  assertRow(rows[0], { method: 'workloads.Habits.trimCache', count: 3 }, 'System.gc()');
});

recipeTest('Which monitor is contended?', async (t, record) => {
  const { rows } = await record(await habits(t), ['contend 8']);
  const row = rows.find((each) => each.class === 'workloads.Habits$Inventory');
  assert.deepEqual([row.method, row.count, row.thread], ['workloads.Habits.reserve', 8, 'buyer']);
});

recipeTest('Who keeps opening a missing file?', async (t, record) => {
  const text = '/etc/shop-that-is-not/overrides.properties';
  const { rows } = await record(await startWorkload(t, java(jdk, 'FileWork')), [`missing ${text} 200`]);
  const row = rows.find((each) => each.text === text);
  assertRow(row, { method: 'workloads.FileWork.loadOverrides', count: 200, result: 'ENOENT' }, 'new FileInputStream');
});

for (const name of DATABASES) {
  const body = async (t, record) => {
    const [database, workload] = await Promise.all([startDatabase(t, name), startQueries(t, jdk)]);
    await workload.step(`connect ${database.url()}`);
    const { rows } = await record(workload, [
      `plain 2 SELECT ${SLEEP[name]}(0.1), 'secret'`,
      `${jdk.release >= 21 ? 'virtual ' : ''}prepared 3 SELECT ${SLEEP[name]}(0.05), ? AS customer`,
    ]);
    const [plain, prepared] = ['sendPlain', 'sendPrepared'].map((method) => rows.find((row) => row.method.endsWith(method)));
    assertRow(plain, { name, count: 2, thread: 'main', text: `SELECT ${SLEEP[name]}(?), ?` }, 'execute');
    assertRow(prepared, { name, text: `SELECT ${SLEEP[name]}(?), ? AS customer` }, 'execute');
    assert.equal(prepared.thread, jdk.release >= 21 ? '(virtual threads)' : 'main');
    assertAtLeast(plain.total_ns, 200e6, 'the plain queries');
    assertAtLeast(prepared.total_ns, 150e6, 'the prepared queries');
  };
  recipeTest('Which query is slow?', body, { skip: whyNoDatabases(), variant: ` (${name})` });
}

recipeTest('Which lookup is slow?', async (t, record) => {
  const workload = await startWorkload(t, (await startResolver(t)).inside(java(jdk, 'Lookups')));
  const { rows } = await record(workload, ['other cache.shop.test', 'lookup slow-300.shop.test', 'lookup missing.shop.test']);
  const row = rows.find((each) => each.text === 'slow-300.shop.test');
  assertRow(row, { method: 'workloads.Lookups.findBackend', count: 1, result: 'ok' }, 'getByName');
  assertAtLeast(row.total_ns, 290e6, 'the slow lookup');
  assert.equal(rows.find((each) => each.text === 'missing.shop.test').result, 'EAI_NONAME');
}, { skip: resolverTrouble() });

recipeTest('Who allocates most?', async (t, record) => {
  const { rows, truths } = await record(await startWorkload(t, java(jdk, 'Garbage')), ['buffers 1500 8192 platform', 'names 500 8192 platform']);
  assertRow(rows[0], { method: 'workloads.Garbage.buffers', class: 'byte[]' }, 'new byte');
  assertRow(rows[1], { method: 'workloads.Garbage.names', class: 'java.lang.String[]' }, 'new String');
  assertNear(rows[0].bytes, truths[0].buffers, 0.05, 'bytes of buffers');
  assertNear(rows[1].bytes, truths[1].names, 0.08, 'bytes of names');
}, { skip: jdk?.release < 11 && 'needs JDK 11 or later' });

recipeTest('Who starts all these threads?', async (t, record) => {
  const { rows } = await record(await habits(t), ['threads 50']);
  assertRow(rows[0], { method: 'workloads.Habits.sendMail', count: 50 }, 'start()');
});

const hasProbes = (each) => each && fs.readFileSync(path.join(each.home, 'lib/server/libjvm.so')).includes('.note.stapsdt');
const probed = [17, 21, 25, 11].map(findJdk).find(hasProbes);

recipeTest('Who calls this method?', async (t, record) => {
  const workload = await startWorkload(t, java(probed, 'Habits', { flags: [page.match(/`(-XX:\+DTrace\w+)`/)[1]] }));
  const { rows } = await record(workload, ['checkout 20', 'preview 5']);
  assert.deepEqual(rows.map((row) => [row.method, row.caller.replace(/:\d+$/, ''), row.count]), [
    ['workloads.Habits.price', 'workloads.Habits.checkout', 20],
    ['workloads.Habits.price', 'workloads.Habits.preview', 5],
  ]);
}, { skip: !probed && 'needs a JDK with USDT probes' });

test('every recipe has a test', () => assert.deepEqual([...recipes.keys()], [...tried]));

/** Records steps of Backend.java, and asserts that each [cause, method, detail] is blamed for its five requests. */
async function assertBlamed(t, command, steps, expected) {
  const workload = await startWorkload(t, command);
  const watch = await attach(t, workload, ['-e', 'default,files,dns,sql']);
  for (const step of steps) await workload.step(step);
  const recording = await watch.stop();
  if (process.env.SHOW_OUTPUT) console.log(view('summary', recording, '--slow', '5ms'));
  const requests = JSON.parse(view('requests', recording, '--slow', '5ms', '--format', 'json'));
  const { findings } = JSON.parse(view('summary', recording, '--slow', '5ms', '--format', 'json'));
  for (const [cause, name, detail] of expected) {
    const matches = (each) =>
      cause.split('|').includes(each.cause) && each.method === `workloads.Backend.${name}` && detail.test(each.detail);
    assert.equal(requests.filter((request) => request.causes.some(matches)).length, 5, `requests with ${cause}`);
    assert.ok(findings.some(matches), `${cause} in ${JSON.stringify(findings)}`);
  }
}

recorderTest('lookups and files are causes of slow requests', async (t) => {
  const command = (await startResolver(t)).inside(java(jdk, 'Backend'));
  await assertBlamed(t, command, ['dns', `file ${scratch()}/journal`], [
    ['dns', 'locatePeer', /^slow-100/],
    ['file_io', 'saveJournal', /\/journal( on [\w-]+)?$/],
  ]);
}, jdk ? resolverTrouble() : 'needs a JDK');

// Before JDK 24, a driver that uses synchronized pins a virtual thread, and that takes the time.
const BACKENDS = [
  { name: 'mysql', thread: 'virtual ', release: 25, cause: 'sql' },
  { name: 'mysql', thread: 'virtual ', release: 21, cause: 'sql|pinned' },
  { name: 'postgresql', thread: '', release: 17, cause: 'sql' },
];
for (const { name, thread, release, cause } of full ? BACKENDS : BACKENDS.slice(0, 1)) {
  recorderTest(`queries are causes of slow requests (${name}, ${thread}threads, JDK ${release})`, async (t) => {
    const url = (await startDatabase(t, name)).url();
    const command = [findJdk(release).java, '-cp', jdbcClassPath(), 'workloads.Backend'];
    await assertBlamed(t, command, [`${thread}sql ${url} ${SLEEP[name]}`], [[cause, 'findOrders', /SELECT \w+\(\?\)$/]]);
  }, findJdk(release) ? whyNoDatabases() : `needs JDK ${release}`);
}
