// Ten times the samples, and ten times the distinct stacks.
import { deepRecording } from './deep.js';
import { coldAndWarm } from './flame.js';

async function measure(samples) {
  const { cold, warm } = coldAndWarm(await deepRecording(samples, samples / 50), samples);
  return { cold: cold(), warm: warm() };
}

export default async function (bench) {
  const [usual, large] = [await measure(500_000), await measure(5_000_000)];
  for (const [name, state] of [['cold', 'import included'], ['warm', 'once imported']]) {
    const work = `5 million samples to a flame graph, ${state}, per sample`;
    bench.row({ work, peer: 'at 500,000', ours: [large[name].wall / 5e6], theirs: [usual[name].wall / 5e5], unit: 'seconds' });
    bench.row({ work: '… its memory', peer: 'at 500,000', ours: [large[name].memory], theirs: [usual[name].memory], unit: 'bytes' });
  }
}
