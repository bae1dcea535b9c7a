import { InputError } from '../../errors.ts';
import { counted } from '../../format.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import type { Database } from '../../storage/tables/database.ts';
import type { Job } from '../job/schema.ts';
import { MESSAGES, type Fields } from './columns.ts';
import type { InputContext } from './input-context.ts';
import { keyRows, numberRows } from './keyed-rows.ts';
import { readSourceRows, type WantedField } from './source-rows.ts';

export interface LoadedPrompts {
  source: SourceRecord;
  count: number;
  /** Rows left out: those with no text, and those that repeat an earlier row. */
  blank: number;
  repeated: number;
}

/**
 * Makes table `prompts(ordinal, promptId, prompt, vars)` of all a source's usable prompts, in input order.
 * `vars` lists the row's values of `templateColumns`. The caller applies `limit` and `repeat`.
 */
export async function loadPrompts(
  db: Database,
  options: Job['prompts'],
  templateColumns: string[],
  context: InputContext,
): Promise<LoadedPrompts> {
  const vars = templateColumns.map((name, index) => ({
    as: `var${index}`,
    names: [name],
    ifMissing: `A system prompt uses {{${name}}}: correct it, or add the column.`,
  }));
  const fields: Fields<WantedField> = [
    {
      as: 'body',
      names: options.column ? [options.column] : ['prompt', MESSAGES],
      opening: true,
      ifMissing: 'Set prompts.column to the one that holds the prompts.',
    },
    {
      as: 'id',
      names: [options.idColumn ?? 'prompt_id'],
      ifMissing: options.idColumn && 'Correct prompts.idColumn, or leave it out.',
    },
    ...vars,
  ];
  const rows = await readSourceRows(db, 'prompts', options.source, fields, context);
  const { id, blank, repeated } = await keyRows(db, rows, 'prompt', ['body', ...vars.map((field) => field.as)]);
  const values = vars.map((field) => `coalesce(${field.as}, '')`).join(', ');
  const count = await numberRows(db, 'prompts', `${id} AS promptId, body AS prompt, [${values}]::VARCHAR[] AS vars`);
  if (count === 0) {
    const seen = blank > 0 ? `, only ${counted(blank, 'blank row')}` : '';
    throw new InputError(`"${options.source}" holds no prompts${seen}. Add some, or name another source or column.`);
  }
  return { source: rows.record, count, blank, repeated };
}
