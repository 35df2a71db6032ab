// The memory of the exports that stream, on a database and on one of three times its size.
import path from 'node:path';
import { scratch, stallview } from '../lib/run.js';
import { timed } from './measure.js';
import { mixedRecording } from './mixed.js';

async function databaseOf(events) {
  const database = path.join(scratch(), 'run.db');
  timed(stallview, ['import', await mixedRecording(events), '-o', database]);
  return database;
}

export default async function (bench) {
  const databases = [await databaseOf(7e6), await databaseOf(20e6)];
  for (const format of ['otlp', 'clickhouse']) {
    const [theirs, ours] = databases.map((database) => [timed(stallview, ['export', database, '--format', format], { stdio: ['ignore', 'ignore', 'pipe'] }).memory]);
    bench.row({ work: `Memory of \`export --format ${format}\`, a million requests`, peer: '350,000', unit: 'bytes', ours, theirs, target: 1.25 });
  }
}
