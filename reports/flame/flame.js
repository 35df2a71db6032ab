// Zoom, search and tooltips for every flame graph in the document, be it an SVG file or the page.
// The picture that came with the file is replaced by one drawn from the graph's own data, which
// holds frames too narrow to be seen before zooming. svg.c writes that data.
'use strict';

(() => {
  const SVG = 'http://www.w3.org/2000/svg';
  const HTML = 'http://www.w3.org/1999/xhtml';
  const ROW = 18;
  const CHARACTER = 6.65;
  const NARROWEST = 0.6;
  const MOST_DRAWN = 4000; // More would make each zoom lag.
  const KINDS = ['java', 'inlined', 'interpreted', 'native', 'kernel', 'other'];
  const TRENDS = ['gone', 'less', 'steady', 'more', 'new'];
  const KIND_NAMES = ['Java, compiled', 'Java, inlined', 'Java, interpreted', 'native', 'kernel'];

  /**
   * @typedef {object} Frame
   * @property {string} name
   * @property {number} kind the index in KINDS of what it ran as, most of the time
   * @property {number} kindPercent how much of the time that was
   * @property {number} depth
   * @property {number} left the weight of all that is drawn to its left
   * @property {number} weight
   * @property {number} self
   * @property {number | undefined} before in a differential graph, the earlier run's part of `weight`
   * @property {string} colour its class
   * @property {Frame | undefined} parent
   * @property {Frame[]} children
   * @property {boolean} matches
   */

  /** @param {Element} svg @param {string} selector */
  const find = (svg, selector) => /** @type {SVGElement} */ (svg.querySelector(selector));

  /**
   * @param {Element | DocumentFragment} parent
   * @param {string} tag
   * @param {Record<string, string | number>} attributes
   */
  function add(parent, tag, attributes = {}, text = '', namespace = SVG) {
    const element = document.createElementNS(namespace, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
    element.textContent = text;
    return parent.appendChild(element);
  }

  /** Every frame, callers before what they call. @param {Element} svg */
  function readFrames(svg) {
    /** @param {string} selector */
    const lines = (selector) => (find(svg, selector).textContent ?? '').split('\n').slice(0, -1);
    const names = lines('.names');
    /** @type {Frame[]} */
    const path = [];
    return lines('.tree').map((line) => {
      const [depth, name, kind, kindPercent, weight, self, before, trend] = line.split(' ').map(Number);
      const parent = depth ? path[depth - 1] : undefined;
      const previous = parent?.children.at(-1);
      const left = previous ? previous.left + previous.weight : (parent?.left ?? 0);
      /** @type {Frame} */
      const frame = {
        name: names[name], kind, kindPercent, depth, left, weight, self, before, parent,
        colour: TRENDS[trend] ?? KINDS[kind], children: [], matches: false,
      };
      parent?.children.push(frame);
      return (path[depth] = frame);
    });
  }

  /** @param {number} amount @param {string | undefined} unit */
  function formatAmount(amount, unit) {
    if (unit === 'byte') {
      const power = [1, 2, 3, 4].filter((each) => amount >= 999.5 * 1024 ** (each - 1)).length;
      return `${power ? (amount / 1024 ** power).toPrecision(3) : amount} ${['B', 'KB', 'MB', 'GB', 'TB'][power]}`;
    }
    if (unit !== 'ns') return `${amount.toLocaleString('en-US')} ${unit}${amount === 1 ? '' : 's'}`;
    const step = [999.5, 999.5e3, 999.5e6].filter((limit) => amount >= limit).length;
    const value = amount / 1000 ** step;
    const decimals = step === 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    return `${value.toFixed(decimals)} ${['ns', 'µs', 'ms', 's'][step]}`;
  }

  /** As much of the name as fits. A Java method gives up its package first. */
  function label(/** @type {Frame} */ frame, /** @type {number} */ width) {
    const room = Math.floor((width - 6) / CHARACTER);
    if (room < 3) return '';
    const short = frame.name.length > room && frame.kind <= KINDS.indexOf('interpreted');
    const letters = [...(short ? frame.name.split('.').slice(-2).join('.') : frame.name)];
    return letters.length > room ? `${letters.slice(0, room - 1).join('')}…` : letters.join('');
  }

  /** Finds the text as typed or, if it is one, as a regular expression. @param {string} query */
  function matcher(query) {
    const plain = (/** @type {string} */ name) => name.toLowerCase().includes(query.toLowerCase());
    try {
      // "[incomplete]" is a name, though as a pattern it would match nearly everything.
      if (/^\[[^\]]*\]$/.test(query)) return plain;
      const pattern = new RegExp(query, 'i');
      return (/** @type {string} */ name) => plain(name) || pattern.test(name);
    } catch {
      return plain;
    }
  }

  class FlameGraph {
    /** @param {SVGSVGElement} svg */
    constructor(svg) {
      this.svg = svg;
      this.frames = readFrames(svg);
      this.names = [...new Set(this.frames.map((frame) => frame.name))];
      this.root = this.zoomed = this.current = this.frames[0];
      this.margin = Number(svg.dataset.margin);
      this.width = 0;
      this.top = 0;
      this.ranged = this.thinned = false;
      this.caption = '';
      /** @type {Map<Element, Frame>} */
      this.drawn = new Map();
      this.layer = find(svg, '.frames');
      this.layer.setAttribute('tabindex', '0');
      this.layer.setAttribute('role', 'application');
      this.layer.setAttribute('aria-label', 'Frames. Arrows move, Enter zooms, Escape resets.');

      this.toolbar = add(svg, 'foreignObject', { x: this.margin - 3, height: 36 });
      this.layer.before(this.toolbar);
      const tools = add(this.toolbar, 'div', { class: 'tools' }, '', HTML);
      const field = { type: 'search', placeholder: 'Search ( / )', 'aria-label': 'Search frames' };
      this.input = /** @type {HTMLInputElement} */ (add(tools, 'input', field, '', HTML));
      this.reset = add(tools, 'button', { type: 'button' }, 'Reset zoom', HTML);
      this.result = add(tools, 'output', {}, '', HTML);
      this.undrawn = add(tools, 'span', { class: 'undrawn' }, '', HTML);
      this.tooltip = add(svg, 'g', { class: 'tooltip', role: 'status' });
      // Without this, a phone lays a file out for a wide screen and shrinks it.
      if (svg.parentNode === svg.ownerDocument) add(svg, 'meta', { name: 'viewport', content: 'width=device-width, initial-scale=1' }, '', HTML);
      svg.removeAttribute('viewBox');
      this.listen();
      this.resize();
    }

    listen() {
      const frameOf = (/** @type {Event} */ event) =>
        this.drawn.get(/** @type {Element} */ (/** @type {Element} */ (event.target).parentNode));
      this.layer.addEventListener('click', (event) => {
        this.zoom(frameOf(event) ?? this.zoomed);
        this.describe(this.zoomed); // A finger has no other way to ask.
      });
      this.layer.addEventListener('mouseover', (event) => this.describe(frameOf(event)));
      this.layer.addEventListener('mouseout', () => this.describe(undefined));
      this.reset.addEventListener('click', () => this.zoom(this.root));
      this.input.addEventListener('input', () => this.search());

      // Chromium makes any SVG element with a focus listener a tab stop, so listen from above.
      const document = this.svg.ownerDocument;
      document.addEventListener('focusin', () => {
        this.describe(this.layer.matches(':focus-visible') ? this.current : undefined);
      });
      if (find(this.svg, '.bins')) {
        document.addEventListener('narrow', (event) => this.narrow(/** @type {CustomEvent} */ (event).detail));
      }
      const alone = this.svg.parentNode === document;
      (alone ? document : this.svg).addEventListener('keydown', (event) => {
        if (this.press(/** @type {KeyboardEvent} */ (event))) event.preventDefault();
      });
      if (alone) window.addEventListener('resize', () => this.resize());
      else new ResizeObserver(() => requestAnimationFrame(() => this.resize())).observe(this.svg);
    }

    /**
     * Redraws it for the bins [first, end) of bins.c, or for all its time without a range.
     * @param {{first: number, end: number} | null} range
     */
    narrow(range) {
      const bins = find(this.svg, '.bins');
      const caption = /** @type {Element} */ (this.svg.previousElementSibling);
      if (!this.ranged) this.caption = caption.textContent ?? '';
      for (const frame of this.frames) frame.weight = 0;
      for (const line of (bins.textContent ?? '').split('\n').slice(0, -1)) {
        const [bin, node, weight] = line.split(' ').map(Number);
        if (!range || (bin >= range.first && bin < range.end)) this.frames[node].weight += weight;
      }
      this.thinned = Boolean(range && bins.dataset.thinned);
      const exact = !this.thinned && !('pruned' in this.svg.dataset);
      for (const frame of this.frames) frame.self = exact ? frame.weight : 0;
      for (const frame of [...this.frames].reverse()) if (frame.parent) frame.parent.weight += frame.weight;
      if (!range) readFrames(this.svg).forEach(({ weight, self }, i) => Object.assign(this.frames[i], { weight, self }));
      for (const frame of this.frames) {
        frame.children.reduce((left, child) => (child.left = left) + child.weight, frame.left);
      }

      const total = `In the chosen range: ${formatAmount(this.root.weight, this.svg.dataset.unit)}.`;
      const lack = exact ? '' : ' Light frames are counted in their callers, so a frame may have more than is drawn.';
      const lost = bins.dataset.lost ? ` Lost events in the whole recording, not drawn: ${bins.dataset.lost}.` : '';
      caption.textContent = range ? (this.root.weight ? total + lack : 'No such event in the chosen range.') + lost : this.caption;
      this.ranged = Boolean(range);
      this.zoom(this.root);
      this.search();
    }

    /** Acts on a key, and tells whether it was one of ours. @param {KeyboardEvent} event */
    press(event) {
      const typing = event.target === this.input;
      const command = event.ctrlKey || event.metaKey;
      if ((event.key === '/' && !typing) || (event.key === 'f' && command)) {
        this.input.focus();
        return true;
      }
      if (event.key === 'Escape') {
        this.input.value = '';
        this.search();
        if (!typing) this.zoom(this.root);
        return true;
      }
      if (event.target !== this.layer || command || event.altKey) return false;

      const visible = [...this.drawn.values()];
      const row = visible.filter((frame) => frame.depth === this.current.depth);
      const callees = visible.filter((frame) => frame.parent === this.current);
      /** @type {Record<string, Frame | undefined>} */
      const moves = {
        ArrowUp: this.current.parent,
        ArrowDown: callees.sort((a, b) => b.weight - a.weight)[0],
        ArrowLeft: row[row.indexOf(this.current) - 1],
        ArrowRight: row[row.indexOf(this.current) + 1],
      };
      if (event.key === 'Enter' || event.key === ' ') this.zoomed = this.current;
      else if (event.key in moves) this.current = moves[event.key] ?? this.current;
      else return false;
      this.draw();
      this.describe(this.current);
      this.layer.querySelector('.current')?.scrollIntoView({ block: 'nearest' });
      return true;
    }

    /** @param {number} weight @param {number | undefined} before */
    share(weight, before) {
      if (before !== undefined) {
        const [from, to] = [before, weight - before].map((part) => formatAmount(part, this.svg.dataset.unit));
        return `${from} before, ${to} after`;
      }
      const percent = ((100 * weight) / this.root.weight).toFixed(2);
      return `${formatAmount(weight, this.svg.dataset.unit)}, ${percent}%`;
    }

    /** @param {Frame} frame */
    zoom(frame) {
      this.zoomed = this.current = frame;
      this.describe(undefined);
      this.draw();
    }

    search() {
      // The page prints a frame with its line, which a graph does not have.
      const query = this.input.value.trim().replace(/(?<=[^:]):~?\d+(-\d+)?$/, '');
      const matching = new Set(query ? this.names.filter(matcher(query)) : []);
      let matched = 0;
      let before = this.root.before === undefined ? undefined : 0;
      let countedTo = 0; // A match under a match is already counted.
      for (const frame of this.frames) {
        frame.matches = frame !== this.root && matching.has(frame.name);
        if (frame.matches && frame.left >= countedTo) {
          matched += frame.weight;
          if (before !== undefined) before += frame.before ?? 0;
          countedTo = frame.left + frame.weight;
        }
      }
      const pruned = this.thinned || 'pruned' in this.svg.dataset;
      const found = `Matched ${pruned ? 'at least ' : ''}${this.share(matched, before)}`;
      const missed = pruned ? 'No match among the frames kept' : 'No match';
      this.result.textContent = !query ? '' : matched ? found : missed;
      this.svg.classList.toggle('searching', matched > 0);
      for (const [group, frame] of this.drawn) group.classList.toggle('match', frame.matches);
    }

    /** Lays the legend and the tools out for the width that there is. */
    resize() {
      this.svg.setAttribute('width', '100%');
      const width = this.svg.getBoundingClientRect().width - 2 * this.margin;
      if (width <= 0 || width === this.width) return;
      this.width = width;

      let x = 0;
      let y = Number(this.svg.dataset.top);
      for (const key of this.svg.querySelectorAll('.key')) {
        const size = /** @type {SVGGElement} */ (key).getBBox().width;
        if (x && x + size > width) [x, y] = [0, y + ROW];
        key.setAttribute('transform', `translate(${this.margin + x} ${y})`);
        x += size + 16;
      }
      this.toolbar.setAttribute('y', `${y + ROW}`);
      this.toolbar.setAttribute('width', `${width + 6}`);
      this.top = y + ROW + 42;
      this.draw();
    }

    /** @param {Frame} frame */
    place(frame) {
      const scale = this.width / this.zoomed.weight;
      return {
        x: this.margin + Math.max(0, frame.left - this.zoomed.left) * scale,
        y: this.top + frame.depth * ROW,
        width: Math.min(this.width, frame.weight * scale),
      };
    }

    /** The frames to draw, callers first and from left to right. Of too many, the widest. */
    choose() {
      const lightest = (NARROWEST * this.zoomed.weight) / this.width;
      const pending = [this.zoomed];
      for (let frame = this.zoomed.parent; frame; frame = frame.parent) pending.push(frame);
      const visible = [];
      for (let frame; (frame = pending.pop()); ) {
        if (frame.weight < lightest || !frame.weight) continue;
        visible.push(frame);
        if (frame.depth < this.zoomed.depth) continue;
        for (let i = frame.children.length - 1; i >= 0; i--) pending.push(frame.children[i]);
      }
      const most = MOST_DRAWN + this.zoomed.depth;
      const more = (visible.length - most).toLocaleString('en-US');
      this.undrawn.textContent = visible.length > most ? `Zoom in for ${more} more narrow frames` : '';
      if (visible.length <= most) return visible;
      const widest = new Set([...visible].sort((a, b) => b.weight - a.weight || a.depth - b.depth).slice(0, most));
      return visible.filter((frame) => widest.has(frame));
    }

    draw() {
      const picture = document.createDocumentFragment();
      let bottom = this.top + ROW;
      this.drawn.clear();
      for (const frame of this.choose()) {
        const { x, y, width } = this.place(frame);
        const ancestor = frame.depth < this.zoomed.depth;
        const group = add(picture, 'g', { class: `frame ${frame.colour}` });
        group.classList.toggle('ancestor', ancestor);
        group.classList.toggle('match', frame.matches);
        group.classList.toggle('current', frame === this.current);
        const shape = width > 3 ? { width: width - 1, rx: 2 } : { width, rx: 0 };
        add(group, 'rect', { x, y, height: ROW - 1, ...shape });
        const text = label(frame, width);
        if (text) add(group, 'text', { x: x + 4, y: y + 12.5 }, text);
        this.drawn.set(group, frame);
        bottom = Math.max(bottom, y + ROW);
      }
      if (!this.root.weight) add(picture, 'text', { x: this.margin, y: this.top + 12 }, 'Nothing here in the chosen range.');
      this.layer.replaceChildren(picture);
      this.layer.removeAttribute('transform');
      this.reset.toggleAttribute('disabled', this.zoomed === this.root);
      this.svg.setAttribute('height', `${bottom + 8 + this.margin}`);
    }

    /** Shows the tooltip of a frame, or none. @param {Frame | undefined} frame */
    describe(frame) {
      this.tooltip.replaceChildren();
      if (!frame?.weight) return;
      const details = [(this.thinned && frame.parent ? 'at least ' : '') + this.share(frame.weight, frame.before)];
      if (frame.self && frame.before === undefined) {
        details.push(`itself ${formatAmount(frame.self, this.svg.dataset.unit)}`);
      }
      const mostly = frame.kindPercent < 100 && !this.ranged ? ` (${frame.kindPercent}%)` : '';
      if (frame.kind < KIND_NAMES.length) details.push(KIND_NAMES[frame.kind] + mostly);

      const columns = Math.max(10, Math.min(110, Math.floor((this.width - 16) / CHARACTER)));
      const wrap = new RegExp(`.{1,${columns}}`, 'gu');
      const lines = [frame.name, details.join(' · ')].flatMap((text) => text.match(wrap) ?? []);
      const width = Math.max(...lines.map((line) => line.length)) * CHARACTER + 16;
      const height = lines.length * 15 + 10;
      const at = this.place(frame);
      const x = Math.min(at.x, this.margin + this.width - width);
      const y = at.y > height + 4 ? at.y - height - 4 : at.y + ROW + 3;
      add(this.tooltip, 'rect', { x, y, width, height, rx: 5 });
      lines.forEach((line, i) => add(this.tooltip, 'text', { x: x + 8, y: y + 16 + i * 15 }, line));
    }
  }

  for (const svg of document.querySelectorAll('svg.flame[data-unit]')) {
    new FlameGraph(/** @type {SVGSVGElement} */ (svg));
  }
})();
