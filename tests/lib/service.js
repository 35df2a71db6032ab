// The Java service of tests/workloads/service behind each of its fronts, and tests/workloads/client.c.
import fs from 'node:fs';
import path from 'node:path';
import { unpacked, whyNotUnpacked } from './packages.js';
import { native, startWorkload } from './record.js';
import { build, output, root, scratch } from './run.js';
import { tomcatJars, whyNoTomcatJars } from './tomcat.js';

export const classes = path.join(build, 'tests/workloads/classes');
const NETTY_JARS = 'netty-buffer netty-codec netty-codec-http netty-common netty-handler netty-resolver netty-transport jctools-core';
const needsVirtualThreads = (jdk) => jdk.release < 21 && `Java ${jdk.release} has no virtual threads`;

const netty = {
  front: 'NettyFront',
  source: 'netty/NettyFront.java',
  jars: NETTY_JARS.split(' ').map((name) => unpacked('netty', `usr/share/java/${name}.jar`)),
  whyNot: (jdk) => (jdk.release < 11 ? "Debian's Netty does not run on Java 8" : whyNotUnpacked('netty', ['libnetty-java', 'libjctools-java'])),
};

/** A front with a `source` needs a library, and is compiled on first use. */
export const SERVERS = {
  'Tomcat': { front: 'TomcatFront', source: 'tomcat/TomcatFront.java', jars: tomcatJars, whyNot: whyNoTomcatJars },
  'Netty': netty,
  'Netty with workers': { ...netty, options: { loops: 2, workers: 16 } },
  'virtual threads': { front: 'SocketFront', whyNot: needsVirtualThreads },
  'HttpServer': { front: 'JdkFront', whyNot: needsVirtualThreads },
};

/** The same fronts on platform threads. The first has a worker for each connection. */
const ON_WORKERS = {
  'platform threads': { front: 'SocketFront', options: { workers: 256 }, whyNot: () => false },
  'HttpServer with workers': { front: 'JdkFront', options: { workers: 16 }, whyNot: () => false },
};

const jarsIn = (name, list) => list.split(' ').map((jar) => unpacked(name, `usr/share/java/${jar}.jar`));
const JETTY_PARTS = 'server http io util http2-server http2-common http2-hpack alpn-server alpn-java-server';

/** These are for the tests of HTTP/2. */
const MULTIPLEXING = {
  'Jetty': {
    front: 'JettyFront',
    source: 'jetty/JettyFront.java',
    jars: jarsIn('jetty', `servlet-api ${JETTY_PARTS.replace(/\S+/g, 'jetty9-$&')}`),
    whyNot: (jdk) => netty.whyNot(jdk) || whyNotUnpacked('jetty', ['libjetty9-java', 'libjetty9-extra-java', 'libservlet-api-java']),
  },
  'grpc-java': {
    front: 'GrpcFront',
    source: 'grpc/GrpcFront.java',
    jars: [
      ...jarsIn('grpc', 'grpc-api grpc-context grpc-core grpc-netty grpc-stub guava perfmark-api'),
      ...jarsIn('netty', `${NETTY_JARS} netty-codec-http2`),
    ],
    whyNot: (jdk) => netty.whyNot(jdk) || whyNotUnpacked('grpc', ['libgrpc-java', 'libguava-java', 'libperfmark-java']),
  },
};
const serverNamed = (server) => SERVERS[server] ?? ON_WORKERS[server] ?? MULTIPLEXING[server];

/** Why that server cannot run on this JDK, which may be undefined; or false. */
export const whyNoServer = (server, jdk) => (jdk ? serverNamed(server).whyNot(jdk) : 'needs a JDK');

const compiled = new Map();

/** Compiles a file of tests/workloads once for each JDK, and gives a class path that has it. */
export function compile(jdk, source, classPath) {
  const key = `${jdk.release} ${source}`;
  if (!compiled.has(key)) {
    const folder = scratch();
    const args = ['-J-XX:TieredStopAtLevel=1', '-proc:none', '-g', '-cp', classPath.join(':'), '-d', folder];
    output(path.join(jdk.home, 'bin/javac'), [...args, path.join(root, 'tests/workloads', source)]);
    compiled.set(key, [folder, ...classPath]);
  }
  return compiled.get(key);
}

const keyFolder = scratch();

function keyStore(jdk) {
  const file = path.join(keyFolder, `${jdk.release}.p12`);
  const args = '-genkeypair -keyalg EC -dname CN=localhost -storetype PKCS12 -storepass for-tests -keystore';
  if (!fs.existsSync(file)) output(path.join(jdk.home, 'bin/keytool'), [...args.split(' '), file]);
  return file;
}

export const SERVICE_FLAGS = ['-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-Xmx512m'];

/** The service's command line. `flags` are the JVM's, `more` adds to its class path, and other options are those of Service.java. */
export function serviceCommand(jdk, server, { tls, ipv6, more = [], flags = SERVICE_FLAGS, ...rest } = {}) {
  const { front, source, jars, options } = serverNamed(server);
  const classPath = source ? compile(jdk, source, [classes, ...jars]) : [classes];
  const all = { front, folder: scratch(), ...(tls && { keys: keyStore(jdk) }), ...(ipv6 && { host: '::1' }), ...options, ...rest };
  return [jdk.java, ...flags, '-cp', [...classPath, ...more].join(':'), 'workloads.Service', ...Object.entries(all).map((pair) => pair.join('='))];
}

/**
 * Gives a workload (see record.js) with an `address` for startClient. `tls` is '1.2' or '1.3'.
 * `launcher` is a command line that runs the service's.
 */
export async function startService(t, jdk, server, { launcher = [], ...options } = {}) {
  const workload = await startWorkload(t, [...launcher, ...serviceCommand(jdk, server, options)]);
  return { ...workload, address: { port: workload.ready.ports[0], tls: options.tls, ipv6: options.ipv6 } };
}

/**
 * Starts the client. Its `get`, `post` and `expect` take (count, per second, ...paths), and give
 * each request's { path, start_us, dur, handshake }. The last two are in nanoseconds.
 */
export async function startClient(t, { port, tls, ipv6, keepAlive = true, connections = 32, launcher = [] }) {
  const args = [port, ipv6 ? 6 : 4, tls ?? 'plain', keepAlive ? 'keep' : 'close', connections];
  const client = await startWorkload(t, [...launcher, ...native('client'), ...args]);
  const ask = (kind) => async (count, rate, ...paths) => (await client.step(`${kind} ${count} ${rate} ${paths}`)).requests;
  return { get: ask('get'), post: ask('post'), expect: ask('expect'), close: () => client.step('close') };
}

/** Writes the client's requests as a plain CSV log, and gives its path. */
export function writeLog(requests) {
  const file = path.join(scratch(), 'client.csv');
  const rows = requests.map(({ path: label, start_us, dur }) => `${(start_us / 1e3).toFixed(3)},${(dur / 1e6).toFixed(3)},${label}\n`);
  fs.writeFileSync(file, `start,duration_ms,label\n${rows.join('')}`);
  return file;
}
