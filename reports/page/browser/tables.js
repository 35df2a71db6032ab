// Tables and lists, for the range that range.js sends. column_sums.h describes `data-sums`.
/* global records, report */
'use strict';

(() => {
  const { add, count, duration, replace, set } = report;
  const MAX_STALLS = 15;

  /** @param {Columns} range @param {number} column */
  const holds = ({ first, end }, column) => column >= first && column < end;

  /** @param {Element} element @param {Columns} range */
  function sumsOf(element, range) {
    const columns = (element.getAttribute('data-sums') || '-1').split(',').map((text) => text.split(' ').map(Number)).filter(([column]) => holds(range, column));
    const buckets = report.histogram(columns.map((column) => column.slice(3)));
    return {
      buckets, count: buckets.reduce((sum, each) => sum + each, 0),
      total: columns.reduce((sum, [, total]) => sum + total, 0), max: Math.max(0, ...columns.map(([, , max]) => max)),
    };
  }

  /** @typedef {ReturnType<typeof sumsOf>} Sums */

  /** @param {number} share */
  const percentile = (share) => (/** @type {Sums} */ sums) => {
    const bucket = report.bucketAt(sums.buckets, share);
    return sums.count ? report.roughly(Math.min(sums.max, 2 ** (bucket >> 2) * (1 + ((bucket & 3) + 0.5) / 4))) : '–';
  };

  /** As format_size() does. @param {number} bytes */
  function size(bytes) {
    const power = [1, 2, 3, 4].filter((each) => bytes >= 999.5 * 1024 ** (each - 1)).length;
    return `${power ? (bytes / 1024 ** power).toPrecision(3) : bytes} ${['B', 'KB', 'MB', 'GB', 'TB'][power]}`;
  }

  /** @type {Record<string, ((sums: Sums) => string) | undefined>} */
  const FIGURES = {
    count: (sums) => count(sums.count),
    times: (sums) => `${count(sums.count)} ×`,
    waits: (sums) => `${count(sums.count)} wait${sums.count === 1 ? '' : 's'}`,
    total: (sums) => (sums.count ? duration(sums.total) : '–'),
    bytes: (sums) => size(sums.total),
    max: (sums) => (sums.count ? duration(sums.max) : '–'),
    longest: (sums) => (sums.count ? `longest ${duration(sums.max)}` : ''),
    p50: percentile(0.5), p90: percentile(0.9), p99: percentile(0.99), p999: percentile(0.999),
  };

  /** Gives the rows with their sums, the largest first. @param {Columns} range */
  function showSums(range) {
    for (const cell of document.querySelectorAll('[data-sums] :is([data-sum], td:not(.histogram))')) {
      const figure = FIGURES[cell.getAttribute('data-sum') ?? ''];
      if (figure) replace(cell, figure(sumsOf(/** @type {Element} */ (cell.closest('[data-sums]')), range)));
      else set(cell, 'class', `${cell.className} fixed`);
    }
    const rows = [...document.querySelectorAll('[data-sums]:not(td, .in-place)')].map((row) => ({ row, ...sumsOf(row, range) }));
    rows.sort((a, b) => b.total - a.total || b.count - a.count);
    for (const parent of new Set(rows.map(({ row }) => /** @type {Element} */ (row.parentElement)))) {
      const own = rows.filter(({ row }) => row.parentElement === parent);
      const next = own.map(({ row }) => row);
      replace(parent, ...[...parent.children].map((child) => (own.some(({ row }) => row === child) ? next.shift() ?? child : child)));
      for (const { row, total, count: events } of own) {
        const arrow = row.querySelector('.arrow line');
        if (arrow) set(arrow, 'stroke-width', `${2 + (14 * total) / (own[0].total || 1)}`);
        if (!events) set(row, 'data-quiet', '');
      }
    }
    return rows;
  }

  /** Where the findings are of all stalls, the answer is the one with the most time. @param {({row: Element} & Sums)[]} findings */
  function showFindings(findings) {
    const [first] = findings.filter(({ total }) => total);
    for (const { row } of findings) set(row, 'open', row === first?.row ? '' : null);
    const name = first?.row.querySelector('.what')?.textContent;
    report.answer(first ? `In the chosen range, ${duration(first.total)} went to: ${name}.` : 'No finding had a stall in the chosen range.', first?.row);
  }

  /** Lists of single events keep those in the range. @param {Columns} range */
  function showMoments(range) {
    const moments = [...document.querySelectorAll('.list [data-column]')].filter((each) => !each.closest('#slowest'));
    for (const list of new Set(moments.map((each) => /** @type {Element} */ (each.closest('.list'))))) {
      const kept = moments.filter((each) => list.contains(each) && holds(range, Number(each.getAttribute('data-column'))));
      replace(list, ...kept.map((each) => each.closest('details') ?? each));
      add(list, 'p.absent', `Only the longest of the whole recording are in this page, and ${kept.length ? 'these' : 'none'} lie in the chosen range.`);
    }
  }

  /** As slowest.c writes them. @param {Columns} range */
  function showStalls(range) {
    const list = document.createDocumentFragment();
    const stalls = report.rows('stalls').filter(([column]) => holds(range, column)).sort((a, b) => b[1] - a[1]);
    for (const [, dur, cause, line, thread, detail, offset] of stalls.slice(0, MAX_STALLS)) {
      const stack = records.stackAt(line);
      const row = add(list, 'details.stall');
      const summary = add(row, 'summary');
      add(summary, 'span.amount', duration(dur));
      records.addCause(summary, records.causes[cause - 1]);
      if (stack?.place) records.addPlace(summary, stack);
      else add(summary, 'span.dim', 'no method known');
      add(summary, 'span.dim.thread', records.texts[thread]);
      add(summary, 'span.dim.number', `at ${(offset / 1e9).toFixed(3)} s`);
      if (detail) add(row, 'p.more', records.texts[detail]);
      if (stack) records.addStack(row, stack);
    }
    if (!stalls.length) add(list, 'p.absent', 'No stall in the chosen range was long enough to be kept by itself.');
    replace(document.querySelector('#slowest .list'), list);
  }

  document.addEventListener('narrow', (event) => {
    const range = /** @type {CustomEvent<Columns | null>} */ (event).detail;
    if (!range) return;
    const findings = showSums(range).filter(({ row }) => row.matches('.finding'));
    if (findings.length) showFindings(findings);
    showMoments(range);
    showStalls(range);
  });
})();
