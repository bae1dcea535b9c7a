import { formatShare } from '../../format.ts';
import type { Dataset } from '../../generate/run/conversation-tables.ts';
import type { Table } from '../../storage/tables/table.ts';
import type { Marked } from './marks.ts';
import type { Tally } from './run-figures.ts';

/** One of the judge's criteria, and its scores over all judged conversations, withheld ones included. */
export interface Criterion {
  name: string;
  description: string;
  minScore: number;
  summary: string;
  spread: Tally[];
}

const SCORES = [1, 2, 3, 4, 5];

export async function scoreFigures({ db, run }: Dataset, marked: Table<Marked>): Promise<Criterion[]> {
  const { judge } = run.job;
  if (!judge) return [];
  const criteria = [];
  for (const [index, [name, description]] of Object.entries(judge.criteria).entries()) {
    const minScore = judge.minScore[name] as number;
    const { counts, judged, below, mean } = await db.one<
      { counts: number[] } & Record<'judged' | 'below' | 'mean', number>
    >(`
      SELECT [${SCORES.map((score) => `count(*) FILTER (score = ${score})`).join(', ')}]::DOUBLE[] AS counts,
        count(score)::DOUBLE AS judged, count(*) FILTER (score < ${minScore})::DOUBLE AS below, avg(score) AS mean
      FROM (SELECT scores[${index + 1}] AS score FROM ${marked})`);
    criteria.push({
      name,
      description,
      minScore,
      summary: judged === 0 ? '' : `mean ${mean.toFixed(2)}, ${formatShare(below, judged)} below ${minScore}`,
      spread: judged === 0 ? [] : counts.map((count, at) => ({ label: String(SCORES[at]), count })),
    });
  }
  return criteria;
}
