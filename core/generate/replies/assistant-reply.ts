import { textFault, type Reading } from './faults.ts';
import { containsLoop } from './loops.ts';
import { separateReasoning } from './reasoning.ts';
import { stripAssistantHeader, writesUserTurn } from './speakers.ts';
import { stripTemplateMarkers } from './template-markers.ts';
import { hasToolCallAsText } from './tool-call-text.ts';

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

const PLANS_ALOUD = /^we need to [^\n]{0,120}\bthe user\b/i;
const THINKS_ALOUD =
  /^(?:(?:okay|ok|alright|hmm|so|first)[,.]? (?:so,? )?(?:let me see\. |let's see\. )?)?the user (?:is asking|is requesting|wants|asks|asked|has asked|just (?:said|asked))\b/i;

/**
 * Separates the assistant's answer from its reasoning and from the chat template, or says why it must be asked for
 * again. Anything that the conversation asked for is left as it is.
 */
export function readAssistantReply(content: string, context: AssistantContext): Reading {
  const { transcript, system, hasTools = false } = context;
  const earlier = system ? [system, ...transcript] : transcript;
  const callFault = { fault: hasTools ? 'tool_call_as_text' : 'unexpected_tool_call' } as const;

  // If the server has already taken the reasoning out, tags that the conversation is about belong to the answer.
  const isWhole =
    context.thinkingApart && content.includes('think') && earlier.some((text) => /<think|think[ -]tag/i.test(text));
  const separated = isWhole ? { answer: content, reasoningText: undefined } : separateAfterHeader(content, earlier);
  if (hasToolCallAsText(separated?.answer ?? content, transcript, hasTools)) return callFault;
  if (!separated) return { fault: 'leaked_reasoning' };
  const unmarked = stripTemplateMarkers(separated.answer, earlier);
  if (unmarked === undefined) return { fault: 'template_marker' };
  const text = stripAssistantHeader(trim(unmarked), earlier);

  const fault = textFault(text);
  if (fault && !(fault === 'blank' && context.callsTools)) return { fault };
  if (
    (THINKS_ALOUD.test(text) || PLANS_ALOUD.test(text)) &&
    !transcript.some((message) => /\busers?\b/i.test(message))
  ) {
    return { fault: 'leaked_reasoning' };
  }
  if (writesUserTurn(text, transcript)) return { fault: 'both_sides' };
  if (containsLoop(text, transcript)) return { fault: 'runaway' };
  const { reasoningText } = separated;
  return { content: fault ? '' : text, done: false, ...(reasoningText && { reasoningText }) };
}

/** A template's header, such as `<|im_start|>assistant`, may come before the reasoning. */
function separateAfterHeader(content: string, earlier: readonly string[]): ReturnType<typeof separateReasoning> {
  const header =
    /^\s*(?:<[^<>\s]{1,30}>)?(?:assistant|model)(?:<[^<>\s]{1,30}>)?\s*\n(?=[<[◁])/.exec(content)?.[0] ?? '';
  const separated = separateReasoning(content.slice(header.length), earlier);
  return separated && !separated.reasoningText && separated.answer.length + header.length === content.length
    ? { answer: content, reasoningText: undefined }
    : separated;
}

/** Indentation on the first line may be code, so only whole blank lines and a tokenizer's single space are removed. */
function trim(text: string): string {
  const indent = text.slice(0, text.length - text.trimStart().length);
  const firstLine = text.slice(indent.lastIndexOf('\n') + 1);
  return firstLine.replace(/^ (?=\S)/, '').trimEnd();
}
