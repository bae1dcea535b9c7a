import type { Database } from '../../storage/tables/database.ts';
import { text } from '../../storage/tables/sql.ts';
import type { Table } from '../../storage/tables/table.ts';
import type { Execution, Ledger } from './ledger-tables.ts';

/** Where one prompt stands: the record that holds its text, with the status and verdict that all its records add up to. */
export type PromptState = Pick<
  Execution,
  | 'promptId'
  | 'id'
  | 'edition'
  | 'savedAt'
  | 'status'
  | 'endReason'
  | 'failure'
  | 'turnCount'
  | 'messageCount'
  | 'verdict'
> & {
  /** Whether a later edition, which `--redo` asked for, is still unfinished. */
  awaitsRedo: boolean;
};

/**
 * Chooses the record that counts for each prompt. Within an edition the first finished text wins, so that a reset or
 * a straggling workflow cannot change a row that may already be published. Among unfinished texts the longest wins.
 * A record that did nothing never replaces one of the same length, which may hold replies that are not turns yet.
 *
 * For a `release`, an older edition counts until its replacement is done. For the `queue`, only the latest does.
 * With a `rubric`, a finished text is done only once it has a verdict under that rubric.
 */
export function promptStates(
  db: Database,
  { executions }: Ledger,
  { purpose, rubric }: { purpose: 'release' | 'queue'; rubric?: string },
): Promise<Table<PromptState>> {
  const hasVerdict = rubric ? `verdict.rubric = ${text(rubric)}` : 'false';
  return db.createTable(
    `states_for_${purpose}`,
    `WITH texts AS (
       FROM ${executions} WHERE judgedRecord IS NULL
       QUALIFY row_number() OVER (
         PARTITION BY promptId, edition
         ORDER BY if(endReason IS NULL, NULL, savedAt) NULLS LAST, turnCount DESC,
           (failure IS NOT NULL OR len(spend) > 0) DESC, savedAt DESC, id) = 1),
     judgings AS (
       SELECT coalesce(judgedRecord, id) AS id, arg_min(verdict, (savedAt, id)) FILTER (${hasVerdict}) AS verdict,
         arg_max_null(failure, savedAt) AS failure
       FROM ${executions} WHERE ${rubric !== undefined} GROUP BY 1),
     editions AS (
       SELECT promptId, id, edition, savedAt, endReason, turnCount, messageCount, judgings.verdict,
         CASE WHEN endReason IS NULL THEN texts.failure WHEN judgings.verdict IS NULL THEN judgings.failure END AS failure,
         endReason IS NOT NULL AND (${rubric === undefined} OR judgings.verdict IS NOT NULL) AS isDone
       FROM texts LEFT JOIN judgings USING (id))
     SELECT * EXCLUDE (isDone), CASE WHEN isDone THEN 'done' WHEN failure IS NULL THEN 'open' ELSE 'failed' END AS status,
       edition < max(edition) OVER (PARTITION BY promptId) AS awaitsRedo
     FROM editions
     QUALIFY row_number() OVER (PARTITION BY promptId ORDER BY ${purpose === 'release' ? 'isDone DESC,' : ''} edition DESC) = 1`,
  );
}
