import { InputError } from '../../errors.ts';
import { counted } from '../../format.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import type { Database } from '../../storage/tables/database.ts';
import { text } from '../../storage/tables/sql.ts';
import type { Table } from '../../storage/tables/table.ts';
import { ULTRACHAT } from '../job/schema.ts';
import { splitTemplate } from '../job/template.ts';
import { excerpts } from './columns.ts';
import type { InputContext } from './input-context.ts';
import { deleteRows, keyRows, numberRows, refuseRow } from './keyed-rows.ts';
import type { Persona } from './profile.ts';
import { NO_INPUT } from './prompt-cells.ts';
import { hasRemark, promptNotes } from './prompt-notes.ts';
import { promptShape, type PromptOptions } from './prompt-shape.ts';
import type { PromptColumnOptions, Reading } from './reading.ts';
import { readSourceRows, type SourceRows } from './source-rows.ts';
import { isBlank, joined, matchKeyOf } from './sql-text.ts';

/** A source up to this size is read whole even if few prompts are needed, so that its mistakes are found early. */
const ROWS_ALWAYS_READ = 250_000;

/** A usable row of the prompt source. */
export interface PromptRow {
  /** Its place among the usable rows, from 0. */
  ordinal: number;
  promptId: string;
  /** The opening, the brief, or the first user message of a log. */
  prompt: string;
  /** Its values of the job's `templateColumns`, and of its `extraColumns`. A null stands for the prompt itself. */
  vars: (string | null)[];
  extras: string[];
  /** The row's own system turn. It is null if the job sets the assistant's system prompt. */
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
  reading: Reading;
  notes: string[];
  count: number;
  /** The rows that were left out because they have no text, and because they repeat an earlier row. */
  blank: number;
  repeated: number;
}

/**
 * Reads all the usable prompts of a source, in input order. The caller applies `limit` and `repeat`.
 * `columns` may be only the job's `templateColumns`. If `personas` is given, every prompt must match one of them.
 * With `neededPrompts`, a very large source gives only that many prompts, and the rest of it is not read.
 */
