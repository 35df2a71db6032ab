// The tools that stallrec is measured against.
import fs from 'node:fs';
import path from 'node:path';

const home = process.env.ASYNC_PROFILER ?? '';

export const asprof = path.join(home, 'bin/asprof');
export const jfrconv = path.join(home, 'bin/jfrconv');
/** Why async-profiler cannot be run, or false. */
export const whyNoAsyncProfiler = !(home && fs.existsSync(asprof)) && 'set ASYNC_PROFILER to the folder that has bin/asprof';
