import { UNIFIED_COLUMNS } from '../../combine/schema/unified-columns.ts';
import { text } from '../../storage/tables/sql.ts';
import {
  anyMessage,
  asPlainMessages,
  asToolMessages,
  callsTools,
  comparable,
  hasBrokenArguments,
  hasHugeInteger,
  isBlank,
  messageKinds,
  needsOwnKey,
  roleLetters,
  upToLastReply,
} from './message-lists.ts';

export const FORMAT_NAMES = ['sft', 'dpo', 'unified', 'arrow', 'debug'] as const;
export type FormatName = (typeof FORMAT_NAMES)[number];

export type FileType = '.jsonl' | '.jsonl.gz' | '.parquet' | '.arrow';

const USUAL_FILE_TYPES = ['.jsonl', '.jsonl.gz', '.parquet'] as const;

export const FILE_TYPES: Record<FormatName, readonly FileType[]> = {
  sft: USUAL_FILE_TYPES,
  dpo: USUAL_FILE_TYPES,
  unified: ['.parquet', '.jsonl', '.jsonl.gz', '.arrow'],
  arrow: ['.arrow'],
  debug: USUAL_FILE_TYPES,
};

/** Whether trainers read the format as it is. Such a format leaves out duplicates and benchmark prompts. */
export const isForTrainers = (name: FormatName): name is 'sft' | 'dpo' => name === 'sft' || name === 'dpo';

/** A reason to leave a row out, and the SQL condition for it. */
export type Rule = readonly [reason: string, condition: string];

/** How a format turns the rows of a `Part` into the rows of a file. All of it is SQL. */
export interface ExportFormat {
  /** Adds the columns that the other fields use to a query of rows. */
  prepare: (rows: string) => string;
  rules: readonly Rule[];
  /** In a format for trainers, text that is equal in two rows if one is a duplicate of the other. */
  identity?: string;
  /** In a format that can hold tools or reasoning, a list that names each structure that the row needs. */
  structures?: string;
  /** The select list that is written, given all the `structures` that the chosen rows need. */
  columns: (structures: readonly string[]) => string;
}

/** What the rows to be exported can hold. */
export interface MessageDetail {
  /** Whether messages have the fields for tools and reasoning, and rows have a `tools` column. */
  detailed: boolean;
  /** The value of `--reasoning`. */
  reasoningKey: string | undefined;
}

export const NOT_A_PAIR = 'not a pair';
const NO_WINNER: Rule = ['a pair with no winner', `messages_b IS NOT NULL AND coalesce(winner, 'tie') = 'tie'`];
const WINNING_SIDE = upToLastReply(`if(winner = 'b', messages_b, messages)`);
const LOSING_SIDE = upToLastReply(`if(winner = 'b', messages, messages_b)`);

/** The rules that each side of a row must pass. Many chat templates raise an error otherwise, hours into training. */
function conversationRules(sides: string[], detailed: boolean): Rule[] {
  const onAnySide = (condition: (side: string) => string): string => sides.map(condition).join(' OR ');
  const isEmpty = detailed ? `${isBlank('m')} AND m.role <> 'tool' AND NOT ${callsTools('m')}` : isBlank('m');
  const rules: Rule[] = [
    ['no assistant turn', onAnySide((side) => `coalesce(len(${side}), 0) = 0`)],
    ['an empty message', onAnySide((side) => anyMessage(side, isEmpty))],
    [
      'roles that do not alternate',
      onAnySide((side) => `NOT ${detailed ? alternatesWithTools(side) : alternates(side)}`),
    ],
  ];
  if (!detailed) return rules;
  return [
    ...rules,
    ['tool arguments that are not a JSON object', onAnySide((side) => anyMessage(side, hasBrokenArguments('m')))],
    ['a tool argument too large for 64 bits', onAnySide((side) => anyMessage(side, hasHugeInteger('m')))],
  ];
}

const alternates = (side: string): string => `regexp_full_match(${roleLetters(side)}, 's?(ua)+')`;

