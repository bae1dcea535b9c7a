// The view is the filter, the order and the open conversation. It lives in the page's address, so that it survives a
// reload and can be sent to a colleague.
import { byId } from './dom.js';

/** The ids of the controls, which are also their keys in the address. */
export const CONTROLS = ['search', 'mark', 'criterion', 'score', 'sort'];

export const controlValues = () => Object.fromEntries(CONTROLS.map((id) => [id, byId(id).value]));

/** Sets the controls from the address, and returns the id of the conversation that it names, if any. */
export function readAddress() {
  const address = new URLSearchParams(location.hash.slice(1));
  for (const id of CONTROLS) {
    byId(id).value = address.get(id) ?? '';
    // An address from an earlier report can name a choice that this one lacks.
    if (byId(id).selectedIndex === -1) byId(id).value = '';
  }
  return address.get('id') ?? undefined;
}

export function writeAddress(promptId) {
  const entries = Object.entries({ ...controlValues(), id: promptId }).filter(([, value]) => value);
  history.replaceState(null, '', `#${new URLSearchParams(entries).toString()}`);
}
