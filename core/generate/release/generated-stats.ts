import { FORMAT } from '../../storage/folder/durable-file.ts';
import { readParquet } from '../../storage/tables/sql.ts';
import type { QualityTotals, ScreenedDataset } from '../quality/screen-conversations.ts';

/** `release/stats.json` of a generated dataset. */
export interface GeneratedStats {
  format: number;
  planned: number;
  rows: number;
  withheld: number;
  failed: number;
  notReached: number;
  withheldBy: Record<string, number>;
  failedBy: Record<string, number>;
  distinctPersonas: number;
  /** Null for a release with no rows. */
  turns: { min: number; median: number; mean: number; max: number } | null;
  endReasons: Record<string, number>;
  quality: QualityTotals;
}

/** Measures the written Parquet files themselves, and fails unless they and the ledger account for the whole plan. */
export async function measureRelease(dataset: ScreenedDataset, files: string[]): Promise<GeneratedStats> {
  const { db, outcomes, screened, quality } = dataset;
  const { planned } = dataset.run;
  const written = readParquet(...files);
  const countsBy = async (key: string, from: string): Promise<Record<string, number>> => {
    const groups = await db.all<{ name: string; n: number }>(
      `SELECT ${key} AS name, count(*)::DOUBLE AS n FROM ${from} WHERE ${key} IS NOT NULL GROUP BY ALL ORDER BY name`,
    );
    return Object.fromEntries(groups.map(({ name, n }) => [name, n]));
  };
  const total = (counts: Record<string, number>): number => Object.values(counts).reduce((sum, n) => sum + n, 0);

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
  const withheldBy = await countsBy('withheld', screened.name);
  const failedBy = await countsBy('failure.kind', outcomes.name);
  const counts = { planned, rows, withheld: total(withheldBy), failed: total(failedBy), notReached };
  if (ids !== rows || rows + counts.withheld + counts.failed + notReached !== planned) {
    throw new Error(
      `The release does not account for its plan, so it was not installed: ${JSON.stringify({ ...counts, ids })}`,
    );
  }
  const endReasons = await countsBy('end_reason', written);
  return { format: FORMAT, ...counts, withheldBy, failedBy, distinctPersonas, turns, endReasons, quality };
}
