// Records tests/workloads/service/Planted.java under load, and gives the truth about each request.
import { once } from 'node:events';
import net from 'node:net';
import { withCpuPriority } from './cgroup.js';
import { attach, evictedFile } from './record.js';
import { full, output, scratch } from './run.js';
import { startClient, startService, writeLog } from './service.js';
import { seeded } from './traffic.js';

const CARRIERS = 3;
const CATALOG_MEBIBYTES = full ? 512 : 256;
const FLAGS = ['-XX:+UseSerialGC', '-Xms384m', '-Xmx384m', '-XX:+AlwaysPreTouch', `-Djdk.virtualThreadScheduler.parallelism=${CARRIERS}`];

/** The methods of Causes.java that this setup can run, each with the cause that it must be given. */
function causesFor(server, jdk) {
  const virtual = server === 'virtual threads';
  const pins = virtual && jdk.release < 24;
  return {
    trimCache: 'safepoint',
    readCatalog: 'major_fault',
    growBuffers: 'minor_fault',
    reserveStock: pins ? 'pinned' : 'monitor',
    postToLedger: 'park',
    backOff: 'sleep',
    syncJournal: 'file_io',
    askBank: 'net_wait',
    signReceipt: 'on_cpu',
    ...(virtual && { writeAudit: pins ? 'pinned' : 'sleep' }),
    ...(pins && { rotateKeys: 'pinned' }),
  };
}

/** Each method `rounds` times, in a random order and at random times. */
function planOf(methods, { seed, rounds, rate, millis, gap, calm }) {
  const random = seeded(seed);
  const order = Array(rounds).fill(methods).flat().map((method) => [random(), method]).sort(([a], [b]) => a - b);
  const within = ([least, most]) => least + (most - least) * random();
  let seconds = 0.2;
  const strikes = order.map(([, method]) => `${Math.round((seconds += within(gap) / 1000) * rate)}:${method}:${Math.round(within(millis))}`);
  return { strikes, count: Math.round((seconds + calm) * rate) };
}

/** A downstream service that answers a byte after that many milliseconds. Gives its port. */
export async function startBank(t) {
  const bank = net.createServer({ noDelay: true }, (socket) => {
    socket.on('error', () => {}).on('data', ([millis]) => setTimeout(() => socket.write('.'), millis));
  });
  t.after(() => bank.close());
  await once(bank.listen(0, '127.0.0.1'), 'listening');
  return bank.address().port;
}

let catalog;

function evictedCatalog() {
  catalog ??= evictedFile('catalog.dat', CATALOG_MEBIBYTES);
  output('dd', [`if=${catalog}`, 'iflag=nocache', 'count=0']);
  return catalog;
}

/**
 * Gives { recordings, log, truth }, with one recording of the same load for each list of arguments
 * in `recorders`. The truth has the `causes` by method, the `decoys`' times by method, and the
 * `requests` as the client and the service saw them. Each of the `causes` strikes `rounds` times,
 * for a time in the range `millis`. Strikes begin a `gap` of milliseconds apart, by default too far to
 * overlap, and the load goes on for `calm` seconds after the last.
 */
export async function recordPlanted(t, jdk, server, {
  causes = causesFor(server, jdk), seed = 1, rounds = 3, millis = [30, 80], gap = [180, 320], calm = 0.4,
  rate = 200, loops = 2, recorders = [[]], tls, keepAlive, flags = [],
  // The priority keeps most of a busy host's noise out of the requests.
  launcher = withCpuPriority([]),
} = {}) {
  const service = await startService(t, jdk, server, { application: 'Planted', launcher, flags: [...FLAGS, ...flags], loops, tls });
  await service.step(`open ${evictedCatalog()} ${scratch()} ${await startBank(t)}`);
  const client = await startClient(t, { ...service.address, keepAlive, connections: 64 });
  const methods = Object.keys(causes);

  await service.step(`plant ${methods.map((method, index) => `${100 + 40 * index}:${method}:1`).join(' ')}`);
  await client.get(700, 500, '/order/');

  const watches = await Promise.all(recorders.map((args) => attach(t, service, args)));
  const { strikes, count } = planOf(methods, { seed, rounds, rate, millis, gap, calm });
  await service.step(`plant ${strikes.join(' ')}`);
  const requests = await client.get(count, rate, '/order/');
  const { handled, decoys } = await service.step('truth');
  const recordings = await Promise.all(watches.map((watch) => watch.finish()));
  await service.finish();

  for (const row of handled) Object.assign(requests[row.number], row);
  return { recordings, log: writeLog(requests), truth: { server, causes, decoys, requests } };
}
