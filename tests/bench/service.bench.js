// What recording, with the default sources, does to the service's own latency and throughput.
import { startClient } from '../lib/service.js';
import { recordedAndNot } from './cost.js';
import { each } from './measure.js';
import { rateOf, warmTomcat } from './service.js';

const SECONDS = 5;
const SHARE_OF_SATURATION = 0.4;

async function latencies(bench, tomcat, rate) {
  const { port, pathname, search } = new URL(tomcat.url);
  const client = await startClient(bench, { port });
  const sorted = each(await client.get(SECONDS * rate, rate, pathname + search), 'dur').sort((a, b) => a - b);
  await client.close();
  const percentile = (share) => sorted[Math.ceil(share * sorted.length) - 1] / 1e9;
  return { p50: percentile(0.5), p99: percentile(0.99), 'p99.9': percentile(0.999) };
}

export default async function (bench) {
  const tomcat = await warmTomcat(bench, 130, ['-DkeepConnections=true']);
  const rate = Math.round(SHARE_OF_SATURATION * (await rateOf(bench, tomcat, 2)));
  const measure = async () => {
    await rateOf(bench, tomcat, 2); // so that a recorder has met the service's code
    return { rate: Math.round(await rateOf(bench, tomcat, SECONDS)), ...(await latencies(bench, tomcat, rate)) };
  };
  const { ours, theirs } = await recordedAndNot(bench, tomcat, 7, measure);
  const row = (work, unit, field) => bench.row({ work, unit, peer: 'not recorded', ours: each(ours, field), theirs: each(theirs, field) });
  for (const name of ['p50', 'p99', 'p99.9']) row(`The service's ${name}, at 40% of saturation`, 'seconds', name);
  row('Its requests a second, saturated', 'count', 'rate');
}
