// --agent: every mount once, no harm to a JVM that cannot take it, and nothing left running.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { findJdk } from '../lib/jdks.js';
import { attach, java, recorderTest, startWorkload } from '../lib/record.js';
import { build, sql } from '../lib/run.js';

const OPENS = '--add-opens=java.base/java.lang=ALL-UNNAMED';
const AGENT_PATH = `-agentpath:${path.join(build, 'libstallrec-agent.so')}`;

function agentTest(name, release, flags, body) {
  const jdk = findJdk(release);
  recorderTest(`${name} (JDK ${release})`,
    async (t) => body(t, await startWorkload(t, java(jdk, 'Mounts', { flags: [OPENS, ...flags] }))),
    !(jdk && findJdk(21)) && `needs JDK 21 and ${release}`);
}

async function assertExact(t, workload, steps) {
  const watch = await attach(t, workload, ['--agent']);
  const truth = {};
  for (const step of steps) Object.assign(truth, await workload.step(step));
  const rows = sql(await watch.stop(), 'SELECT vthread, count(*) AS count, min(exact) AS exact FROM mounts GROUP BY 1');
  assert.deepEqual(Object.fromEntries(rows.map((row) => [row.vthread, row.count])), truth);
  assert.ok(rows.every((row) => row.exact));
}

for (const release of [21, 25]) {
  agentTest('every mount is recorded once', release, [], async (t, workload) => {
    await assertExact(t, workload, ['old', 'short', 'hop', 'pinned', 'wait', 'enter']);
    await workload.finish();
  });
}

agentTest('-agentpath serves a JVM that cannot be attached to', 21,
  [AGENT_PATH, '-Xrs', '-XX:+DisableAttachMechanism'], async (t, workload) => {
    await assertExact(t, workload, ['old', 'short']);
    await workload.finish();
  });

agentTest('the agent outlives a killed recorder, and serves the next', 25, [], async (t, workload) => {
  const { recorder } = await attach(t, workload, ['--agent']);
  recorder.kill('SIGKILL');
  await recorder.wait();
  await workload.step('hop');
  await assertExact(t, workload, ['old', 'hop']);
  const files = new Set(fs.readFileSync(`/proc/${workload.pid}/maps`, 'utf8').match(/\S+libstallrec-agent\S+/g));
  assert.deepEqual([...files].map((file) => fs.existsSync(file)), [false]);
  await workload.finish();
});
