// Java stacks of JVMs with default flags, against chains of calls that the workloads fix.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { assertAtLeast, attach, java, jvmTest, recordSteps, startWorkload } from '../lib/record.js';
import { build, full, output, root, scratch, sql, stallrecStatic } from '../lib/run.js';
import { LADDER_FLAGS, assertLadder, assertShare, stacksOf } from '../lib/stacks.js';

const FAST = ['-F', 499, '-e', 'cpu,faults'];

/** The line of Chains.java that is marked for a step. */
function markedLine(step) {
  const lines = fs.readFileSync(path.join(root, 'tests/workloads/Chains.java'), 'utf8').split('\n');
  return lines.findIndex((line) => line.endsWith(`the line of \`${step}\``)) + 1;
}

const spinning = (stacks) => stacks.filter(({ names }) => names.includes('Chains.leaf'));

jvmTest('samples of a known chain are that chain, and a fault has its line', async (t, jdk) => {
  const workload = await startWorkload(t, java(jdk, 'Chains'));
  await workload.step('warm driver');
  const watch = await attach(t, workload, FAST);
  await workload.step('chain driver');
  await workload.step('once driver');
  const recording = await watch.finish();

  const chain = new RegExp(
    '^java.lang.Thread.run;(java.lang.Thread.runWith;)?Chains\\$\\$Lambda.run;Chains.lambda\\$\\w+\\$\\d+;' +
      'Chains.interpreted;Chains.compiled;Chains.inlined;Chains.leaf$',
  );
  const stacks = stacksOf(recording, 'chain');
  t.diagnostic(assertShare(stacks, ({ state, names }) => state === 'whole' && chain.test(names.join(';')), 0.99, 'the chain'));
  const kinds = ({ inJava }) => inJava.slice(-4).map(({ kind }) => kind).join();
  assertShare(stacks, (stack) => kinds(stack) === 'interpreted,java,inlined,java', 0.1, 'its kinds');

  const once = stacksOf(recording, 'once', 'faults').filter(({ names }) => names.includes('java.nio.ByteBuffer.allocateDirect'));
  assertAtLeast(once.length, 1, 'stacks of the allocation');
  for (const { inJava } of once) {
    assert.deepEqual(
      inJava.find(({ name }) => name.endsWith('runsOnce')),
      { name: 'workloads.Chains.runsOnce', kind: 'interpreted', file: 'Chains.java', line: markedLine('once') },
    );
  }
  assert.ok(once.some(({ frames }) => frames.some(({ name }) => /^Unsafe_SetMemory|^StubRoutines/.test(name))), 'native frames above Java');
});

jvmTest('no sample in a prologue, an adapter or a stub skips or repeats a caller', async (t, jdk) => {
  const { recording } = await recordSteps(t, java(jdk, 'Ladder', { flags: LADDER_FLAGS }), ['climb climber'], ['-e', 'cpu', '-F', 1999]);
  assertLadder(t, recording, 'climber', 0.97);
});

if (full) {
  jvmTest('nor does one of a virtual thread that has just frozen its frames', async (t, jdk) => {
    if (jdk.release < 21) return t.skip('this JDK has only platform threads');
    const command = java(jdk, 'Ladder', { flags: [...LADDER_FLAGS, '-Drounds.per.yield=2', '-Dclimb.ms=5000'] });
    const { recording } = await recordSteps(t, command, ['virtual starter'], ['-e', 'cpu', '-F', 4999, '--stack-budget', '1G'], stallrecStatic);
    assertLadder(t, recording, 'ForkJoinPool-*', 0.9);
  });

  jvmTest('nor does one with code from an ahead-of-time cache, whose stubs have other names', async (t, jdk) => {
    if (jdk.release < 25) return t.skip('this JDK has no such caches');
    const [jar, cache] = ['ladder.jar', 'ladder.aot'].map((name) => path.join(scratch(), name));
    output('jar', ['cf', jar, '-C', path.join(build, 'tests/workloads/classes'), '.']);
    const args = (flag) => [flag, '-Xlog:disable', ...LADDER_FLAGS, '-cp', jar, 'workloads.Ladder'];
    output(jdk.java, args(`-XX:AOTCacheOutput=${cache}`), { input: 'climb a\nvirtual b\n' });
    const { recording } = await recordSteps(t, [jdk.java, '-XX:AOTMode=on', ...args(`-XX:AOTCache=${cache}`)], ['climb climber', 'virtual starter'], ['-e', 'cpu', '-F', 1999]);
    for (const thread of ['climber', 'ForkJoinPool-*']) assertLadder(t, recording, thread, 0.97);
  });
}

