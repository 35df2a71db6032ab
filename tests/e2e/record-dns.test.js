// Source `dns`, against a slow resolver in namespaces of its own.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import { assertAtLeast, attach, java, jvmTest, newRecording, recordSteps, startWorkload } from '../lib/record.js';
import { resolverTrouble, startResolver } from '../lib/resolver.js';
import { output, sql, sqlValue, stallrec } from '../lib/run.js';

const lookups = (recording) => sql(recording, `
  SELECT name, t.text, result, replace(method, 'workloads.Lookups.', '') AS method, dur, vthread
  FROM traces AS t LEFT JOIN stacks ON stacks.id = stack_id WHERE source = 'dns' ORDER BY ts`);
const briefly = ({ name, text, result, method }) => [name, text, result, method];

// Node gives a child a socket for its input, on which JDK 8 and 11 turn IPv6 off.
const ON_A_PIPE = ['bash', '-c', 'exec "$@" < <(cat)', 'bash'];

function resolverTest(name, body) {
  jvmTest(name, async (t, jdk) => {
    const trouble = resolverTrouble();
    if (trouble) return t.skip(trouble);
    const { inside } = await startResolver(t);
    await body(t, jdk, (options) => inside([...ON_A_PIPE, ...java(jdk, 'Lookups', options)]), inside);
  });
}

for (const ipv4 of [false, true]) {
  resolverTest(`each lookup has its name, time, result and caller${ipv4 ? ', on the IPv4 stack' : ''}`, async (t, jdk, command) => {
    const hasIpv6 = !ipv4 && fs.existsSync('/proc/net/if_inet6');
    // Step, row, and the resolver's delay. The first step loads libnet.
    const plan = [
      ['lookup slow-150.db.test', ['lookup', 'slow-150.db.test', 0, 'findBackend'], 150],
      ['other quick.test', ['lookup', 'quick.test', 0, 'findCache'], 0],
      ['lookup missing.db.test', ['lookup', 'missing.db.test', 'EAI_NONAME', 'findBackend'], 0],
      ['reverse 127.0.1.80', ['reverse', '127.0.1.80', 0, 'nameClient'], 80],
      ['reverse 127.0.2.1', ['reverse', '127.0.2.1', 'EAI_NONAME', 'nameClient'], 0],
      ...(hasIpv6 ? [['reverse fd00::1', ['reverse', 'fd00::1', 'EAI_NONAME', 'nameClient'], 0]] : []),
      ...(jdk.release < 21 ? [] : [['virtual lookup slow-60.v.test', ['lookup', 'slow-60.v.test', 0, 'findBackend'], 60]]),
    ];
    const { recording, truths } = await recordSteps(t, command({ flags: [`-Djava.net.preferIPv4Stack=${ipv4}`] }), plan.map(([step]) => step), ['-e', 'dns']);
    // The JDK checks the name that a reverse lookup gives with a forward one.
    const rows = lookups(recording).filter(({ text }) => text !== 'host-80.test');
    assert.deepEqual(rows.map(briefly), plan.map(([, row]) => row));
    plan.forEach(([step, , delay], i) => {
      assertAtLeast(rows[i].dur, delay * 1e6, step);
      assertAtLeast(truths[i].nanos, rows[i].dur, `${step}, by its own clock`);
      assert.equal(rows[i].vthread, step.startsWith('virtual') ? truths[i].thread : null);
    });
    assert.equal(truths[0].result, '127.0.0.2');
    assert.equal(sqlValue(recording, 'SELECT count(*) FROM losses'), 0);
    assert.equal(sqlValue(recording, "SELECT group_concat(DISTINCT state) FROM sources WHERE source = 'dns'"), 'on');
  });
}

resolverTest('the first lookup of a launched JVM is seen', (t, jdk, command, inside) => {
  const recording = newRecording();
  const [program, ...args] = inside([stallrec, '-e', 'dns', '-o', recording, '--', ...java(jdk, 'Lookups', { args: ['slow-900.first.test'] })]);
  output(program, args);
  assert.deepEqual(lookups(recording).map(briefly), [['lookup', 'slow-900.first.test', 0, 'findBackend']]);
});

resolverTest('another JVM of the same JDK is not recorded', async (t, jdk, command) => {
  const [workload, bystander] = await Promise.all([startWorkload(t, command()), startWorkload(t, command())]);
  await workload.step('lookup before.test');
  const watch = await attach(t, workload, ['-e', 'dns']);
  await bystander.step('lookup theirs.test');
  await workload.step('lookup ours.test');
  assert.deepEqual(lookups(await watch.stop()).map(({ text }) => text), ['ours.test']);
  assert.equal((await workload.step('lookup after.test')).result, '127.0.0.2');
});

jvmTest('check lists the probes, which are where objdump sees the calls', async (t, jdk) => {
  const workload = await startWorkload(t, java(jdk, 'Lookups'));
  const line = output(stallrec, ['check', '-p', workload.pid]).match(/^ {2}dns +ok +(.*)/m)[1];
  const listed = [...line.matchAll(/around (\w+) \(0x(\w+), 0x(\w+)\)/g)].map((match) => match.slice(1).join(' '));
  const library = output('find', ['-L', jdk.home, '-name', 'libnet.so']).split('\n')[0];
  const calls = output('objdump', ['-d', '--no-show-raw-insn', library])
    .matchAll(/^ +(\w+):\s+(?:call|bl)\w*\s.*<(get(?:addr|name)info)@.*\n +(\w+):/gm);
  assert.deepEqual(listed.sort(), [...calls].map(([, at, callee, next]) => `${callee} ${at} ${next}`).sort());
});
