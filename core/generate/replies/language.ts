import { francAll } from 'franc-min';
import { anyOf, ownWords } from './prose.ts';

/**
 * Frequent words that tell a language from its neighbours, by ISO 639-3 code. Counting them takes a few microseconds,
 * and works on a single sentence, where a trigram model is slow and often wrong.
 */
const COMMON_WORDS = {
  eng: 'the and you that with this what how are can it your have not be does would about from there but which they should please thanks sorry why could',
  spa: 'el los las y es una con pero muy qué cómo puedo puedes puede eso esto gracias hay más también del lo siento tengo cuál cuánto usted hola',
  por: 'os não uma com você é são muito isso isto obrigado obrigada em ao também pode mais meu minha tenho desculpe olá',
  fra: 'les est une et vous pas pour avec dans qui ce cette sur merci peux être au aux mais suis quel quelle désolé bonjour',
  deu: 'und ist nicht ich das ein eine mit für auf wie sie kann zu auch danke bitte oder sind dabei leider mir ihnen',
  ita: 'che di è per sono della gli anche questo grazie più puoi perché cosa molto nel dispiace ciao',
  nld: 'het een van ik niet voor zijn dat ook maar hoe wat naar deze bedankt',
  swe: 'och att är inte jag för på som hur kan tack',
  pol: 'się jest nie że jak czy dla być może dziękuję oraz',
  tur: 've bir için bu nasıl ile çok daha değil teşekkürler',
  ind: 'yang dan untuk dengan tidak saya ini itu bagaimana adalah bisa',
  rus: 'и что это как вы если или спасибо можно могу чтобы очень есть его только этим',
  ukr: 'і що це як якщо або дякую можна щоб дуже є',
};
const LANGUAGES = Object.keys(COMMON_WORDS);

/** The lower case of each Latin and Cyrillic letter by its character code, and 0 for any other character. */
const LOWER_CASE = Uint16Array.from({ length: 0x500 }, (_, code) => {
  const character = String.fromCharCode(code);
  return /[\p{sc=Latin}\p{sc=Cyrillic}]/u.test(character) ? character.toLowerCase().charCodeAt(0) : 0;
});

/** Hashes of the words of a text. This runs on every conversation of a release, where making strings would be slow. */
function wordHashes(text: string): number[] {
  const hashes = [];
  for (let at = 0, hash = 0; at <= text.length; at++) {
    const code = at < text.length ? text.charCodeAt(at) : 0;
    const letter = code < LOWER_CASE.length ? (LOWER_CASE[code] as number) : 0;
    if (letter !== 0) hash = (Math.imul(hash, 0x01000193) + letter) & 0x3fffffff;
    else if (hash !== 0) {
      hashes.push(hash);
      hash = 0;
    }
  }
  return hashes;
}

const LANGUAGE_OF_WORD = new Map(
  Object.values(COMMON_WORDS).flatMap((words, language) => wordHashes(words).map((hash) => [hash, language])),
);

/** Scripts other than Latin and Cyrillic. Each is named by the main language that is written in it. */
const SCRIPTS = Object.entries({
  cmn: /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/gu,
  kor: /\p{sc=Hangul}/gu,
  arb: /\p{sc=Arabic}/gu,
  hin: /\p{sc=Devanagari}/gu,
  tha: /\p{sc=Thai}/gu,
  other: /(?![\p{sc=Latin}\p{sc=Cyrillic}\p{sc=Common}])\p{L}/gu,
});
const MAYBE_OTHER_SCRIPT = /[\u0370-\u03ff\u0530-\u1dff\u3040-\ud7af]/;

export interface LanguageGuess {
  /** An ISO 639-3 code, `other` for a script that is not listed here, or undefined if no common word was found. */
  language: string | undefined;
  /** How many common words of that language were found. In another script, every three letters count as one. */
  evidence: number;
  words: number;
}

