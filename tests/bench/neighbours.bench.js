// What recording an idle JVM, with the default sources, costs another process on the host.
import { anyJdk } from '../lib/jdks.js';
import { java, native, startWorkload } from '../lib/record.js';
import { recordedAndNot } from './cost.js';
import { each, sleep } from './measure.js';

const OPERATIONS = { fault: 'page fault', map: '`mmap` and `munmap`', round_trip: 'TCP round trip between two threads', switch: 'two context switches' };
const TARGETS = { round_trip: 1.05, switch: 1.05 };

export default async function (bench) {
  const target = await startWorkload(bench, java(anyJdk(), 'Gaps'));
  const neighbour = await startWorkload(bench, native('neighbour'));
  const measure = async () => {
    const seconds = {};
    await sleep(0.5);
    for (const name of Object.keys(OPERATIONS)) seconds[name] = (await neighbour.step(name)).ns / 1e9;
    return seconds;
  };
  const { ours, theirs } = await recordedAndNot(bench, target, 11, measure);
  for (const [name, words] of Object.entries(OPERATIONS)) {
    bench.row({ work: `Another process's ${words}`, unit: 'seconds', peer: 'not recording', ours: each(ours, name), theirs: each(theirs, name), target: TARGETS[name] });
  }
}