export async function loadPrompts(
  db: Database,
  options: PromptOptions,
  columns: PromptColumnOptions | string[],
  context: InputContext,
  { personas, neededPrompts }: { personas?: Table<Persona>; neededPrompts?: number } = {},
): Promise<LoadedPrompts> {
  const { extras = [], ...idOptions }: PromptColumnOptions = Array.isArray(columns) ? { vars: columns } : columns;
  const { vars = [], match = [], hasSystemPrompt = false } = idOptions;
  const template = options.template ? splitTemplate(options.template).filter((_, index) => index % 2 === 0) : undefined;
  if (template?.length === 1) {
    throw new InputError(
      "prompts.template uses no column, so every prompt would be the same. Write a column's name as {{name}}.",
    );
  }
  const shape = promptShape(options, { ...idOptions, extras });
  const maxRows = neededPrompts && Math.max(ROWS_ALWAYS_READ, 2 * neededPrompts);
  const rows = await readSourceRows(db, { name: 'prompts', spec: options.source, maxRows }, shape, context);
  const notes = options.source === ULTRACHAT ? [] : await promptNotes(db, rows, options, hasSystemPrompt);
  const withMedia = await deleteRows(db, rows, hasRemark('media'));

  const prompt = template ? templateText(template) : textWithContext(rows);
  const cells = (prefix: string, names: string[]): string[] =>
    names.map((name, index) =>
      name === 'prompt' && rows.columnsFor(prefix + index).length === 0 ? prompt : `coalesce(${prefix}${index}, '')`,
    );
  const system = hasSystemPrompt
    ? 'NULL::VARCHAR'
    : `coalesce(systemTurn, CASE WHEN NOT ${isBlank('system')} THEN system END)`;
  // Plain text is a log of one message.
  const history =
    options.use === 'history'
      ? `coalesce(history, to_json([{'role': 'user', 'content': ${prompt}}])::VARCHAR)`
      : 'history';
  const varValues = cells('var', vars);
  const extraValues = cells('extra', extras);
  const { id, blank, repeated } = await keyRows(db, rows, {
    noun: 'prompt',
    text: prompt,
    idText:
      prompt === 'body'
        ? 'coalesce(idText, body)'
        : `coalesce(idText, CASE WHEN ${isBlank('body')} THEN ${prompt} ELSE body END)`,
    request: [prompt, system, history, 'tools', matchKeyOf(match), ...varValues],
    sent: [`coalesce(history, ${prompt})`, system, 'tools', ...varValues, ...extraValues],
  });
  if (maxRows && rows.isPartial) {
    if (maxRows - withMedia - blank - repeated < neededPrompts)
      return loadPrompts(db, options, columns, context, { personas });
    await deleteRows(db, rows, `NOT ${isAmongFirst(rows, neededPrompts)}`);
    notes.push(
      `Only the first ${counted(maxRows, 'row')} of the prompts were read and checked, because the job needs no more.`,
    );
  }
  if (personas) await refuseUnmatched(db, rows, personas, match, options.limit);

  // A brief is often a long document that the system prompt holds too, and one copy of it is enough.
  const stored = (values: string[]): string =>
    values.map((value) => (options.use === 'brief' ? `nullif(${value}, ${prompt})` : value)).join(', ');
  const { table, count } = await numberRows<PromptRow>(
    db,
    rows,
    'prompts',
    `${id} AS promptId, ${prompt} AS prompt, [${stored(varValues)}]::VARCHAR[] AS vars,
     [${extraValues.join(', ')}]::VARCHAR[] AS extras, ${system} AS system, ${history} AS history, tools,
     ${matchKeyOf(match)} AS matchKey`,
  );
  if (count === 0) {
    const seen = [
      blank > 0 && counted(blank, 'blank row'),
      withMedia > 0 && `${counted(withMedia, 'row')} with images, sounds or files`,
    ];
    const only = blank + withMedia > 0 ? `, only ${seen.filter(Boolean).join(' and ')}` : '';
    throw new InputError(`"${options.source}" holds no prompts${only}. Add some, or name another source or column.`);
  }
  const reading = { files: rows.readings, ...(template && { template }), options: idOptions };
  return { table, source: rows.record, reading, notes, count, blank, repeated };
}

/** SQL for the template's pieces with a row's cells between them. It is null if all those cells are blank. */
function templateText(pieces: string[]): string {
  const parts = pieces.slice(1).map((_, index) => `part${index}`);
  const filled = pieces.flatMap((piece, index) => [text(piece), parts[index] ?? "''"]);
  return `CASE WHEN NOT (${parts.map(isBlank).join(' AND ')}) THEN concat(${filled.join(', ')}) END`;
}

function textWithContext(rows: SourceRows): string {
  if (rows.columnsFor('context').length === 0) return 'body';
  return `CASE WHEN regexp_matches(coalesce(context, ''), ${text(NO_INPUT.source)}, 'i') THEN body
    WHEN ${isBlank('body')} THEN context ELSE body || chr(10) || chr(10) || context END`;
}

function isAmongFirst({ table }: SourceRows, count: number): string {
  return `rowid IN (SELECT rowid FROM ${table} ORDER BY rowid LIMIT ${count})`;
}

async function refuseUnmatched(
  db: Database,
  rows: SourceRows,
  personas: Table<Persona>,
  match: string[],
  limit?: number,
): Promise<void> {
  const known = await db.all<{ matchKey: string }>(
    `SELECT DISTINCT matchKey FROM ${personas} ORDER BY matchKey LIMIT 200`,
  );
  const readable = (key: string): string => key.replaceAll('\x1f', ' / ');
  const isPlanned = limit ? isAmongFirst(rows, limit) : 'true';
  await refuseRow(
    db,
    rows,
    `${isPlanned} AND ${matchKeyOf(match)} NOT IN (SELECT matchKey FROM ${personas})`,
    joined(match.map((_, index) => `match${index}`)),
    (where, value) =>
      `The prompt in ${where} has the ${match.join(' / ')} ${excerpts([readable(value)])}, which no usable persona has. ` +
      `The personas have ${excerpts(
        known.map(({ matchKey }) => readable(matchKey)),
        10,
      )}. Add such a persona, or change the row.`,
  );
}
