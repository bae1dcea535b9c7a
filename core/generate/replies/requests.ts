import { anyOf, ownWords } from './prose.ts';

/** A question mark of any script, unless it is a part of a URL's query. Greek writes one as a semicolon. */
const QUESTION_MARK = /[?？؟՞፧](?![\w=&])|¿|[α-ωά-ώ][;\u037e]/;
/** These expect no answer. */
const RHETORICAL = /\b(?:who knew|who would have thought|why not|what more could I ask(?: for)?)[?!]+/gi;

const SENTENCE_START = String.raw`(?:^|[.!,;:\n] ?)(?:(?:ok(?:ay)?|yes|yeah|sure|great|thanks|and|but|so|now|then|also|just|please|pls) ){0,3}`;
const ASKS_IN_WORDS = anyOf(
  // A question that was typed without its question mark.
  String.raw`${SENTENCE_START}(?:(?:how|what|why|where|when|which|who)(?: (?:long|much|many|often))?(?: (?:do|does|did|is|are|can|should|would|about|if)|'s)|(?:can|could|would|will) (?:you|u)|(?:can|should) i|is (?:it|there|that)|are there|does (?:it|that|this))\b`,
  // An instruction.
  String.raw`${SENTENCE_START}(?:go ahead|go on|continue|do (?:it|that|so)|try again|(?:give|show|tell|send|help) me|(?:re)?write|draft|make (?:it|me|that|this|them|the|a)|add|remove|change|fix|shorten|explain|translate|summari[sz]e|list|cancel|refund)\b(?! (?:is|was|works?|worked|looks|received)\b)`,
  String.raw`\b(?:yes,? please|please do|i(?:'d| would) like (?:you to|to (?:see|know|hear))|i (?:want|need) you to)\b`,
  String.raw`\b(?:por favor|s'il (?:te|vous) pla[iî]t|per favore|kannst du|können sie|bitte (?:schreib|mach|gib|zeig|erklär|schick))|пожалуйста`,
  String.raw`[吗嗎呢][。\s]{0,2}$|请(?:帮|给|写|再|告诉|问)|帮我|(?:です|ます|ません)か|ください|해 ?주세요|(?:ไหม|มั้ย|อย่างไร|ยังไง)(?:ครับ|คะ)?(?:\s|$)`,
);

export const hasQuestionMark = (text: string): boolean => QUESTION_MARK.test(text);

/** Whether a user's message asks a question or gives an instruction, and so needs an answer. */
export function asksForSomething(message: string): boolean {
  const text = ownWords(message).replace(RHETORICAL, '');
  return hasQuestionMark(text) || ASKS_IN_WORDS.test(text);
}
