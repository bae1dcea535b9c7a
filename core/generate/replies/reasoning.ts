import { anyOf, isIntroduced, isMention, maskCode } from './prose.ts';

export interface Separated {
  answer: string;
  reasoningText: string | undefined;
}

/** A tag in any of the brackets that model families use: `<x>`, `<|x|>`, `<|x>`, `<x|>`, `[X]` or `◁x▷`. */
const TAG =
  /<[|｜]?\/?[\p{L}][\p{L}\d:▁_-]{0,40}[|｜]?>|\[\/?[A-Z][A-Z_ ]{2,30}\]|\[\/?(?:think|thinking|thought|reasoning)\](?!\()|◁\/?\w{1,30}▷|【\/?思考】/gu;
const LEADING_TAG = new RegExp(`^\\s*(${TAG.source})`, 'u');
/** Servers and templates add tags with these names. Nobody has to ask for them. */
const THINKING = /(?:^|_)(?:think(?:ing)?|thoughts?|reasoning|思考)(?:_(?:process|trace|content))?$/;
/** These names mean reasoning too, but they could also be an element of a document that the user asked for. */
const DELIBERATION = /reason|analy|reflect|scratch|monolog|deliberat|ponder|inner|internal|^cot$|^plan(?:ning)?$/i;
const OPENS = /(?<![a-z])(?:begin|start|prefix)(?![a-z])/i;
const CLOSES = /\/|^<[^|｜]+[|｜]>$|(?<![a-z])(?:end|stop|suffix)(?![a-z])/i;
const ANSWER_NAME = /^(?:final|answer|response|solution|output|result|reply)/;
const FORMATTING_NAME =
  /^(?:.{1,2}|div|span|pre|code|html|head|body|title|style|script|strong|center|small|mark|label|button|summary|blockquote|quote|url|img|svg|math|sub|sup|del|ins|kbd)$/;
const ASKS_FOR_MARKUP = /(?:x|ht|ss|xa)ml|bbcode|\btags?\b|markup|标签|タグ|<\/\w+>/i;

/** Reasoning between markers that are not a pair of tags: how it opens, and what comes just before the answer. */
const SECTIONS: [opens: RegExp, closes: RegExp][] = [
  // Channels, as gpt-oss writes them. A server that removes the special tokens leaves their names run together.
  [
    /^(?:<\|start\|>)?(?:assistant)?<\|channel\|>(?:analysis|commentary)<\|message\|>/,
    /(?:<\|end\|>\s*)?(?:<\|start\|>assistant)?<\|channel\|>final ?(?:<\|constrain\|>\w+)?<\|message\|>/,
  ],
  [/^(?:assistant)?analysis(?=\p{Lu}[\p{Ll}'’]* |[^]*assistant\s?final)/u, /assistant\s?final/],
  [/^<\|channel\|?>(?:thought|thinking|analysis|reasoning)\b/, /<channel\|>|<\|?\/channel\|?>/],
  [/^```(?:think|thinking|thought|reasoning)\n/, /\n```/],
  [/^<details[^<>]*>\s*<summary>\s*(?:think|thought|reasoning)[^<]*<\/summary>/i, /<\/details>/],
  [/^Thinking\.\.\.\n/, /\.\.\.done thinking\./],
  [/^(?:Here(?: is|'s) (?:my thought|a thinking)|Thinking) process:/i, /Here is my response:|<\/think>/i],
];
const FINAL_CHANNEL =
  /^(?:(?:<\|start\|>)?(?:assistant)?<\|channel\|>final ?(?:<\|constrain\|>\w+)?<\|message\|>|assistantfinal|final(?=[A-Z][a-z']*,? (?!is |=)))/;
const BARE_FINAL_CHANNEL = /(?<=[.!?。])assistantfinal/;
const ABOUT_SECTIONS = anyOf(
  '<\\|channel|assistantfinal|<details|\\bfinal(?!ly|e|i[sz])[a-z]',
  '\\b(?:thought|thinking) process',
);

/**
 * Splits a reply of any role into its reasoning and its answer. It returns undefined if the reply holds reasoning
 * that cannot be told from the answer. Markup that the `earlier` messages asked for is part of the answer.
 */
export function separateReasoning(content: string, earlier: readonly string[] = []): Separated | undefined {
  const thoughts: string[] = [];
  let answer = content;
  // Some models think in several blocks, one after another.
  for (let block = 0; block < 8; block++) {
    const split =
      splitSection(answer, earlier) ?? splitLeadingTag(answer, earlier) ?? splitAtClosingTag(answer, earlier);
    if (split === 'inseparable') return undefined;
    if (!split) break;
    thoughts.push(split.reasoning.trim());
    answer = split.rest;
  }
  if (thoughts.length === 0) return { answer, reasoningText: undefined };
  return { answer: unwrapAnswer(answer, earlier), reasoningText: thoughts.join('\n\n').trim() || undefined };
}

type Split = { reasoning: string; rest: string } | 'inseparable' | undefined;

function splitAround(text: string, from: number, closing: RegExpExecArray | null | undefined): Split {
  if (!closing) return 'inseparable';
  return { reasoning: text.slice(from, closing.index), rest: text.slice(closing.index + closing[0].length) };
}

function splitSection(content: string, earlier: readonly string[]): Split {
  const text = content.trimStart();
  const isOnTopic = (): boolean => earlier.some((message) => ABOUT_SECTIONS.test(message));
  for (const [opens, closes] of SECTIONS) {
    const opening = opens.exec(text)?.[0];
    if (opening !== undefined) return isOnTopic() ? undefined : splitAround(text, opening.length, closes.exec(text));
  }
  const final =
    FINAL_CHANNEL.exec(text) ?? (text.includes('assistantfinal') && BARE_FINAL_CHANNEL.exec(maskCode(text)));
  return final && !isOnTopic() ? splitAround(text, 0, final) : undefined;
}

/** What an opening tag and its closing tag have in common: `<|begin_of_thought|>` and `</thought>` both give "thought". */
function nameOf(tag: string): string {
  const words = tag.toLowerCase().match(/[\p{L}\d]+/gu) ?? [];
  return words.filter((word) => !/^(?:begin|start|prefix|end|stop|suffix|of)$/.test(word)).join('_');
}

function tagsIn(text: string): RegExpExecArray[] {
  return [...text.matchAll(TAG)];
}

function splitLeadingTag(content: string, earlier: readonly string[]): Split {
  const [opening, tag] = LEADING_TAG.exec(content) ?? [];
  if (!opening || !tag || CLOSES.test(tag)) return undefined;
  const name = nameOf(tag);
  const closesIt = (found: RegExpExecArray): boolean =>
    found.index >= opening.length && nameOf(found[0]) === name && CLOSES.test(found[0]);
  // Reasoning may discuss its own closing tag, or leave a backtick open that hides the real one.
  const inProse = tagsIn(maskCode(content)).filter((found) => closesIt(found) && !isMention(content, found));
  const closing = inProse[0] ?? tagsIn(content).find(closesIt);
  const rest = closing ? content.slice(closing.index + closing[0].length).trim() : '';
  const wantsMarkup = earlier.some((message) => ASKS_FOR_MARKUP.test(message));

  if (THINKING.test(name)) {
    if (isRequested(name, earlier)) return undefined;
    const isPartOfDocument = closing && (rest === '' || /^<(?:answer|final|response|result|conclusion)/.test(rest));
    if (wantsMarkup && name !== 'think' && isPartOfDocument) return undefined;
    const startsSentence = /^ \p{Ll}/u.test(content.slice(opening.length, opening.length + 2));
    if (startsSentence && inProse.length === 0 && isDiscussed(name, earlier)) return undefined;
    return splitAround(content, opening.length, closing);
  }
  if (wantsMarkup || !closing || earlier.some((message) => message.toLowerCase().includes(name))) return undefined;
  if (DELIBERATION.test(name)) return splitAround(content, opening.length, closing);

  // An unknown tag around plain sentences, with an untagged answer after it, has the form of reasoning. It may be
  // something else, so the reply is asked for again rather than cut.
  const inside = content.slice(opening.length, closing.index);
  const isAside = /\S \S|[。，]/.test(inside) && tagsIn(inside).length === 0 && rest !== '' && !LEADING_TAG.test(rest);
  return isAside && !ANSWER_NAME.test(name) && !FORMATTING_NAME.test(name) ? 'inseparable' : undefined;
}

/** Some templates put the opening tag in the prompt, so that only the closing one arrives. */
function splitAtClosingTag(content: string, earlier: readonly string[]): Split {
  if (!/[<[◁【]/.test(content) || !/think|thought|reasoning|思考/i.test(content)) return undefined;
  const tags = tagsIn(maskCode(content)).filter((tag) => !isMention(content, tag));
  const first = tags.find(([tag]) => THINKING.test(nameOf(tag)));
  if (!first) return undefined;
  const name = nameOf(first[0]);
  if (isRequested(name, earlier)) return undefined;
  if (CLOSES.test(first[0])) {
    const wasOpened = tagsIn(content.slice(0, first.index)).some(([tag]) => nameOf(tag) === name && !CLOSES.test(tag));
    const endsSentence = /\p{Ll} $/u.test(content.slice(0, first.index).slice(-2)) && content.endsWith(first[0]);
    const hasAttributes = content.slice(0, first.index).includes(`<${name} `);
    return wasOpened || endsSentence || hasAttributes ? undefined : splitAround(content, 0, first);
  }
  // A block in the middle of a reply is reasoning, unless it is an example or a part of a larger document.
  const isExample =
    first !== tags[0] ||
    content.trimStart().startsWith(first[0]) ||
    isIntroduced(content, first.index) ||
    isDiscussed(name, earlier);
  const isBlock = OPENS.test(first[0]) || tags.some(([tag]) => nameOf(tag) === name && CLOSES.test(tag));
  return isBlock && !isExample ? 'inseparable' : undefined;
}

/** Matches the tag itself, or words such as "thinking tags". */
function mentionOf(name: string): string {
  const words = name.split('_').join('.');
  return String.raw`(?:[<\[◁]\|?/?${words}\|?[>\]▷]|\b${words}(?: (?:and|or) \w+)?(?: xml)?[ -](?:tag|token|block|element))`;
}

function isDiscussed(name: string, earlier: readonly string[]): boolean {
  const mention = new RegExp(mentionOf(name), 'i');
  return earlier.some((message) => mention.test(message));
}

/** Reasoning models write `<think>` whatever the topic is, so a question about that tag is not a request for it. */
function isRequested(name: string, earlier: readonly string[]): boolean {
  if (name !== 'think') return isDiscussed(name, earlier);
  const request = new RegExp(
    String.raw`\b(?:in|inside|within|between|use|using|wrap|enclose|format|example)\b[^.?!\n]{0,30}${mentionOf(name)}(?![^.!\n]{0,80}\?)|<think>[^<]{0,200}</think>\s*<answer>`,
    'i',
  );
  return earlier.some((message) => request.test(message));
}

/** Some families follow their reasoning with the answer in a pair of tags of its own. */
function unwrapAnswer(answer: string, earlier: readonly string[]): string {
  const [opening, tag] = LEADING_TAG.exec(answer) ?? [];
  const name = nameOf(tag ?? '');
  if (!opening || !ANSWER_NAME.test(name)) return answer;
  if (isDiscussed(name, earlier) || earlier.some((message) => /xml/i.test(message))) return answer;
  const closing = tagsIn(answer).findLast((found) => nameOf(found[0]) === name && CLOSES.test(found[0]));
  if (!closing) return answer.slice(opening.length);
  return answer.slice(opening.length, closing.index) + answer.slice(closing.index + closing[0].length);
}
