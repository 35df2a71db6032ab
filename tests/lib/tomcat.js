// Debian's Tomcat 10 with the servlet in tests/workloads/tomcat, and wrk to load it. The package
// is only unpacked into the test cache, so no service is installed.
import assert from 'node:assert/strict';
import path from 'node:path';
import { unpacked, whyNotUnpacked } from './packages.js';
import { startWorkload } from './record.js';
import { output, root, run, scratch, start } from './run.js';

const JARS = 'annotations-api api catalina coyote jaspic-api jni juli servlet-api util util-scan';
export const tomcatJars = JARS.split(' ').map((name) => unpacked('tomcat10', `usr/share/java/tomcat10-${name}.jar`));

/** Why Tomcat cannot be run on this JDK, or false. Unpacks it on first use. */
export function whyNoTomcatJars(jdk) {
  return jdk.release < 11 ? 'Tomcat 10 does not run on Java 8' : whyNotUnpacked('tomcat10', ['libtomcat10-java']);
}

/** Why Tomcat cannot be run under wrk on this JDK, or false. */
export function whyNoTomcat(jdk) {
  return whyNoTomcatJars(jdk) || (run('sh', ['-c', 'command -v wrk']).status !== 0 && 'needs wrk');
}

/** Starts Tomcat. Gives a workload (see record.js) that also has the `url` of its page. */
export async function startTomcat(t, jdk, flags = []) {
  const folder = scratch();
  const classPath = ['-cp', [folder, ...tomcatJars].join(':')];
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