/** As `alternates`, where `c` is a message that calls tools and `t` is a result. A row may end on a call. */
function alternatesWithTools(side: string): string {
  const letters = `array_to_string([if(${callsTools('m')}, 'c', m.role[1]) FOR m IN ${side}], '')`;
  return `regexp_full_match(${letters}, 's?(u(ct+)*a)*u(ct+)*[ac]')`;
}

/** The `columns` and `structures` of a format whose columns are these lists of messages. */
function messageColumns(
  lists: Record<string, string>,
  { detailed, reasoningKey }: MessageDetail,
): Pick<ExportFormat, 'columns' | 'structures'> {
  const select = (write: (list: string) => string): string =>
    Object.entries(lists)
      .map(([name, list]) => `${write(list)} AS ${name}`)
      .join(', ');
  if (!detailed) return { columns: () => select((list) => list) };

  const kinds = Object.entries(lists).map(
    ([name, list]) => `[${text(`${name}: `)} || kind FOR kind IN ${messageKinds(list)}]`,
  );
  const needsMoreKeys = (structure: string): boolean =>
    /call|result/.test(structure) || (needsOwnKey(reasoningKey) && structure.endsWith('reasoning'));
  return {
    structures: `list_concat(${kinds.join(', ')}, if(tools IS NULL, [], ['tools']))`,
    columns(structures) {
      const write = structures.some(needsMoreKeys) ? asToolMessages : asPlainMessages;
      return select((list) => write(list, reasoningKey)) + (structures.includes('tools') ? ', tools' : '');
    },
  };
}

function identityOf(sides: string[], detailed: boolean): string {
  if (detailed) return `to_json(row(${sides.map(comparable).join(', ')}, tools))`;
  // Lengths mark where each message ends, which is quicker than escaping the text as JSON does.
  const texts = sides.map(
    (side) => `array_to_string([concat(m.role, strlen(m.content), ':', m.content) FOR m IN ${side}], '')`,
  );
  return texts.join(` || '/' || `);
}

function sft(detail: MessageDetail): ExportFormat {
  return {
    prepare: (rows) => `SELECT *, ${WINNING_SIDE} AS _won FROM (${rows})`,
    rules: [NO_WINNER, ...conversationRules(['_won'], detail.detailed)],
    identity: identityOf(['_won'], detail.detailed),
    ...messageColumns({ messages: '_won' }, detail),
  };
}

function dpo(detail: MessageDetail): ExportFormat {
  const sides = ['_won', '_lost'];
  const compared = detail.detailed ? sides.map(comparable) : sides;
  return {
    // `_fork` is the first message in which the sides differ. A vote is for all that follows, so all of it is kept.
    prepare: (rows) => `
      SELECT *, list_position([pair[1] IS DISTINCT FROM pair[2] FOR pair IN list_zip(${compared.join(', ')})], true) AS _fork
      FROM (SELECT *, ${WINNING_SIDE} AS _won, ${LOSING_SIDE} AS _lost FROM (${rows}))`,
    rules: [
      [NOT_A_PAIR, 'messages_b IS NULL'],
      NO_WINNER,
      ...conversationRules(sides, detail.detailed),
      ['both sides the same', '_fork IS NULL'],
      ['sides that answer different prompts', `_won[_fork].role <> 'assistant' OR _lost[_fork].role <> 'assistant'`],
    ],
    identity: identityOf(sides, detail.detailed),
    ...messageColumns({ prompt: '_won[:_fork - 1]', chosen: '_won[_fork:]', rejected: '_lost[_fork:]' }, detail),
  };
}

export function exportFormat(name: FormatName, detail: MessageDetail): ExportFormat {
  if (isForTrainers(name)) return { sft, dpo }[name](detail);
  const columns =
    name === 'debug'
      ? `COLUMNS(lambda name: NOT starts_with(name, '_'))`
      : UNIFIED_COLUMNS.map((column) => column.name).join(', ');
  return { prepare: (rows) => rows, rules: [], columns: () => columns };
}
