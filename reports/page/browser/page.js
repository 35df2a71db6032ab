// Tabs, folds, and tooltips for pointer and keyboard. Without this script the page is still whole.
'use strict';

(() => {
  /** Shows one panel at a time, under a row of their titles. @param {Element} group */
  function makeTabs(group) {
    const list = document.createElement('div');
    list.setAttribute('role', 'tablist');
    const panels = [...group.children];
    const tabs = panels.map((panel, index) => {
      const heading = /** @type {Element} */ (panel.firstElementChild);
      const tab = list.appendChild(document.createElement('button'));
      tab.textContent = heading.textContent;
      tab.id = `${group.closest('section')?.id}-tab-${index}`;
      tab.setAttribute('role', 'tab');
      tab.addEventListener('click', () => select(index));
      panel.setAttribute('role', 'tabpanel');
      panel.setAttribute('aria-labelledby', tab.id);
      heading.remove();
      return tab;
    });

    /** @param {number} chosen */
    function select(chosen) {
      tabs.forEach((tab, index) => {
        tab.setAttribute('aria-selected', `${index === chosen}`);
        tab.tabIndex = index === chosen ? 0 : -1;
        panels[index].toggleAttribute('hidden', index !== chosen);
      });
    }

    list.addEventListener('keydown', (event) => {
      const at = tabs.findIndex((tab) => tab === event.target);
      const to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
      if (to === undefined || event.altKey) return;
      event.preventDefault();
      const index = (to + tabs.length) % tabs.length;
      select(index);
      tabs[index].focus();
    });
    group.prepend(list);
    select(Math.max(0, panels.findIndex((panel) => !panel.querySelector('.absent'))));
  }

  /** Keeps the verdict to one screen. requests.css hides the rows. @param {Element} ranking */
  function makeFoldable(ranking) {
    const SHOWN = 7;
    const more = ranking.querySelectorAll('[data-finding]').length - SHOWN;
    if (more < 2) return;
    const button = ranking.appendChild(document.createElement('button'));
    button.className = 'link';
    const toggle = () => {
      button.textContent = ranking.classList.toggle('folded') ? `Show ${more} smaller causes` : 'Hide the smaller causes';
    };
    button.addEventListener('click', toggle);
    toggle();
  }

  const tip = document.body.appendChild(document.createElement('div'));
  tip.className = 'tip';
  tip.setAttribute('role', 'status');
  /** @type {Element | undefined} */
  let current;

  function placeTip() {
    if (!current) return;
    const box = current.getBoundingClientRect();
    const room = document.documentElement.clientWidth - tip.offsetWidth - 4;
    const above = box.top - tip.offsetHeight - 8;
    tip.style.left = `${Math.max(4, Math.min(room, box.left + (box.width - tip.offsetWidth) / 2))}px`;
    tip.style.top = `${above < 0 ? box.bottom + 8 : above}px`;
  }

  /** Shows the tooltip of a mark, or none. @param {Element | undefined} mark */
  function show(mark) {
    current?.classList.remove('current');
    current = mark;
    current?.classList.add('current');
    tip.textContent = mark?.getAttribute('data-tip')?.replaceAll(' · ', '\n') ?? '';
    placeTip();
  }

  /** @param {Element} mark */
  function position(mark) {
    const box = mark.getBoundingClientRect();
    return { x: Math.round(box.left), y: Math.round(box.bottom) };
  }

  /**
   * The nearest mark in a direction, where those in line come first.
   * @param {Element[]} marks @param {Element} from @param {number[]} direction
   */
  function neighbour(marks, from, [right, down]) {
    const start = position(from);
    let best = from;
    let least = Infinity;
    for (const mark of marks) {
      const { x, y } = position(mark);
      const ahead = (x - start.x) * right + (y - start.y) * down;
      const aside = Math.abs((x - start.x) * down + (y - start.y) * right);
      const distance = right ? ahead + aside * 1000 : ahead * 1000 + aside;
      if (ahead > 1 && distance < least) [best, least] = [mark, distance];
    }
    return best;
  }

  /** @type {Record<string, number[] | undefined>} */
  const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

  /** False for a mark that a chosen range has left out. @param {Element} mark */
  function isInView(mark) {
    const box = mark.getBoundingClientRect();
    const plot = (mark.closest('svg') ?? mark).getBoundingClientRect();
    return box.x + box.width / 2 >= plot.left && box.x + box.width / 2 <= plot.right;
  }

  /** @param {Element} dot */
  const timeOf = (dot) => parseFloat(dot.getAttribute('d')?.slice(1) ?? '');

  /** Makes a chart one tab stop, inside which arrows move between marks. @param {HTMLElement} chart */
  function makeReadable(chart) {
    const marks = [...chart.querySelectorAll('[data-tip]')];
    chart.tabIndex = 0;
    chart.addEventListener('pointerover', ({ target }) => show(marks.find((mark) => mark === target)));
    chart.addEventListener('mouseleave', () => show(undefined));
    // Where there are dots, those are what people look for, in the order of time.
    const dots = marks.filter((mark) => mark.matches('.dot')).sort((a, b) => timeOf(a) - timeOf(b));
    chart.addEventListener('focus', () => chart.matches(':focus-visible') && show(dots.find(isInView) ?? marks.find(isInView)));
    chart.addEventListener('blur', () => show(undefined));
    chart.addEventListener('keydown', (event) => {
      const direction = DIRECTIONS[event.key];
      if (event.key === 'Escape') show(undefined);
      if (!direction || event.altKey) return;
      event.preventDefault();
      const inView = marks.filter(isInView);
      const order = dots.filter(isInView);
      const at = order.findIndex((dot) => dot === current);
      if (at >= 0 && direction[0]) show(order[at + direction[0]] ?? current);
      else show(current && chart.contains(current) ? neighbour(inView, current, direction) : (order[0] ?? inView[0]));
      current?.scrollIntoView({ block: 'nearest', inline: 'nearest' });
    });
  }

  document.addEventListener('scroll', placeTip, true);
  document.querySelectorAll('.ranking').forEach(makeFoldable);
  for (const group of document.querySelectorAll('.tabs')) makeTabs(group);
  for (const chart of document.querySelectorAll('div.chart')) {
    makeReadable(/** @type {HTMLElement} */ (chart));
  }
})();
