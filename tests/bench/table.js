// The results, as a Markdown table that also reads well in a terminal.
import { median } from './measure.js';

const digits = (value) => Number(value.toPrecision(3)).toLocaleString('en-US', { maximumFractionDigits: 3 });

function inSeconds(value) {
  const [scale, name] = [[1, 's'], [1e-3, 'ms']].find(([least]) => Math.abs(value) >= least) ?? [1e-6, 'µs'];
  return `${digits(value / scale)} ${name}`;
}

const UNITS = {
  seconds: inSeconds,
  bytes: (value) => (value >= 1e5 ? `${digits(value / 1e6)} MB` : `${digits(value)} B`),
  share: (value) => `${digits(value * 100)}%`,
  times: (value) => `${digits(value)}×`,
  count: (value) => value.toLocaleString('en-US'),
};

/** Holds the true median with a chance of 95% or more, by the sign test. Under nine rounds, it is their range. */
function intervalOf(values) {
  const sorted = [...values].sort((a, b) => a - b);
  let cut = 0;
  for (let term = 0.5 ** sorted.length, tail = term; ; cut++) {
    term *= (sorted.length - cut) / (cut + 1);
    if ((tail += term) > 0.025) return [sorted[cut], sorted.at(-1 - cut)];
  }
}

/**
 * A row has the `work`, and `ours`: a value a round, in `unit`. With `theirs`, the values of its
 * `peer`, the result is the ratio of each round, as a factor or, with `ratio: 'share'`, in percent.
 * `target` is the most that the median result may be, or with `atLeast` the least. A row may instead be `unavailable`.
 */
function cellsOf({ work, peer = '', ours, theirs, unit, ratio = 'times', target, atLeast, unavailable }) {
  if (unavailable) return [work, '', peer, `unavailable: ${unavailable}`, '', ''];
  const results = theirs ? ours.map((value, round) => value / theirs[round]) : ours;
  const show = UNITS[theirs ? ratio : unit];
  const [least, most] = intervalOf(results).map(show);
  const verdict = (atLeast ? median(results) >= target : median(results) <= target) ? 'met' : 'MISSED';
  return [
    work,
    theirs ? UNITS[unit](median(ours)) : '',
    theirs ? `${UNITS[unit](median(theirs))}, ${peer}` : peer,
    show(median(results)),
    least === most ? '' : `${least} to ${most}`,
    target === undefined ? '' : `${show(target)}: ${verdict}`,
  ];
}

export const lineOf = (row) => cellsOf(row).filter(Boolean).join(' | ');

export function tableOf(rows) {
  const lines = [['Work', 'Ours', 'Peer', 'Result', 'Interval', 'Target'], ...rows.map(cellsOf)];
  const widths = lines[0].map((_, column) => Math.max(...lines.map((cells) => cells[column].length)));
  lines.splice(1, 0, widths.map((width) => '-'.repeat(width)));
  return lines.map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(' | ')} |`).join('\n');
}
