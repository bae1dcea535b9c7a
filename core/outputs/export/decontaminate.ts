import { Readable } from 'node:stream';
import { counted } from '../../format.ts';
import type { UserText } from '../../generate/inputs/chat-files.ts';
import { excerpt } from '../../generate/inputs/columns.ts';
import { openAccess } from '../../storage/folder/file-access.ts';
import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';
import { leaveOut, type Candidate } from './choose-rows.ts';
import { EvaluationIndex } from './evaluation-index.ts';
import { chosenRows, MAX_PART_ROWS, type OpenOptions, type Part } from './parts.ts';
import { WordList } from './word-list.ts';

/** One prompt that removes this many rows is probably a stock phrase, such as "Thank you", so the user is told. */
const MANY_ROWS = 10;

export interface EvaluationPrompts {
  texts: Table<UserText>;
  /** The same prompts, in the same order. */
  words: WordList;
}

interface UserTurns {
  rowId: bigint;
  turns: string[];
}

/** Reads the files of `--decontaminate`. Each user turn in them is one prompt. */
export async function readEvaluationPrompts(
  paths: string[],
  { db, signal }: OpenOptions,
): Promise<EvaluationPrompts | undefined> {
  if (paths.length === 0) return undefined;
  const { loadUserTexts } = await import('../../generate/inputs/chat-files.ts');
  const texts = await loadUserTexts(db, paths, { access: openAccess('.'), signal });
  const words = new WordList();
  for await (const chunk of db.chunks<UserText>(`SELECT text FROM ${texts}`)) {
    for (const { text } of chunk) words.add(text);
  }
  return { texts, words };
}

/** Leaves out the candidates whose user turns overlap an evaluation prompt. Returns warnings. */
export async function decontaminate(
  db: Database,
  parts: readonly Part[],
  candidates: Table<Candidate>,
  prompts: EvaluationPrompts,
  signal?: AbortSignal,
): Promise<string[]> {
  const index = new EvaluationIndex(prompts.words);
  const remaining = await db.createView<Candidate>('rows_to_search', `FROM ${candidates} WHERE reason IS NULL`);
  const overlaps = await db.createTable<{ rowId: bigint; prompt: number }>(
    'overlapping_rows',
    'SELECT 0::BIGINT AS rowId, 0 AS prompt LIMIT 0',
  );
  // A stream reads ahead, so DuckDB fetches the next chunk while this one is searched.
  const chunks = Readable.from(userTurnsOf(db, await chosenRows(db, parts, remaining)), { highWaterMark: 2 });
  const appender = await db.connection.createAppender(overlaps.name);
  try {
    for await (const chunk of chunks as AsyncIterable<UserTurns[]>) {
      signal?.throwIfAborted();
      for (const { rowId, turns } of chunk) {
        const prompt = index.find(turns);
        if (prompt === undefined) continue;
        appender.appendBigInt(rowId);
        appender.appendInteger(prompt);
        appender.endRow();
      }
    }
  } finally {
    appender.closeSync();
  }
  await leaveOut(db, candidates, `SELECT rowId FROM ${overlaps}`, 'overlaps an evaluation prompt');

  const commonest = await db.all<{ text: string; count: number }>(`
    SELECT text, count FROM (SELECT prompt, count(*)::DOUBLE AS count FROM ${overlaps} GROUP BY prompt)
    JOIN (SELECT row_number() OVER () - 1 AS prompt, text FROM ${prompts.texts}) USING (prompt)
    WHERE count >= ${MANY_ROWS} ORDER BY count DESC, prompt LIMIT 3`);
  return commonest.map(
    ({ text, count }) => `One evaluation prompt removed ${counted(count, 'row')}: ${excerpt(text)}.`,
  );
}

/** Streams the user turns of both sides of each row. `partRows` has a query for each part, in order. */
async function* userTurnsOf(db: Database, partRows: string[]): AsyncGenerator<UserTurns[]> {
  const turnsIn = (side: string): string => `[coalesce(m.content, '') FOR m IN ${side} IF m.role = 'user']`;
  for (const [at, rows] of partRows.entries()) {
    yield* db.chunks<UserTurns>(`SELECT ${at * MAX_PART_ROWS} + _row AS rowId,
      list_distinct(list_concat(${turnsIn('messages')}, ${turnsIn('messages_b')})) AS turns FROM (${rows})`);
  }
}
