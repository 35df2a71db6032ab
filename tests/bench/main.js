// Runs the benchmarks, and prints one table. Arguments pick the files whose name holds one of them.
// A file's default export takes `bench`: `row()` adds a result (see table.js), and `after()` is a test's.
import fs from 'node:fs';
import os from 'node:os';
import { lineOf, tableOf } from './table.js';

const wanted = process.argv.slice(2);
const files = fs.readdirSync(new URL('.', import.meta.url))
  .filter((name) => name.endsWith('.bench.js') && (wanted.length === 0 || wanted.some((word) => name.includes(word))))
  .sort((a, b) => a.includes('-large') - b.includes('-large') || a.localeCompare(b));
if (files.length === 0) {
  console.error(`No benchmark matches: ${wanted.join(' ')}`);
  process.exit(2);
}

const rows = [];
for (const file of files) {
  const endings = [];
  console.error(file);
  try {
    const { default: measure } = await import(`./${file}`);
    await measure({
      after: (ending) => endings.push(ending),
      row(row) {
        rows.push(row);
        console.error(`  ${lineOf(row)}`);
      },
    });
  } catch (error) {
    console.error(error);
    rows.push({ work: file, unavailable: 'the benchmark failed' });
    process.exitCode = 1;
  }
  for (const ending of endings) ending();
}
console.log(`\n${os.availableParallelism()} CPUs, ${os.cpus()[0].model}, Linux ${os.release()}\n\n${tableOf(rows)}`);
