// Writes a simulation.log as Gatling does from 3.13.
const int = (value) => Buffer.from(Uint32Array.of(value).buffer).reverse();

function text(value) {
  const isWide = [...value].some((letter) => letter.codePointAt(0) > 255);
  const bytes = Buffer.from(value, isWide ? 'utf16le' : 'latin1');
  return [int(bytes.length), bytes, ...(value ? [Buffer.of(isWide)] : [])];
}

/** `requests` are [ts, dur, label, ok] in ms, each amid the other kinds of record. A null `dur` has no end. */
export function gatlingLog(start, requests) {
  const known = [];
  const numbered = (value) => (known.includes(value) ? [int(-1 - known.indexOf(value))] : [int(known.push(value)), ...text(value)]);
  const groups = () => [int(1), ...numbered('checkout')];
  return Buffer.concat([
    Buffer.of(0), ...text('3.14.3'), ...text('Shop'), int(start / 2 ** 32), int(start), ...text(''),
    int(1), ...text('browse'), int(1), int(3), Buffer.of(1, 2, 3),
    ...requests.flatMap(([ts, dur, label, ok]) => [
      Buffer.of(2), int(0), Buffer.of(1), int(0),
      Buffer.of(3), ...groups(), int(0), int(9), int(9), Buffer.of(1),
      Buffer.of(4), ...numbered('crashed'), int(0),
      Buffer.of(1), ...groups(), ...numbered(label), int(ts - start), int(dur === null ? -start : ts + dur - start),
      Buffer.of(ok), ...numbered(ok ? '' : 'found 500'),
    ]),
  ]);
}
