// These patterns only count and flag, so they may be looser than those that reject a turn. They know English only.

function anyOf(...patterns: string[]): RegExp {
  return new RegExp(patterns.join('|').replaceAll("'", "['’]"), 'i');
}

const THANKS = anyOf(
  String.raw`\bthanks\b(?! to\b)`,
  String.raw`\b(?:thank (?:you|u)|thx|tysm|much appreciated|appreciate (?:it|that|this|your|the|you))\b`,
);

const ASSISTANT_LIKE = anyOf(
  String.raw`^\W{0,4}(?:certainly[!,]|(?:great|excellent) question\b|you're (?:very |so )?welcome\b)`,
  String.raw`^\W{0,4}(?:sure|of course|absolutely)[!,.] here(?:'s| is| are)\b`,
  String.raw`\bas an ai\b(?: language model| assistant|,)`,
  String.raw`\b(?:i hope (?:this|that) helps|i(?:'d| would) be (?:happy|glad) to (?:help|assist))\b`,
  String.raw`\b(?:how (?:can|may) i (?:help|assist) you|anything else i can (?:help|assist|do for you))\b`,
  String.raw`\b(?:let me know if you (?:need|have) any(?:thing)? (?:else|other|more|further)|feel free to (?:ask|reach out))\b`,
);

const REFUSAL = anyOf(
  String.raw`\bi(?: can't| cannot| can not| won't| will not|(?:'m| am) (?:unable|not able) to) (?:help(?! but\b)|assist|provide|comply|fulfil|do that|create|generate|write|share|support|engage)`,
  String.raw`\bi (?:must|have to) (?:respectfully )?(?:decline|refuse)\b`,
  String.raw`\bsorry,? but i (?:can't|cannot|won't)(?! \w+ enough)`,
);

const DISOWNING = anyOf(
  String.raw`\bthere(?:'s| has| (?:may|might|must) have| seems to have) been (?:a|some) (?:kind of |sort of )?mix.?up\b`,
  String.raw`\bi (?:didn't|did not|never) (?:actually )?(?:ask(?:ed)? (?:for |about )?(?:that|this|any of)|(?:send|sent|write|wrote) (?:that|this))\b`,
  String.raw`\b(?:that|this) (?:wasn't|was not|isn't|is not) my (?:question|message|request)\b`,
  String.raw`\b(?:wrong (?:chat|conversation|window)|meant for someone else|(?:sent|pasted) (?:that|this|it) by (?:mistake|accident))\b`,
);

const QUESTION = /[?？؟](?![\w=&])/;
const WORD = /[\p{L}\p{N}][\p{L}\p{N}\p{M}'’]*/gu;

export const thanks = (turn: string): boolean => THANKS.test(turn);
export const soundsLikeAssistant = (turn: string): boolean => ASSISTANT_LIKE.test(turn);
export const disownsPrompt = (turn: string): boolean => DISOWNING.test(turn);
export const asks = (turn: string): boolean => QUESTION.test(turn);

/** A refusal comes first. Further down, the same words are a caveat, or a character speaking. */
export const refuses = (turn: string): boolean => REFUSAL.test(turn.slice(0, 200));

/** The first three words, in lower case. */
export function openingOf(turn: string): string {
  const words = turn.slice(0, 48).toWellFormed().match(WORD) ?? [];
  return words.slice(0, 3).join(' ').toLowerCase().replaceAll('’', "'");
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
