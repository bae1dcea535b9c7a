import { counted, formatShare } from '../../format.ts';
import { MIN_CONVERSATIONS, type Detectability, type Giveaway } from './detectability.ts';

/** Our follow-up turns against those of one dataset given to `--compare`. */
export interface Realism extends Detectability {
  /** The other dataset's name. */
  name: string;
  /** The same measure between two halves of the other dataset. It should be about 0.5. */
  halves: Detectability;
}

export interface RealismText {
  headline: string;
  notes: string[];
  /** A header, then one row for each giveaway. Empty if there is none. */
  table: string[][];
}

const MAX_GIVEAWAYS = 8;

/** The wording that the page and the terminal share. */
export function realismText(realism: Realism): RealismText {
  const { name, turns, conversations, giveaways, halves } = realism;
  const size = (side: 'ours' | 'theirs'): string =>
    `${counted(turns[side], 'turn')} in ${counted(conversations[side], 'conversation')}`;
  const rows = giveaways
    .slice(0, MAX_GIVEAWAYS)
    .map((giveaway) => [
      giveaway.feature,
      meanText(giveaway, 'ours'),
      meanText(giveaway, 'theirs'),
      giveaway.auc.toFixed(2),
    ]);
  return {
    headline: `Telling our user turns from those of ${name}: ${aucText(realism)}`,
    notes: [
      realism.auc === null
        ? `Each side needs ${MIN_CONVERSATIONS} conversations with a follow-up turn in the same language and at the same place.`
        : '0.5 means that a classifier cannot tell them apart, and 1 that it always can.',
      `Compared: ${size('ours')} of ours, and ${size('theirs')} of ${name}.`,
      `Two halves of ${name}, as a control: ${aucText(halves)}.`,
    ],
    table: rows.length === 0 ? [] : [['What gives them away', 'Ours', name, 'AUC alone'], ...rows],
  };
}

function aucText({ auc, range }: Detectability): string {
  if (auc === null || range === null) return 'too few conversations';
  return `AUC ${auc.toFixed(2)} (95% range ${range[0].toFixed(2)} to ${range[1].toFixed(2)})`;
}

function meanText(giveaway: Giveaway, side: 'ours' | 'theirs'): string {
  return giveaway.kind === 'share' ? formatShare(giveaway[side], 1) : giveaway[side].toFixed(1);
}