/** A quick guess at the language of a short text. */
export function guessLanguage(text: string): LanguageGuess {
  const words = wordHashes(text);
  if (MAYBE_OTHER_SCRIPT.test(text)) {
    for (const [language, letter] of SCRIPTS) {
      const letters = text.match(letter)?.length ?? 0;
      // Product names and code are written in Latin letters in every language.
      if (letters < 2 || letters < words.length) continue;
      const isJapanese = language === 'cmn' && /[\p{sc=Hiragana}\p{sc=Katakana}]/u.test(text);
      return { language: isJapanese ? 'jpn' : language, evidence: letters / 3, words: words.length + letters / 3 };
    }
  }
  const guess: LanguageGuess = { language: undefined, evidence: 0, words: words.length };
  const counts = LANGUAGES.map(() => 0);
  for (const word of words) {
    const language = LANGUAGE_OF_WORD.get(word);
    if (language === undefined) continue;
    const evidence = (counts[language] = (counts[language] ?? 0) + 1);
    if (evidence > guess.evidence) [guess.language, guess.evidence] = [LANGUAGES[language], evidence];
  }
  return guess;
}

const ABOUT_LANGUAGES = anyOf(
  'transl|tradu[cizk]|übersetz|vertal|tłumacz|çevir|terjemah|перев[ео]д|переклад|翻译|翻譯|翻訳|訳し|번역|ترجم|अनुवाद|แปล|dịch',
  String.raw`\b(?:english|spanish|french|german|italian|portuguese|dutch|russian|chinese|mandarin|japanese|korean|arabic|hindi)\b`,
  'ingl[eéê]s|anglais|englis|engels|angielsk|ingilizce|inggris|español|français|deutsch|английск|англійськ|英语|英語|英文|中文|日本語|영어|อังกฤษ|tiếng anh|[إا]نجليزي|अंग्रेज',
);
const SAMPLE_LENGTH = 400;

/**
 * Whether `message` is clearly in a language that the user has not written in so far. A conversation about
 * translating or learning a language may switch freely, and so may a message that is too short to judge.
 */
export function leavesLanguage(message: string, userTurns: readonly string[]): boolean {
  if (userTurns.length === 0) return false;
  const sampleOf = (text: string): string => ownWords(text.slice(0, 4 * SAMPLE_LENGTH)).slice(0, SAMPLE_LENGTH);
  const text = sampleOf(message);
  const guess = guessLanguage(text);
  if (guess.words < 4) return false;
  // Nearly every message is in the language of the opening, and this settles it without the slower checks.
  if (userTurns.some((turn) => guessLanguage(sampleOf(turn)).language === guess.language)) return false;
  if ([message, ...userTurns].some((turn) => ABOUT_LANGUAGES.test(turn))) return false;

  const earlierText = userTurns.map(sampleOf).join('\n');
  const earlier = guessLanguage(earlierText);
  const [script, earlierScript] = [scriptOf(text, guess), scriptOf(earlierText, earlier)];
  if (script !== earlierScript) {
    // Latin letters with no common words are a command, a name or an error message. One word of the user's own
    // script shows that the rest is something they pasted.
    if (script === 'latin') return guess.evidence >= 2 && !/(?![\p{sc=Latin}\p{sc=Common}])\p{L}/u.test(text);
    return earlierScript !== 'latin' || earlier.evidence >= 1;
  }
  if (script === 'cmn') return guess.words >= 5 && earlier.words >= 4;
  if (script === 'cyrillic' && guess.language !== 'rus' && guess.language !== 'ukr') return false;
  if (guess.language === undefined || guess.evidence < 2 || guess.language === earlier.language) return false;
  if (earlier.evidence >= 2)
    return scoresPoorlyAs(guess.language, earlierText, 1) && scoresPoorlyAs(earlier.language ?? '', text, 1);
  // The user's language has few or none of the common words listed here, so the trigram model must be sure of it.
  const isLongEnough = earlier.words >= (earlier.evidence > 0 ? MIN_WORDS_FOR_TRIGRAMS / 2 : MIN_WORDS_FOR_TRIGRAMS);
  return isLongEnough && scoresPoorlyAs(guess.language, earlierText, 0.7);
}

function scriptOf(text: string, { language }: LanguageGuess): string {
  if (language !== undefined && !(language in COMMON_WORDS)) return language === 'jpn' ? 'cmn' : language;
  return /\p{sc=Cyrillic}{3}/u.test(text) ? 'cyrillic' : 'latin';
}

/** On fewer words than this, a trigram model often names the wrong language. */
const MIN_WORDS_FOR_TRIGRAMS = 8;

/** Whether a trigram model agrees that `text` is not in `language`, by scoring that below `share` of its best guess. */
function scoresPoorlyAs(language: string, text: string, share: number): boolean {
  return (new Map(francAll(text)).get(language) ?? 0) < share;
}
