import { hasText } from '../../combine/schema/mapping.ts';
import { UNIFIED_COLUMNS } from '../../combine/schema/unified-columns.ts';

export type Container = '.jsonl' | '.jsonl.gz' | '.parquet' | '.arrow';

/** A reason to leave a row out, and the SQL condition for it. */
export type Rule = readonly [reason: string, condition: string];

export interface ExportFormat {
  containers: readonly Container[];
  /** For a format that trainers read, what makes two rows the same. Then copies and benchmark prompts are left out. */
  identity?: string;
  /** Adds the columns that `columns` and `rules` use to a query of rows. */
  prepare: (rows: string) => string;
  /** The select list that is written. */
  columns: string;
  rules: readonly Rule[];
}

const speakers = (messages: string): string => `array_to_string([m.role[1] FOR m IN ${messages}], '')`;
const hasBlank = (messages: string): string =>
  `list_contains([${hasText(`coalesce(m.content, '')`)} FOR m IN ${messages}], false)`;

/** Up to the last assistant turn, and without an empty system prompt. */
function answered(messages: string): string {
  const kept = `[m FOR m IN ${messages} IF m.role <> 'system' OR ${hasText('m.content')}]`;
  return `list_transform([${kept}], lambda said: said[:length(rtrim(${speakers('said')}, 'us'))])[1]`;
}

function conversationRules(...sides: string[]): Rule[] {
  const any = (condition: (side: string) => string): string => sides.map(condition).join(' OR ');
  return [
    ['no assistant turn', any((side) => `coalesce(len(${side}), 0) = 0`)],
    ['an empty message', any(hasBlank)],
    // Many chat templates raise an error on anything else, hours into training.
    ['roles that do not alternate', any((side) => `NOT regexp_full_match(${speakers(side)}, 's?(ua)+')`)],
  ];
}

const UNDECIDED: Rule = ['a pair with no winner', `messages_b IS NOT NULL AND coalesce(winner, 'tie') = 'tie'`];
const WINNING = answered(`if(winner = 'b', messages_b, messages)`);
const LOSING = answered(`if(winner = 'b', messages, messages_b)`);
const LINES = ['.jsonl', '.jsonl.gz', '.parquet'] as const;

const unified: ExportFormat = {
  containers: ['.parquet', '.jsonl', '.jsonl.gz', '.arrow'],
  prepare: (rows) => rows,
  columns: UNIFIED_COLUMNS.map(({ name }) => name).join(', '),
  rules: [],
};

export const FORMATS = {
  sft: {
    containers: LINES,
    identity: '_won',
    prepare: (rows) => `SELECT *, ${WINNING} AS _won FROM (${rows})`,
    columns: '_won AS messages',
    rules: [UNDECIDED, ...conversationRules('_won')],
  },
  dpo: {
    containers: LINES,
    identity: '[_won, _lost]',
    // `_fork` is the first message in which the sides differ. A vote is for all that follows, so all of it is kept.
    prepare: (rows) => `
      SELECT *, list_position([m[1] IS DISTINCT FROM m[2] FOR m IN list_zip(_won, _lost)], true) AS _fork
      FROM (SELECT *, ${WINNING} AS _won, ${LOSING} AS _lost FROM (${rows}))`,
    columns: '_won[:_fork - 1] AS prompt, _won[_fork:] AS chosen, _lost[_fork:] AS rejected',
    rules: [
      ['not a pair', 'messages_b IS NULL'],
      UNDECIDED,
      ...conversationRules('_won', '_lost'),
      ['both sides the same', '_fork IS NULL'],
      ['sides that answer different prompts', `_won[_fork].role <> 'assistant' OR _lost[_fork].role <> 'assistant'`],
    ],
  },
  unified,
  arrow: { ...unified, containers: ['.arrow'] },
  debug: { ...unified, containers: LINES, columns: '* EXCLUDE (_row)' },
} satisfies Record<string, ExportFormat>;

export type FormatName = keyof typeof FORMATS;
