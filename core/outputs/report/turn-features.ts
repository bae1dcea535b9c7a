import { SHORT_TURN_WORDS } from '../../generate/quality/flags.ts';
import { asks, thanks } from '../../generate/quality/phrases.ts';

interface Feature {
  label: string;
  /** A `share` is 0 or 1 for each turn, so its mean is the share of turns that have it. */
  kind: 'share' | 'amount';
  of: (text: string, words: string[]) => number;
}

const LONG_TURN_WORDS = 50;

const share = (label: string, test: (text: string, words: string[]) => boolean): Feature => ({
  label,
  kind: 'share',
  of: (text, words) => Number(test(text, words)),
});
const matching = (label: string, pattern: RegExp): Feature => share(label, (text) => pattern.test(text));
const amount = (label: string, of: Feature['of']): Feature => ({ label, kind: 'amount', of });

const sentenceCount = (text: string): number => 1 + (text.match(/[.!?]\s+(?=\S)|[。！？](?=.)/gu)?.length ?? 0);
const per100Words = (text: string, words: string[], pattern: RegExp): number =>
  (100 * (text.match(pattern)?.length ?? 0)) / Math.max(1, words.length);

/**
 * What the classifier sees of a user turn. These describe how the turn is written and never its subject, because two
 * datasets nearly always differ in subject. Most patterns with words in them know only English.
 */
export const TURN_FEATURES: readonly Feature[] = [
  amount('Words', (_, words) => words.length),
  amount('Sentences', sentenceCount),
  amount('Words in a sentence', (text, words) => words.length / sentenceCount(text)),
  amount('Letters in a word', (_, words) => words.join('').length / Math.max(1, words.length)),
  amount('Commas in 100 words', (text, words) => per100Words(text, words, /[,，、،]/g)),
  amount('"I", "me" or "my" in 100 words', (text, words) => per100Words(text, words, /\b(?:i|me|my)\b/gi)),
  share(`Has up to ${SHORT_TURN_WORDS} words`, (_, words) => words.length <= SHORT_TURN_WORDS),
  share(`Has over ${LONG_TURN_WORDS} words`, (_, words) => words.length > LONG_TURN_WORDS),
  share('Asks a question', (text) => asks(text)),
  share('Says thanks', (text) => thanks(text)),
  matching('Starts in lower case', /^\p{Ll}/u),
  matching('Ends without punctuation', /[\p{L}\p{N}]$/u),
  matching('Has an exclamation mark', /[!！]/),
  matching('Has a long dash or a semicolon', /[—–;]/),
  matching('Has curly quotes', /[‘’“”]/),
  matching('Has a line break', /\n/),
  matching('Has a list, a heading or bold text', /^(?:[-*•]|\d{1,2}[.)]|#{1,4}) |\*\*/m),
  matching('Has a digit', /\p{Nd}/u),
  matching('Has an emoji', /\p{Emoji_Presentation}/u),
  matching('Has a contraction', /\p{L}['’](?:m|t|re|ve|ll|d)\b/iu),
  matching('Has loose spacing or doubled punctuation', /\S {2}\S|\p{L} [,.?!]|[?!]{2}|\.\./u),
  matching(
    'Has chat spelling, such as "u" or "dont"',
    /\b(?:[iu](?= )|(?i:im|ur|pls|plz|idk|lol|dont|cant|whats|thats))\b/,
  ),
  matching('Says please or sorry', /\b(?:please|sorry|apologi[sz]e)\b/i),
  matching('Asks with "can you" or "could you"', /\b(?:can|could|would) you\b/i),
  matching('Hedges', /\b(?:maybe|perhaps|i think|i guess|not sure|wondering|might)\b/i),
  matching('Praises the reply', /\b(?:helpful|great|perfect|awesome|excellent|interesting|makes sense|sounds good)\b/i),
  matching(
    'Opens by acknowledging the reply',
    /^(?:ok(?:ay)?|oh|ah|wow|got it|i see|yes|yeah|sure|that['’]s|that is)\b/i,
  ),
  matching('Objects or corrects', /^(?:no|but|wait)\b|\b(?:wrong|incorrect|not what i|(?:doesn|didn)['’]?t work)\b/i),
];

const segmenter = new Intl.Segmenter('en', { granularity: 'word' });

/** A turn's value for each of `TURN_FEATURES`. */
export function featuresOf(turn: string): number[] {
  const text = turn.trim();
  const words = [...segmenter.segment(text)].filter(({ isWordLike }) => isWordLike).map(({ segment }) => segment);
  return TURN_FEATURES.map((feature) => feature.of(text, words));
}
