// The texts, causes and stacks that script_data.h describes, and how they are shown.
/* global report */
/* exported records */
'use strict';

/** @typedef {{name: string, title: string, meaning: string}} Cause */
/** @typedef {{place: string, line: number, whole: number, depth: number, ids: number[]}} Stack */

const records = (() => {
  const { add, count } = report;
  const CALLEES = 3; // the frames shown at first on either side of the application's
  const CALLERS = 4;

  const texts = ['', ...report.lines('texts')];
  const causes = report.rows('causes').map(([name, title, meaning]) => ({ name: texts[name], title: texts[title], meaning: texts[meaning] }));
  const frames = report.rows('frames').map(([name, kind, file, line]) => ({ name: texts[name], kind: texts[kind], file: texts[file], line }));
  const stacks = report.rows('stacks').map(([place, line, whole, depth, ...ids]) => ({ place: texts[place], line, whole, depth, ids }));

  /** @param {Element} parent @param {Cause} cause */
  function addCause(parent, cause) {
    add(parent, 'span.cause', cause.title).dataset.cause = cause.name;
  }

  /** @param {Stack} stack */
  const placeOf = ({ place, line }) => (/[ :(/]/.test(place) ? place : place.split('.').slice(-2).join('.')) + (line > 0 ? `:${line}` : '');

  /** "Sleeps in Pricing.backOff:7" @param {{cause: Cause, stack?: Stack}} part */
  const nameOf = ({ cause, stack }) => cause.title + (stack?.place ? ` in ${placeOf(stack)}` : '');

  /** @param {Element} parent @param {Stack} stack */
  function addPlace(parent, stack) {
    const [, name, line] = /** @type {string[]} */ (placeOf(stack).match(/^(.*?)(:\d+)?$/s));
    const code = add(parent, 'code', name);
    code.title = stack.place;
    add(code, 'span.unbroken', line);
  }

  /** The frames around the application's own; a button shows the others. @param {Element} parent @param {Stack} stack */
  function addStack(parent, stack) {
    const list = add(parent, 'ol.stack');
    const own = stack.ids.findIndex((id) => frames[id - 1].name === stack.place);

    /** @param {number} first @param {number} end */
    function show(first, end) {
      /** @param {number} hidden @param {string} what */
      const fold = (hidden, what) => hidden > 0 && add(add(list, 'li'), 'button.link', `${what}: ${hidden} more`).addEventListener('click', () => {
        show(0, stack.ids.length);
        list.tabIndex = -1;
        list.focus({ preventScroll: true });
      });
      list.replaceChildren();
      fold(first, 'What it called');
      stack.ids.slice(first, end).forEach((id, index) => {
        const { name, kind, file, line } = frames[id - 1];
        const item = add(list, first + index === own ? 'li.place' : 'li');
        add(item, 'span.kind', kind).dataset.kind = kind;
        add(add(item, 'span', name), 'span.dim', ` ${file}${line > 0 ? `${file ? ':' : 'line '}${line}` : ''}`);
      });
      if (fold(stack.ids.length - end, 'Its callers') !== false) return;
      const missing = stack.depth - stack.ids.length;
      if (missing) add(list, 'li.dim', `Frames left out, to keep the page small: ${count(missing)}.`);
      if (!stack.whole) add(list, 'li.dim', 'Incomplete: the callers beyond this are unknown.');
    }
    show(Math.max(0, own - CALLEES), Math.max(own, CALLEES) + CALLERS + 1);
  }

  /** @param {HTMLElement} element @param {number} from @param {number} to @param {number} whole */
  function place(element, from, to, whole) {
    const at = (/** @type {number} */ ns) => 100 * Math.min(1, Math.max(0, ns / whole));
    element.style.left = `${at(from)}%`;
    element.style.width = `${at(to) - at(from)}%`;
    return element;
  }

  /** @param {number} line */
  const stackAt = (line) => (line ? stacks[line - 1] : undefined);

  return { texts, causes, stackAt, nameOf, addCause, addPlace, addStack, place };
})();
