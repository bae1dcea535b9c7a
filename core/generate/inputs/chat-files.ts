// Reads a user's own files for `export`, in every format and shape that prompts come in.
import { InputError } from '../../errors.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';
import { textOf } from './cells.ts';
import { joinTexts, readLog, readUserTexts } from './chat-log.ts';
import { findColumn, isOneOf } from './columns.ts';
import type { InputContext } from './input-context.ts';
import { deleteRows, numberRows } from './keyed-rows.ts';
import {
  CHAT_COLUMNS,
  contextColumns,
  listReader,
  NO_INPUT,
  PROMPT_COLUMNS,
  SYSTEM_COLUMNS,
  toolsJson,
} from './prompt-cells.ts';
import { hasRemark, remarkNotes } from './prompt-notes.ts';
import { inColumn, type RowShape } from './row-shape.ts';
import { readSourceRows } from './source-rows.ts';
import { isBlank, trimmed } from './sql-text.ts';

/** Benchmarks have more names for their prompts than training sets do. */
const USER_TEXT_COLUMNS = [...CHAT_COLUMNS, ...PROMPT_COLUMNS, 'problem', 'query', 'input', 'text'];
const ANSWER_COLUMNS = ['output', 'response', 'completion', 'answer', 'chosen'];

export interface UserText {
  /** The position of its source in `specs`. */
  source: number;
  text: string;
}

/** One chat from a user's own file. */
export interface ChatRow {
  /** Its place among the chats of the source, from 0. */
  ordinal: number;
  /** The row's `prompt_id`, `id` or `conversation_id`, or else the SHA-256 of `messages`. It need not be unique. */
  id: string;
  system: string | null;
  /** A JSON list of `Message`, without the system turn. */
  messages: string;
  /** The row's `tools`, as JSON. */
  tools: string | null;
}

export interface LoadedChats {
  table: Table<ChatRow>;
  source: SourceRecord;
  notes: string[];
  count: number;
  blank: number;
}

/** Returns a function that gives a row's list of messages or turns. Plain text, with its context, is one user message. */
function messageReader(
  header: readonly string[],
  bodyAt: number,
): { columns: string[]; read: (cells: readonly unknown[]) => unknown[] } {
  const listIn = listReader(header[bodyAt] ?? '');
  const contextAt = findColumn(header, contextColumns(header[bodyAt]));
  return {
    columns: header.filter((_, at) => bodyAt >= 0 && (at === bodyAt || at === contextAt)),
    read: (cells) => {
      const list = listIn(cells[bodyAt]);
      if (list) return list;
      const content = joinTexts([textOf(cells[bodyAt]), textOf(cells[contextAt])?.replace(NO_INPUT, '')]);
      return content ? [{ role: 'user', content }] : [];
    },
  };
}

/** Reads every user message of some files, globs, folders or Hub paths. A folder gives all of its splits. */
export async function loadUserTexts(
  db: Database,
  specs: string[],
  context: InputContext,
  name = 'user_texts',
): Promise<Table<UserText>> {
  const shape: RowShape = {
    textColumn: 'prompt',
    body: {
      names: ['prompt', ...USER_TEXT_COLUMNS],
      ifMissing: 'Give that name to the column that holds the prompts.',
    },
    derived: ['texts'],
    plan(header) {
      const bodyAt = findColumn(header, USER_TEXT_COLUMNS);
      const { columns, read } = messageReader(header, bodyAt);
      return {
        fields: [],
        inputs: { body: columns },
        derive: (cells) => [inColumn(header[bodyAt], () => textOf(readUserTexts(read(cells))))],
      };
    },
  };
  const table = await db.createTable<UserText>(name, `SELECT 0 AS source, '' AS text WHERE false`);
  for (const [index, spec] of specs.entries()) {
    const rows = await readSourceRows(db, { name: 'prompts', spec, allSplits: true }, shape, context);
    const { rowsChanged } = await db.connection.run(`
      INSERT INTO ${table} SELECT ${index}, text FROM (SELECT unnest(from_json(texts, '["VARCHAR"]')) AS text FROM ${rows.table})
      WHERE NOT ${isBlank('text')}`);
    await db.run(`DROP TABLE ${rows.table}`);
    if (rowsChanged === 0) throw new InputError(`"${spec}" holds no prompts. Add some, or name another file.`);
  }
  return table;
}

const CHAT_SHAPE: RowShape = {
  textColumn: 'messages',
  body: {
    names: [...CHAT_COLUMNS, ...PROMPT_COLUMNS],
    ifMissing: 'Give that name to the column that holds the chats.',
  },
  derived: ['messages', 'systemTurn', 'remarks', 'tools'],
  plan(header) {
    const bodyAt = findColumn(header, CHAT_SHAPE.body.names);
    const { columns, read } = messageReader(header, bodyAt);
    const answerAt = isOneOf(header[bodyAt], CHAT_COLUMNS) ? -1 : findColumn(header, ANSWER_COLUMNS);
    const toolsAt = findColumn(header, ['tools', 'functions']);
    const answerList = listReader('completion');
    return {
      fields: [
        { as: 'id', names: ['prompt_id', 'id', 'conversation_id'] },
        { as: 'system', names: SYSTEM_COLUMNS },
      ],
      inputs: { body: columns, others: header.filter((_, at) => at === answerAt || at === toolsAt) },
      derive(cells) {
        const answer = inColumn(
          header[answerAt],
          () => answerList(cells[answerAt]) ?? [{ role: 'assistant', content: textOf(cells[answerAt]) }],
        );
        const log = inColumn(header[bodyAt], () => {
          const start = read(cells);
          return readLog(start.length > 0 && answerAt >= 0 ? [...start, ...answer] : start);
        });
        const tools = inColumn(header[toolsAt], () => toolsJson(cells[toolsAt]));
        return [textOf(log.messages), log.system, log.remarks.join() || null, tools];
      },
    };
  },
};

/** Reads whole chats: logs, and Alpaca, Dolly or prompt-completion rows with their answers. Repeated rows are kept. */
export async function loadChatRows(
  db: Database,
  spec: string,
  context: InputContext,
  name = 'chat_rows',
): Promise<LoadedChats> {
  const rows = await readSourceRows(db, { name: 'chats', spec }, CHAT_SHAPE, context);
  const notes = [...rows.notes, ...(await remarkNotes(db, rows))];
  await deleteRows(db, rows, hasRemark('media'));
  const blank = await deleteRows(db, rows, `messages = '[]'`);
  const { table, count } = await numberRows<ChatRow>(
    db,
    rows,
    name,
    `coalesce(${trimmed('id')}, sha256(messages)) AS id, coalesce(systemTurn, ${trimmed('system')}) AS system, messages, tools`,
  );
  if (count === 0) throw new InputError(`"${spec}" holds no chats. Add some, or name another file.`);
  return { table, source: rows.record, notes, count, blank };
}
