import type { Database } from '../../storage/tables/database.ts';
import { measureTable, turnColumns } from './measure-table.ts';
import type { QualityTotals } from './totals.ts';

/**
 * Measures rows of the combined schema as generated ones are measured: from the first reply on, and a pair by its
 * winner. `rows` also has a rising `ordinal`. The table's `promptId` holds each `conversation_id`.
 */
export function measureUnified(
  db: Database,
  rows: string,
  table: string,
  signal?: AbortSignal,
): Promise<QualityTotals> {
  const query = `
    SELECT conversation_id AS promptId, ordinal::DOUBLE AS ordinal, false AS simulated, false AS excluded,
      ${turnColumns(`spoken[coalesce(list_position([m.role FOR m IN spoken], 'user'), 0) + 1:]`)},
      NULL AS prompt, NULL AS persona, NULL AS profile, NULL AS assistantSystem, NULL AS personaSystem
    FROM (SELECT conversation_id, ordinal,
      [m FOR m IN if(winner = 'b', messages_b, messages) IF m.role <> 'system'] AS spoken FROM (${rows}))`;
  return measureTable(db, query, table, signal);
}
