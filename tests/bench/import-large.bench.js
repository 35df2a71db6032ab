// Import and report at ten times the usual size. It needs 20 GB of disk.
import { USUAL_EVENTS, importAndReport } from './import.js';

export default async function (bench) {
  const [usual, large] = [await importAndReport(USUAL_EVENTS), await importAndReport(10 * USUAL_EVENTS)];
  const peer = 'at 20 million';
  for (const [step, name] of [['load', 'Import'], ['report', '`report`']]) {
    const perEvent = (run) => [run[step].wall / run.events];
    bench.row({ work: `${name} of 200 million events, per event`, peer, unit: 'seconds', ours: perEvent(large), theirs: perEvent(usual) });
    bench.row({ work: '… its memory', peer, unit: 'bytes', ours: [large[step].memory], theirs: [usual[step].memory] });
  }
}
