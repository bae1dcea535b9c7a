const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId('data').textContent);
const count = (value) => value.toLocaleString('en-US');

/** Children that are strings become text nodes, so nothing from a prompt or a model is ever parsed as HTML. */
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter(Boolean));
  return node;
}

function tableOf([header, ...rows]) {
  const row = (tag, cells) => element('tr', {}, ...cells.map((cell) => element(tag, {}, cell)));
  const body = element('tbody', {}, ...rows.map((cells) => row('td', cells)));
  return element('table', {}, element('thead', {}, row('th', header)), body);
}

// The overview.

document.title = `${data.title} · Colloquy report`;
byId('title').textContent = data.title;
byId('subtitle').textContent = data.subtitle;
Object.assign(byId('warning'), { textContent: data.warning || '', hidden: !data.warning });
byId('tiles').append(
  ...data.tiles.map(([label, value]) => element('div', {}, element('dt', {}, label), element('dd', {}, value))),
);

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
Object.assign(Chart.defaults, { color: colour('faint'), borderColor: colour('line'), animation: false });

function chart(title, rows, key, { type = 'bar', indexAxis = 'x', tone = 'accent', empty = 'Nothing yet' } = {}) {
  const summary = rows.map((row) => `${row.label}: ${count(row[key])}`).join(', ');
  const canvas = element('canvas', { role: 'img', ariaLabel: `${title}. ${summary}` });
  const content = rows.length > 0 ? canvas : element('p', { className: 'faint' }, empty);
  byId('charts').append(element('figure', {}, element('figcaption', {}, title), element('div', {}, content)));
  if (rows.length === 0) return;
  const values = rows.map((row) => row[key]);
  const style = { backgroundColor: colour(tone), borderColor: colour(tone), maxBarThickness: 28 };
  new Chart(canvas, {
    type,
    data: {
      labels: rows.map((row) => row.label),
      datasets: [{ data: values, pointRadius: rows.length > 1 ? 0 : 4, ...style }],
    },
    options: {
      indexAxis,
      locale: 'en-US',
      maintainAspectRatio: false,
      interaction: { mode: 'index', axis: indexAxis, intersect: false },
      plugins: { legend: { display: false } },
      scales: {
        [indexAxis]: { grid: { display: false }, ticks: { maxRotation: 0, maxTicksLimit: type === 'line' ? 4 : 12 } },
        [indexAxis === 'x' ? 'y' : 'x']: {
          beginAtZero: true,
          ticks: { maxTicksLimit: 5, ...(key !== 'usd' && { precision: 0, format: { notation: 'compact' } }) },
        },
      },
    },
  });
}

const priced = data.timeline.at(-1)?.usd !== undefined;
chart('Conversations by number of messages', data.lengths, 'count');
chart('How they ended', data.outcomes, 'count', { indexAxis: 'y' });
chart('Failures by kind', data.failures, 'count', { indexAxis: 'y', tone: 'bad', empty: 'None' });
chart(priced ? 'Cost so far, in USD' : 'Tokens so far', data.timeline, priced ? 'usd' : 'tokens', { type: 'line' });
chart('Conversations a minute', data.timeline, 'conversationsPerMinute', { type: 'line' });

byId('failures').hidden = data.failures.length === 0;
byId('failures').append(
  tableOf([
    ['Kind', 'Prompts', 'First cause'],
    ...data.failures.map((row) => [row.label, count(row.count), row.example]),
  ]),
);
byId('quality').append(tableOf(data.table));

// The browser of conversations.

const PAGE_SIZE = 100;
const UNMARKED = 'unmarked';
const selected = new Set();
const searchTexts = new Map();
let matches = [];
let opened;

function searchText(conversation) {
  if (!searchTexts.has(conversation)) {
    const { workflowId, personaId, profile, prompt, failure, turns } = conversation;
    const parts = [workflowId, personaId, profile, prompt, failure?.kind, failure?.cause];
    searchTexts.set(conversation, [...parts, ...turns.map((turn) => turn.content)].join('\n').toLowerCase());
  }
  return searchTexts.get(conversation);
}

const hasMark = ({ marks }, mark) => !mark || (mark === UNMARKED ? marks.length === 0 : marks.includes(mark));

function chips({ marks }) {
  const chip = (mark) => element('span', { className: 'chip', title: data.marks[mark] }, mark);
  return element('span', { className: 'chips' }, ...marks.map(chip));
}

