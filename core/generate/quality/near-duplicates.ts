import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';
import { CONVERSATION_BANDS } from './similarity.ts';

export const BAND_COLUMNS = Array.from({ length: CONVERSATION_BANDS }, (_, band) => `band${band}`);

/** Two openings are near-duplicates if they have this share of their words and pairs of words in common. */
const MIN_OPENING_SIMILARITY = 0.7;

/** A conversation with the `BAND_COLUMNS`. Of several that are alike, the one with the lowest `rank` is the original. */
export interface Ranked {
  rank: number;
  promptId: string;
  /** The fields of its `OpeningSketch`, as JSON lists. */
  opening_features: string | null;
  opening_bands: string | null;
}

/** The conversations that are nearly the same as an earlier one, each with the id of that one. */
export function findDuplicates(
  db: Database,
  ranked: Table<Ranked>,
): Promise<Table<{ rank: number; duplicate_of: string }>> {
  return db.createTable(
    'duplicate_conversations',
    `WITH bands AS (SELECT rank, unnest([${BAND_COLUMNS.join(', ')}]) AS band FROM ${ranked} WHERE band0 IS NOT NULL),
       shared AS (SELECT band, min(rank) AS first FROM bands GROUP BY band HAVING count(*) > 1),
       copies AS (SELECT rank, min(first) AS first FROM bands JOIN shared USING (band) WHERE first < rank GROUP BY rank)
     SELECT copies.rank, promptId AS duplicate_of FROM copies JOIN ${ranked} AS originals ON originals.rank = first`,
  );
}

/** The conversations whose written opening is nearly the same as an earlier one's. */
export function findDuplicateOpenings(db: Database, ranked: Table<Ranked>): Promise<Table<{ rank: number }>> {
  // Comparing all the openings that share a band would be quadratic, so each is compared with the first of them only.
  return db.createTable(
    'duplicate_openings',
    `WITH openings AS (
         SELECT rank, opening_features::INTEGER[] AS features FROM ${ranked} WHERE opening_features IS NOT NULL),
       bands AS (SELECT rank, unnest(opening_bands::DOUBLE[]) AS band FROM ${ranked} WHERE opening_bands IS NOT NULL),
       shared AS (SELECT band, min(rank) AS first FROM bands GROUP BY band HAVING count(*) > 1),
       pairs AS (SELECT DISTINCT rank, first FROM bands JOIN shared USING (band) WHERE first < rank),
       compared AS (
         SELECT pairs.rank, len(list_intersect(a.features, b.features)) AS in_both, len(a.features) + len(b.features) AS total
         FROM pairs JOIN openings AS a ON a.rank = pairs.rank JOIN openings AS b ON b.rank = first)
     SELECT DISTINCT rank FROM compared WHERE in_both >= ${MIN_OPENING_SIMILARITY} * (total - in_both)`,
  );
}
