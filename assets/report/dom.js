export const byId = (id) => document.getElementById(id);
export const formatCount = (value) => value.toLocaleString('en-US');

/** Children that are strings become text nodes, so nothing from a prompt or a model is ever parsed as HTML. */
export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter(Boolean));
  return node;
}

export const faint = (...children) => element('p', { className: 'faint' }, ...children);

export const collapsed = (summary, ...children) => element('details', {}, element('summary', {}, summary), ...children);

/** A wide table scrolls inside its frame, so that it never widens the page. */
export const scrolling = (table) => element('div', { className: 'table-frame' }, table);

export function tableOf([header, ...rows]) {
  const row = (tag, cells) =>
    element(
      'tr',
      {},
      cells.map((cell) => element(tag, {}, cell)),
    );
  const body = element(
    'tbody',
    {},
    rows.map((cells) => row('td', cells)),
  );
  return scrolling(element('table', {}, element('thead', {}, row('th', header)), body));
}

/** Labels and their values. A label with no value is left out. */
export function factList(facts) {
  const known = facts.filter(([, value]) => value);
  return element(
    'dl',
    {},
    known.flatMap(([label, value]) => [element('dt', {}, label), element('dd', {}, value)]),
  );
}
