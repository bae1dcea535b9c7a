// The ids that the reviewer has picked. The browser keeps them for each output folder, across reloads and new reports.
import { data } from './data.js';

const STORAGE_KEY = `colloquy-picks/${data.folderId}`;
const editions = new Map(data.redone.map(({ promptId, edition }) => [promptId, edition]));
const editionOf = (id) => editions.get(id) ?? 0;

/** A pick ends once `--redo` has replaced its conversation. Otherwise the next redo would pay for it again. */
function loadPicks() {
  try {
    const stored = JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? [];
    return new Set(stored.filter(([id, edition]) => edition === editionOf(id)).map(([id]) => id));
  } catch {
    return new Set();
  }
}

export const picks = Object.assign(new EventTarget(), { ids: loadPicks(), areSaved: true });

export function setPicked(ids, isPicked) {
  for (const id of ids) {
    if (isPicked) picks.ids.add(id);
    else picks.ids.delete(id);
  }
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify([...picks.ids].map((id) => [id, editionOf(id)])));
    picks.areSaved = true;
  } catch {
    picks.areSaved = false;
  }
  picks.dispatchEvent(new Event('change'));
}

function reloadPicks() {
  picks.ids = loadPicks();
  picks.dispatchEvent(new Event('change'));
}

// Without this, two tabs of one report would overwrite each other's picks.
addEventListener('storage', ({ key }) => key === STORAGE_KEY && reloadPicks());
addEventListener('pageshow', ({ persisted }) => persisted && picks.areSaved && reloadPicks());
