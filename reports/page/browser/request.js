// One request, opened from its dot or its row: where its time went, and the stacks.
// request_data.h describes the tables.
/* global links, records, report, waterfall */
'use strict';

(() => {
  const { add, duration, count, percent } = report;
  const { addCause, addPlace, addStack, causes, nameOf, place, stackAt, texts } = records;
  const MAX_ROWS = 15;
  const REACH = 12; // pixels from a click to its dot
  const DOUBLE_CLICK = 500; // milliseconds. Firefox counts anew when the second click hits another element.

  const parts = report.rows('parts').map(([request, cause, dur, from, to, inferred, behind, times, stack, detail]) => ({
    request, cause: causes[cause - 1], dur, from, to, inferred, behind, times,
    stack: stackAt(stack), detail: texts[detail],
  }));
  const requests = report.rows('requests').map((row, index) => {
    const [id, column, offset, micros, dur, clientDur, read, reply, onServer, label, port, ...rest] = row;
    const [failed, ambiguous, reader, writer, cause, inferred, route] = rest;
    return {
      line: index + 1, id, column, offset, micros, dur, read, reply, onServer, port, failed, ambiguous, inferred, clientDur, route,
      name: texts[label] || 'No label', reader: texts[reader], writer: texts[writer],
      cause: cause ? causes[cause - 1] : undefined,
    };
  });

  /** @typedef {typeof requests[0]} Served */
  /** @typedef {typeof parts[0]} Part */

  /** @param {Served} request */
  const outsideOf = (request) => (request.onServer && request.clientDur >= 0 ? Math.max(0, request.clientDur - request.dur) : 0);

  /** @param {Served} request */
  const scaleOf = (request) => Math.max(1, request.dur + outsideOf(request));

  /**
   * A line of the timeline, with the moments of the read and the reply through it.
   * @param {Element} parent @param {Served} request @param {number} dur
   */
  function addLine(parent, request, dur) {
    const what = add(parent, 'span.what');
    const track = add(parent, 'span.track');
    for (const moment of [request.read, request.reply]) {
      if (moment >= 0) place(add(track, 'i.moment'), moment, moment, scaleOf(request));
    }
    add(parent, 'span.amount', duration(dur));
    return { what, track };
  }

  /** @param {Element} parent @param {Served} request @param {Part} part @param {boolean} open */
  function addPart(parent, request, part, open) {
    const details = add(parent, 'details.part');
    details.dataset.cause = part.cause.name;
    details.toggleAttribute('open', open);
    const { what, track } = addLine(add(details, 'summary.step'), request, part.dur);
    addCause(what, part.cause);
    if (part.behind) add(what, 'span.tag', 'behind');
    if (part.inferred) add(what, 'span.tag', 'inferred');
    if (part.stack?.place) addPlace(what, part.stack);

    const span = place(add(track, 'i.span'), part.from, part.to, scaleOf(request));
    span.classList.toggle('inferred', Boolean(part.inferred));
    span.classList.toggle('behind', Boolean(part.behind));
    const filled = part.dur / Math.max(part.dur, part.to - part.from);
    add(span, 'i').style.height = `${100 * filled}%`;

    const between = `${filled < 0.99 ? 'some of the time ' : ''}from ${duration(part.from)} to ${duration(part.to)}`;
    const times = part.times > 1 ? `, in ${count(part.times)} ${['on_cpu', 'interpreted', 'class_load'].includes(part.cause.name) ? 'samples' : 'stalls'}` : '';
    const body = add(details, 'div.body');
    add(body, 'p', [
      part.cause.meaning,
      part.behind ? 'It happened to other work, which this request was waiting behind.' : '',
      part.inferred ? 'Only overlap in time ties it to this request.' : '',
    ].join(' ').trim());
    add(body, 'p.dim', `${percent(part.dur / request.dur)} of the request, ${between}${times}${part.detail ? ` · ${part.detail}` : ''}`);
    if (part.stack) addStack(body, part.stack);
  }

  /** @param {Element} parent @param {Served} request */
  function addMoments(parent, request) {
    const line = add(parent, 'div.step.whole');
    const { what, track } = addLine(line, request, request.dur);
    add(what, 'strong', request.onServer ? 'At the server' : 'At the client');
    place(add(track, 'i.phase'), 0, request.dur, scaleOf(request));
    if (!request.onServer) return;
    const words = add(add(parent, 'div.step'), 'p.moments');
    const start = Math.max(0, request.read);
    const reply = request.reply >= 0 ? request.reply : request.dur;
    /** @type {[string, string, number, number][]} */
    const phases = [['unread', 'Arrived, not yet read', 0, start], ['handled', 'Read, until the reply', start, reply], ['replying', 'Replying', reply, request.dur]];
    for (const [name, title, from, to] of phases.filter(([, , from, to]) => to > from)) {
      place(add(track, `i.phase.${name}`), from, to, scaleOf(request));
      add(words, `span.swatch.${name}`, `${title} ${duration(to - from)}`);
    }
    if (request.read < 0) add(words, 'span', 'Its arrival was not seen, so it starts at the read');
    if (request.reply < 0) add(words, 'span', 'It was closed without a reply');
  }

  /** @param {Element} parent @param {Served} request */
  function addTimeline(parent, request) {
    add(parent, 'h3', 'Where its time went');
    const timeline = add(parent, 'div.steps');
    addMoments(timeline, request);
    const own = parts.filter((part) => part.request === request.line);
    const chief = own.find((part) => part.cause === request.cause) ?? own[0];
    const last = (/** @type {Part} */ part) => Number(part.cause.name === 'unexplained');
    own.sort((a, b) => last(a) - last(b) || a.from - b.from);
    for (const part of own) addPart(timeline, request, part, part === chief);

    const rest = request.dur - own.reduce((sum, part) => sum + part.dur, 0);
    if (!own.length) add(timeline, 'p.note', 'Without a recording, where its time went is not known.');
    else if (rest > 0) add(addLine(add(timeline, 'div.step'), request, rest).what, 'span.dim', 'Smaller parts, not shown');
    if (outsideOf(request)) {
      const { what, track } = addLine(add(timeline, 'div.step.outside'), request, outsideOf(request));
      add(what, 'span', 'Seen only by the client');
      add(what, 'small.dim', 'the network or the client, before or after');
      place(add(track, 'i.span'), request.dur, scaleOf(request), scaleOf(request));
    }
    if (own.some((part) => part.dur < 0.99 * (part.to - part.from))) {
      add(timeline, 'p.note', 'A bar that is only partly filled took only that part of the time between its ends.');
    }
  }

  /** @param {Element} parent @param {Served} request */
  function addTerms(parent, request) {
    const date = new Date(Math.floor(request.micros / 1000)).toISOString().slice(0, 19).replace('T', ' ');
    const terms = {
      Began: `${(request.offset / 1e9).toFixed(3)} s in, ${date}.${`${request.micros % 1e6}`.padStart(6, '0')} UTC`,
      [request.reader === request.writer ? 'Thread' : 'Read by']: request.reader,
      'Answered by': request.reader === request.writer ? '' : request.writer,
      'At the client': request.onServer && request.clientDur >= 0 ? duration(request.clientDur) : '',
      Label: request.ambiguous ? 'unsure: a row with another fitted about as well' : '',
      Port: request.port ? `${request.port}` : '',
      Id: `${request.id}`,
    };
    const list = add(parent, 'dl.brief');
    for (const [term, value] of Object.entries(terms).filter(([, value]) => value)) {
      const pair = add(list, 'div');
      add(pair, 'dt', term);
      add(pair, 'dd', value);
    }
  }

  /** The slowest first. @param {Columns | null} range */
  const within = (range) => requests.filter(({ column }) => !range || (column >= range.first && column < range.end));

  const dialog = /** @type {HTMLDialogElement} */ (add(document.body, 'dialog.opened'));
  dialog.setAttribute('aria-labelledby', 'opened-title');
  const tools = add(dialog, 'div.buttons');
  const content = add(dialog, 'div');
  /** @type {Served | undefined} */
  let shown;

  /** @param {string | number | null} id */
  const open = (id) => report.go({ request: id === null ? null : `${id}` }, { replace: dialog.open });

  /** @param {number} step */
  function neighbour(step) {
    const list = within(report.range());
    return list[list.findIndex((request) => request === shown) + step];
  }

  const steps = Object.entries({ '← Slower': -1, 'Faster →': 1 }).map(([title, step]) => {
    const button = add(tools, 'button', title);
    button.addEventListener('click', () => neighbour(step) && open(neighbour(step).id));
    return { button, step };
  });
  links.addCopyButton(tools, () => (shown ? markdownOf(shown) : ''));
  const closer = add(tools, 'button', 'Close');
  closer.autofocus = true;
  closer.addEventListener('click', () => open(null));
  dialog.addEventListener('close', () => !dialog.open && shown && open(null));
  // A drag that selects text can end outside, and so does the second click of a double one.
  let pressedOutside = false;
  let openedAt = 0;
  dialog.addEventListener('pointerdown', (event) => (pressedOutside = event.target === dialog && event.timeStamp - openedAt > DOUBLE_CLICK));
  dialog.addEventListener('click', (event) => event.target === dialog && pressedOutside && open(null));

  /** @param {Served} request */
  function markdownOf(request) {
    const own = parts.filter((part) => part.request === request.line);
    const items = own.map((part) => [duration(part.dur), `${nameOf(part)}${part.detail ? ` (${part.detail})` : ''}${part.inferred ? ', inferred' : ''}`]);
    return links.markdown(`Request ${request.id}: ${request.name}, ${duration(request.dur)}`, [...links.termsIn(content), ...items], { request: `${request.id}` });
  }

  function showRequest() {
    const request = requests.find(({ id }) => `${id}` === report.state().get('request'));
    const wanted = report.state().get('request');
    report.notify('request', wanted && !request ? `This page has only the slowest requests, and not request ${wanted}. Try: stallview requests INPUT --id ${wanted}` : '');
    if (request === shown) return;
    shown = request;
    if (!request) return dialog.close();
    content.replaceChildren();
    const title = add(content, 'h2', `${duration(request.dur)} `);
    title.id = 'opened-title';
    if (request.failed) add(title, 'span.bad', 'Failed ');
    add(title, 'span.name', request.name);
    if (request.cause) {
      const chief = add(content, 'p.chief', 'Main cause: ');
      addCause(chief, request.cause);
      if (request.inferred) add(chief, 'span.tag', 'inferred');
    }
    addTerms(content, request);
    waterfall.draw(content, request);
    addTimeline(content, request);
    for (const { button, step } of steps) button.setAttribute('aria-disabled', `${!neighbour(step)}`);
    if (dialog.open) return;
    dialog.showModal();
    openedAt = performance.now();
  }

  /** As slowest_requests.c writes one. @param {Element} list @param {Served} request */
  function addRow(list, request) {
    const row = add(list, 'details.stall.request');
    row.dataset.request = `${request.id}`;
    const summary = add(row, 'summary');
    add(summary, 'span.amount', duration(Math.max(request.dur, request.clientDur)));
    const what = add(summary, 'span.what');
    if (request.failed) add(what, 'strong.bad', 'Failed ');
    what.append(request.name);
    const why = add(summary, 'span.why');
    if (request.cause) addCause(why, request.cause);
    if (request.inferred) add(why, 'span.tag', 'inferred');
    add(summary, 'span.dim.thread', request.reader);
    add(summary, 'span.dim.number', `at ${(request.offset / 1e9).toFixed(3)} s`);
  }

  window.addEventListener('hashchange', showRequest);
  showRequest();
  if (!requests.length) return;

  const list = /** @type {HTMLElement} */ (document.querySelector('#slowest-requests .list'));
  const wholeList = [...list.childNodes];
  const plot = /** @type {SVGElement} */ (document.querySelector('#requests .plot'));
  const limits = /** @type {HTMLElement} */ (plot.closest('.card')).dataset;
  const dots = /** @type {SVGElement[]} */ ([...plot.querySelectorAll('.dot')]);

  /** Each column's slowest have dots, so the first `dotsEach` of any range are its true slowest. */
  document.addEventListener('narrow', (event) => {
    const range = /** @type {CustomEvent<Columns | null>} */ (event).detail;
    list.replaceChildren(...(range ? [] : wholeList));
    if (!range) return;
    const slow = within(range).filter(({ dur, clientDur }) => Math.max(dur, clientDur) >= Number(limits.slowFrom));
    for (const request of slow.slice(0, Math.min(MAX_ROWS, Number(limits.dotsEach)))) addRow(list, request);
    if (!slow.length) add(list, 'p.absent', 'No request in the chosen range was slow.');
  });

  list.classList.add('opens');
  list.addEventListener('click', (event) => {
    const row = /** @type {Element} */ (event.target).closest('[data-request]');
    if (!row) return;
    event.preventDefault();
    if (getSelection()?.isCollapsed !== false || event.detail === 0) open(row.getAttribute('data-request'));
  });

  plot.addEventListener('click', ({ target, clientX, clientY }) => {
    let nearest = dots.find((dot) => dot === target);
    let least = nearest ? 0 : REACH;
    for (const dot of dots) {
      const box = dot.getBoundingClientRect();
      const distance = Math.hypot(box.x + box.width / 2 - clientX, box.y + box.height / 2 - clientY);
      if (distance < least) [nearest, least] = [dot, distance];
    }
    if (nearest) open(nearest.dataset.request ?? null);
  });

  // Enter opens the dot that the arrows have reached, or the slowest request of their column.
  plot.closest('.chart')?.addEventListener('keydown', (event) => {
    const mark = document.querySelector('#requests .current');
    if (/** @type {KeyboardEvent} */ (event).key !== 'Enter' || !mark) return;
    event.preventDefault();
    const first = Number(mark.getAttribute('x'));
    const id = mark.getAttribute('data-request') ?? within({ first, end: first + 1 })[0]?.id;
    if (id) open(id);
  });

  // A cause in the legend picks out its dots, for when colours are hard to tell apart.
  const keys = [...document.querySelectorAll('#requests .legend button')];
  for (const key of keys) {
    key.addEventListener('click', () => {
      const picked = key.getAttribute('aria-pressed') !== 'true';
      for (const other of keys) other.setAttribute('aria-pressed', `${picked && other === key}`);
      for (const dot of dots) dot.classList.toggle('faint', picked && dot.dataset.cause !== key.getAttribute('data-cause'));
    });
  }
})();
