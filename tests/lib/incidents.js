// Recordings of services that are slow for one known reason. The first three are Debian's programs.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as pause } from 'node:timers/promises';
import { withCpuPriority, withCpuWeight, withWriteLimit } from './cgroup.js';
import { freePort, jdbcClassPath, startDatabase, whyNoDatabases } from './databases.js';
import { unpacked, whyNotUnpacked } from './packages.js';
import { attach, native, startWorkload } from './record.js';
import { scratch, start } from './run.js';
import { classes, compile, startClient, startService } from './service.js';

const FLAGS = ['-XX:+UseSerialGC', '-Xms256m', '-Xmx256m', '-XX:+AlwaysPreTouch', '-XX:TieredStopAtLevel=1'];
const SERVER = 'HttpServer with workers';
const jars = (name, list) => list.split(' ').map((jar) => unpacked(name, `usr/share/java/${jar}.jar`));
const ahead = () => withCpuPriority([]) ?? [];

export const whyNoHikari = () => whyNoDatabases() || whyNotUnpacked('hikari', ['libhikaricp-java', 'libslf4j-java']);
export const whyNoLogback = () => whyNotUnpacked('logback', ['liblogback-java', 'libslf4j-java']);
export const whyNoZooKeeper = () => whyNotUnpacked('zookeeper', [
  'libzookeeper-java', 'libslf4j-java', 'libdropwizard-metrics-java', 'libsnappy-java', 'libcommons-io-java', 'libnetty-java',
]);

/** Records a service while `load` runs. Gives { recording, pid, requests }, the last being what `load` gives. */
async function recordUnder(t, service, load) {
  const watch = await attach(t, service);
  const requests = await load();
  return { recording: await watch.finish(), pid: service.pid, requests };
}

/** Two slow reports at a time take both connections of a pool, which a quick route needs too. */
export async function recordDrainedPool(t, jdk) {
  const database = await startDatabase(t, 'postgresql');
  const more = compile(jdk, 'hikari/Accounts.java', [...jdbcClassPath().split(':'), ...jars('hikari', 'HikariCP slf4j-api slf4j-nop')]);
  const service = await startService(t, jdk, SERVER, { application: 'Accounts', url: database.url(), more, workers: 64, flags: FLAGS, launcher: ahead() });
  const [quick, slow] = await Promise.all([64, 2].map((connections) => startClient(t, { ...service.address, connections })));
  await slow.get(2, 1000, '/report');
  await quick.get(300, 300, '/balance');
  const reports = async () => {
    for (let count = 0; count < 3; count++) await pause(900).then(() => slow.get(2, 1000, '/report'));
  };
  const recorded = await recordUnder(t, service, async () => (await Promise.all([quick.get(600, 150, '/balance'), reports()]))[0]);
  return { ...recorded, port: database.port };
}

/** The process that reads a service's standard output stops now and then, as a log shipper may. */
export async function recordBlockedLog(t, jdk) {
  const more = compile(jdk, 'logback/Checkout.java', [classes, ...jars('logback', 'logback-classic logback-core slf4j-api')]);
  const pidFile = path.join(scratch(), 'reader');
  const piped = ['bash', '-c', 'exec "$@" > >(echo $BASHPID >"$0"; exec grep --line-buffered "^{")', pidFile];
  const service = await startService(t, jdk, SERVER, { application: 'Checkout', more, workers: 64, flags: FLAGS, launcher: [...ahead(), ...piped] });
  const reader = Number(fs.readFileSync(pidFile, 'utf8'));
  const client = await startClient(t, { ...service.address, connections: 64 });
  await client.get(300, 300, '/order');
  const stops = async () => {
    for (let count = 0; count < 3; count++) {
      await pause(600);
      process.kill(reader, 'SIGSTOP');
      await pause(450);
      process.kill(reader, 'SIGCONT');
    }
  };
  return recordUnder(t, service, async () => (await Promise.all([client.get(600, 150, '/order'), stops()]))[0]);
}