jvmTest('deep stacks are whole, and those past the limit are marked cut', async (t, jdk) => {
  const steps = ['deep driver', 'wide driver', 'endless driver'];
  const flags = ['-XX:CompileCommand=quiet', '-XX:CompileCommand=exclude,workloads.Chains::descend'];
  const { recording } = await recordSteps(t, java(jdk, 'Chains', { flags }), steps, ['-e', 'cpu', '-F', 199, '--stack-budget', '1G', '--ring-size', '64M']);
  const depth = ({ names }) => names.filter((name) => name === 'Chains.descend').length;
  for (const [thread, frames] of [['deep', 900], ['wide', 1100]]) {
    const whole = (stack) => stack.state === 'whole' && depth(stack) === frames && stack.names[0] === 'java.lang.Thread.run';
    assertShare(spinning(stacksOf(recording, thread)), whole, 0.97, thread);
  }
  const endless = spinning(stacksOf(recording, 'endless'));
  assertShare(endless, (stack) => stack.state === 'cut' && depth(stack) > 1024, 0.97, 'endless');
  assertShare(endless, ({ state }) => state !== 'whole', 1, 'marked');
}, 11);

jvmTest('stacks pass through generated classes, upcalls and deoptimised frames', async (t, jdk) => {
  const steps = ['generated driver', 'upcall driver', 'deopt driver'];
  const { recording } = await recordSteps(t, java(jdk, 'Chains'), steps, FAST);
  const through = (thread, pattern, text = ({ names }) => names.join(';')) =>
    assertShare(spinning(stacksOf(recording, thread)), (stack) => stack.state === 'whole' && pattern.test(text(stack)), 0.97, thread);

  through('generated', /;(jdk|com.sun).proxy.\$Proxy.run;Chains\$\$Lambda.invoke;.*;Chains\$\$Lambda.applyAsLong;/);
  through('upcall', /Chains.lambda.*;InterpreterRuntime::resolve.*;workloads.Chains\$Initialized.<clinit>;/, ({ frames }) => frames.map(({ name }) => name).join(';'));
  through('deopt', new RegExp(`deoptimize:\\d+;workloads.Chains.assumesOneShape:${markedLine('deopt')};`), ({ inJava }) => inJava.map(({ name, line }) => `${name}:${line}`).join(';'));
}, 8);

const COLLECTORS = full ? ['G1', 'Serial', 'Parallel', 'Z', 'Shenandoah'] : ['G1'];

for (const collector of COLLECTORS) {
  jvmTest(`no sample has a method that its thread never ran, as classes unload under ${collector}`, async (t, jdk) => {
    if (jdk.release < 17 && /Z|Shenandoah/.test(collector)) return t.skip(`${collector} unloads no classes on this JDK`);
    const flags = [`-XX:+Use${collector}GC`, '-XX:ReservedCodeCacheSize=3m', '-Xmx64m', '-Xbatch'];
    const { recording } = await recordSteps(t, java(jdk, 'Unloading', { flags }), ['churn driver'], FAST);
    for (const [thread, other] of ['AB', 'BA']) {
      const stacks = stacksOf(recording, thread);
      const runs = (owner) => ({ names }) => names.some((name) => name.startsWith(`Unloading$${owner}`));
      assertShare(stacks, runs(thread), 0.2, 'in its own classes');
      assertShare(stacks, (stack) => !runs(other)(stack), 1, 'in no other');
      t.diagnostic(assertShare(stacks, ({ state }) => state === 'whole', 0.95, 'whole'));
    }
    const [{ ended }] = sql(recording, "SELECT count(to_ts) AS ended FROM jit_code WHERE name GLOB 'workloads.Unloading$[AB]*'");
    assertAtLeast(ended, 1, 'compiled methods seen to go');
  }, 25);
}
