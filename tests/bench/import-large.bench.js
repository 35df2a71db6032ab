// Import at ten times the usual size. It needs 20 GB of disk.
import { USUAL_EVENTS, timedImport } from './import.js';
import { mixedRecording } from './mixed.js';

export default async function (bench) {
  const usual = timedImport(await mixedRecording(USUAL_EVENTS));
  const large = timedImport(await mixedRecording(10 * USUAL_EVENTS));
  const perEvent = ({ wall, events }) => [wall / events];
  const [work, peer] = ['Import of 200 million events', 'at 20 million'];
  bench.row({ work: `${work}, per event`, peer, unit: 'seconds', ours: perEvent(large), theirs: perEvent(usual) });
  bench.row({ work: `${work}, memory`, peer, unit: 'bytes', ours: [large.memory], theirs: [usual.memory] });
}
