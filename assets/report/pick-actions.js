// The buttons that hand the picked ids over to `--redo` and `release.exclude`.
import { data } from './data.js';
import { byId, element, formatCount } from './dom.js';
import { picks, setPicked } from './picks.js';

const asLines = (ids) => [...ids].map((id) => `${id}\n`).join('');

/** The new list replaces the job's, so it must hold the ids that the job excludes already. */
const idsToExclude = () => [...new Set([...data.excluded, ...picks.ids])];

/** The ids are also left on the page, selected, because some browsers keep a local file from the clipboard. */
function copy(text) {
  Object.assign(byId('ids'), { value: text, hidden: false }).select();
  navigator.clipboard?.writeText(text).catch(() => {});
}

function download(name, text) {
  element('a', { download: name, href: URL.createObjectURL(new Blob([text], { type: 'text/plain' })) }).click();
}

function showPickCount() {
  const warning = picks.areSaved ? '' : '. This browser cannot store them, so copy them before you leave';
  byId('picked').textContent = `${formatCount(picks.ids.size)} picked${warning}`;
  for (const id of ['unpick', 'copy-redo', 'copy-exclude', 'save-exclude']) byId(id).disabled = picks.ids.size === 0;
  byId('ids').hidden = byId('undo').hidden = true;
}

byId('copy-redo').onclick = () => copy(asLines(picks.ids));
// A JSON list is YAML too, and its quotes protect an id that has a comma or a colon in it.
byId('copy-exclude').onclick = () => copy(JSON.stringify(idsToExclude()));
byId('save-exclude').onclick = () => download('exclude.txt', asLines(idsToExclude()));
byId('unpick').onclick = () => {
  const ids = [...picks.ids];
  setPicked(ids, false);
  Object.assign(byId('undo'), { hidden: false, onclick: () => setPicked(ids, true) });
};
picks.addEventListener('change', showPickCount);
showPickCount();
