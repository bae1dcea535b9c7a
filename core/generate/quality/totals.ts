import { formatCount, formatShare } from '../../format.ts';
import type { Database } from '../../storage/tables/database.ts';
import { FLAG_NAMES, FLAGS, SHORT_TURN_WORDS, type Flag } from './flags.ts';
import { DIVERSITY_DRAW } from './variety.ts';

export interface Opening {
  words: string;
  turns: number;
}

/** Over the conversations that are not withheld. The opening prompt is never counted, so no source text is here. */
export interface QualityTotals {
  conversations: number;
  userTurns: number;
  userWords: number;
  shortTurns: number;
  thanksTurns: number;
  assistantTurns: number;
  assistantWords: number;
  /** The different words to expect among 1,000 of the user's; null if there are fewer. */
  lexicalDiversity: number | null;
  userOpenings: Opening[];
  assistantOpenings: Opening[];
  /** Conversations with each flag. */
  flags: Record<Flag, number>;
}

type Sums = Omit<QualityTotals, 'lexicalDiversity' | 'userOpenings' | 'assistantOpenings'>;

export async function totalsOf(
  db: Database,
  table: string,
  openingsTable: string,
  lexicalDiversity: number | null,
): Promise<QualityTotals> {
  const sum = (column: string): string => `coalesce(sum(${column}::INTEGER), 0)::DOUBLE`;
  const { flags, ...sums } = await db.one<Sums>(`
    SELECT count(*)::DOUBLE AS conversations, ${sum('user_turns')} AS userTurns, ${sum('user_words')} AS userWords,
      ${sum('short_turns')} AS shortTurns, ${sum('thanks_turns')} AS thanksTurns,
      ${sum('assistant_turns')} AS assistantTurns, ${sum('assistant_words')} AS assistantWords,
      {${FLAG_NAMES.map((flag) => `${flag}: ${sum(flag)}`).join(', ')}} AS flags
    FROM ${table} WHERE withheld IS NULL`);
  const commonest = (column: string): Promise<Opening[]> =>
    db.all<Opening>(`
      SELECT words, count(*)::DOUBLE AS turns
      FROM (SELECT unnest(string_split(${column}, chr(10))) AS words FROM ${openingsTable} WHERE withheld IS NULL)
      WHERE words <> '' GROUP BY words HAVING turns > 1 ORDER BY turns DESC, words LIMIT 10`);
  return {
    ...sums,
    lexicalDiversity,
    userOpenings: await commonest('user_openings'),
    assistantOpenings: await commonest('assistant_openings'),
    flags,
  };
}

/** The totals as plain text. The openings are a model's words: escape them for the page that shows them. */
export function qualityRows(totals: QualityTotals): [label: string, value: string][] {
  const { userTurns, assistantTurns, conversations, lexicalDiversity } = totals;
  const mean = (sum: number, count: number): string => (count === 0 ? 'n/a' : (sum / count).toFixed(1));
  const share = (part: number, whole: number): string => (whole === 0 ? 'n/a' : formatShare(part, whole));
  const top = (openings: Opening[], whole: number): string =>
    openings
      .slice(0, 3)
      .map(({ words, turns }) => `“${words}” ${share(turns, whole)}`)
      .join(', ') || 'none repeats';
  return [
    ['Words in a user turn, on average', mean(totals.userWords, userTurns)],
    ['Words in an assistant turn, on average', mean(totals.assistantWords, assistantTurns)],
    [`User turns of up to ${SHORT_TURN_WORDS} words`, share(totals.shortTurns, userTurns)],
    ['User turns with thanks', share(totals.thanksTurns, userTurns)],
    [
      `Different words in ${formatCount(DIVERSITY_DRAW)} of the user's`,
      lexicalDiversity === null ? 'n/a' : formatCount(lexicalDiversity),
    ],
    ['Commonest user openings', top(totals.userOpenings, userTurns)],
    ['Commonest assistant openings', top(totals.assistantOpenings, assistantTurns)],
    ...FLAG_NAMES.map((flag): [string, string] => [
      FLAGS[flag],
      conversations === 0 ? 'n/a' : `${share(totals.flags[flag], conversations)} (${formatCount(totals.flags[flag])})`,
    ]),
  ];
}
