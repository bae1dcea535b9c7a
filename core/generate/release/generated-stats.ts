import { FORMAT } from '../../storage/folder/durable-file.ts';
import type { Database } from '../../storage/tables/database.ts';
import { readParquet } from '../../storage/tables/sql.ts';
import type { QualityTotals, ScreenedDataset } from '../quality/screen-conversations.ts';
import { scoreOf } from './release-columns.ts';
import { releasedConversations } from './train-parquet.ts';

type Counts = Record<string, number>;

/** How many conversations got each score on one criterion. Both lists run from a score of 1 to a score of 5. */
export interface ScoreSpread {
  /** Every conversation that the judge scored, including those that were withheld. */
  judged: number[];
  released: number[];
}

/** `release/stats.json` of a generated dataset. */
export interface GeneratedStats {
  format: number;
  planned: number;
  rows: number;
  withheld: number;
  failed: number;
  notReached: number;
  withheldBy: Counts;
  failedBy: Counts;
  distinctPersonas: number;
  /** Null for a release with no rows. */
  turns: { min: number; median: number; mean: number; max: number } | null;
  endReasons: Counts;
  quality: QualityTotals;
  /** How many replies lost their reasoning to the size limit, if any did. */
  droppedReasoning?: number;
  /** For a job with a judge: the spread of each criterion. */
  scores?: Record<string, ScoreSpread>;
  /** For a job with a rival: the released turns, by the `outcome` of their comparison. */
  comparisons?: Counts;
  /** For a job with tools: the generated calls in the release, and the rows that have any. */
  toolUse?: { calls: number; rows: number };
}

const SCORES = [1, 2, 3, 4, 5];

/** Measures the written Parquet files themselves, and fails unless they and the ledger account for the whole plan. */
export async function measureRelease(dataset: ScreenedDataset, files: string[]): Promise<GeneratedStats> {
  const { db, outcomes, screened, quality } = dataset;
  const { planned, job } = dataset.run;
  const written = readParquet(...files);
  const { rows, ids, distinctPersonas, turns } = await db.one<
    Pick<GeneratedStats, 'rows' | 'distinctPersonas' | 'turns'> & { ids: number }
  >(`
    SELECT count(*)::DOUBLE AS rows, count(DISTINCT prompt_id)::DOUBLE AS ids,
      count(DISTINCT persona_uuid)::DOUBLE AS "distinctPersonas",
      CASE WHEN count(*) > 0 THEN {min: min(turns), median: median(turns), mean: round(avg(turns), 2), max: max(turns)} END AS turns
    FROM ${written}`);
  const { notReached } = await db.one<{ notReached: number }>(
    `SELECT count(*)::DOUBLE AS "notReached" FROM ${outcomes} WHERE coalesce(status, 'open') = 'open'`,
  );
  const withheldBy = await countValues(db, `SELECT withheld FROM ${screened}`);
  const failedBy = await countValues(db, `SELECT failure.kind FROM ${outcomes} WHERE status = 'failed'`);
  const counts = { planned, rows, withheld: totalOf(withheldBy), failed: totalOf(failedBy), notReached };
  if (ids !== rows || rows + counts.withheld + counts.failed + notReached !== planned) {
    throw new Error(
      `The release does not account for its plan, so it was not installed: ${JSON.stringify({ ...counts, ids })}`,
    );
  }
  const { dropped } = await db.one<{ dropped: number | null }>(
    `SELECT sum(droppedReasoning)::DOUBLE AS dropped FROM ${dataset.ledger.executions} SEMI JOIN (SELECT id FROM ${outcomes}) USING (id)`,
  );
  const outcomesOfTurns = `SELECT unnest([t.comparison.outcome FOR t IN turns]) FROM ${releasedConversations(dataset)}`;
  return {
    format: FORMAT,
    ...counts,
    withheldBy,
    failedBy,
    distinctPersonas,
    turns,
    endReasons: await countValues(db, `SELECT end_reason FROM ${written}`),
    quality,
    droppedReasoning: dropped ?? undefined,
    scores: job.judge && (await measureScores(dataset, Object.keys(job.judge.criteria))),
    comparisons: job.roles.rival && (await countValues(db, outcomesOfTurns)),
    toolUse: job.tools && (await measureToolUse(dataset)),
  };
}

export function totalOf(counts: Counts): number {
  return Object.values(counts).reduce((sum, count) => sum + count, 0);
}

/** How often each value other than null occurs in a query of one column. */
async function countValues(db: Database, query: string): Promise<Counts> {
  const groups = await db.all<{ value: string; count: number }>(`
    SELECT value, count(*)::DOUBLE AS count FROM (${query}) AS counted(value)
    WHERE value IS NOT NULL GROUP BY value ORDER BY value`);
  return Object.fromEntries(groups.map(({ value, count }) => [value, count]));
}

async function measureScores({ db, outcomes, screened }: ScreenedDataset, criteria: string[]) {
  const countsWhere = (condition: string): string =>
    `[${SCORES.map((score) => `count(*) FILTER (score = ${score} AND ${condition})::DOUBLE`).join(', ')}]`;
  const spreads: Record<string, ScoreSpread> = {};
  for (const criterion of criteria) {
    spreads[criterion] = await db.one<ScoreSpread>(`
      SELECT ${countsWhere('true')} AS judged, ${countsWhere('withheld IS NULL')} AS released
      FROM (SELECT promptId, ${scoreOf(criterion)} AS score FROM ${outcomes})
        JOIN (SELECT promptId, withheld FROM ${screened}) USING (promptId)`);
  }
  return spreads;
}

/** Reads the ledger, because in an unredacted release a log's own calls look the same as generated ones. */
function measureToolUse(dataset: ScreenedDataset): Promise<GeneratedStats['toolUse']> {
  return dataset.db.one(`
    SELECT coalesce(sum(made), 0)::DOUBLE AS calls, count(*) FILTER (made > 0)::DOUBLE AS rows
    FROM (SELECT list_sum([len(t.toolCalls) FOR t IN turns]) AS made FROM ${releasedConversations(dataset)})`);
}
