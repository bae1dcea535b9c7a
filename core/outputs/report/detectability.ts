import { hash } from 'node:crypto';
import { aucOf, placementsBy, totalWeight, wilsonRange, type Observation, type Placement } from './auc.ts';
import type { FollowUp } from './follow-up-turns.ts';
import { fitLogisticRegression, type Example } from './logistic-regression.ts';
import { TURN_FEATURES } from './turn-features.ts';

/** A feature that differs between the two datasets by more than chance would explain. */
export interface Giveaway {
  feature: string;
  /** Whether `ours` and `theirs` are shares of turns (from 0 to 1) or mean amounts in a turn. */
  kind: 'share' | 'amount';
  ours: number;
  theirs: number;
  /** The AUC of this feature alone, from 0.5 to 1. */
  auc: number;
}

/** How well a classifier tells our follow-up turns from another dataset's. */
export interface Detectability {
  /** The cross-validated AUC: 0.5 is indistinguishable, and 1 is always told apart. Null with too few conversations. */
  auc: number | null;
  /** Its 95% range. */
  range: [low: number, high: number] | null;
  /** How much of each dataset had a counterpart in the other, and so was compared. */
  conversations: { ours: number; theirs: number };
  turns: { ours: number; theirs: number };
  /** The strongest first. */
  giveaways: Giveaway[];
}

export const MIN_CONVERSATIONS = 30;
const FOLDS = 5;
const REPEATS = 4;
/** Nearly 30 features are tested, so a difference of two standard errors would often be chance. */
const GIVEAWAY_STANDARD_ERRORS = 3.2;

type Matched = FollowUp & Observation;

/** Single turns are classified, and not whole conversations, so a conversation's length cannot give it away. */
export function detectability(ours: readonly FollowUp[], theirs: readonly FollowUp[]): Detectability {
  const matched = matchStrata(ours, theirs);
  const sides = [matched.filter((turn) => turn.isPositive), matched.filter((turn) => !turn.isPositive)] as const;
  const onEachSide = (count: (side: Matched[]) => number) => ({ ours: count(sides[0]), theirs: count(sides[1]) });
  const conversations = onEachSide((side) => new Set(side.map((turn) => turn.conversation)).size);
  const turns = onEachSide((side) => side.length);
  const matchedTurns = totalWeight(sides[0]);
  if (Math.min(conversations.ours, conversations.theirs, Math.round(matchedTurns)) < MIN_CONVERSATIONS) {
    return { auc: null, range: null, conversations, turns, giveaways: [] };
  }
  const { auc, variance } = aucOf(crossValidate(standardize(matched)));
  // DeLong's variance is for a fixed classifier. Here each turn both trains and tests, which can double it.
  const draws = variance > 1e-12 ? (auc * (1 - auc)) / (2 * variance) : Infinity;
  const range = wilsonRange(auc, Math.min(Math.max(draws, 1), matchedTurns));
  return { auc, range, conversations, turns, giveaways: giveawaysIn(...sides) };
}

/** The same measure between two halves of one dataset, which shows what chance alone gives. */
export function detectabilityOfHalves(turns: readonly FollowUp[]): Detectability {
  const first = new Set(shuffledConversations(turns, 'halves').filter((_, place) => place % 2 === 0));
  return detectability(
    turns.filter(({ conversation }) => first.has(conversation)),
    turns.filter(({ conversation }) => !first.has(conversation)),
  );
}

/** Weights the turns so that both sides have the same mix of languages and places. Turns with no counterpart go. */
function matchStrata(ours: readonly FollowUp[], theirs: readonly FollowUp[]): Matched[] {
  const theirStrata = Map.groupBy(theirs, ({ stratum }) => stratum);
  return [...Map.groupBy(ours, ({ stratum }) => stratum)].flatMap(([stratum, ourTurns]) => {
    const theirTurns = theirStrata.get(stratum);
    if (!theirTurns) return [];
    const shared = Math.min(ourTurns.length, theirTurns.length);
    return [
      ...ourTurns.map((turn) => ({ ...turn, isPositive: true, weight: shared / ourTurns.length })),
      ...theirTurns.map((turn) => ({ ...turn, isPositive: false, weight: shared / theirTurns.length })),
    ];
  });
}

function meanOf<T extends Observation>(turns: readonly T[], value: (turn: T) => number): number {
  return turns.reduce((sum, turn) => sum + turn.weight * value(turn), 0) / totalWeight(turns);
}

/** Takes logarithms, so that one pasted document does not outweigh the rest, and scales each feature to variance 1. */
function standardize(turns: readonly Matched[]): (Matched & Example)[] {
  const examples = turns.map((turn) => ({ ...turn, inputs: Float64Array.from(turn.features, Math.log1p) }));
  for (const at of TURN_FEATURES.keys()) {
    const mean = meanOf(examples, ({ inputs }) => inputs[at] as number);
    const deviation = Math.sqrt(meanOf(examples, ({ inputs }) => ((inputs[at] as number) - mean) ** 2));
    for (const { inputs } of examples) inputs[at] = deviation < 1e-9 ? 0 : ((inputs[at] as number) - mean) / deviation;
  }
  return examples;
}

function shuffledConversations(turns: readonly FollowUp[], seed: string): string[] {
  return [...new Set(turns.map(({ conversation }) => conversation))]
    .map((conversation) => ({ conversation, lot: hash('md5', `${seed}/${conversation}`) }))
    .toSorted((a, b) => (a.lot < b.lot ? -1 : 1))
    .map(({ conversation }) => conversation);
}

/** Turns are ranked only against others of their fold, because the scores of two classifiers are not comparable. */
function crossValidate(examples: readonly (Matched & Example)[]): Placement[] {
  const sides = [...Map.groupBy(examples, ({ isPositive }) => isPositive).values()];
  return Array.from({ length: REPEATS }, (_, repeat) => {
    const order = sides.flatMap((side) => shuffledConversations(side, String(repeat)));
    const foldOf = new Map(order.map((conversation, place) => [conversation, place % FOLDS]));
    return [...Map.groupBy(examples, ({ conversation }) => foldOf.get(conversation))].flatMap(([fold, heldOut]) => {
      const score = fitLogisticRegression(examples.filter(({ conversation }) => foldOf.get(conversation) !== fold));
      return placementsBy(heldOut, ({ inputs }) => score(inputs));
    });
  }).flat();
}

function giveawaysIn(ours: Matched[], theirs: Matched[]): Giveaway[] {
  return TURN_FEATURES.flatMap(({ label, kind }, at) => {
    const value = ({ features }: Matched): number => features[at] as number;
    const { auc, variance } = aucOf(placementsBy([...ours, ...theirs], value));
    const distance = Math.abs(auc - 0.5);
    if (distance < 0.01 || distance < GIVEAWAY_STANDARD_ERRORS * Math.sqrt(variance)) return [];
    return { feature: label, kind, ours: meanOf(ours, value), theirs: meanOf(theirs, value), auc: 0.5 + distance };
  }).toSorted((a, b) => b.auc - a.auc);
}
