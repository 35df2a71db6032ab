// Records tests/workloads/service/Shapes.java and its peer under load, and gives the truth about
// each request that was made to wait for a root.
import { withCpuPriority } from './cgroup.js';
import { startBank } from './planted.js';
import { attach, evictedFile } from './record.js';
import { scratch } from './run.js';
import { startClient, startService } from './service.js';
import { seeded } from './traffic.js';

/** The methods of Roots.java, each with its cause. The last always runs in the peer. */
export const ROOTS = { backOff: 'sleep', signReceipt: 'on_cpu', readCatalog: 'major_fault', syncJournal: 'file_io', askBank: 'net_wait', trimCache: 'safepoint' };
const THROUGH_POOL = ['future', 'twoFutures', 'objectWait', 'blockingQueue'];
const LOCKS = ['monitor', 'reentrantLock', 'readWriteLock', 'semaphore'];
export const SHAPES = [...THROUGH_POOL, ...LOCKS, 'httpClient'];

const POOL_SIZE = 2;
const CATALOG_MEBIBYTES = 256;
const MILLIS = { least: 70, spread: 50 };
const GAP_SECONDS = { least: 0.2, spread: 0.12 };
const meanOf = ({ least, spread }) => least + spread / 2;
const FLAGS = ['-XX:+UseSerialGC', '-Xms384m', '-Xmx384m', '-Xmn256m', '-XX:+AlwaysPreTouch', '-XX:TieredStopAtLevel=1', '-Djdk.virtualThreadScheduler.parallelism=4'];
const PEER_FLAGS = FLAGS.map((flag) => flag.replace('-Xmn256m', '-Xmn96m'));

/**
 * The options of Shapes.java that put a pool at this load, with the roots' time counted in. That is
 * the pool "pricing", or the server's own where the work is done directly.
 */
function optionsFor({ server, shapes, load, rate, gap }) {
  const direct = shapes.includes('direct');
  const pooled = (shape) => direct || THROUGH_POOL.includes(shape);
  const shareOf = (list) => list.filter(pooled).length / list.length;
  const mix = [...shapes, ...Array(4).fill(shapes.filter(pooled)).flat()];
  const inRoots = meanOf(MILLIS) / 1000 / meanOf(gap);
  // A sleep and its hand-offs take this much more than was asked for.
  const overrun = 0.3;
  const routine = shareOf(mix) ? Math.max(0, 1000 * (load * POOL_SIZE - inRoots * shareOf(shapes)) / (rate * shareOf(mix)) - overrun) : 2;
  // Workers also wait in the queue of "pricing", so no more than 60% is planned for them.
  const workers = direct ? POOL_SIZE : Math.ceil((rate * (routine + overrun) / 1000 + 3 * inRoots) / Math.min(load, 0.6));
  return {
    mix: mix.join(), routine: routine.toFixed(2), pool: POOL_SIZE,
    threads: ['virtual threads', 'HttpServer'].includes(server) ? 'virtual' : 'platform',
    ...(server.endsWith('with workers') && { workers }),
  };
}

/**
 * Each shape with each root, `rounds` times, in a random order and far enough apart not to overlap.
 * A strike's `waiters` are the numbers of the requests that are to wait for it: at a lock, one or
 * two that come just after it was taken.
 */
function planOf({ shapes, roots, rounds, rate, seed, stretch, gap, millis }) {
  const random = seeded(seed);
  const draw = ({ least, spread }) => stretch * (least + spread * random());
  const pairs = Array(rounds).fill(shapes.flatMap((shape) => roots.map((method) => ({ shape, method })))).flat();
  let seconds = 0.2;
  const strikes = pairs.map((pair) => [random(), pair]).sort(([a], [b]) => a - b).map(([, pair]) => {
    const number = Math.round((seconds += draw(gap)) * rate);
    const strike = { ...pair, number, millis: Math.round(draw(millis)), waiters: [number] };
    if (!LOCKS.includes(pair.shape)) return strike;
    const first = number + Math.ceil(0.006 * rate);
    return { ...strike, byKeeper: random() < 0.5, waiters: random() < 0.5 ? [first] : [first, first + 1] };
  });
  const entries = strikes.flatMap(({ number, shape, method, millis: length, byKeeper, waiters }) => [
    `${number}:${shape}:${method}:${length}${byKeeper ? ':keeper' : ''}`,
    ...waiters.filter((waiter) => waiter !== number).map((waiter) => `${waiter}:${shape}`),
  ]);
  return { strikes, step: `plant ${entries.join(' ')}`, count: Math.round((seconds + 0.4) * rate) };
}

