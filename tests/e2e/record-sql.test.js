// Source `sql` against real MariaDB and PostgreSQL servers, through their JDBC drivers.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import net from 'node:net';
import { test } from 'node:test';
import { DATABASES, PASSWORD, startDatabase, startQueries, whyNoDatabases } from '../lib/databases.js';
import { RELEASES, anyJdk, findJdk } from '../lib/jdks.js';
import { assertAtLeast, attach, during, recorderTest } from '../lib/record.js';
import { assertRefused, full, run, sql, sqlValue, stallrec, view } from '../lib/run.js';

const MS = 1e6;
const EVERY_QUERY = ['-e', 'sql', '--sql-threshold', '1us'];
const DIALECTS = {
  mysql: { sleep: 'sleep', series: 'SELECT seq AS n FROM seq_1_to_2000', noSuchTable: 1146 },
  postgresql: { sleep: 'pg_sleep', series: 'SELECT generate_series(1, 2000) AS n', noSuchTable: '42P01' },
};
const skip = whyNoDatabases();

/** Gives a function that runs a step, and keeps what its rows must be like for check(). */
function expectations(workload) {
  const expected = [];
  const expect = async (step, wanted) => expected.push({ step, truth: await workload.step(step), ...wanted });
  expect.check = (recording, name) => {
    const rows = sql(recording, `SELECT ts, dur, name, text, result, vthread, stack_id FROM traces WHERE source = 'sql' ORDER BY ts`);
    for (const { step, truth, text, result = 0, leastMs = 0, method, commits } of expected) {
      const all = rows.filter(({ ts }) => BigInt(ts) >= BigInt(truth.from) && BigInt(ts) <= BigInt(truth.to));
      const own = commits ? all.filter((row) => !/^(COMMIT|set autocommit)/i.test(row.text)) : all;
      const what = `${step.slice(0, 80)}: ${JSON.stringify(own.slice(0, 12))}`;
      assert.equal(own.length, truth.durations.length, what);
      for (const [index, row] of own.entries()) {
        if (text instanceof RegExp) assert.match(row.text, text, what);
        else assert.equal(row.text, text, what);
        assert.deepEqual([row.name, row.result, row.vthread ?? 0], [name, result, truth.vthread], what);
        assert.ok(row.dur >= leastMs * MS && row.dur <= truth.durations[index], `${what} against ${truth.durations}`);
      }
      if (result !== null) assert.equal(String(result), truth.error, what);
      if (method) assert.ok(framesOf(recording, own.at(-1).stack_id).includes(`Queries.${method}`), what);
    }
    const totals = sql(recording, `SELECT sum(count) AS count, sum(total_ns) AS ns FROM trace_totals WHERE name = '${name}'`)[0];
    assert.deepEqual(totals, { count: rows.length, ns: rows.reduce((sum, row) => sum + row.dur, 0) });
    assert.deepEqual(sql(recording, "SELECT * FROM losses WHERE source = 'sql'"), []);
  };
  return expect;
}

const framesOf = (recording, stack) => sqlValue(recording, `SELECT text FROM stacks WHERE id = ${stack}`);

async function checkClearText(t, workload, database, name, onThread) {
  const { sleep, series, noSuchTable } = DIALECTS[name];
  await workload.step(`connect ${database.url()}`);
  await workload.step('plain 1 CREATE TABLE orders (note TEXT)');
  await workload.step('prepared 7 SELECT upper(?)');
  const watch = await attach(t, workload, EVERY_QUERY);
  const expect = expectations(workload);
  const bound = name === 'mysql' ? '?' : '$1';
  await expect('prepared 2 SELECT upper(?)', { text: '[prepared before the recording]', method: 'sendPrepared' });
  await expect('plain 100 SELECT 42', { text: 'SELECT ?' });
  for (const thread of new Set(['', onThread])) {
    await expect(`${thread}plain 2 SELECT ${sleep}(0.03), 'it''s secret' /* secret */`, {
      text: `SELECT ${sleep}(?), ? /* ? */`, leastMs: 30, method: 'sendPlain',
    });
    await expect(`${thread}prepared 8 SELECT ${sleep}(0.01), lower(?)`, {
      text: `SELECT ${sleep}(?), lower(${bound})`, leastMs: 10, method: 'sendPrepared',
    });
  }
  await expect(`transaction 7 SELECT ${sleep}(0.01) AS t`, { text: `SELECT ${sleep}(?) AS t`, leastMs: 10, commits: true });
  // Most rows arrive long before the last.
  await expect(`plain 1 SELECT repeat('x', 300), CASE WHEN n = 1999 THEN ${sleep}(0.05) END FROM (${series}) s`, { text: /^SELECT repeat/, leastMs: 50 });
  await expect('plain 1 SELECT * FROM missing', { text: 'SELECT * FROM missing', result: noSuchTable });
  await expect(`plain 1 SELECT length('${'secret '.repeat(5000)}')`, { text: 'SELECT length(? [cut]' });
  if (name === 'postgresql') await expect('batch 50 INSERT INTO orders VALUES (?)', { text: 'INSERT INTO orders VALUES ($1) [and more statements]' });
  else await workload.step('batch 50 INSERT INTO orders VALUES (?)');
  await expect('plain 2 DELETE FROM orders', { text: 'DELETE FROM orders' });

  await workload.step(`connect ${database.url({ prepareOnServer: false })}`);
  await expect(`${onThread}prepared 3 SELECT ${sleep}(0.01), lower(?)`, { text: /^SELECT \w+\(\?\), lower\(+\?\)+$/, leastMs: 10 });
  await workload.step('timeout 200');
  await expect(`plain 1 SELECT ${sleep}(20)`, { text: `SELECT ${sleep}(?) [closed before the reply]`, result: null, leastMs: 150 });
  const recording = await watch.finish();
  expect.check(recording, name);
  assert.doesNotMatch(view('sql', recording, 'SELECT text FROM labels'), new RegExp(`secret|${PASSWORD}`));
  assert.equal(sqlValue(recording, "SELECT state FROM sources WHERE source = 'sql'"), 'on');
}

