// Opens our SVG and HTML files in Chromium, or with TEST_BROWSER=firefox in Debian's Firefox, and fails a test on any error or request of theirs.
import assert from 'node:assert/strict';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { absent, output } from './run.js';

/** Names that break careless escaping. Each is given as bytes, with the text that must be shown. */
export const hostileNames = [
  ...['app.Shop.<init>', 'a&b&amp;c', 'semi;colon', `say "hi" it's`, 'x]]>y', '%s%n', 'naïve.日本語'],
  ...['</script><script>alert(1)</script>', '<!--<img src=x onerror=alert(1)>'],
]
  .map((name) => [Buffer.from(name), name])
  .concat([
    [Buffer.from('bell\x07\x1b[0m\nnext 5'), 'bell\\x07\\x1b[0m\\x0anext 5'],
    [Buffer.from('cut€').subarray(0, -1), 'cut\\xe2\\x82'],
    [Buffer.from('not\uffff'), 'not\\xef\\xbf\\xbf'],
  ]);

function findChromium() {
  const folders = process.env.PATH.split(path.delimiter);
  const found = ['chromium', 'chromium-browser', 'google-chrome']
    .flatMap((name) => folders.map((folder) => path.join(folder, name)))
    .find((file) => fs.existsSync(file));
  if (!found) throw absent('Chromium, which make test installs');
  return found;
}

export const isFirefox = process.env.TEST_BROWSER === 'firefox';

async function launch() {
  const { default: playwright } = await import('playwright-core').catch((error) => {
    throw error.code === 'ERR_MODULE_NOT_FOUND' ? absent('playwright-core, which npm ci installs') : error;
  });
  // A stock Firefox speaks only WebDriver BiDi.
  if (isFirefox) return playwright._bidiFirefox.launch({ executablePath: output('which', ['firefox-esr']).trim() });
  return playwright.chromium.launch({ executablePath: process.env.CHROMIUM ?? findChromium() });
}

let launched;

/** Give this to after() in a file that uses inBrowser(). */
export async function closeBrowser() {
  await launched?.then((browser) => browser.close(), () => {}); // Each test has told of a failed launch.
}

/** Calls `use` with the Playwright page of a file. Options are those of a browser context. */
export async function inBrowser(file, options, use) {
  launched ??= launch();
  const context = await (await launched).newContext({ offline: true, ...options });
  try {
    context.setDefaultTimeout(120_000);
    const page = await context.newPage();
    const url = pathToFileURL(file).href;
    const problems = [];
    page.on('console', (message) => problems.push(`console: ${message.text()}`));
    page.on('pageerror', (error) => problems.push(`error: ${error.message}`));
    page.on('request', (request) => request.url() === url || problems.push(`request: ${request.url()}`));
    page.on('dialog', (dialog) => {
      problems.push(`dialog: ${dialog.message()}`);
      return dialog.dismiss();
    });
    await page.goto(url);
    assert.deepEqual(problems, []);
    await use(page);
    assert.deepEqual(problems, []);
  } finally {
    await context.close();
  }
}
