// The verdict on real servers, against what the service says it did to each request.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { withCpuPriority, withMemoryLimit } from '../lib/cgroup.js';
import { anyJdk, findJdk } from '../lib/jdks.js';
import { startSearch, whyNoLucene } from '../lib/lucene.js';
import { covering } from '../lib/matrix.js';
import { recordPlanted } from '../lib/planted.js';
import { assertAtLeast, assertNear, attach, recorderTest } from '../lib/record.js';
import { full, scratch, sql, sqlValue, view } from '../lib/run.js';
import { attributed, describe, fullName, nearest, score, slowed } from '../lib/score.js';
import { startClient, whyNoServer } from '../lib/service.js';

const WITHOUT_SPANS = ['-e', 'faults,cpu,waits,jvm,mounts'];
/** These wait for a lock whose holder sleeps in `hold`, which is then the root. */
const LOCKS = ['reserveStock', 'postToLedger'];
const FRONTS = ['Tomcat', 'Netty', 'virtual threads'];

/** Each server with other seeds, another JDK, and other shapes of load. */
const matrix = (servers) => servers.flatMap((server) => [
  { server, seed: 11, rounds: 6 },
  { server, seed: 12, rounds: 6, release: 25 },
  { server, seed: 13, rounds: 6, rate: 60, loops: 1, keepAlive: false },
  { server, seed: 14, rounds: 6, rate: 400, loops: 4, tls: '1.3' },
]);

/** Runs the body for each setup: the `quick` ones, and `more` under test-full. */
function verdictTest(name, { quick, more, whyNot = () => false }, body) {
  for (const { server, release, ...setup } of full ? [...quick, ...covering(more)] : quick) {
    const jdk = release ? findJdk(release) : anyJdk(21);
    const details = [server, ...(release ? [`JDK ${release}`] : []), ...Object.entries(setup).map((pair) => pair.join(' '))];
    recorderTest(`${name} (${details.join(', ')})`, (t) => body(t, jdk, server, setup),
      !jdk && release ? `needs JDK ${release}` : whyNoServer(server, jdk) || whyNot());
  }
}

function database(...inputs) {
  const file = path.join(scratch(), 'run.db');
  view('import', ...inputs, '-o', file);
  return file;
}

const findingsOf = (input) => JSON.parse(view('summary', input, '--format', 'json')).findings;
const listed = (findings) => findings.map(({ cause, method }) => `${cause} in ${method}`).join('\n');

function assertRowsAddUp(input, truth) {
  const requests = attributed(input);
  assert.equal(requests.length, truth.requests.length, 'requests');
  assert.deepEqual(requests.filter(({ dur, rows }) => rows.reduce((sum, row) => sum + row.dur, 0) !== dur), []);
  assert.equal(sqlValue(input, 'SELECT count(*) FROM request_causes WHERE dur < 0'), 0);
}

function assertMostlyRight(t, what, scored, least) {
  const fair = scored.filter(({ disturbed }) => !disturbed);
  const misses = fair.filter(({ right }) => !right);
  t.diagnostic(`${what}: ${fair.length - misses.length} of ${fair.length} right; the machine disturbed ${scored.length - fair.length} more`);
  assertAtLeast(fair.length, least, `${what} that the machine left alone`);
  assert.ok(misses.length <= 0.05 * fair.length, `${what}: ${misses.length} of ${fair.length} are wrong:\n${misses.map(describe).join('\n')}`);
}

/** Asserts that each cause is a finding and no decoy is, and gives the causes' findings. */
function assertFindings(input, truth) {
  const { causes, decoys, requests } = truth;
  const total = (method) => requests.filter((each) => each.method === method).reduce((sum, each) => sum + each.millis * 1e6, 0);
  const heaviest = Math.max(...Object.keys(causes).map(total));
  for (const decoy of ['rollUpMetrics', 'pollConfig', 'awaitLease', 'checkQuota']) assertAtLeast(decoys[decoy], heaviest, `the time of ${decoy}`);

  const findings = findingsOf(input);
  // A wait for a CPU inside a decoy is the machine's doing, and a true finding.
  const blamed = findings.filter(({ cause, method }) =>
    cause !== 'run_queue' && Object.keys(decoys).some((decoy) => method === `workloads.Planted.${decoy}`));
  assert.equal(listed(blamed), '', 'decoys among the findings');
  // By the service's own clocks, a cause can miss every time, as when writes take more CPU than waiting.
  const struck = Object.entries(causes).filter(([method]) =>
    slowed(truth).some(({ strike, behind, disturbed }) => strike.method === method && !behind && !disturbed));
  assertAtLeast(struck.length, 8, 'causes that slowed a request');
  const roots = struck.map(([method, cause]) => (LOCKS.includes(method) ? ['hold', 'sleep'] : [method, cause]));
  assert.equal(listed(findings.filter(({ method, cause }) => LOCKS.map(fullName).includes(method) && cause !== 'run_queue')), '', 'symptoms among the findings');
  return roots.map(([method, cause]) =>
    findings.find((each) => each.cause === cause && each.method === fullName(method)) ??
    assert.fail(`${cause} in ${method} is not among the findings:\n${listed(findings)}`));
}

