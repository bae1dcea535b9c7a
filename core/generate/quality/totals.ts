import { formatCount, formatShare } from '../../format.ts';
import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';
import { FLAG_NAMES, FLAGS, PHRASE_FLAGS, SHORT_TURN_WORDS, type Flag, type Withheld } from './flags.ts';
import { DIVERSITY_DRAW } from './vocabulary.ts';

export interface Opening {
  words: string;
  turns: number;
}

/** Totals over the conversations that are not withheld. Only generated messages count, so no source text is here. */
export interface QualityTotals {
  conversations: number;
  userTurns: number;
  userWords: number;
  shortTurns: number;
  thanksTurns: number;
  assistantTurns: number;
  assistantWords: number;
  toolCalls: number;
  argumentErrors: number;
  /** Conversations in a language that the phrase patterns cannot read. */
  unreadConversations: number;
  /** Conversations whose opening the persona wrote from a brief. */
  writtenOpenings: number;
  /** The different words to expect among 1,000 of the user's; null if there are fewer. */
  lexicalDiversity: number | null;
  userOpenings: Opening[];
  assistantOpenings: Opening[];
  /** Conversations with each flag. */
  flags: Record<Flag, number>;
}

type Sums = Omit<QualityTotals, 'lexicalDiversity' | 'userOpenings' | 'assistantOpenings'>;

/** `table` has a column for every count and flag, and the first words of each side's turns, one turn per line. */
export async function totalsOf(
  db: Database,
  table: Table<{ withheld: Withheld | null; from_brief: boolean; user_openings: string; assistant_openings: string }>,
  lexicalDiversity: number | null,
): Promise<QualityTotals> {
  const sum = (column: string): string => `coalesce(sum(${column}::INTEGER), 0)::DOUBLE`;
  const { flags, ...sums } = await db.one<Sums>(`
    SELECT count(*)::DOUBLE AS conversations, ${sum('user_turns')} AS userTurns, ${sum('user_words')} AS userWords,
      ${sum('short_turns')} AS shortTurns, ${sum('thanks_turns')} AS thanksTurns,
      ${sum('assistant_turns')} AS assistantTurns, ${sum('assistant_words')} AS assistantWords,
      ${sum('tool_calls')} AS toolCalls, ${sum('argument_errors')} AS argumentErrors,
      ${sum('(unread_turns > 0)')} AS unreadConversations, ${sum('from_brief')} AS writtenOpenings,
      {${FLAG_NAMES.map((flag) => `${flag}: ${sum(flag)}`).join(', ')}} AS flags
    FROM ${table} WHERE withheld IS NULL`);
  const commonest = (column: string): Promise<Opening[]> =>
    db.all<Opening>(`
      SELECT words, count(*)::DOUBLE AS turns
      FROM (SELECT unnest(string_split(${column}, chr(10))) AS words FROM ${table} WHERE withheld IS NULL)
      WHERE words <> '' GROUP BY words HAVING turns > 1 ORDER BY turns DESC, words LIMIT 10`);
  return {
    ...sums,
    lexicalDiversity,
    userOpenings: await commonest('user_openings'),
    assistantOpenings: await commonest('assistant_openings'),
    flags,
  };
}

/** If more than this share of the conversations could not be read, a percentage would understate the truth. */
const MAX_UNREAD_SHARE = 0.1;

/** The totals as plain text. The openings are a model's words: escape them for the page that shows them. */
export function qualityRows(totals: QualityTotals): [label: string, value: string][] {
  const { userTurns, assistantTurns, conversations, lexicalDiversity, unreadConversations: unread } = totals;
  const mean = (sum: number, count: number): string => (count === 0 ? 'n/a' : (sum / count).toFixed(1));
  const share = (part: number, whole: number): string => (whole === 0 ? 'n/a' : formatShare(part, whole));
  const top = (openings: Opening[], whole: number): string =>
    openings
      .slice(0, 3)
      .map(({ words, turns }) => `“${words}” ${share(turns, whole)}`)
      .join(', ') || 'none repeats';
  const ifRead = (value: string, found: number): string => {
    if (unread === 0) return value;
    const note = `could not read the language of ${formatCount(unread)} of ${formatCount(conversations)}`;
    if (unread <= conversations * MAX_UNREAD_SHARE) return `${value}; ${note}`;
    return `${found === 0 ? 'unknown' : `at least ${formatCount(found)}`}: ${note}`;
  };
  const flagged = (flag: Flag): string => {
    const [count, whole] = [totals.flags[flag], flag === 'duplicate_opening' ? totals.writtenOpenings : conversations];
    const value = whole === 0 ? 'n/a' : `${share(count, whole)} (${formatCount(count)})`;
    return PHRASE_FLAGS.includes(flag) ? ifRead(value, count) : value;
  };
  return [
    ['Words in a user turn, on average', mean(totals.userWords, userTurns)],
    ['Words in an assistant turn, on average', mean(totals.assistantWords, assistantTurns)],
    [`User turns of up to ${SHORT_TURN_WORDS} words`, share(totals.shortTurns, userTurns)],
    ['User turns with thanks', ifRead(share(totals.thanksTurns, userTurns), totals.thanksTurns)],
    [
      `Different words in ${formatCount(DIVERSITY_DRAW)} of the user's`,
      lexicalDiversity === null ? 'n/a' : formatCount(lexicalDiversity),
    ],
    ['Commonest user openings', top(totals.userOpenings, userTurns)],
    ['Commonest assistant openings', top(totals.assistantOpenings, assistantTurns)],
    ...FLAG_NAMES.map((flag): [string, string] => [FLAGS[flag], flagged(flag)]),
  ];
}