/** Fills in what a setup leaves out. `load` is the pool's, and `stretch` multiplies the length of roots and gaps. */
function setupOf(jdk, setup) {
  const shapes = SHAPES.filter((shape) => shape !== 'httpClient' || jdk.release >= 11);
  return { server: 'HttpServer with workers', load: 0.6, shapes, roots: Object.keys(ROOTS), rounds: 1, rate: 300, seed: 1, stretch: 1, gap: GAP_SECONDS, millis: MILLIS, ...setup };
}

/**
 * Gives { recordings, truth }. One recorder has both JVMs, unless the setup says `apart`.
 *
 * The truth has the `setup`, the pools' measured `loads`, and the `planted` requests. Each of those
 * has its `shape`, the client's `start_us` and `dur`, its own `wait` and the `strike` that it met.
 */
export async function recordShapes(t, jdk, given = {}) {
  const setup = setupOf(jdk, given);
  const { server, shapes, rate, apart, flags = [] } = setup;
  const options = optionsFor(setup);
  const common = { application: 'Shapes', launcher: withCpuPriority([]), threads: options.threads };
  const [service, peer] = await Promise.all([
    startService(t, jdk, server, { ...common, ...options, flags: [...FLAGS, ...flags] }),
    startService(t, jdk, options.threads === 'virtual' ? 'virtual threads' : 'platform threads', { ...common, flags: [...PEER_FLAGS, ...flags] }),
  ]);
  const both = (step) => Promise.all([service, peer].map((each) => each.step(step)));
  const catalog = () => evictedFile('catalog.dat', setup.roots.includes('readCatalog') ? CATALOG_MEBIBYTES : 1);
  const bank = await startBank(t);
  await peer.step(`open ${catalog()} ${scratch()} ${bank}`);
  await peer.step(`grow ${MILLIS.least * setup.stretch}`);
  await service.step(`open ${catalog()} ${scratch()} ${bank}`);
  await service.step(`peer ${peer.address.port}`);
  const client = await startClient(t, { ...service.address, connections: 64 });

  // Each shape and each root runs first, so that no class is loaded inside a planted request.
  const brief = { gap: { least: 0.04, spread: 0 }, millis: { least: 20, spread: 0 } };
  for (const part of [{ roots: ['backOff'] }, { shapes: [...new Set([shapes[0], shapes.at(-1)])] }]) {
    const warmUp = planOf({ ...setup, ...part, ...brief, rounds: 1 });
    await both(warmUp.step);
    await client.get(warmUp.count, rate, '/order/');
  }

  const watches = await Promise.all(apart ? [attach(t, service), attach(t, peer)] : [attach(t, service, ['-p', peer.pid])]);
  const { strikes, step, count } = planOf(setup);
  await both(step);
  const requests = await client.get(count, rate, '/order/');
  const [own, peers] = await both('truth');
  const recordings = await Promise.all(watches.map((watch) => watch.finish()));
  await Promise.all([service.finish(), peer.finish()]);

  const struck = [...own.strikes.map((row) => ({ ...row, pid: service.pid })), ...peers.strikes.map((row) => ({ ...row, pid: peer.pid }))];
  const numbered = (rows, number) => rows.find((row) => row.number === number);
  const planted = strikes.flatMap(({ shape, waiters, ...strike }) => waiters.map((number) => ({
    shape, start_us: requests[number].start_us, dur: requests[number].dur,
    wait: numbered(own.waits, number), strike: { ...strike, ...numbered(struck, strike.number) },
  })));
  const loads = Object.fromEntries(Object.entries(own.busy).map(([name, busy]) => [name, Number((busy / 1e9 / (count / rate)).toFixed(2))]));
  if (!options.workers) delete loads.worker;
  return { recordings, truth: { setup, options, release: jdk.release, pid: service.pid, peerPid: peer.pid, requests: count, loads, planted } };
}
