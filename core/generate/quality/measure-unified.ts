import type { Database } from '../../storage/tables/database.ts';
import { turnColumns } from './conversation-text.ts';
import { measureTable, type Measured } from './measure-table.ts';
import type { QualityTotals } from './totals.ts';

/**
 * Measures rows of the combined schema as generated ones are measured: from the first reply on, and a pair by its
 * winner. `rows` also has a rising `ordinal`. It creates the table `name`, whose `promptId` is the `conversation_id`.
 */
export async function measureUnified(
  db: Database,
  rows: string,
  name: string,
  signal?: AbortSignal,
): Promise<QualityTotals & Pick<Measured, 'table'>> {
  const absent = 'toolArguments reasonings logTexts persona profile assistantSystem personaSystem scores'.split(' ');
  const query = `
    SELECT conversation_id AS promptId, conversation_id AS sourceId, ordinal::DOUBLE AS ordinal, 0 AS savedAt,
      false AS simulated, false AS fromBrief, 0 AS argumentErrors, spoken[opening].content AS prompt,
      ${turnColumns('spoken[opening + 1:]')}, ${absent.map((column) => `NULL AS ${column}`).join(', ')}
    FROM (
      SELECT conversation_id, ordinal, [m FOR m IN if(winner = 'b', messages_b, messages) IF m.role <> 'system'] AS spoken,
        coalesce(list_position([m.role FOR m IN if(winner = 'b', messages_b, messages) IF m.role <> 'system'], 'user'), 0) AS opening
      FROM (${rows}))`;
  const { table, totals } = await measureTable(db, query, { name, signal });
  return { ...totals, table };
}
