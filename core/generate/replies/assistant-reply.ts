import { textFault, type Reading } from './faults.ts';

const OPENS_THINKING = /^\s*<(think|thinking)>/;
const THINKS_ALOUD =
  /^(?:(?:okay|ok|alright|hmm|so|first)[,.]? (?:so,? )?(?:let me see\. |let's see\. )?)?the user (?:is asking|is requesting|wants|asks|asked|has asked|just (?:said|asked))\b/i;

export interface AssistantContext {
  /** The texts of the earlier messages. */
  transcript: readonly string[];
  /** Whether the server sent reasoning in a field of its own. */
  thinkingApart: boolean;
  /** The assistant's system prompt. */
  system?: string | null;
  /** Whether the reply came with tool calls. It then needs no text. */
  callsTools?: boolean;
  /** Whether the request offered tools. */
  hasTools?: boolean;
}

/** The assistant's reply without its thinking. A reply that only mentions a think tag stays whole. */
export function readAssistantReply(content: string, context: AssistantContext): Reading {
  if (context.callsTools && content.trim() === '') return { content: '', done: false };
  const onTopic = context.transcript.some((text) => /<\/?think(ing)?>|\bthink(ing)?[ -](tag|token|block)/i.test(text));
  const answer = context.thinkingApart ? content : afterThinking(content, onTopic);
  if (answer === undefined) return { fault: 'leaked_reasoning' };
  // Indentation on the first line may be code, so only whole blank lines and a tokenizer's one space go.
  const text = answer.replace(/^(?:[ \t]*\r?\n)+|^ (?=\S)/, '').trimEnd();
  if (THINKS_ALOUD.test(text) && !context.transcript.some((earlier) => /\busers?\b/i.test(earlier))) {
    return { fault: 'leaked_reasoning' };
  }
  const fault = textFault(text);
  return fault ? { fault } : { content: text, done: false };
}

/** Undefined where thinking and answer cannot be told apart. */
function afterThinking(content: string, onTopic: boolean): string | undefined {
  const opened = OPENS_THINKING.exec(content)?.[1];
  const closing = `</${opened ?? 'think'}>`;
  const ends = tagsInProse(content, closing);
  const end = ends[0];
  if (opened) {
    if (end !== undefined) return onTopic && ends.length > 1 ? undefined : content.slice(end + closing.length);
    const plainEnd = content.indexOf(closing);
    if (plainEnd >= 0 && !onTopic) return content.slice(plainEnd + closing.length);
    return onTopic && /^\s*<\w+> /.test(content) ? content : undefined;
  }
  // Some templates put the opening tag in the prompt, so only the closing one arrives.
  if (end === undefined || content.lastIndexOf('<think>', end) >= 0) return content;
  return onTopic ? undefined : content.slice(end + closing.length);
}

/** Where `tag` stands as markup: not in code, not in quotes, and not as a word between spaces. */
function tagsInProse(content: string, tag: string): number[] {
  if (!content.includes(tag)) return [];
  const prose = content.replace(/```[^]*?```|`[^`\n]*`/g, (code) => '`'.repeat(code.length));
  const mention = (at: number): boolean =>
    /[ "'“‘(*]/.test(prose[at - 1] ?? '') &&
    /^(?:["'”’)*,.;:]| [a-z]|$)/.test(prose.slice(at + tag.length, at + tag.length + 2));
  return [...prose.matchAll(new RegExp(tag, 'g'))].map(({ index }) => index).filter((at) => !mention(at));
}
