import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';
import type { Marked } from './marks.ts';
import type { Sample } from './sample.ts';

/** Conversations whose text is not on the page, and that have the same marks and scores. */
export interface UnsampledGroup {
  marks: string[];
  count: number;
  /** Both are null for conversations that the page has no room to list. */
  scores: number[] | null;
  ids: string[] | null;
}

/** Ids with no mark and no score get less room, since there is seldom a reason to pick them. */
const MAX_ID_BYTES = { markedOrScored: 16e6, other: 1e6 };
const GROUP_OVERHEAD_BYTES = 100;

/** Lets the page count and pick every conversation that matches a filter, and not only those that it can show. */
export async function unsampledGroups(db: Database, marked: Table<Marked>, sample: Sample): Promise<UnsampledGroup[]> {
  const unsampled = `${marked} ANTI JOIN ${sample.ids} USING (id)`;
  const groups = await db.createTable(
    'report_groups',
    `SELECT marks, scores, count(*) AS count, len(marks) + len(scores) = 0 AS isOther,
       sum(sum(strlen(promptId) + 3) + ${GROUP_OVERHEAD_BYTES})
         OVER (PARTITION BY isOther ORDER BY len(marks) = 0, count, marks, scores)
         <= if(isOther, ${MAX_ID_BYTES.other}, ${MAX_ID_BYTES.markedOrScored}) AS fits
     FROM ${unsampled} GROUP BY marks, scores`,
  );
  const listed = await db.all<{ json: string }>(`
    SELECT to_json({marks: marks, scores: scores, count: count(*), ids: list(promptId ORDER BY ordinal)}) AS json
    FROM ${unsampled} SEMI JOIN (FROM ${groups} WHERE fits) USING (marks, scores) GROUP BY marks, scores ORDER BY marks, scores`);
  const unlisted = await db.all<UnsampledGroup>(`
    SELECT marks, sum(count)::DOUBLE AS count, NULL AS scores, NULL AS ids
    FROM ${groups} WHERE NOT fits GROUP BY marks ORDER BY marks`);
  return [...listed.map(({ json }) => JSON.parse(json) as UnsampledGroup), ...unlisted];
}
