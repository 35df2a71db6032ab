// Real load generators. In each, four users ask for every route so many times.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { cache, findJdk } from './jdks.js';
import { unpacked, whyNotUnpacked } from './packages.js';
import { output, root, scratch, start } from './run.js';
import { compile } from './service.js';

export const USERS = 4;

/** Ahead of other work, as on a machine of its own: time spent waiting for a CPU blurs a log. */
async function succeed(t, program, args, options) {
  const { status, stdout, stderr } = await start(t, 'nice', ['-n', -10, program, ...args], options).wait();
  assert.equal(status, 0, stdout + stderr);
}

const k6 = [...process.env.PATH.split(':'), path.join(cache, 'k6/bin')].map((folder) => path.join(folder, 'k6')).find(fs.existsSync);
export const whyNoK6 = () => !k6 && 'needs k6';

/** Gives the paths of its logs, { json, csv }. `routes` has a path for each label. */
export async function runK6(t, { port, tls, keepAlive = true, routes, loops, timeFormat }) {
  const folder = scratch();
  const logs = { json: path.join(folder, 'k6.json'), csv: path.join(folder, 'k6.csv') };
  const urls = Object.entries(routes).map(([label, route]) => [label, `${tls ? 'https' : 'http'}://127.0.0.1:${port}${route}`]);
  const env = { ROUTES: JSON.stringify(Object.fromEntries(urls)), LOOPS: loops, KEEP_ALIVE: keepAlive, K6_CSV_TIME_FORMAT: timeFormat };
  const args = ['run', '--quiet', '--no-usage-report', '--address', '', '--out', `json=${logs.json}`, '--out', `csv=${logs.csv}`];
  await succeed(t, k6, [...args, path.join(root, 'tests/workloads/load/k6.js')], { env });
  return logs;
}

const JMETER_PACKAGES = `jmeter jmeter-http libavalon-framework-java libexcalibur-logkit-java libexcalibur-logger-java
  libcommons-codec-java libcommons-collections3-java libcommons-httpclient-java libcommons-io-java libcommons-lang3-java
  libcommons-logging-java libhttpclient-java libhttpcore-java libhttpmime-java liboro-java libxstream-java libxpp3-java
  libxalan2-java libxerces2-java libjtidy-java libdnsjava-java libbsh-java librhino-java libcommons-jexl-java libcommons-jexl2-java`.split(/\s+/);
const jmeterJdk = findJdk(11) ?? findJdk(8);
export const whyNoJMeter = () => (jmeterJdk ? whyNotUnpacked('jmeter', JMETER_PACKAGES) : "Debian's JMeter needs Java 8 or 11");

/** Gives the path of its log, whose `format` is csv or xml. */
export async function runJMeter(t, { port, tls, keepAlive = true, routes, loops, format }) {
  const folder = scratch();
  const log = path.join(folder, `jmeter-${format}.jtl`);
  const home = unpacked('jmeter', 'usr/share/jmeter');
  const classPath = compile(jmeterJdk, 'load/JMeterRun.java', [`${home}/lib/*`, `${home}/lib/ext/*`, unpacked('jmeter', 'usr/share/java/*')]);
  const flags = ['-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1', '-Djava.awt.headless=true', '-cp', classPath.join(':')];
  const args = [home, log, format, tls ? 'https' : 'http', port, keepAlive, loops, ...Object.entries(routes).map((pair) => pair.join('='))];
  await succeed(t, jmeterJdk.java, [...flags, 'workloads.JMeterRun', ...args], { cwd: folder });
  return log;
}

/** Gives the path of its log. It asks for one route only. */
export function runHey({ port }, route, count) {
  const log = path.join(scratch(), 'hey.csv');
  fs.writeFileSync(log, output('nice', ['-n', -10, 'hey', '-n', count, '-c', USERS, '-o', 'csv', `http://127.0.0.1:${port}${route}`]));
  return log;
}
