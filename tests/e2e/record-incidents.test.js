// The first finding, with no log, for services that are slow for one known reason.
import assert from 'node:assert/strict';
import {
  NEIGHBOUR, recordBlockedLog, recordDrainedPool, recordNeighbour, recordSmallPool, recordThrottledZooKeeper,
  whyNoHikari, whyNoLogback, whyNoZooKeeper,
} from '../lib/incidents.js';
import { anyJdk, findJdk } from '../lib/jdks.js';
import { assertAtLeast, recorderTest } from '../lib/record.js';
import { full, onlyFull, view } from '../lib/run.js';
import { findingsOf } from '../lib/score_paths.js';

const jdk = anyJdk(17);
const incidentTest = (name, body, whyNot = () => false) => recorderTest(name, body, jdk ? whyNot() : 'needs a JDK');
const NO_CGROUP = 'no privilege to make a cgroup here';

const listed = (findings) => findings.map(({ cause, method }) => `${cause} in ${method}`).join('\n');
const methodsOf = (frames) => frames.map(({ method }) => method);
const longerThan = (requests, millis) => requests.filter(({ dur }) => dur > millis * 1e6).length;

/** Asserts the first finding's cause, and its method if one is given. Gives that finding. */
function assertFirst({ recording, pid }, cause, method) {
  const findings = findingsOf(recording);
  assert.deepEqual([findings[0]?.cause, method && findings[0]?.method, findings[0]?.pid], [cause, method, pid], listed(findings));
  return findings[0];
}

incidentTest('Logback blocks on a full pipe, and others wait for its lock', async (t) => {
  const recorded = await recordBlockedLog(t, jdk);
  assertAtLeast(longerThan(recorded.requests, 100), 30, 'requests that were held up');
  const first = assertFirst(recorded, 'file_io', 'workloads.Checkout.logOrder');
  assertAtLeast(first.requests, 30, "the finding's requests");
  assert.ok(first.via.some(({ cause, method }) => cause === 'park' && method === first.method), JSON.stringify(first.via));
  assert.ok(methodsOf(first.callers).includes('workloads.Checkout.handle'), JSON.stringify(first.callers));
  assert.match(JSON.stringify(first), /standard output/);
}, whyNoLogback);

incidentTest("HikariCP is drained by another route's slow query", async (t) => {
  const recorded = await recordDrainedPool(t, jdk);
  assertAtLeast(longerThan(recorded.requests, 50), 30, 'quick requests that were held up');
  const first = assertFirst(recorded, 'net_wait', 'workloads.Accounts.buildReport');
  // There are only six reports.
  assertAtLeast(first.requests, 30, "the finding's requests");
  assert.ok(methodsOf(first.via).includes('workloads.Accounts.readBalance'), JSON.stringify(first.via));
  assert.ok(methodsOf(first.callers).includes('workloads.Accounts.handle'), JSON.stringify(first.callers));
  assert.match(JSON.stringify(first), new RegExp(`\\b${recorded.port}\\b`));
}, () => onlyFull || whyNoHikari());

incidentTest("ZooKeeper's reads queue behind its log on a throttled disk", async (t) => {
  const recorded = await recordThrottledZooKeeper(t, jdk);
  if (!recorded) return t.skip(NO_CGROUP);
  const first = assertFirst(recorded, 'file_io', 'org.apache.zookeeper.server.persistence.FileTxnLog.commit');
  // There are only five writes.
  assertAtLeast(first.requests, 15, "the finding's requests");
  assert.ok(JSON.stringify(first).includes(`${recorded.data}/version-2/log.`), JSON.stringify(first));
  assert.match(view('summary', recorded.recording, '--all'), /cgroup/);
}, () => onlyFull || whyNoZooKeeper());

incidentTest('a pool that is too small is a finding, with its name, size and load', async (t) => {
  const recorded = await recordSmallPool(t, jdk);
  assertAtLeast(longerThan(recorded.requests, 80), 30, 'requests that queued');
  const { pool } = assertFirst(recorded, 'pool_queue');
  assert.deepEqual([pool.name, pool.size], ['worker', 2]);
  // Between the bursts, 150 sleeps of 8 ms a second keep two threads 60% busy.
  assert.ok(pool.load >= 0.5 && pool.load <= 1, `a load of ${pool.load}`);
});

function assertNeighbour(recorded) {
  assertAtLeast(longerThan(recorded.requests, 30), 20, 'requests that were held up');
  const { rivals: [rival] } = assertFirst(recorded, 'run_queue');
  assert.deepEqual([rival.name, rival.kind], [NEIGHBOUR, 'process']);
  assert.ok(rival.share > 0.5 && rival.share <= 1, `a share of ${rival.share}`);
  assert.equal(listed(findingsOf(recorded.recording).filter(({ cause }) => cause === 'sleep')), '');
}

incidentTest('a neighbour that takes the CPU is named', async (t) => {
  const recorded = await recordNeighbour(t, jdk, 'HttpServer with workers');
  return recorded ? assertNeighbour(recorded) : t.skip(NO_CGROUP);
});

for (const release of full ? [21, 25] : [21]) {
  recorderTest(`a virtual thread's short sleep that resumes late is no finding (JDK ${release})`, async (t) => {
    const recorded = await recordNeighbour(t, findJdk(release), 'virtual threads');
    return recorded ? assertNeighbour(recorded) : t.skip(NO_CGROUP);
  }, !findJdk(release) && `needs JDK ${release}`);
}
