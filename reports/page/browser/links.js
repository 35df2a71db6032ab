// Links into the page, and out of it as Markdown.
/* global report */
/* exported links */
'use strict';

const links = (() => {
  const { add } = report;

  /** @param {string} text */
  const escape = (text) => text.replace(/[\\`*_[\]<>|~&#!]/g, '\\$&');

  /**
   * With a link that restores the view. That of a file has only its name, since the folder means nothing to others.
   * @param {string} title @param {string[][]} terms @param {Record<string, string>} state
   */
  function markdown(title, terms, state) {
    const range = [...report.state()].filter(([key]) => key === 'from' || key === 'to');
    const page = location.protocol === 'file:' ? location.pathname.split('/').at(-1) : location.href.split('#')[0];
    const items = terms.map(([term, value]) => `- **${escape(term)}:** ${escape(value)}\n`);
    return `### ${escape(title)}\n\n${items.join('')}\n[Open in the report](<${page}#${new URLSearchParams([...range, ...Object.entries(state)])}>)\n`;
  }

  /** @param {Element} parent */
  const termsIn = (parent) => [...parent.querySelectorAll('dt')].map((term) => [term.textContent ?? '', term.nextElementSibling?.textContent ?? '']);

  /** @param {Element} parent @param {() => string} text */
  function addCopyButton(parent, text) {
    const TITLE = 'Copy as Markdown';
    const button = add(parent, 'button.copy', TITLE);
    button.addEventListener('click', async () => {
      try {
        await navigator.clipboard.writeText(text());
        button.textContent = 'Copied';
      } catch {
        button.textContent = 'The browser refused';
      }
    });
    button.addEventListener('blur', () => (button.textContent = TITLE));
  }

  for (const finding of document.querySelectorAll('.finding[id]')) {
    const body = /** @type {Element} */ (finding.querySelector('.body'));
    const row = document.querySelector(`[data-finding="${Number(finding.id.split('-')[1]) - 1}"]`);
    const cells = () => [...row?.querySelectorAll('[data-words]') ?? []].map((cell) => [cell.getAttribute('data-words') ?? '', (cell.querySelector('.percent') ?? cell.firstChild)?.textContent ?? '']);
    addCopyButton(add(body, 'div.buttons.more'), () =>
      markdown(finding.querySelector('.what')?.textContent ?? '', [...cells(), ...termsIn(body)], { finding: finding.id.split('-')[1] }));
  }

  /** Opens it, and has the next Tab go on from there. @param {HTMLElement} target */
  function reveal(target) {
    if (target instanceof HTMLDetailsElement) target.open = true;
    target.removeAttribute('data-quiet');
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
    target.scrollIntoView();
  }

  function followFinding() {
    const number = report.state().get('finding') ?? location.hash.match(/^#finding-(.*)/)?.[1];
    const target = number && document.getElementById(`finding-${number}`);
    report.notify('finding', number && !target ? `This page has no finding ${number}.` : '');
    if (target) reveal(target);
  }

  document.addEventListener('click', (event) => {
    const clicked = /** @type {Element} */ (event.target);
    // Selecting a title's text, by a drag or a double click, must not fold it.
    const title = clicked.closest('summary');
    if (title && event.detail && (event.detail > 1 || title.contains(getSelection()?.isCollapsed ? null : getSelection()?.anchorNode ?? null))) {
      event.preventDefault();
      if (event.detail === 2 && !title.closest('.opens')) title.parentElement?.setAttribute('open', '');
    }
    // A link to a section must not lose the range, which is also in the hash.
    const link = clicked.closest('a[href^="#"]');
    const target = link && document.getElementById(link.getAttribute('href')?.slice(1) ?? '');
    if (target instanceof HTMLDetailsElement) target.open = true;
    if (!target || !report.range()) return;
    event.preventDefault();
    reveal(target);
  });

  // After range.js has put the findings in order.
  window.addEventListener('load', followFinding);
  window.addEventListener('hashchange', (event) => event.isTrusted && setTimeout(followFinding));

  return { addCopyButton, markdown, termsIn };
})();
