// What a CPU sample takes on disk.
import { output, sqlValue } from '../lib/run.js';
import { sizeOf } from './measure.js';
import { jfrconv, whyNoAsyncProfiler } from './peers.js';
import { sampledTomcat } from './samples.js';

function samplesIn(jfr) {
  const folded = `${jfr}.collapsed`;
  output(jfrconv, ['--cpu', '-o', 'collapsed', jfr, folded]);
  return Number(output('awk', ['{ sum += $NF } END { print sum }', folded]));
}

export default async function (bench) {
  const { recording, jfr } = await sampledTomcat(bench);
  const row = { work: 'Bytes per CPU sample', unit: 'bytes', ours: [sizeOf(recording) / sqlValue(recording, 'SELECT count(*) FROM samples')] };
  bench.row(whyNoAsyncProfiler || !jfr ? row : { ...row, peer: 'async-profiler', theirs: [sizeOf(jfr) / samplesIn(jfr)], target: 0.5 });
}