/**
 * A large write to ZooKeeper's log meets a cgroup's limit, and reads queue behind it. `client` is a class of
 * tests/workloads/zookeeper. Undefined if no cgroup can be made.
 */
export async function recordThrottledZooKeeper(t, jdk, client = 'Sessions', count = 200) {
  const data = fs.realpathSync(scratch());
  const launcher = withWriteLimit(data, 2 << 20, ahead());
  if (!launcher) return undefined;
  const libraries = jars('zookeeper', 'zookeeper zookeeper-jute slf4j-api slf4j-simple metrics-core snappy-java commons-io netty-handler netty-common netty-transport netty-buffer netty-codec');
  const port = await freePort();
  const settings = path.join(data, 'zoo.cfg');
  fs.writeFileSync(settings, `dataDir=${data}\nclientPortAddress=127.0.0.1\nclientPort=${port}\nadmin.enableServer=false\n`);
  const [program, ...args] = [...launcher, jdk.java, ...FLAGS, '-cp', libraries.join(':'), 'org.apache.zookeeper.server.ZooKeeperServerMain', settings];
  const server = start(t, program, args);
  const classPath = compile(jdk, `zookeeper/${client}.java`, [classes, ...libraries]);
  await server.waitFor('stderr', /ContainerManager.*Using checkIntervalMs/);
  const sessions = await startWorkload(t, [...ahead(), jdk.java, ...FLAGS, '-cp', classPath.join(':'), `workloads.${client}`, port]);
  await sessions.step('load 40');
  return { ...await recordUnder(t, server, () => sessions.step(`load ${count}`)), data };
}

/** Two workers are enough for the usual load, but not for its bursts. Each request sleeps for 8 ms. */
export async function recordSmallPool(t, jdk) {
  const service = await startService(t, jdk, SERVER, { workers: 2, flags: FLAGS, launcher: ahead() });
  const client = await startClient(t, { ...service.address, connections: 64 });
  await client.get(150, 200, '/delay/8');
  return recordUnder(t, service, async () => {
    const requests = [];
    for (let count = 0; count < 2; count++) requests.push(...await client.get(150, 150, '/delay/8'), ...await client.get(50, 2000, '/delay/8'));
    return requests;
  });
}

export const NEIGHBOUR = 'payroll-export';

/** Starts tests/workloads/busy.c on CPU 0 under the name NEIGHBOUR. `launcher` is a command line that runs it. */
export function startNeighbour(t, launcher) {
  const program = path.join(scratch(), NEIGHBOUR);
  fs.copyFileSync(native('busy')[0], program);
  return startWorkload(t, [...launcher, 'taskset', '-c', '0', program]);
}

/**
 * A service on one CPU, whose requests sleep for 2 ms. Twice, a neighbour with a far higher weight
 * takes that CPU for half a second. Undefined if no cgroup can be made.
 */
export async function recordNeighbour(t, jdk, server) {
  const launcher = withCpuPriority([]);
  if (!launcher) return undefined;
  const neighbour = await startNeighbour(t, launcher);
  // Pinning a JVM that runs would miss threads as they come and go. Outside a group, each would have a weight of its own.
  const service = await startService(t, jdk, server, { launcher: withCpuWeight(100, ['taskset', '-c', '0']), flags: [...FLAGS, '-XX:ActiveProcessorCount=2'] });
  // A client that the neighbour held up too would send nothing meanwhile.
  const client = await startClient(t, { ...service.address, connections: 64, launcher: ['taskset', '-c', String(os.availableParallelism() - 1)] });
  await client.get(300, 300, '/delay/2');
  const bursts = async () => {
    for (let count = 0; count < 2; count++) await pause(1000).then(() => neighbour.step('user'));
  };
  return recordUnder(t, service, async () => (await Promise.all([client.get(400, 100, '/delay/2'), bursts()]))[0]);
}
