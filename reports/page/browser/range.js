// Narrows the page to a range of time, dragged out on any chart. A range is whole columns, whose
// counts the page holds exactly. It sends "narrow" to the scripts that follow it themselves.
/* global report */
'use strict';

(() => {
  const { add, axis, count, duration, percent, replace, seconds, set } = report;
  const LEAST_DRAG = 5; // pixels
  const MAX_TICKS = 7;
  const BUCKETS_PER_E = 24; // as in scatter.c

  /** @param {string} selector @param {ParentNode} parent */
  const all = (selector, parent = document) => /** @type {HTMLElement[]} */ ([...parent.querySelectorAll(selector)]);
  const plots = all('.plot.timed');
  const charts = all('.chart').filter((chart) => chart.querySelector('.timed'));
  if (!charts.length) return;

  /** @param {Columns} range */
  function makeTicks({ first, end }) {
    const step = [1, 2, 5, 10, 20, 50].find((columns) => columns * MAX_TICKS >= end - first) ?? 50;
    const columns = Array.from({ length: end - first + 1 }, (_, i) => first + i);
    return columns.filter((column) => (axis.first + column) % step === 0).map((column) => {
      const tick = document.createElementNS('http://www.w3.org/2000/svg', 'text');
      const at = (column - first) / (end - first);
      tick.setAttribute('x', `${100 * at}%`);
      tick.setAttribute('y', '15');
      tick.classList.toggle('end', at > 0.96);
      tick.textContent = `${seconds(column)} s`;
      return tick;
    });
  }

  /** @param {Columns} range */
  function zoom(range) {
    for (const plot of plots) set(plot, 'viewBox', `${range.first} 0 ${range.end - range.first} ${plot.getAttribute('height')}`);
    for (const chart of charts) replace(chart.querySelector('.ticks'), ...makeTicks(range));
  }

  /** @param {number[][]} rows @param {number} field */
  const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);

  /** From the columns' histograms, so it is not exact and says so. @param {number[][]} columns @param {number} share */
  function percentile(columns, share) {
    const bucket = report.bucketAt(report.histogram(columns.map((row) => row.slice(4))), share);
    return report.roughly(Math.min(bucket ? Math.exp((bucket - 0.5) / BUCKETS_PER_E) : 0, Math.max(...columns.map((row) => row[3]))));
  }

  /** @param {number[][]} columns */
  function showFigures(columns) {
    const any = sum(columns, 0) > 0;
    /** @type {Record<string, string>} */
    const figures = {
      count: count(sum(columns, 0)),
      slow: count(sum(columns, 1)),
      failed: count(sum(columns, 2)),
      max: any ? duration(Math.max(...columns.map((row) => row[3]))) : '–',
      p50: any ? percentile(columns, 0.5) : '–',
      p99: any ? percentile(columns, 0.99) : '–',
      p999: any ? percentile(columns, 0.999) : '–',
    };
    for (const figure of all('[data-figure]')) replace(figure, figures[figure.dataset.figure ?? '']);
  }

  /** The answer and the advice, in the order of the range. @param {{row: HTMLElement, share: number}[]} rows */
  function showAdvice(rows) {
    const findings = rows.filter(({ row }) => row.dataset.finding).map(({ row, share }) => ({
      row, share, advice: /** @type {HTMLElement} */ (document.getElementById(`finding-${Number(row.dataset.finding) + 1}`)),
    }));
    const [first] = findings.filter(({ share }) => share);
    const path = first?.row.querySelector('.path')?.textContent;
    const isLittle = first && rows[0].share < 1 - findings.reduce((total, { share }) => total + share, 0);
    report.answer(!first ? 'No finding slowed a request in the chosen range.'
      : `In the chosen range, ${isLittle ? 'much is unexplained, and ' : ''}${percent(first.share)} of the delay went to: ${first.row.dataset.name}.${path ? ` ${path}` : ''}`, first?.advice);
    for (const { row, advice } of findings) {
      set(advice, 'open', row === first?.row ? '' : null);
      if ('quiet' in row.dataset) set(advice, 'data-quiet', '');
      if (row.querySelector('.count')) replace(advice.querySelector('summary .number'), `${row.querySelector('.count')?.textContent} in the range`);
    }
    const section = findings[0]?.advice.parentElement;
    const others = [...section?.children ?? []].filter((child) => !child.id);
    if (section) replace(section, ...others.slice(0, 2), ...findings.map(({ advice }) => advice), ...others.slice(2));
  }

  /** Gives the verdict's headline. @param {number[][]} tallies as verdict.c writes them @param {number} slow */
  function showVerdict(tallies, slow) {
    const [explained, tail] = [sum(tallies, 0), sum(tallies, 1)];
    const located = sum(tallies, tallies[0].length - 2);
    const left = slow - explained - located;
    let rest = tail;
    for (let field = 3; field < tallies[0].length; field += 2) rest -= sum(tallies, field);
    const rows = all('.ranking tbody tr').map((row) => {
      if (!row.querySelector('.count')) return { row, share: 0, order: 0 };
      const field = 2 + 2 * Number(row.dataset.finding);
      const isRest = Number.isNaN(field);
      const requests = isRest ? left : sum(tallies, field);
      const share = tail ? Math.max(0, isRest ? rest : sum(tallies, field + 1)) / tail : 0;
      replace(row.querySelector('.count'), count(requests));
      replace(row.querySelector('.percent'), percent(share));
      set(all('.share rect', row)[0], 'width', `${100 * share}%`);
      if (!requests && share < 0.01) set(row, 'data-quiet', '');
      return { row, share, order: isRest ? -1 : share };
    });
    rows.sort((a, b) => b.order - a.order);
    replace(rows[0].row.parentElement, ...rows.map(({ row }) => row));
    showAdvice(rows);
    const headline = slow
      ? `${count(slow)} slow request${slow === 1 ? '' : 's'}: ${count(explained)} explained, ${located ? `${count(located)} located, ` : ''}${count(left)} not.`
      : 'No request was slow.';
    replace(document.querySelector('#verdict .verdict'), headline);
    const { row, share } = rows[0];
    return share ? `${headline} ${row.querySelector('.cause')?.textContent}: ${percent(share)} of the delay.` : headline;
  }

  const nav = /** @type {HTMLElement} */ (document.querySelector('.menu'));
  const bar = add(nav, 'div.range');
  bar.setAttribute('role', 'status');
  const title = add(bar, 'strong');
  const outcome = add(bar, 'span.outcome');
  const back = add(bar, 'button', 'Show the whole recording');
  back.addEventListener('click', () => report.go({ from: null, to: null }));
  const remark = add(bar, 'span.command');
  add(remark, 'span.fixed', 'Underlined figures');
  remark.append(' and the choice of rows are of the whole recording. For an exact page: ');
  const command = add(remark, 'code');

  for (const section of all('section')) {
    if ('follows' in section.dataset) continue;
    const zooms = section.querySelector('.timed');
    add(all('h2', section)[0], 'span.tag.unchanged').dataset.words = zooms ? 'charts zoomed; totals are of the whole recording' : 'still the whole recording';
  }

  let shownKey = '';
  function show() {
    const range = report.range();
    const asked = ['from', 'to'].filter((name) => report.state().has(name)).map((name) => `${name} ${report.state().get(name)}`);
    report.notify('range', asked.length && !range ? `The link asks for the time ${asked.join(' ')}, which is no part of this recording, so all of it is shown.` : '');
    const key = JSON.stringify(range);
    if (key === (shownKey || 'null')) return;
    shownKey = key;
    // The chart under the pointer stays there, though what is above it may change its height.
    const anchor = charts.find((chart) => chart.offsetParent && chart.getBoundingClientRect().top < innerHeight && chart.getBoundingClientRect().top > 0);
    const top = anchor?.getBoundingClientRect().top ?? 0;
    report.restore();
    document.documentElement.classList.toggle('narrowed', Boolean(range));
    if (range) {
      const [columns, tallies] = ['columns', 'tallies'].map((table) => report.rows(table).slice(range.first, range.end));
      zoom(range);
      showFigures(columns);
      title.textContent = `Only ${seconds(range.first)}–${seconds(range.end)} s`;
      outcome.textContent = tallies.length ? showVerdict(tallies, sum(columns, 1)) : '';
      // At its own edges the page keeps what its own --from and --to, or their absence, let in.
      const flags = [range.first > 0 && `--from ${seconds(range.first)}s`, range.end < axis.columns && `--to ${seconds(range.end)}s`];
      command.textContent = `stallview report INPUT ${flags.filter(Boolean).join(' ')} -o part.html`;
    }
    document.dispatchEvent(new CustomEvent('narrow', { detail: range }));
    if (anchor && scrollY) scrollBy(0, anchor.getBoundingClientRect().top - top);
  }

  /** @param {Columns} range */
  const choose = ({ first, end }) => report.go({ from: `${seconds(first)}s`, to: `${seconds(end)}s` });
  const shownRange = () => report.range() ?? { first: 0, end: axis.columns };

  /** @param {HTMLElement} chart */
  function makeDraggable(chart) {
    const plot = all('.timed', chart)[0];
    const band = add(chart, 'div.band');
    /** @type {number | undefined} */
    let start;
    let dragged = false;

    /** Draws the band between two places on the screen, and gives its columns. @param {number[]} edges */
    function stretch(...edges) {
      const box = plot.getBoundingClientRect();
      const shown = shownRange();
      const width = box.width / (shown.end - shown.first);
      const [left, right] = edges.sort((a, b) => a - b).map((x) => Math.min(shown.end - 1, Math.max(shown.first, shown.first + Math.floor((x - box.left) / width))));
      band.style.left = `${box.left - chart.getBoundingClientRect().left + (left - shown.first) * width}px`;
      band.style.width = `${(right + 1 - left) * width}px`;
      band.dataset.words = `${seconds(left)}–${seconds(right + 1)} s`;
      return { first: left, end: right + 1 };
    }

    function stop() {
      start = undefined;
      chart.classList.remove('dragging');
    }

    chart.addEventListener('pointerdown', (event) => {
      dragged = false;
      if (event.button === 0 && event.clientX >= plot.getBoundingClientRect().left) start = event.clientX;
    });
    chart.addEventListener('pointermove', (event) => {
      if (!event.buttons) stop();
      if (start === undefined || (!dragged && Math.abs(event.clientX - start) < LEAST_DRAG)) return;
      dragged = true;
      chart.setPointerCapture(event.pointerId);
      chart.classList.add('dragging');
      stretch(start, event.clientX);
    });
    chart.addEventListener('pointerup', (event) => {
      if (start !== undefined && dragged) choose(stretch(start, event.clientX));
      stop();
    });
    chart.addEventListener('pointercancel', stop);
    chart.addEventListener('keydown', (event) => {
      if (event.key === 'Escape') stop();
      const box = chart.querySelector('.current')?.getBoundingClientRect();
      if (!box || !['[', ']'].includes(event.key)) return;
      const edge = event.key === '[' ? 'first' : 'end';
      choose({ ...shownRange(), [edge]: stretch(box.x + box.width / 2, box.x + box.width / 2)[edge] });
    });
  }

  document.documentElement.classList.add('scripted');
  charts.forEach(makeDraggable);
  window.addEventListener('hashchange', show);
  show();
})();
