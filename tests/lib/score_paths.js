// Holds `request_path` and the findings against the truth that shapes.js gives.
import assert from 'node:assert/strict';
import { assertAtLeast } from './record.js';
import { sql, view } from './run.js';
import { ROOTS } from './shapes.js';

/** These end on time unless the machine is late. The others last until a fault, a write or a pause is done. */
const ENDS_ON_TIME = ['backOff', 'signReceipt', 'askBank'];
const DECOYS = 'workloads.Decoys.';

const millis = (ns) => (ns / 1e6).toFixed(1);
const total = (rows) => rows.reduce((sum, row) => sum + row.dur, 0);
export const rootName = (method) => `workloads.Roots.${method}`;

/**
 * By the clocks of the service and the client alone: for how long the root `caused` a request to
 * wait, and whether the machine `disturbed` it. That is so if anything but the root and the queues
 * of full pools took as long as the root did.
 */
export function weigh({ dur, wait, strike }) {
  const end = ENDS_ON_TIME.includes(strike.method) ? Math.min(strike.to_us, strike.from_us + 1000 * strike.millis) : strike.to_us;
  const overlap = 1000 * (Math.min(end, wait.to_us) - Math.max(strike.from_us, wait.from_us));
  // Copying is no wait for a disk, and a hypervisor can hold the CPU that starts a write.
  const caused = overlap - strike.delay - (strike.method === 'syncJournal' ? strike.ran : 0);
  return { caused, disturbed: caused <= 0 || 2 * caused <= dur - wait.queued };
}

/** The causes that are true of a root. Until JDK 24, a virtual thread that blocks inside a monitor is pinned. */
function causesOf({ shape, strike }, { options, release }) {
  const cause = ROOTS[strike.method];
  const pinned = shape === 'monitor' && options.threads === 'virtual' && release < 24 && ['sleep', 'file_io', 'net_wait'].includes(cause);
  return pinned ? [cause, 'pinned'] : [cause];
}

/** The rows of each of these requests, summed by cause and method, the largest first. */
function stepsOf(input, ids) {
  const rows = sql(input, `
    SELECT request_id, cause, place AS method, sum(dur) AS dur, max(depth) AS depth, max(pid) AS pid,
           2 * total(dur * inferred) >= sum(dur) AS inferred
    FROM request_path LEFT JOIN stack_rows ON stack_rows.id = stack_id
    WHERE request_id IN (${ids}) GROUP BY 1, 2, 3 ORDER BY 4 DESC`);
  return (id) => rows.filter((row) => row.request_id === id);
}

/**
 * Adds to each planted request what weigh() gives, its row `seen` of `requests`, its `steps`, and
 * an `outcome`:
 *
 *   right      its largest step is the root
 *   queued     that is `pool_queue`, and by its own clock it did queue for about as long as the root took
 *   no path    it has no steps
 *   unknown    its largest step is `unexplained`
 *   unwatched  so it is, and `mounts` had paused during the request to keep within its budget
 *   inferred   that is another one, marked inferred
 *   wrong      that is another one, and not marked
 */
export function scorePaths(input, truth) {
  const all = sql(input, `
    SELECT id, ts / 1000 AS start_us, dur, slow,
           (SELECT count(*) > 1 AND NOT max(from_ts <= ts AND ts + dur <= to_ts) FROM mount_windows AS w WHERE w.pid = r.pid) AS unwatched
    FROM requests AS r WHERE pid = ${truth.pid}`);
  const found = truth.planted.map((request) => {
    const distance = (other) => Math.abs(other.start_us - request.start_us) + Math.abs(other.dur - request.dur) / 10_000;
    return { ...request, ...weigh(request), seen: all.reduce((best, other) => (distance(other) < distance(best) ? other : best)) };
  });
  const steps = stepsOf(input, found.map(({ seen }) => seen.id));
  return found.map((request) => {
    const [top] = steps(request.seen.id);
    const outcome = !top ? 'no path'
      : causesOf(request, truth).includes(top.cause) && top.method === rootName(request.strike.method) ? 'right'
      : top.cause === 'pool_queue' && request.wait.queued >= 0.8 * request.caused ? 'queued'
      : top.cause === 'unexplained' ? (request.seen.unwatched ? 'unwatched' : 'unknown')
      : top.inferred ? 'inferred' : 'wrong';
    return { ...request, steps: steps(request.seen.id), outcome };
  });
}

