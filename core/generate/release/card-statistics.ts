import { counted, formatCount, formatShare } from '../../format.ts';
import { plain, table } from '../../storage/release/markdown.ts';
import { qualityRows } from '../quality/screen-conversations.ts';
import { totalOf, type GeneratedStats, type ScoreSpread } from './generated-stats.ts';

const COMPARISON_LABELS = {
  assistant: 'The assistant won in both orders',
  rival: 'The rival won in both orders',
  tie: 'Tie',
  flip: 'The winner changed with the order',
};

function withShare(count: number, whole: number): string {
  return `${formatCount(count)} (${formatShare(count, whole)})`;
}

/** The tables of a dataset card. */
export function statisticsSection(stats: GeneratedStats): string {
  const parts = [
    '## Statistics',
    table(['Measure', 'Value'], countRows(stats)),
    'These come from word counts and text patterns, and not from a model or a reader:',
    table(
      ['Measure', 'Value'],
      qualityRows(stats.quality).map((row) => row.map(plain)),
    ),
    stats.scores && scoresPart(stats.scores, stats),
    stats.comparisons && comparisonsPart(stats.comparisons),
  ];
  return parts.filter(Boolean).join('\n\n');
}

function countRows(stats: GeneratedStats): string[][] {
  const { planned, rows, turns, toolUse } = stats;
  const reasons = (counts: Record<string, number>): string =>
    Object.entries(counts)
      .map(([name, count]) => `; \`${name}\` ${formatCount(count)}`)
      .join('');
  return [
    ['Conversations planned', formatCount(planned)],
    ['Rows (coverage)', withShare(rows, planned)],
    ['Withheld', withShare(stats.withheld, planned) + reasons(stats.withheldBy)],
    ['Failed', withShare(stats.failed, planned) + reasons(stats.failedBy)],
    ['Not reached', withShare(stats.notReached, planned)],
    ['Distinct personas', formatCount(stats.distinctPersonas)],
    ['Turns: min / median / mean / max', turns ? [turns.min, turns.median, turns.mean, turns.max].join(' / ') : 'n/a'],
    ...['resolved', 'max_turns'].map((reason) => [
      `Ended \`${reason}\``,
      withShare(stats.endReasons[reason] ?? 0, rows),
    ]),
    ...(toolUse
      ? [
          ['Generated tool calls', formatCount(toolUse.calls)],
          ['Rows with a generated tool call', withShare(toolUse.rows, rows)],
        ]
      : []),
  ];
}

function scoresPart(scores: Record<string, ScoreSpread>, stats: GeneratedStats): string {
  const judged = stats.rows + stats.withheld;
  const rows = Object.entries(scores).map(([name, spread]) => [
    `\`${name}\``,
    ...spread.judged.map(formatCount),
    meanScore(spread.judged),
    meanScore(spread.released),
  ]);
  return `### Scores

These scores are model-labelled. The judge scored ${counted(judged, 'conversation')}, and ${withShare(stats.withheldBy.low_score ?? 0, judged)} of them were withheld for a low score. The counts include every conversation that was withheld.

${table(['Criterion', '1', '2', '3', '4', '5', 'Mean', 'Mean of the released rows'], rows)}`;
}

function meanScore(counts: number[]): string {
  const conversations = counts.reduce((sum, count) => sum + count, 0);
  const points = counts.reduce((sum, count, index) => sum + count * (index + 1), 0);
  return conversations === 0 ? 'n/a' : (points / conversations).toFixed(2);
}

function comparisonsPart(comparisons: Record<string, number>): string {
  const compared = totalOf(comparisons);
  const rows = Object.entries(COMPARISON_LABELS).map(([outcome, label]) => [
    label,
    withShare(comparisons[outcome] ?? 0, compared),
  ]);
  return `### The assistant and its rival

The judge compared ${counted(compared, 'turn')} of the released rows. These results are model-labelled, and the replies that lost are not published.

${table(['Outcome', 'Turns'], rows)}`;
}
