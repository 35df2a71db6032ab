// What the other scripts share: the page's tables, its ways to write numbers, and the state
// that is kept in the URL. Recorded text only ever becomes textContent.
/* exported report */
'use strict';

/** @typedef {{first: number, end: number}} Columns a range of time: the columns [first, end) */

const report = (() => {
  const main = /** @type {HTMLElement} */ (document.querySelector('main'));
  const axis = {
    first: Number(main.dataset.first),
    columns: Number(main.dataset.columns),
    columnNs: Number(main.dataset.columnNs),
    decimals: Number(main.dataset.decimals),
  };

  /** @param {string} table */
  const lines = (table) => (document.querySelector(`[data-table="${table}"]`)?.textContent ?? '').split('\n').slice(0, -1);

  /** @param {string} table */
  const rows = (table) => lines(table).map((line) => line.split(' ').map(Number));

  /** As format_duration() does. @param {number} ns */
  function duration(ns) {
    const step = [999.5, 999.5e3, 999.5e6].filter((limit) => ns >= limit).length;
    const value = ns / 1000 ** step;
    const decimals = step === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return `${value.toFixed(decimals)} ${['ns', 'µs', 'ms', 's'][step]}`;
  }

  /** @param {number} number */
  const count = (number) => number.toLocaleString('en-US');

  /** @param {number} share */
  const percent = (share) => `${(100 * share).toFixed(share < 0.0995 ? 1 : 0)}%`;

  /** Where a column starts, in seconds as --from takes them. @param {number} column */
  const seconds = (column) => (((axis.first + column) * axis.columnNs) / 1e9).toFixed(axis.decimals);

  /**
   * Adds an element such as "span.dim.number".
   * @param {Element | DocumentFragment} parent @param {string} name
   */
  function add(parent, name, text = '') {
    const [tag, ...classes] = name.split('.');
    const element = parent.appendChild(document.createElement(tag));
    element.classList.add(...classes);
    element.textContent = text;
    return element;
  }

  /** The state of the page, as in "#from=12s&to=13.5s&request=7". */
  const state = () => new URLSearchParams(location.hash.includes('=') ? location.hash.slice(1) : '');

  /**
   * Changes the state, and tells the listeners of "hashchange". Null removes a key.
   * @param {Record<string, string | null>} changes
   */
  function go(changes, { replace = false } = {}) {
    const next = state();
    for (const [key, value] of Object.entries(changes)) {
      if (value === null) next.delete(key);
      else next.set(key, value);
    }
    const url = new URL(location.href);
    url.hash = `${next}`;
    if (replace) history.replaceState(null, '', url);
    else history.pushState(null, '', url);
    window.dispatchEvent(new Event('hashchange'));
  }

  /** A time as --from takes it, or in seconds; else NaN. @param {string} text */
  function nanoseconds(text) {
    const [, number, unit] = text.match(/^([\d.]+)(ns|us|µs|ms|s|m|h)?$/) ?? [];
    return Number(number) * ({ ns: 1, us: 1e3, µs: 1e3, ms: 1e6, m: 60e9, h: 3600e9 }[unit] ?? 1e9);
  }

  /** The range that the URL names, widened to whole columns. @returns {Columns | null} */
  function range() {
    const ROUNDING = 1e-4;
    const [from, to] = [nanoseconds(state().get('from') ?? '0'), state().has('to') ? nanoseconds(state().get('to') ?? '') : Infinity]
      .map((ns) => ns / axis.columnNs - axis.first);
    const first = Math.max(0, Math.floor(from + ROUNDING));
    const end = Math.min(axis.columns, Math.ceil(to - ROUNDING));
    return first < end && end - first < axis.columns ? { first, end } : null;
  }

  /** What puts the whole recording back. @type {(() => void)[]} */
  let undo = [];

  /** @param {Element | null} element @param {...(string | Node)} content */
  function replace(element, ...content) {
    if (!element) return;
    const before = [...element.childNodes];
    undo.push(() => element.replaceChildren(...before));
    element.replaceChildren(...content);
  }

  /** @param {Element} element @param {string} name @param {string | null} value */
  function set(element, name, value) {
    const put = (/** @type {string | null} */ text) => (text === null ? element.removeAttribute(name) : element.setAttribute(name, text));
    const before = element.getAttribute(name);
    undo.push(() => put(before));
    put(value);
  }

  /** Takes back every replace() and set(). */
  function restore() {
    for (const step of undo.reverse()) step();
    undo = [];
  }

  /** Sums rows of BUCKET COUNT pairs. @param {number[][]} pairs */
  function histogram(pairs) {
    /** @type {number[]} */
    const buckets = [];
    for (const row of pairs) for (let i = 0; i < row.length; i += 2) buckets[row[i]] = (buckets[row[i]] ?? 0) + row[i + 1];
    return buckets;
  }

  /** The one that holds a percentile. @param {number[]} buckets @param {number} share */
  function bucketAt(buckets, share) {
    let rank = Math.ceil(share * buckets.reduce((sum, each) => sum + each, 0) - 1e-6);
    return buckets.findIndex((each) => (rank -= each ?? 0) <= 0);
  }

  /** @param {number} ns */
  const roughly = (ns) => `≈ ${duration(Number(ns.toPrecision(2))).replace(/(\.\d)0 |\.0 /, '$1 ')}`;

  /** Says why a part of the link could not be followed, or no longer does. @param {string} part @param {string} text */
  function notify(part, text) {
    document.querySelector(`.notice.${part}-notice`)?.remove();
    if (text) add(/** @type {Element} */ (document.querySelector('.menu')), `p.notice.${part}-notice`, text).setAttribute('role', 'alert');
  }

  /** Replaces the headline, and its fix by that of a finding. @param {string} sentence @param {Element} [finding] */
  function answer(sentence, finding) {
    const change = finding?.querySelector('.advice dd')?.textContent;
    replace(document.querySelector('.answer .headline'), sentence);
    replace(document.querySelector('.answer .fix dd'), change ?? 'None in this range.');
  }

  return {
    axis, lines, rows, duration, count, percent, seconds, add, state, go, range, replace, set, restore, histogram, bucketAt, roughly, notify, answer,
  };
})();
