// A request's path: a lane for each thread, arrows where work or a wake-up passed between them, and a typical
// request at the same scale. request_data.h describes the tables.
/* global records, report */
/* exported waterfall */
'use strict';

const waterfall = (() => {
  const { add, duration } = report;
  const { addStack, causes, nameOf, place, stackAt, texts } = records;
  const LANE = 30; // pixels, as in paths.css
  const BAR = 9; // from a lane's middle to a bar's edge
  const LEAST_WAIT = 0.01; // of the request; a shorter one gets no arrows

  /** @param {number[]} row */
  const barOf = ([request, cause, from, to, process, thread, stack]) => ({
    request, cause: causes[cause - 1], from, to, process: texts[process], thread: texts[thread], stack: stackAt(stack),
  });
  const steps = report.rows('steps').map((row) => ({ ...barOf(row), depth: row[7], inferred: row[8], behind: row[9] }));
  const waits = report.rows('waits').map((row) => ({ ...barOf(row), awaited: { process: texts[row[7]], thread: texts[row[8]] } }));
  const typical = report.rows('typical').map(([route, cause, dur, stack, whole]) => ({ route, cause: causes[cause - 1], dur, stack: stackAt(stack), whole }));

  /** @typedef {{process: string, thread: string}} Owner */
  /** @typedef {ReturnType<typeof barOf>} Bar */

  class Picture {
    /** @param {Element} parent @param {number} dur @param {Bar[]} bars */
    constructor(parent, dur, bars) {
      this.dur = Math.max(1, dur);
      this.grid = add(parent, 'div.waterfall');
      this.detail = add(parent, 'div.chosen');
      this.detail.setAttribute('aria-live', 'polite');
      /** @type {(Owner & {track: HTMLElement})[]} */
      this.lanes = [];
      const processes = [...new Set(bars.map(({ process }) => process))];
      for (const owner of processes.flatMap((process) => bars.filter((bar) => bar.process === process))) {
        if (this.laneOf(owner) >= 0) continue;
        const track = this.addLane(owner.thread || 'no thread yet', processes.length > 1 ? owner.process : '');
        this.lanes.push({ ...owner, track });
      }
      this.arrows = add(this.grid, 'div.flows');
    }

    /** @param {string} name @param {string} process */
    addLane(name, process) {
      const label = add(this.grid, 'div.owner');
      add(label, 'span', name).title = name;
      add(label, 'small', process);
      return add(this.grid, 'div.track');
    }

    /** @param {Owner} owner */
    laneOf({ process, thread }) {
      return this.lanes.findIndex((lane) => lane.process === process && lane.thread === thread);
    }

    /** @param {Bar} bar @param {string} classes @param {string} more */
    addBar(bar, classes, more) {
      const words = `${nameOf(bar)}, ${duration(bar.to - bar.from)}`;
      const button = place(add(this.lanes[this.laneOf(bar)].track, `button.bar${classes}`), bar.from, bar.to, this.dur);
      button.dataset.cause = bar.cause.name;
      button.title = words;
      add(button, 'span', (classes.includes('root') ? 'Root: ' : '') + words);
      button.addEventListener('click', () => {
        for (const other of this.grid.querySelectorAll('.bar')) other.setAttribute('aria-pressed', `${other === button}`);
        this.detail.replaceChildren();
        add(add(this.detail, 'p'), 'strong', words).after(` from ${duration(Math.max(0, bar.from))}${bar.thread ? `, on ${bar.thread}` : ''}. ${more}`);
        if (bar.stack) addStack(this.detail, bar.stack);
      });
    }

    /** @param {number} ns @param {Owner} from @param {Owner} to @param {string} kind */
    addArrow(ns, from, to, kind) {
      const [start, end] = [from, to].map((owner) => this.laneOf(owner));
      if (start < 0 || end < 0 || start === end) return;
      const arrow = place(add(this.arrows, `i.flow.${kind}.${end > start ? 'down' : 'up'}`), ns, ns, this.dur);
      arrow.style.top = `${(Math.min(start, end) + 0.5) * LANE + BAR}px`;
      arrow.style.height = `${Math.abs(end - start) * LANE - 2 * BAR}px`;
    }

    /** @param {typeof typical} parts */
    addTypical(parts) {
      const track = this.addLane('A typical one', 'of its route');
      track.classList.add('usual');
      let at = 0;
      for (const part of parts) place(add(track, 'i.bar'), at, (at += part.dur), this.dur).dataset.cause = part.cause.name;
      const told = parts.filter((part, i) => !i || part.dur >= part.whole / 10).map((part) => `${nameOf(part)} ${duration(part.dur)}`);
      add(this.grid, 'p.note.usual', `A typical request takes ${duration(parts[0].whole)}: ${told.join(', ')}.`);
    }
  }

  /** @param {Element} parent @param {{line: number, dur: number, route: number, cause?: Cause}} request */
  function draw(parent, request) {
    const own = steps.filter((step) => step.request === request.line);
    if (!own.length) return;
    const root = own.find((step) => step.cause === request.cause); // They come longest first.
    const awaits = waits.filter((wait) => wait.request === request.line);
    own.sort((a, b) => a.from - b.from);
    add(parent, 'h3', 'Its path');
    const picture = new Picture(parent, request.dur, [...awaits, ...own].sort((a, b) => a.from - b.from || b.to - a.to));

    for (const wait of awaits) {
      picture.addBar(wait, '.waiting', `It waited for ${wait.awaited.thread || wait.awaited.process}.`);
      if (wait.to - wait.from < LEAST_WAIT * request.dur) continue;
      const inside = own.filter((step) => step.depth && step.from < wait.to && step.to > wait.from && step.process === wait.awaited.process);
      const awaited = wait.awaited.thread ? wait.awaited : inside[0] ?? wait.awaited;
      picture.addArrow(wait.from, wait, awaited, 'handoff');
      picture.addArrow(wait.to, awaited, wait, 'wakeup');
    }
    for (const step of own) {
      const more = [step.behind && 'It happened to other work, which this request was waiting behind.', step.inferred && 'Only overlap in time ties it to this request.'];
      picture.addBar(step, step === root ? '.root' : '', more.filter(Boolean).join(' '));
    }
    own.filter((step) => !step.depth && !step.behind).forEach((step, i, all) => i && picture.addArrow(step.from, all[i - 1], step, 'handoff'));

    const usual = typical.filter(({ route }) => route === request.route);
    if (usual.length) picture.addTypical(usual);
    add(picture.detail, 'p.note', 'A dotted blue arrow hands work on, a solid one wakes, and a hollow bar waits. Choose a bar for its stack.');
  }

  return { draw };
})();