async function checkTls(t, workload, database, name, onThread) {
  const { sleep } = DIALECTS[name];
  const connect = `connect ${database.url({ tls: true })}`;
  const opaque = { text: '[under TLS]', result: null };
  await workload.step(connect);
  for (const isOld of [true, false]) {
    const watch = await attach(t, workload, [...EVERY_QUERY, ...(isOld ? ['--sql-port', `${name}:${database.port}`] : [])]);
    if (!isOld) await workload.step(connect);
    const expect = expectations(workload);
    await expect('plain 20 SELECT 1', opaque);
    await expect(`${onThread}plain 2 SELECT ${sleep}(0.03)`, { ...opaque, leastMs: 30, method: 'sendPlain' });
    await expect(`plain 1 SELECT repeat('x', 300), CASE WHEN n = 1999 THEN ${sleep}(0.05) END FROM (${DIALECTS[name].series}) s`, { ...opaque, leastMs: 50 });
    // PostgreSQL answers BEGIN at once, and the statement that came with it later.
    const slow = await workload.step(`transaction 1 SELECT ${sleep}(0.05)`);
    const recording = await watch.finish();
    expect.check(recording, name);
    assertAtLeast(sqlValue(recording, `SELECT max(dur) FROM traces WHERE ${during(slow)}`), 50 * MS, 'the query after BEGIN');
    assert.match(sqlValue(recording, "SELECT state || reason FROM sources WHERE source = 'sql'"), /^partial.*TLS.*timing only/);
  }
}

async function checkLiteralsAndThreshold(t, workload, database, name) {
  const { sleep } = DIALECTS[name];
  const watch = await attach(t, workload, ['--sql-literals', '--sql-threshold', '100ms']);
  await workload.step(`connect ${database.url()}`);
  await workload.step('plain 200 SELECT 1');
  const truth = await workload.step(`prepared 1 SELECT ${sleep}(0.1), 'kept', lower(?)`);
  const recording = await watch.finish();
  assert.match(sqlValue(recording, `SELECT text FROM traces WHERE ${during(truth)}`), /\(0\.1\), 'kept', lower\((\?|\$1)\)$/);
  assert.equal(sqlValue(recording, `SELECT count(*) FROM traces WHERE dur < ${100 * MS}`), 0);
  assertAtLeast(sqlValue(recording, 'SELECT sum(count) FROM trace_totals'), 201, 'queries');
  assert.equal(sqlValue(recording, 'SELECT count(*) FROM trace_totals WHERE total_ns / count NOT BETWEEN min_ns AND max_ns'), 0);
  assert.doesNotMatch(view('sql', recording, 'SELECT text FROM labels'), new RegExp(`secret|${PASSWORD}`));
}

for (const jdk of full ? RELEASES.map(findJdk).filter(Boolean) : [anyJdk(21)]) {
  for (const name of DATABASES) {
    recorderTest(`each query is one row, with its text, time and stack (${name}, JDK ${jdk.release})`, async (t) => {
      const [database, workload] = await Promise.all([startDatabase(t, name), startQueries(t, jdk)]);
      for (const check of [checkClearText, checkTls, checkLiteralsAndThreshold]) {
        await check(t, workload, database, name, jdk.release >= 21 ? 'virtual ' : '');
      }
    }, skip);
  }
}

