// Connects the controls, the list and the open conversation.
import { conversationView } from './conversation.js';
import { conversations, data } from './data.js';
import { byId, faint, formatCount } from './dom.js';
import { addFilterChoices, applyFilter, countOfGroups } from './filter.js';
import { markCurrent, showList } from './list.js';
import { picks, setPicked } from './picks.js';
import { highlight } from './search.js';
import { CONTROLS, controlValues, readAddress, writeAddress } from './view.js';

let matches;
let opened;

function showSampleNote() {
  const total = formatCount(conversations.length + countOfGroups(data.unsampled));
  byId('sample-note').textContent =
    data.unsampled.length === 0
      ? `All ${total} that finished or failed.`
      : `A sample of ${formatCount(conversations.length)} of the ${total} that finished or failed. It favours rare ` +
        'flags, failures and scores; the figures count them all. To read any others, run "colloquy export --format debug --where …".';
}

function showMatchCount() {
  const { shown, otherIds, unknown, terms } = matches;
  const total = shown.length + otherIds.length;
  byId('matches').textContent =
    `${formatCount(total)} found${otherIds.length > 0 ? `, ${formatCount(shown.length)} of them shown` : ''}`;
  Object.assign(byId('pick-all'), { textContent: `Pick these ${formatCount(total)}`, disabled: total === 0 });
  const lack = terms.length > 0 ? 'text' : 'ids';
  byId('incomplete').hidden = unknown === 0;
  byId('incomplete').textContent =
    `Up to ${formatCount(unknown)} more may match, and cannot be picked here, because this page has no room for their ${lack}. ` +
    'To find them, run "colloquy export --format debug --where …".';
}

function showPickButton() {
  const isPicked = picks.ids.has(opened?.promptId);
  Object.assign(byId('pick'), {
    textContent: isPicked ? 'Picked' : 'Pick',
    ariaPressed: String(isPicked),
    disabled: !opened,
  });
}

function showConversation(conversation, absence = 'Nothing matches.') {
  opened = conversation;
  const index = matches.shown.indexOf(opened);
  byId('detail').replaceChildren(opened ? highlight(conversationView(opened), matches.terms) : faint(absence));
  byId('detail').scrollTop = 0;
  byId('position').textContent = opened ? `${formatCount(index + 1)} of ${formatCount(matches.shown.length)}` : '';
  byId('prompt-id').textContent = opened?.promptId ?? '';
  byId('previous').disabled = index <= 0;
  byId('next').disabled = index + 1 >= matches.shown.length;
  markCurrent(index);
  showPickButton();
}

function openConversation(conversation) {
  if (!conversation) return;
  showConversation(conversation);
  writeAddress(conversation.promptId);
  byId('reader').scrollIntoView({ block: 'nearest' });
}

/** Filters again. The conversation with `promptId` stays open if it still matches. */
function refresh(promptId) {
  matches = applyFilter(controlValues());
  showList(matches, openConversation);
  showMatchCount();
  showConversation(matches.shown.find((match) => match.promptId === promptId) ?? matches.shown[0]);
}

function onControlChange({ target }) {
  // After a new order, the reviewer wants its first conversation.
  refresh(target.id === 'search' || target.id === 'mark' ? opened?.promptId : undefined);
  writeAddress(opened?.promptId);
}

function followAddress() {
  const promptId = readAddress();
  refresh(promptId);
  if (promptId === undefined) return;
  if (opened?.promptId !== promptId)
    showConversation(undefined, `${promptId} is not among the conversations shown here.`);
  byId('reader').scrollIntoView({ block: 'nearest' });
}

const SHORTCUTS = new Map([
  ['j', 'next'],
  ['k', 'previous'],
  ['x', 'pick'],
]);

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === byId('search')) {
    if (event.key === 'Enter') byId('detail').focus();
    return;
  }
  const button = SHORTCUTS.get(event.key.toLowerCase());
  if (!button && event.key !== '/') return;
  // A menu that has the focus would otherwise jump to the choice that starts with this letter.
  event.preventDefault();
  if (button) byId(button).click();
  else byId('search').select();
}

for (const id of CONTROLS) byId(id).oninput = onControlChange;
byId('clear-search').onclick = () => {
  Object.assign(byId('search'), { value: '' }).dispatchEvent(new Event('input'));
  byId('search').focus();
};
byId('previous').onclick = () => openConversation(matches.shown[matches.shown.indexOf(opened) - 1]);
byId('next').onclick = () => openConversation(matches.shown[matches.shown.indexOf(opened) + 1]);
byId('pick').onclick = () => setPicked([opened.promptId], !picks.ids.has(opened.promptId));
byId('pick-all').onclick = () =>
  setPicked([...matches.shown.map(({ promptId }) => promptId), ...matches.otherIds], true);
byId('raw').onchange = () => showConversation(opened);
picks.addEventListener('change', showPickButton);
addEventListener('keydown', onKey);
addEventListener('hashchange', followAddress);

showSampleNote();
addFilterChoices();
followAddress();
