import { identifier, text } from '../../storage/tables/sql.ts';
import type { Job } from '../job/schema.ts';
import { placeholdersIn, splitTemplate } from '../job/template.ts';
import { textOf } from './cells.ts';
import { joinTexts, readLog, readOpening } from './chat-log.ts';
import { columnKey, findColumn, isOneOf } from './columns.ts';
import {
  CHAT_COLUMNS,
  contextColumns,
  LIST_OF_OBJECTS,
  listReader,
  PROMPT_COLUMNS,
  SYSTEM_COLUMNS,
  toolsJson,
} from './prompt-cells.ts';
import { isNested } from './read-parquet.ts';
import type { PromptColumnOptions } from './reading.ts';
import { inColumn, type Field, type ParquetColumn, type RowPlan, type RowShape } from './row-shape.ts';

export type PromptOptions = Pick<Job['prompts'], 'source'> & Partial<Job['prompts']>;

/** The columns that are computed from a row's main cell. Numbered columns such as `var0` are copied beside them. */
export interface StagedPrompt {
  body: string | null;
  /** The text that the row's id is made from, if that is not `body`. */
  idText: string | null;
  systemTurn: string | null;
  history: string | null;
  /** Each `Remark` about the row, joined by commas. */
  remarks: string | null;
  tools: string | null;
}

const DERIVED: (keyof StagedPrompt)[] = ['body', 'idText', 'systemTurn', 'history', 'remarks', 'tools'];

export function promptShape(options: PromptOptions, columns: PromptColumnOptions): RowShape {
  const { template, column, idColumn, use } = options;
  const { vars = [], extras = [], match = [], toolsColumn } = columns;
  const parts = splitTemplate(template ?? '').filter((_, index) => index % 2 === 1);
  const numbered = (prefix: string, names: string[], ifMissing: (name: string) => string | undefined): Field[] =>
    names.map((name, index) => ({ as: `${prefix}${index}`, names: [name], ifMissing: ifMissing(name) }));
  // `{{prompt}}` needs no column of that name, because it then stands for the row's text.
  const unlessPrompt = (name: string, advice: string): string | undefined => (name === 'prompt' ? undefined : advice);
  const fields: Field[] = [
    { as: 'id', names: [idColumn ?? 'prompt_id'], ifMissing: idColumn && 'Correct prompts.idColumn, or leave it out.' },
    ...numbered('part', parts, (name) => `prompts.template uses {{${name}}}: correct it, or add the column.`),
    ...numbered('var', vars, (name) =>
      unlessPrompt(name, `A system prompt uses {{${name}}}: correct it, or add the column.`),
    ),
    ...numbered('extra', extras, (name) =>
      unlessPrompt(name, `prompts.keep or the judge uses "${name}": correct it, or add the column.`),
    ),
    ...numbered('match', match, () => 'Correct personas.match, or add the column.'),
    ...(toolsColumn ? [{ as: 'toolsCell', names: [toolsColumn], ifMissing: 'Correct tools.column.' }] : []),
  ];
  const usual = use === 'history' ? [...CHAT_COLUMNS, ...PROMPT_COLUMNS] : PROMPT_COLUMNS;
  const body = template
    ? { names: placeholdersIn(template), ifMissing: 'Correct prompts.template, or add the column.' }
    : { names: column ? [column] : usual, ifMissing: 'Set prompts.column to the one that holds the prompts.' };

  const plan = (header: readonly string[]): RowPlan => {
    const bodyAt = findColumn(header, body.names);
    const toolsAt = findColumn(header, toolsColumn ? [toolsColumn] : []);
    const bodyName = header[bodyAt];
    // A column that the job already puts in a template or a system prompt is not sent a second time.
    const unplaced = (names: string[]): string[] =>
      names.filter((name) => !isOneOf(name, [...vars, ...parts, bodyName ?? '']));
    const readBody = template ? () => [null, null, null, null, null] : bodyReader(bodyName ?? '', options);
    return {
      fields: [
        ...fields,
        { as: 'context', names: template ? [] : unplaced(contextColumns(bodyName)) },
        { as: 'system', names: columns.hasSystemPrompt ? [] : unplaced(SYSTEM_COLUMNS) },
      ],
      inputs: { body: header.filter((_, at) => at === bodyAt), tools: header.filter((_, at) => at === toolsAt) },
      derive: (cells) => {
        const values = inColumn(bodyName, () => readBody(cells[bodyAt]));
        values.push(toolsAt < 0 ? null : inColumn(header[toolsAt], () => toolsJson(cells[toolsAt])));
        return values;
      },
      deriveInSql: (parquetColumns) => {
        const bodyColumn = parquetColumns[bodyAt];
        if (!bodyColumn || toolsAt >= 0) return undefined;
        return template ? { when: 'true', values: {} } : bodyInSql(bodyColumn, use === 'history');
      },
    };
  };
  return { textColumn: column ?? 'prompt', body, derived: DERIVED, plan };
}

/** Returns a function from a cell of `column` to the first five columns of `StagedPrompt`. */
function bodyReader(column: string, options: PromptOptions): (cell: unknown) => (string | null)[] {
  const listIn = listReader(column, options.column === undefined);
  const isMessagesColumn = columnKey(column) === 'messages';
  return (cell) => {
    const list = listIn(cell);
    if (!list) {
      const body = textOf(cell);
      const isBrokenChat = body !== null && LIST_OF_OBJECTS.test(body) && /["'](role|from)["']: ?["']/.test(body);
      return [body, null, null, null, isBrokenChat ? 'brokenChat' : null];
    }
    const log = options.use === 'history' ? readLog(list) : undefined;
    const { system, texts, remarks } = log ?? readOpening(list);
    const body = log ? (log.messages.find((message) => message.role === 'user')?.content ?? '') : joinTexts(texts);
    // Ids must not change between versions, and the first version took such a cell for plain text.
    const idText = typeof cell === 'string' && !isMessagesColumn ? cell : texts[0];
    const history = log ? textOf(log.messages) : null;
    return [body, idText?.trim() && idText !== body ? idText : null, system, history, remarks.join() || null];
  };
}

/** Covers the two common cases: plain text, and a log that opens with one user message. */
function bodyInSql(
  { name, type, text: asText }: ParquetColumn,
  wantsHistory: boolean,
): ReturnType<NonNullable<RowPlan['deriveInSql']>> {
  const cell = identifier(name);
  if (!isNested(type)) {
    if (isOneOf(name, [...CHAT_COLUMNS, 'turns'])) return undefined;
    const when = `NOT coalesce(regexp_matches(${asText}, ${text(LIST_OF_OBJECTS.source)}), false)`;
    return { when, values: { body: asText } };
  }
  const [, fields] = /^STRUCT\((.*)\)\[\]$/.exec(type) ?? [];
  const hasText = (field: string): boolean => new RegExp(`(^|, )"?${field}"? VARCHAR(,|$)`).test(fields ?? '');
  if (wantsHistory || !hasText('role') || !hasText('content')) return undefined;
  return {
    when: `${cell}[1].role = 'user' AND (len(${cell}) = 1 OR ${cell}[2].role = 'assistant')`,
    values: { body: `${cell}[1].content`, remarks: `CASE WHEN len(${cell}) > 1 THEN 'laterTurns' END` },
  };
}