verdictTest('planted causes are found among decoys', {
  // Virtual threads have the most causes. About 45 planted requests leave 95% room for two misses.
  quick: [{ server: 'virtual threads', seed: 3, rounds: 4 }],
  more: matrix(FRONTS),
}, async (t, jdk, server, setup) => {
  const { recordings, log, truth } = await recordPlanted(t, jdk, server, { ...setup, recorders: [[], WITHOUT_SPANS] });
  const input = database(recordings[0]);
  const scored = score(input, truth);
  const planted = scored.filter(({ behind }) => !behind);

  await t.test("a request's causes add up to its time", () => assertRowsAddUp(input, truth));
  await t.test('95% of the planted requests have the right cause and method', () => {
    assertMostlyRight(t, 'planted requests', planted, planted.length / 2);
    assert.deepEqual(planted.filter(({ right, top }) => right && top.inferred).map(describe), [], 'these were seen, not inferred');
  });
  await t.test('a request that waited behind a stall is charged to it', () => {
    const waited = scored.filter(({ behind }) => behind);
    assertMostlyRight(t, 'requests behind a stall', waited, 1);
    const queued = waited.filter(({ right, cause }) => right && cause !== 'safepoint');
    if (server === 'Netty' || truth.causes.rotateKeys) assertAtLeast(queued.length, 1, 'requests behind a loop or for a carrier');
    assert.deepEqual(queued.filter(({ top }) => !top.behind).map(describe), [], 'not marked as behind');
  });
  await t.test('every cause is a finding, and no decoy is', () => {
    const found = assertFindings(input, truth);
    assert.equal(listed(found.filter(({ inferred }) => inferred)), '', 'marked inferred');
    assert.match(found.find(({ method }) => method === fullName('hold')).path, new RegExp(`(${LOCKS.join('|')}):\\d+ waited for .*slept in`));
    const text = view('summary', input, '--all');
    for (const { method } of found) assert.ok(text.includes(method.replace('workloads.', '')), `${method} is not in:\n${text}`);
    assert.match(text, /Busy but innocent:[^]*Planted\.checkQuota \(sleep .*, as common in fast requests/);
  });
  await t.test('with only a log, the same causes are findings, marked inferred', () => {
    const logged = database(recordings[1], log);
    assert.deepEqual(sql(logged, 'SELECT DISTINCT source FROM requests'), [{ source: 'log' }]);
    assertRowsAddUp(logged, truth);
    assert.deepEqual(sql(logged, "SELECT DISTINCT cause FROM request_causes WHERE NOT inferred AND cause <> 'unexplained'"), []);
    const guessed = score(logged, truth).filter(({ behind, disturbed }) => !behind && !disturbed);
    t.diagnostic(`with only a log: ${guessed.filter(({ right }) => right).length} of ${guessed.length} right`);
    assert.equal(listed(assertFindings(logged, truth).filter(({ inferred }) => !inferred)), '', 'not marked inferred');
  });
});

verdictTest('across a worker pool, no request is confidently wrong', {
  quick: [{ server: 'Netty with workers', seed: 4, rounds: 2 }],
  more: matrix(['Netty with workers']),
}, async (t, jdk, server, setup) => {
  const { recordings: [recording], truth } = await recordPlanted(t, jdk, server, setup);
  const input = database(recording);
  assertRowsAddUp(input, truth);

  const scored = score(input, truth).filter(({ disturbed }) => !disturbed);
  const planted = scored.filter(({ behind }) => !behind);
  const count = (test) => planted.filter(test).length;
  t.diagnostic(`of ${planted.length} planted requests, ${count(({ right }) => right)} are right, ` +
    `${count(({ top }) => top.inferred)} inferred and ${count(({ top }) => top.cause === 'unexplained')} unexplained`);
  assertAtLeast(count(({ right }) => right), Math.max(1, planted.length / 2), 'right ones');
  assert.deepEqual(scored.filter(({ right, top }) => !right && !top.inferred && top.cause !== 'unexplained').map(describe), []);

  // The loops are free, so only a pause can pass from one request to another, or the worker that a request queued for.
  const struck = truth.requests.filter(({ method }) => method);
  const all = attributed(input);
  const queuedBehind = new Set(struck.flatMap((strike) => truth.requests
    .filter(({ thread, start_us, began_us }) => thread === strike.thread && start_us < strike.to_us && began_us > strike.to_us)
    .map((request) => `${nearest(all, request).id} ${fullName(strike.method)}`)));
  const own = new Map(score(input, truth).filter(({ behind }) => !behind).map(({ seen, strike }) => [seen.id, fullName(strike.method)]));
  const borrowed = all.filter(({ id, rows }) => rows.some(({ cause, method, inferred, behind }) =>
    !inferred && cause !== 'safepoint' && method?.startsWith(fullName('')) && !own.has(id) && !(behind && queuedBehind.has(`${id} ${method}`))));
  assert.deepEqual(borrowed, [], "requests with another's stall");
});

const MEMORY_LIMIT = 256 << 20;
const SEARCHING = 'workloads.Search.findProducts';
const RAISE_LIMIT = /memory limit|memory\.max|limit_in_bytes/i;

function majorFaults(pid) {
  const stat = fs.readFileSync(`/proc/${pid}/stat`, 'utf8');
  return Number(stat.slice(stat.lastIndexOf(')') + 2).split(' ')[9]);
}

/** Gives the recording of searches, the index's folder, and the kernel's count of major faults. */
async function recordSearches(t, jdk, server, launcher) {
  const service = await startSearch(t, jdk, server, launcher);
  const client = await startClient(t, { ...service.address, connections: 8 });
  await client.get(300, 400, '/search');
  const watch = await attach(t, service);
  const before = majorFaults(service.pid);
  await client.get(600, 150, '/search');
  const faults = majorFaults(service.pid) - before;
  const recording = await watch.finish();
  await service.finish();
  return { recording, index: service.index, faults };
}

verdictTest('Lucene under a memory limit is slow from major faults in its index', {
  quick: [{ server: 'Tomcat' }],
  more: [{ server: 'Netty' }, { server: 'virtual threads' }, { server: 'Tomcat', release: 25 }],
  whyNot: whyNoLucene,
}, async (t, jdk, server) => {
  const launcher = withMemoryLimit(MEMORY_LIMIT, withCpuPriority([]) ?? []);
  if (!launcher) return t.skip('no privilege to make a memory cgroup here');
  const { recording, index, faults } = await recordSearches(t, jdk, server, launcher);
  assertAtLeast(faults, 100, "the kernel's count of major faults");
  assertNear(sqlValue(recording, 'SELECT count(*) FROM faults WHERE major'), faults, 0.1, 'major faults');

  const findings = findingsOf(recording);
  // The reclaim inside those faults is a finding of its own, and on a fast disk outweighs the reads.
  const reclaims = findings.filter(({ cause, method }) => cause === 'reclaim' && method === SEARCHING);
  for (const { advice } of reclaims) assert.match(JSON.stringify(advice), RAISE_LIMIT);
  // A wait for a CPU is the machine's doing, and may truly be worse.
  const [worst, next] = findings.filter((each) => each.cause !== 'run_queue' && !reclaims.includes(each));
  t.diagnostic(`${faults} major faults; ${worst?.requests} slow requests, a share of ${worst?.tail_share}: ${worst?.evidence}`);
  t.diagnostic(`next is ${next?.cause}, with a share of ${next?.tail_share}`);
  assert.deepEqual([worst?.cause, worst?.method], ['major_fault', SEARCHING], listed(findings));
  assertAtLeast(worst.requests, 3, 'slow requests');
  assert.ok(fs.readdirSync(index).some((name) => worst.detail.includes(path.join(index, name))), worst.detail);
  assert.match(JSON.stringify(worst.advice), RAISE_LIMIT);
});

verdictTest('Lucene with enough memory has no verdict of major faults', {
  quick: [],
  more: [{ server: 'Tomcat' }],
  whyNot: whyNoLucene,
}, async (t, jdk, server) => {
  const { recording } = await recordSearches(t, jdk, server, withCpuPriority([]));
  assert.equal(listed(findingsOf(recording).filter(({ cause }) => cause === 'major_fault')), '');
});
