// The bytes of recordings: reading zstd frames, and writing chunks that the encoder never would.
import fs from 'node:fs';
import path from 'node:path';
import { output, scratch } from './run.js';

export function fileOf(...parts) {
  const file = path.join(scratch(), 'joined.stall');
  fs.writeFileSync(file, Buffer.concat(parts));
  return file;
}

export const segmentBytes = (folder) =>
  fs.readdirSync(folder).filter((name) => name.endsWith('.stall')).sort().map((name) => fs.readFileSync(path.join(folder, name)));

/** All that a folder or file holds once decompressed, as text. */
export function decompressed(input) {
  const bytes = fs.statSync(input).isDirectory() ? Buffer.concat(segmentBytes(input)) : fs.readFileSync(input);
  return output('zstd', ['-dc'], { input: bytes }).toString();
}

/** One checksummed frame. */
export function compress(chunk) {
  return fs.readFileSync(compressAll([chunk]));
}

/** A file with a frame for each chunk. */
export function compressAll(chunks) {
  const folder = scratch();
  chunks.forEach((chunk, at) => fs.writeFileSync(path.join(folder, `${at}`), chunk));
  const file = path.join(folder, 'made.stall');
  const out = fs.openSync(file, 'w');
  output('zstd', ['-qc', ...chunks.keys()], { cwd: folder, stdio: ['ignore', out, 'pipe'] });
  fs.closeSync(out);
  return file;
}

function varints(...numbers) {
  const bytes = [];
  for (let rest of numbers) {
    for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) bytes.push(rest % 0x80 | 0x80);
    bytes.push(rest);
  }
  return Buffer.from(bytes);
}

/** As in docs/format.md. It covers one second. */
export const chunk = (blocks, { version = 1, recording = 1, segment = 1, sequence = 0 } = {}) =>
  Buffer.concat([Buffer.from('stallrec'), varints(version, recording, segment, sequence, 0, 2e9 * (sequence + 1), 2e9 * (sequence + 2)), ...blocks]);

/** A column is one number for all rows, `{ from }` for numbers that count up, or bytes. */
export function block(type, rows, ...columns) {
  const body = Buffer.concat([varints(rows), ...columns.map((column) => {
    if (Buffer.isBuffer(column)) return column;
    if (typeof column === 'number') return varints(0, 2 * column, 0);
    return Buffer.concat([varints(1, 2 * (column.from - 1), 1), Buffer.alloc(rows, 2)]);
  })]);
  return Buffer.concat([varints(type, body.length), body]);
}

/** Numbers from 0 to below a bound, the same for each seed (mulberry32). */
export function seeded(seed) {
  return (bound) => {
    seed = (seed + 0x6d2b79f5) | 0;
    let mixed = Math.imul(seed ^ (seed >>> 15), seed | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return Math.floor((((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32) * bound);
  };
}