function listItem(conversation) {
  const { promptId, prompt } = conversation;
  const box = element('input', { type: 'checkbox', checked: selected.has(promptId), ariaLabel: `Select ${promptId}` });
  box.onchange = () => {
    if (box.checked) selected.add(promptId);
    else selected.delete(promptId);
    showCounts();
  };
  const button = element(
    'button',
    { ariaCurrent: String(conversation === opened) },
    element('span', { className: 'clipped', dir: 'auto' }, prompt.slice(0, 200)),
    chips(conversation),
  );
  button.onclick = () => {
    for (const other of byId('list').querySelectorAll('button')) other.ariaCurrent = String(other === button);
    show(conversation);
  };
  return element('li', {}, box, button);
}

function provenance(turn) {
  return [
    turn.simulated ? 'simulator' : turn.model,
    `endpoint ${turn.endpoint}`,
    `${new Date(turn.at).toISOString().slice(0, 19).replace('T', ' ')} UTC`,
    `${(turn.ms / 1000).toFixed(1)} s`,
    `attempt ${turn.attempts}`,
    `${count(turn.input)} in${turn.cachedInput ? ` (${count(turn.cachedInput)} cached)` : ''}`,
    `${count(turn.output)} out${turn.reasoning ? ` (${count(turn.reasoning)} reasoning)` : ''}`,
    ...(turn.done ? ['done'] : []),
  ].join(' · ');
}

function message(role, content, origin) {
  const heading = element('div', { className: 'faint' }, element('b', {}, role), ` · ${origin}`);
  return element('div', { className: `message ${role}` }, heading, element('p', { dir: 'auto' }, content));
}

function show(conversation) {
  opened = conversation;
  byId('detail').scrollTop = 0;
  if (!conversation) return byId('detail').replaceChildren(element('p', { className: 'faint' }, 'Nothing matches.'));
  const { failure } = conversation;
  const facts = [
    ['Prompt id', conversation.promptId],
    ['Workflow id', conversation.workflowId],
    ['Run id', conversation.execution],
    ['Ended', failure ? `failed, ${failure.kind}: ${failure.cause}` : conversation.endReason],
    ['Flags', conversation.marks.map((mark) => data.marks[mark]).join('; ')],
    ['Near-duplicate of', conversation.duplicateOf],
    ['Persona id', conversation.personaId],
    ['Persona', conversation.profile],
    ["Persona's instructions", conversation.personaSystem],
  ].filter(([, value]) => value);
  byId('detail').replaceChildren(
    element('dl', {}, ...facts.flatMap(([label, value]) => [element('dt', {}, label), element('dd', {}, value)])),
    ...(conversation.assistantSystem ? [message('system', conversation.assistantSystem, 'from the job')] : []),
    message('user', conversation.prompt, 'the opening prompt'),
    ...conversation.turns.map((turn) => message(turn.role, turn.content, provenance(turn))),
  );
}

function showCounts() {
  byId('matches').textContent = `${count(matches.length)} shown, ${count(selected.size)} selected`;
  byId('copy-redo').disabled = byId('copy-exclude').disabled = selected.size === 0;
  byId('ids').hidden = true;
}

function showMore() {
  const listed = byId('list').childElementCount;
  byId('list').append(...matches.slice(listed, listed + PAGE_SIZE).map(listItem));
  byId('more').hidden = listed + PAGE_SIZE >= matches.length;
}

function refresh() {
  const wanted = byId('search').value.trim().toLowerCase();
  matches = data.conversations.filter(
    (conversation) =>
      hasMark(conversation, byId('mark').value) && (!wanted || searchText(conversation).includes(wanted)),
  );
  if (!matches.includes(opened)) show(matches[0]);
  byId('list').replaceChildren();
  showMore();
  showCounts();
}

/** The ids are also left on the page, selected, for a browser that keeps a local file from the clipboard. */
function copy(text) {
  Object.assign(byId('ids'), { value: text, hidden: false }).select();
  navigator.clipboard?.writeText(text).catch(() => {});
}

byId('sample-note').textContent = data.sampleNote;
for (const [mark, label] of [['', 'All'], [UNMARKED, 'Not flagged'], ...Object.entries(data.marks)]) {
  const { length } = data.conversations.filter((conversation) => hasMark(conversation, mark));
  if (length > 0 || !mark) byId('mark').append(element('option', { value: mark }, `${label} (${count(length)})`));
}
byId('search').oninput = byId('mark').onchange = refresh;
byId('more').onclick = showMore;
byId('select-all').onclick = () => {
  for (const { promptId } of matches) selected.add(promptId);
  refresh();
};
byId('select-none').onclick = () => {
  selected.clear();
  refresh();
};
byId('copy-redo').onclick = () => copy([...selected].map((id) => `${id}\n`).join(''));
// A JSON list is YAML too, and its quotes keep an id such as 007 a string.
byId('copy-exclude').onclick = () => copy(JSON.stringify([...selected]));
refresh();
