import { element, faint, formatCount } from './dom.js';

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const axisNumber = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 4 });

/** Adds a chart of each row's `key` to `parent`. `tone` names a row's colour among the style sheet's variables. */
export function addChart(parent, { title, note, rows, key = 'count', type = 'bar', indexAxis = 'x', ...look }) {
  const { tone = () => 'accent', empty = 'Nothing yet' } = look;
  const summary = rows.map((row) => `${row.label}: ${formatCount(row[key])}`).join(', ');
  const canvas = element('canvas', { role: 'img', ariaLabel: `${title}. ${summary}` });
  const caption = element('figcaption', {}, title, note && element('span', { className: 'faint' }, ` ${note}`));
  const figure = element('figure', {}, caption, element('div', {}, rows.length > 0 ? canvas : faint(empty)));
  parent.append(figure);
  if (rows.length === 0) return figure;

  Object.assign(Chart.defaults, { color: colour('faint'), borderColor: colour('line'), animation: false });
  const colours = rows.map((row) => colour(tone(row)));
  const dataset = { data: rows.map((row) => row[key]), backgroundColor: colours, borderColor: colours[0] };
  const labelTicks =
    indexAxis === 'y' ? { autoSkip: false } : { maxRotation: 0, maxTicksLimit: type === 'line' ? 3 : 12 };
  new Chart(canvas, {
    type,
    data: {
      labels: rows.map((row) => row.label),
      datasets: [{ ...dataset, maxBarThickness: 28, pointRadius: rows.length > 1 ? 0 : 4 }],
    },
    options: {
      indexAxis,
      locale: 'en-US',
      maintainAspectRatio: false,
      interaction: { mode: 'index', axis: indexAxis, intersect: false },
      plugins: { legend: { display: false } },
      scales: {
        [indexAxis]: { grid: { display: false }, ticks: labelTicks },
        [indexAxis === 'x' ? 'y' : 'x']: {
          beginAtZero: true,
          ticks: {
            maxTicksLimit: 5,
            callback: (value) => axisNumber.format(value),
            ...(key !== 'usd' && { precision: 0 }),
          },
        },
      },
    },
  });
  return figure;
}
