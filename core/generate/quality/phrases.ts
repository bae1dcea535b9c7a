import { speaksAsAssistantInOtherLanguage } from '../replies/assistant-voice.ts';
import { guessLanguage, type LanguageGuess } from '../replies/language.ts';
import { anyOf } from '../replies/prose.ts';
import { ENGLISH, OTHER_LANGUAGES, READABLE_LANGUAGES, type PhrasePatterns } from './phrase-patterns.ts';

export { hasQuestionMark as asks } from '../replies/requests.ts';

export type Phrases = Record<'thanks' | 'soundsLikeAssistant' | 'refuses' | 'disownsPrompt', (turn: string) => boolean>;

/** A refusal comes first. Further down, the same words are a caveat, or a character speaking. */
const REFUSAL_WITHIN = 200;
/** A longer reply that begins "As an AI, I have no opinion" goes on to answer anyway. */
const MAX_NON_ANSWER_LENGTH = 600;

function compile(...languages: PhrasePatterns[]): Phrases {
  const pattern = (kind: keyof PhrasePatterns): RegExp => anyOf(...languages.flatMap((language) => language[kind]));
  const [thanks, assistantLike, disowning] = [pattern('thanks'), pattern('assistantLike'), pattern('disowning')];
  const [refusal, aiDisclaimer, handOver] = [pattern('refusal'), pattern('aiDisclaimer'), pattern('handOver')];
  const isMultilingual = languages.length > 1;
  return {
    thanks: (turn) => thanks.test(turn),
    soundsLikeAssistant: (turn) =>
      assistantLike.test(turn) || (isMultilingual && speaksAsAssistantInOtherLanguage(turn)),
    disownsPrompt: (turn) => disowning.test(turn),
    refuses: (turn) => {
      const start = turn.slice(0, REFUSAL_WITHIN);
      const declines = refusal.test(start) || (turn.length <= MAX_NON_ANSWER_LENGTH && aiDisclaimer.test(start));
      return declines && !handOver.test(turn.slice(0, 2 * REFUSAL_WITHIN));
    },
  };
}

const IN_ENGLISH = compile(ENGLISH);
const IN_ANY_LANGUAGE = compile(ENGLISH, OTHER_LANGUAGES);
export const { thanks } = IN_ANY_LANGUAGE;

const SAMPLE_LENGTH = 160;
/** A text with fewer words may have no common word of its language just by chance. */
const MIN_WORDS_TO_JUDGE = 12;

/** In a longer text, a single common word may be a name, or a word of some other language. */
const isTelling = ({ evidence, words }: LanguageGuess): boolean =>
  evidence >= 2 || (evidence > 0 && words < MIN_WORDS_TO_JUDGE);

/**
 * Chooses the patterns for a conversation from a turn of each side, and says whether they can read its language.
 * English gets its own patterns alone, because that is several times faster.
 */
export function phrasesFor(...turns: (string | null | undefined)[]): { phrases: Phrases; isReadable: boolean } {
  const guesses = turns.map((turn) => guessLanguage(turn?.slice(0, SAMPLE_LENGTH) ?? ''));
  const best = guesses.reduce((a, b) => (b.evidence > a.evidence ? b : a));
  const words = guesses.reduce((sum, guess) => sum + guess.words, 0);
  const isKnown = best.language === 'eng' || guesses.some(isTelling);
  const isReadable = isKnown ? READABLE_LANGUAGES.has(best.language ?? '') : words < MIN_WORDS_TO_JUDGE;
  const isForeign = guesses.some((guess) => isTelling(guess) && guess.language !== 'eng');
  return { phrases: isForeign || words < MIN_WORDS_TO_JUDGE ? IN_ANY_LANGUAGE : IN_ENGLISH, isReadable };
}

/** Most turns start this way, and it is much faster to match than Unicode letters are. */
const THREE_PLAIN_WORDS = /^[a-z]{1,15} [a-z]{1,15} [a-z]{1,15}(?=[ ,.])/i;
const WORD = /[\p{L}\p{N}][\p{L}\p{N}\p{M}'’]*/gu;

/** The first three words, in lower case. */
export function firstWords(turn: string): string {
  const words = THREE_PLAIN_WORDS.exec(turn) ?? (turn.slice(0, 48).toWellFormed().match(WORD) ?? []).slice(0, 3);
  return words.join(' ').toLowerCase().replaceAll('’', "'");
}

const INTRODUCTION = /(?:\b(?:i['’]m|i am|name is|name['’]s|this is|call me|hi|hello|dear|thanks),? |[\n—–-] ?)$/i;

/** The full name anywhere; the first name only where it is used as one, since Will and Grace are also words. */
export function usesName(turn: string, name: string): boolean {
  const [first = name] = name.split(' ');
  for (let at = turn.indexOf(first); at >= 0; at = turn.indexOf(first, at + first.length)) {
    const next = turn.charAt(at + first.length);
    if (/[\p{L}\p{N}]/u.test(next)) continue;
    if (first !== name && turn.startsWith(name, at)) return true;
    if (at === 0 && next === ':') return true;
    const lead = INTRODUCTION.exec(turn.slice(Math.max(0, at - 12), at))?.[0];
    // After a dash or a line break it is a signature only if nothing follows.
    if (lead !== undefined && (/\w/.test(lead) || at + first.length >= turn.length - 1)) return true;
  }
  return false;
}
