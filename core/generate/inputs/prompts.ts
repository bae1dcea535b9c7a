import { InputError } from '../../errors.ts';
import { counted } from '../../format.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import type { Database } from '../../storage/tables/database.ts';
import { Table } from '../../storage/tables/table.ts';
import type { Job } from '../job/schema.ts';
import { MESSAGES, type Fields } from './columns.ts';
import type { InputContext } from './input-context.ts';
import { keyRows, numberRows } from './keyed-rows.ts';
import { readSourceRows, type WantedField } from './source-rows.ts';

/** A usable row of the prompt source. */
export interface PromptRow {
  /** Its place among the usable rows, from 0. */
  ordinal: number;
  promptId: string;
  /** The opening, the brief, or the first user message of a log. */
  prompt: string;
  /** Its values of the job's `templateColumns`, and of its `extraColumns`. */
  vars: string[];
  extras: string[];
  /** The row's own system turn. */
  system: string | null;
  /** With `prompts.use: history`, the log without its system turn, as a JSON list of `Message`. */
  history: string | null;
  /** Its cell of `tools.column`, as JSON. */
  tools: string | null;
  /** Equal to the `matchKey` of the personas that `personas.match` allows for it. */
  matchKey: string | null;
}

export interface LoadedPrompts {
  table: Table<PromptRow>;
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
  const count = await numberRows(
    db,
    'prompts',
    `${id} AS promptId, body AS prompt, [${values}]::VARCHAR[] AS vars, []::VARCHAR[] AS extras,
 NULL::VARCHAR AS system, NULL::VARCHAR AS history, NULL::VARCHAR AS tools, NULL::VARCHAR AS matchKey`,
  );
  if (count === 0) {
    const seen = blank > 0 ? `, only ${counted(blank, 'blank row')}` : '';
    throw new InputError(`"${options.source}" holds no prompts${seen}. Add some, or name another source or column.`);
  }
  return { table: new Table('prompts'), source: rows.record, count, blank, repeated };
}
