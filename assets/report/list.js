// The list of matching conversations. It grows a page at a time, which keeps typing in the search box quick.
import { chipsOf } from './conversation.js';
import { marksByName } from './data.js';
import { byId, element } from './dom.js';
import { picks, setPicked } from './picks.js';
import { highlight } from './search.js';

const PAGE_SIZE = 100;
let listed = { shown: [], terms: [], onOpen: undefined };

/** Conversations from one brief share their prompt, so the first message tells them apart better. */
const titleOf = ({ sourceMessages, turns, prompt }) => (sourceMessages.length === 0 && turns[0]?.content) || prompt;

function listItem(conversation) {
  const { promptId, scores, marks } = conversation;
  const box = element('input', {
    type: 'checkbox',
    tabIndex: -1,
    checked: picks.ids.has(promptId),
    ariaLabel: `Pick ${promptId}`,
  });
  box.onchange = () => setPicked([promptId], box.checked);
  const title = element('span', { className: 'clipped', dir: 'auto' }, titleOf(conversation).slice(0, 200));
  const chips = chipsOf({ scores, marks: marks.filter((name) => marksByName.get(name).isProblem) });
  const button = element('button', { tabIndex: -1 }, highlight(title, listed.terms), chips);
  button.onclick = () => listed.onOpen(conversation);
  return element('li', {}, element('label', {}, box), button);
}

function growList() {
  const count = byId('list').childElementCount;
  byId('list').append(...listed.shown.slice(count, count + PAGE_SIZE).map(listItem));
  byId('more').hidden = count + PAGE_SIZE >= listed.shown.length;
}

export function showList({ shown, terms }, onOpen) {
  listed = { shown, terms, onOpen };
  byId('list').replaceChildren();
  growList();
}

/** Marks a row as the open one and scrolls the list to it. Only that row is a Tab stop, so Tab leaves the list at once. */
export function markCurrent(index) {
  const list = byId('list');
  const hadFocus = list.contains(document.activeElement);
  while (list.childElementCount <= index) growList();
  const previous = list.querySelector('[aria-current]');
  if (previous) Object.assign(previous, { ariaCurrent: null, tabIndex: -1 });
  const row = list.children[index];
  if (!row) return;
  const button = Object.assign(row.querySelector('button'), { ariaCurrent: 'true', tabIndex: 0 });
  if (hadFocus) button.focus({ preventScroll: true });
  // `scrollIntoView` would move the whole page too.
  const pane = list.parentElement;
  pane.scrollTop = Math.min(
    row.offsetTop,
    Math.max(pane.scrollTop, row.offsetTop + row.offsetHeight - pane.clientHeight),
  );
}

byId('more').onclick = growList;
picks.addEventListener('change', () => {
  for (const [index, box] of byId('list').querySelectorAll('input').entries()) {
    box.checked = picks.ids.has(listed.shown[index].promptId);
  }
});