/** How many are `planted`, `disturbed` and `fair`, and of the fair ones how many have each outcome. */
export function figuresOf(scored) {
  const fair = scored.filter(({ disturbed }) => !disturbed);
  const outcomes = ['right', 'queued', 'no path', 'unknown', 'unwatched', 'inferred', 'wrong'].map((name) => [name, fair.filter(({ outcome }) => outcome === name).length]);
  return { planted: scored.length, disturbed: scored.length - fair.length, fair: fair.length, ...Object.fromEntries(outcomes) };
}

export const mistakesOf = (scored) => scored.filter(({ disturbed, outcome }) => !disturbed && outcome !== 'right');

/** The ids of the requests whose steps do not tile them, and of the slow ones that have none. */
export function badlyTiled(input) {
  return sql(input, `
    WITH steps AS (SELECT request_id, ts, dur, lag(ts + dur) OVER (PARTITION BY request_id ORDER BY seq) AS due FROM request_path)
    SELECT id FROM requests LEFT JOIN (SELECT request_id, sum(dur) AS total, max(dur < 0 OR ts <> ifnull(due, ts)) AS broken FROM steps GROUP BY 1)
    ON request_id = id WHERE total <> dur OR broken OR slow AND total IS NULL`).map(({ id }) => id);
}

export const findingsOf = (input) => JSON.parse(view('summary', input, '--format', 'json')).findings;

/** The findings that name a decoy, as their root or on the way there. A wait for a CPU is the machine's doing. */
export const decoysAmong = (findings) => findings.filter(({ cause, method, via = [] }) =>
  cause !== 'run_queue' && [method, ...via.map((link) => link.method)].some((name) => name?.startsWith(DECOYS)));

/** One line about a scored request. */
export function describePath({ seen, shape, strike, wait, caused, steps, outcome }) {
  const largest = steps.slice(0, 4).map((step) =>
    [millis(step.dur), step.cause, step.method?.replace('workloads.', ''), `depth ${step.depth}`, step.inferred && 'inferred'].filter(Boolean).join(' '));
  const truth = `${shape}${strike.byKeeper ? ' held by keeper' : ''} to ${strike.method} for ${millis(caused)} ms, queued ${millis(wait.queued)}`;
  return `request ${seen.id} (${millis(seen.dur)} ms${seen.slow ? '' : ', not slow'}; ${truth}) is ${outcome}, with ${millis(total(steps))} ms in: ${largest.join('; ')}`;
}

/**
 * Asserts, as subtests of `t`, what is promised of one run's paths. Gives its figures, since the
 * share of wrong requests is too small to judge in one run.
 */
export async function assertPaths(t, input, truth) {
  const scored = scorePaths(input, truth);
  const figures = figuresOf(scored);
  const mistakes = mistakesOf(scored).map(describePath).join('\n');
  const least = truth.setup.load > 0.6 ? 0.8 : 0.95;
  t.diagnostic(`${figures.right} of ${figures.fair} right, ${figures.wrong} wrong and ${figures.unwatched} unwatched; the machine disturbed ${figures.disturbed} more; loads ${JSON.stringify(truth.loads)}`);

  await t.test(`the root is the largest step of ${100 * least}% of the planted requests`, () => {
    const watched = figures.fair - figures.unwatched;
    assertAtLeast(watched, figures.planted / 2, 'requests that were watched, and that the machine left alone');
    if (figures.unwatched) assert.match(view('summary', input, '--all'), /-e\s+default,mounts\s+keeps\s+it\s+on/);
    assert.ok(figures.right >= least * watched, `${figures.right} of ${figures.fair} are right:\n${mistakes}`);
  });
  await t.test("a request's steps follow each other, and add up to its time", () => assert.deepEqual(badlyTiled(input), []));
  await t.test('a root is found in the process that it ran in', () => {
    const elsewhere = scored.filter(({ outcome, steps: [top], strike }) => outcome === 'right' && top.pid !== strike.pid);
    assert.deepEqual(elsewhere.map(describePath), []);
  });
  await t.test('every root is a finding, and no decoy is', () => {
    const findings = findingsOf(input);
    assert.deepEqual(decoysAmong(findings), []);
    const missing = scored.filter((request) => !request.disturbed && request.seen.slow && !findings.some(({ cause, method }) =>
      causesOf(request, truth).includes(cause) && method === rootName(request.strike.method)));
    assert.deepEqual([...new Set(missing.map(({ strike }) => strike.method))], []);
  });
  return { ...figures, mistakes };
}
