import { shareRange, type Range } from '../../generate/run/projection.ts';
import type { Contender } from '../../generate/self-play/conversation.ts';
import { outcomeOf } from '../../generate/self-play/record-result.ts';
import type { HumanPair } from './human-pairs.ts';

/** A position bias is named only if it is this large, as a share of all pairs. A large sample proves even a harmless one. */
const MIN_POSITION_BIAS = 0.1;

export interface JudgedPair extends Pick<HumanPair, 'chosen' | 'rejected'> {
  /** The judge's choices with `chosen` shown first, and then with it shown second. `assistant` stands for `chosen`. */
  choices: (Contender | 'tie')[];
}

export interface Share {
  count: number;
  of: number;
  /** The share, with its 95% range. Absent if `of` is 0. */
  range?: Range;
}

export type Finding =
  | 'better_than_chance'
  | 'no_better_than_chance'
  | 'worse_than_chance'
  | 'prefers_first'
  | 'prefers_second'
  | 'prefers_longer';

export interface Figures {
  /** Pairs with the same winner in both orders. In a run, only these become preference pairs. */
  decided: Share;
  /** Of the decided pairs, those whose winner is the one that people chose. */
  agreement: Share;
  /** Pairs with a different winner in each order. */
  flips: Share;
  /** Pairs that were a tie in either order. */
  ties: Share;
  /** Of the pairs with a winner whose replies differ in length, those that the longer reply won. */
  longerWins: { judge: Share; people: Share };
  findings: Finding[];
}

export function figuresOf(pairs: JudgedPair[]): Figures {
  const has =
    (...outcomes: string[]) =>
    ({ choices }: JudgedPair): boolean =>
      outcomes.includes(outcomeOf(choices));
  const [isDecided, isAgreed] = [has('assistant', 'rival'), has('assistant')];
  const uneven = pairs.filter(({ chosen, rejected }) => chosen.length !== rejected.length);
  const isChosenLonger = ({ chosen, rejected }: JudgedPair): boolean => chosen.length > rejected.length;
  const agreement = shareOf(pairs.filter(isDecided), isAgreed);
  const judge = shareOf(uneven.filter(isDecided), (pair) => isAgreed(pair) === isChosenLonger(pair));
  const people = shareOf(uneven, isChosenLonger);
  const prefersLonger = judge.range && people.range && judge.range.low > Math.max(people.range.high, 0.5);
  return {
    decided: shareOf(pairs, isDecided),
    agreement,
    flips: shareOf(pairs, has('flip')),
    ties: shareOf(pairs, has('tie')),
    longerWins: { judge, people },
    findings: [againstChance(agreement), ...positionBias(pairs), ...(prefersLonger ? ['prefers_longer' as const] : [])],
  };
}

function shareOf<Item>(items: Item[], counts: (item: Item) => boolean): Share {
  const [count, of] = [items.filter(counts).length, items.length];
  return { count, of, range: of > 0 ? shareRange(count, of) : undefined };
}

function againstChance({ range }: Share): Finding {
  if (range && range.low > 0.5) return 'better_than_chance';
  return range && range.high < 0.5 ? 'worse_than_chance' : 'no_better_than_chance';
}

/** A judge that is merely inconsistent leans to the first reply as often as to the second, so this is a sign test. */
function positionBias(pairs: JudgedPair[]): Finding[] {
  const VOTE = { assistant: 1, tie: 0, rival: -1 };
  const leanings = pairs.map(({ choices: [asFirst = 'tie', asSecond = 'tie'] }) => VOTE[asFirst] - VOTE[asSecond]);
  const { count, of, range } = shareOf(leanings.filter(Boolean), (leaning) => leaning > 0);
  if (!range || Math.abs(2 * count - of) < MIN_POSITION_BIAS * pairs.length) return [];
  if (range.low > 0.5) return ['prefers_first'];
  return range.high < 0.5 ? ['prefers_second'] : [];
}
