// Units of work of real message clients, with no option: tests/workloads/brokers.
import assert from 'node:assert/strict';
import { setTimeout as pause } from 'node:timers/promises';
import { startActiveMq, startKafka, startRabbitMq, whyNoActiveMq, whyNoRabbitMq } from '../lib/brokers.js';
import { summaryOf } from '../lib/hangs.js';
import { assertAtLeast, attach, someJvmsTest } from '../lib/record.js';
import { onlyFull, sql, sqlValue, view } from '../lib/run.js';

const WARM_UP = 30;
const MESSAGES = 200;
const SLOW = MESSAGES / 25;

/** Records a consumer while MESSAGES come. With `checks`, it has a health endpoint, which is asked that often. */
async function record(t, { producer, startConsumer }, role, checks) {
  const consumer = await startConsumer(role);
  const port = checks !== undefined && (await consumer.step('listen')).result;
  await producer.step(`send ${WARM_UP}`);
  await consumer.step(`handled ${WARM_UP}`);
  const watch = await attach(t, consumer);
  await producer.step(`send ${MESSAGES}`);
  await consumer.step(`handled ${WARM_UP + MESSAGES}`);
  for (let count = 0; count < checks; count++) await (await fetch(`http://127.0.0.1:${port}/health`)).text();
  await pause(500); // Polls that bring nothing.
  return watch.finish();
}

/** Messages that queue behind a slow one have no wait between them, so there are fewer units than messages. */
function assertVerdict(recording, threadName) {
  const units = sql(recording, `SELECT DISTINCT r.id, name FROM requests AS r JOIN threads ON threads.id = thread_id WHERE name <> 'health'`);
  for (const { name } of units) assert.match(name, threadName);
  assertAtLeast(units.length, MESSAGES / 2, 'units of work');
  assert.ok(units.length <= MESSAGES * 1.1, `${units.length} units of ${MESSAGES} messages`);
  const { findings } = summaryOf(recording);
  assert.equal(findings[0].method, 'workloads.Messages.enrich');
  assertAtLeast(findings[0].requests, SLOW - 2, 'units that met it');
  const polls = "SELECT id FROM stacks WHERE text GLOB '*ActiveMQMessageConsumer.dequeue*' OR text GLOB '*KafkaConsumer.poll*'";
  assert.equal(sqlValue(recording, `SELECT count(*) FROM waits WHERE NOT idle AND cause IN ('monitor', 'net_wait') AND stack_id IN (${polls})`), 0);
}

function brokerTest(name, whyNot, body) {
  someJvmsTest(name, async (t, jdk) => {
    const reason = whyNot(jdk);
    if (reason) t.skip(reason);
    else await body(t, jdk);
  });
}

brokerTest("JMS: the thread that calls receive has units of work, and the session's that feeds it has none", whyNoActiveMq, async (t, jdk) => {
  assertVerdict(await record(t, await startActiveMq(t, jdk), 'receive', 0), /^consumer$/);
});

brokerTest('JMS: a listener has units of work beside a health endpoint, though it is named like a poll', (jdk) => onlyFull || whyNoActiveMq(jdk), async (t, jdk) => {
  const recording = await record(t, await startActiveMq(t, jdk), 'listener', 3);
  assertVerdict(recording, /^ActiveMQ Session Task/);
  assert.equal(sqlValue(recording, 'SELECT count(*) FROM requests WHERE port > 0'), 3);
});

brokerTest("RabbitMQ: a consumer's deliveries are units of work", () => onlyFull || whyNoRabbitMq(), async (t, jdk) => {
  assertVerdict(await record(t, await startRabbitMq(t, jdk), 'consume', 0), /^pool-/);
});

brokerTest('Kafka: a unit of work has its commit, and empty fetches and heartbeats are idle', () => onlyFull, async (t, jdk) => {
  const recording = await record(t, await startKafka(t, jdk), 'poll');
  assertVerdict(recording, /^consumer$/);
  const commits = "SELECT id FROM stacks WHERE text GLOB '*KafkaConsumer.commitSync*'";
  assertAtLeast(sqlValue(recording, `SELECT count(*) FROM waits WHERE NOT idle AND stack_id IN (${commits})`), MESSAGES / 2, 'commits');
  assert.doesNotMatch(view('summary', recording, '--all'), /KafkaConsumer\.beat/);
});
