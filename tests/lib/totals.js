import assert from 'node:assert/strict';
import { sql } from './run.js';

const EVENTS = ['faults', 'samples', 'mounts', 'waits WHERE NOT unmounted']
  .map((rows) => `SELECT recording_id, vthread FROM ${rows}`)
  .join(' UNION ALL ');

const EQUALS = [
  [
    'SELECT * FROM notable_faults',
    'SELECT * FROM fault_rows WHERE weight OR stack_id OR major OR huge OR dur >= 100000',
  ],
  [
    'SELECT recording_id, event_id, stack_id, sum(count), sum(period) FROM sample_totals GROUP BY 1, 2, 3',
    'SELECT recording_id, event_id, stack_id, count(*), sum(period) FROM sample_rows GROUP BY 1, 2, 3',
  ],
  [
    'SELECT recording_id, sum(count), sum(unknown) FROM vthread_totals GROUP BY 1',
    `SELECT recording_id, count(*), sum(vthread = -1) FROM (${EVENTS}) WHERE vthread GROUP BY 1`,
  ],
];

/** The tables of totals are what the event tables add up to. */
export function assertTotals(input) {
  for (const queries of EQUALS) {
    const [totals, rows] = queries.map((query) => sql(input, query).map(Object.values));
    assert.deepEqual(totals, rows, queries[0]);
  }
}