/** Records connections to a mock server. Each is a list of [request or its pieces, reply]. */
async function recordExchanges(t, connections) {
  const replies = connections.flat().map(([, reply]) => Buffer.from(reply, 'latin1'));
  const server = net.createServer((socket) => socket.on('data', () => socket.write(replies.shift()))).listen(0, '127.0.0.1');
  t.after(() => server.close());
  await once(server, 'listening');
  const { port } = server.address();
  const workload = await startQueries(t, anyJdk(21));
  const watch = await attach(t, workload, [...EVERY_QUERY, '--sql-literals', '--sql-port', port]);
  for (const exchanges of connections) await workload.step(`raw ${port} ${exchanges.map(([request]) => [request].flat().map(btoa)).join(' ')}`);
  const recording = await watch.finish();
  const rows = sql(recording, 'SELECT text, result FROM traces ORDER BY ts').map(Object.values);
  assert.equal(sqlValue(recording, 'SELECT ifnull(sum(count), 0) FROM trace_totals'), rows.length);
  return rows;
}

recorderTest('other protocols are not taken for SQL, even on a port that was named', async (t) => {
  assert.deepEqual(await recordExchanges(t, [
    [['POST /query HTTP/1.1\r\nContent-Length: 8\r\n\r\nSELECT 1', 'HTTP/1.1 200 OK\r\n\r\n~']],
    [['*2\r\n$3\r\nGET\r\n$8\r\nSELECT 1\r\n', '$-1\r\n~']],
    [['\x09\0\0\0\x03SELECT 1', 'HTTP/1.1 400 Bad Request\r\n\r\n~']],
    [['Q\0\0\0\x0dSELECT 1\0', '-ERR unknown command\r\n~']],
  ]), []);
});

recorderTest('a server that refuses TLS is followed in the clear, with its cursors', async (t) => {
  const message = (type, content = '') => `${type}\0\0\0${String.fromCharCode(content.length + 4)}${content}`;
  const fetch = message('E', 'C_1\0\0\0\0\x01') + message('S');
  const rows = message('s') + message('Z', '~');
  assert.deepEqual(await recordExchanges(t, [[
    ['\0\0\0\x08\x04\xd2\x16\x2f', '~'],
    ['\0\0\0\x10\0\x03\0\0user\0a\0\0', message('R', '\0\0\0~')],
    [message('p', `${PASSWORD}\0`), message('Z', '~')],
    [message('P', '\0SELECT many\0\0\0') + message('B', 'C_1\0\0\0\0\0\0\0\0') + fetch, rows],
    [message('Q', 'SELECT other\0'), rows],
    [fetch, rows],
  ]]), [['SELECT many', 0], ['SELECT other', 0], ['SELECT many', 0]]);
});

recorderTest('what other drivers send is understood: pipelined prepares, no EOF packets, writes in pieces', async (t) => {
  const packets = (first, ...payloads) => payloads.map((each, index) => `${String.fromCharCode(each.length, 0, 0, first + index)}${each}`).join('');
  const command = (payload) => packets(0, payload);
  const execute = (id) => command(`\x17${id}\0\x01\0\0\0`);
  const ok = packets(1, '\0\0\0\x02\0\0\0~');
  const result = packets(1, '\x01', '\x03def', '\0\0\x01', '\xfe\0\0\x02\0\0\0~');
  const prepared = packets(1, '\0\x07\0\0\0\x01\0\x01\0\0\0\0', '\x03def', '\x03def');
  const inPieces = command('\x03SELECT pieces');
  assert.deepEqual(await recordExchanges(t, [[
    [command('\x16SELECT piped') + execute('\xff\xff\xff\xff'), prepared + result],
    [command('\x03\0\x01SELECT attributes'), ok],
    [command('\x03\x01\x01\0\x01\xfe\0\x01a\x06secretSELECT 1'), ok],
    [[inPieces.slice(0, 2), inPieces.slice(2, 9), inPieces.slice(9)], ok],
    [execute('\x07\0\0\0'), result],
    [command('\x03CALL twice'), packets(1, '\0\0\0\x0a\0\0\0', '\xff\x28\x04#42000~')],
  ]]), [
    ['SELECT piped', 0], ['SELECT attributes', 0], ['[sent with query attributes]', 0],
    ['SELECT pieces', 0], ['SELECT piped', 0], ['CALL twice', 1064],
  ]);
});

test('a wrong --sql-port is refused', () => {
  assertRefused(run(stallrec, ['--sql-port', 'oracle:1521', '--', 'true']), /--sql-port: 'oracle:1521' is not a port number/, 2);
});
