// Fills in everything on the page except the conversations.
import { addChart } from './chart.js';
import { data } from './data.js';
import { byId, element, faint, formatCount, tableOf } from './dom.js';

function showHeader() {
  document.title = `${data.title} · Colloquy report`;
  byId('title').textContent = data.title;
  byId('subtitle').textContent = data.subtitle;
  Object.assign(byId('warning'), { textContent: data.warnings.join(' '), hidden: data.warnings.length === 0 });
  byId('tiles').append(
    ...data.tiles.map(([label, value]) => element('div', {}, element('dt', {}, label), element('dd', {}, value))),
  );
}

function showRunCharts() {
  const isPriced = data.timeline.at(-1)?.usd !== undefined;
  const spend = isPriced ? { title: 'Cost so far, in USD', key: 'usd' } : { title: 'Tokens so far', key: 'tokens' };
  for (const chart of [
    { title: 'Messages per conversation', rows: data.lengths },
    { title: 'How they ended', rows: data.outcomes, indexAxis: 'y' },
    { title: 'Failures by kind', rows: data.failures, indexAxis: 'y', tone: () => 'bad', empty: 'None' },
    { ...spend, note: data.isSpendEstimated && 'estimate', rows: data.timeline, type: 'line' },
    { title: 'Conversations per minute', rows: data.timeline, key: 'conversationsPerMinute', type: 'line' },
  ]) {
    addChart(byId('charts'), chart);
  }
}

function showScores() {
  byId('scores').hidden = data.criteria.length === 0;
  for (const { name, description, minScore, summary, spread } of data.criteria) {
    const tone = ({ label }) => (Number(label) < minScore ? 'bad' : 'accent');
    addChart(byId('score-charts'), { title: name, note: summary, rows: spread, tone }).title = description;
  }
}

function showSection(id, ...children) {
  byId(id).hidden = false;
  byId(id).append(...children);
}

function showTables() {
  const failures = data.failures.map(({ label, count, example }) => [label, formatCount(count), example]);
  if (failures.length > 0) showSection('failures', tableOf([['Kind', 'Prompts', 'First cause'], ...failures]));
  if (data.pairs) showSection('pairs', tableOf(data.pairs));
  if (data.tools) showSection('tools', faint(data.tools.note), tableOf(data.tools.table));
  showSection('quality', tableOf(data.table));
  for (const { headline, notes, table } of data.realism) {
    showSection('realism', element('h3', {}, headline), ...notes.map((note) => faint(note)));
    if (table.length > 0) showSection('realism', tableOf(table));
  }
}

showHeader();
showRunCharts();
showScores();
showTables();
