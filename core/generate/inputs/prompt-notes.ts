import { counted } from '../../format.ts';
import type { Database } from '../../storage/tables/database.ts';
import type { Remark } from './chat-log.ts';
import { excerpts } from './columns.ts';
import type { PromptOptions } from './prompt-shape.ts';
import type { Place, SourceRows } from './source-rows.ts';

const USE_HISTORY = 'To continue each log from its end, set "prompts.use: history".';

/** Each is given words such as "3 rows, starting with row 7 of logs.jsonl". */
const SENTENCES: Record<Remark, (rows: string) => string> = {
  media: (rows) => `Rows with an image, a sound or a file are left out, because only text can be sent (${rows}).`,
  laterTurns: (rows) =>
    `Only the opening of each log is used, and later turns are ignored (${rows}). Logs with the same opening count as one prompt. ${USE_HISTORY}`,
  earlierTurns: (rows) => `Messages before a log's first user message are ignored (${rows}). ${USE_HISTORY}`,
  lateSystem: (rows) => `A system message in the middle of a log is added to its system prompt (${rows}).`,
  brokenChat: (rows) =>
    `Text that looks like a list of messages, but cannot be read as one, is sent as it stands (${rows}). Check that it was not cut short.`,
};

export function hasRemark(remark: Remark): string {
  return `contains(remarks, '${remark}')`;
}

/** A sentence for each kind of remark that was made about some row. */
export async function remarkNotes(db: Database, rows: SourceRows): Promise<string[]> {
  const found = await db.all<{ remark: Remark; count: number; first: Place }>(`
    SELECT remark, count(*)::DOUBLE AS count, min({'file': file, 'row': "row"}) AS first
    FROM (SELECT file, "row", unnest(string_split(remarks, ',')) AS remark FROM ${rows.table} WHERE remarks IS NOT NULL)
    GROUP BY remark ORDER BY remark`);
  return found.map(({ remark, count, first }) =>
    SENTENCES[remark](`${counted(count, 'row')}, starting with ${rows.where(first)}`),
  );
}

/** Says how a source of prompts was read, wherever that is more or less than its one column of text. */
export async function promptNotes(
  db: Database,
  rows: SourceRows,
  { use }: PromptOptions,
  hasSystemPrompt: boolean,
): Promise<string[]> {
  const notes = [...rows.notes, ...(await remarkNotes(db, rows))];
  const named = (purpose: string): string => excerpts(rows.columnsFor(purpose));
  if (rows.columnsFor('context').length > 0) {
    notes.push(
      `Each prompt is its ${named('body')} followed by its ${named('context')}. To change that, set prompts.template.`,
    );
  }
  if (rows.columnsFor('system').length > 0) {
    notes.push(
      `The column ${named('system')} is the assistant's system prompt. To replace it, set roles.assistant.system.`,
    );
  }
  if (use !== 'brief' && rows.readings.some(({ format }) => format === 'markdown')) {
    notes.push(
      'Each Markdown file is sent whole as a first message. To have personas ask about it, set "prompts.use: brief".',
    );
  }
  if (hasSystemPrompt) {
    const { count } = await db.one<{ count: number }>(`SELECT count(systemTurn)::DOUBLE AS count FROM ${rows.table}`);
    if (count > 0) notes.push(`roles.assistant.system replaces the system message of ${counted(count, 'row')}.`);
  }
  if (rows.unusedColumns.length > 0) {
    notes.push(
      `These columns of the prompts are not used: ${excerpts(rows.unusedColumns, 8)}. See prompts.template and prompts.keep.`,
    );
  }
  return notes;
}
