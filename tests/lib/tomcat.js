// Debian's Tomcat 10 with the servlet in tests/workloads/tomcat, and wrk to load it. The package
// is only unpacked into the test cache, so no service is installed.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { cache } from './jdks.js';
import { startWorkload } from './record.js';
import { output, root, run, scratch, start } from './run.js';

const PACKAGE = 'libtomcat10-java';
const JARS = 'annotations-api api catalina coyote jaspic-api jni juli servlet-api util util-scan';
const home = path.join(cache, 'tomcat10');

const succeeds = (script, cwd) => run('sh', ['-c', script], { cwd }).status === 0;

function unpack() {
  if (fs.existsSync(home)) return true;
  const folder = scratch();
  if (!succeeds(`apt-get -qq download ${PACKAGE}`, folder)) return false;
  fs.mkdirSync(cache, { recursive: true });
  const partial = fs.mkdtempSync(`${home}-`);
  output('dpkg', ['-x', path.join(folder, fs.readdirSync(folder)[0]), partial]);
  fs.renameSync(partial, home);
  return true;
}

/** Why Tomcat cannot be run under load on this JDK, or false. Unpacks it on first use. */
export function whyNoTomcat(jdk) {
  if (jdk.release < 11) return 'Tomcat 10 does not run on Java 8';
  if (!succeeds('command -v wrk')) return 'needs wrk';
  return !unpack() && `needs the package ${PACKAGE}, which apt-get could not download`;
}

/** Starts Tomcat. Gives a workload (see record.js) that also has the `url` of its page. */
export async function startTomcat(t, jdk, flags = []) {
  const folder = scratch();
  const jars = JARS.split(' ').map((name) => path.join(home, `usr/share/java/tomcat10-${name}.jar`));
  const classPath = ['-cp', [folder, ...jars].join(':')];
  const source = path.join(root, 'tests/workloads/tomcat/Orders.java');
  output(path.join(jdk.home, 'bin/javac'), [...classPath, '-d', folder, source]);
  const workload = await startWorkload(t, [jdk.java, ...flags, ...classPath, 'workloads.Orders', folder]);
  return { ...workload, url: `http://127.0.0.1:${workload.ready.port}/orders?count=200` };
}

/** Loads Tomcat with wrk, and gives the number of requests, which all succeeded. */
export async function loadTomcat(t, tomcat, { seconds, connections = 4 }) {
  const args = ['-t1', `-c${connections}`, `-d${seconds}s`, '--timeout', '60s', tomcat.url];
  const { status, stdout, stderr } = await start(t, 'wrk', args).wait();
  assert.equal(status, 0, stderr);
  assert.doesNotMatch(stdout, /Non-2xx/);
  return Number(stdout.match(/(\d+) requests in/)[1]);
}
