// The setups on which make test-full runs a test.

const everySetup = process.env.TEST_EVERY === '1';
let matrices = 0;

/** Every combination of these values, as objects. */
export const product = (axes) =>
  Object.entries(axes).reduce((rows, [key, values]) => rows.flatMap((row) => values.map((value) => ({ ...row, [key]: value }))), [{}]);

/** Every other release of these setups. Two matrices in a row have all of them between them. */
function releasesInTurn(setups) {
  const releases = [...new Set(setups.map(({ release }) => release))].filter(Boolean).sort((a, b) => a - b);
  const turn = matrices++;
  return releases.length > 3 ? releases.filter((_, index) => (index + turn) % 2 === 0) : releases;
}

/** A few of the setups, among which each value of each key occurs, and every other `release`. TEST_EVERY=1 keeps all. */
export function covering(setups) {
  if (everySetup) return setups;
  const releases = releasesInTurn(setups);
  const keys = [...new Set(setups.flatMap(Object.keys))];
  const valuesOf = (setup) => keys
    .filter((key) => key !== 'release' || releases.includes(setup.release))
    .map((key) => JSON.stringify([key, setup[key]]));
  const missing = new Set(setups.flatMap(valuesOf));
  const gain = (setup) => valuesOf(setup).filter((value) => missing.has(value)).length;
  const chosen = new Set();
  while (missing.size > 0) {
    const best = setups.reduce((leader, setup) => (gain(setup) > gain(leader) ? setup : leader));
    chosen.add(best);
    for (const value of valuesOf(best)) missing.delete(value);
  }
  return setups.filter((setup) => chosen.has(setup));
}
