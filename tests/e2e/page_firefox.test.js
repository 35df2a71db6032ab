// The tests of page_paths.test.js, in Debian's Firefox.
import { test } from 'node:test';
import { onlyFull } from '../lib/run.js';

process.env.TEST_BROWSER = 'firefox';
if (onlyFull) test('the page works in Firefox', { skip: onlyFull });
else await import('./page_paths.test.js');
