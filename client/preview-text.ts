import { counted, formatCount, formatUsd } from '../core/format.ts';
import type { Range } from '../core/generate/run/projection.ts';
import { messagesOf } from '../core/generate/self-play/next-step.ts';
import type { Turn } from '../core/generate/self-play/turn.ts';
import type { Preview, PreviewedConversation } from './preview.ts';

/** Indented, so that a message cannot pass for a label. */
function labelled(label: string, text: string): string {
  return `${label}\n${text.replace(/^(?=.)/gm, '    ')}`;
}

/** A conversation as far as it has got. Blocks are only ever added at the end. */
export function conversationBlocks(conversation: PreviewedConversation): string[] {
  const { promptId, script, verdict, ending, withheld } = conversation;
  const scores = verdict?.scores.map(({ name, score }) => `${name} ${score}`).join(', ');
  return [
    labelled(`=== ${promptId}\nPersona:`, script.profile),
    script.history?.length === 0 && labelled('Brief, which only the persona sees:', excerpt(script.prompt)),
    ...messagesOf(conversation).map(messageBlock),
    verdict && labelled(`Judge: ${scores}`, verdict.reason),
    ending && (ending.failure ? `Failed: ${ending.failure.cause}` : `Ended: ${ending.endReason}`),
    withheld && `Would be withheld: ${withheld}`,
  ].filter((block) => typeof block === 'string');
}

function messageBlock({ role, content, name, toolCalls = [], reasoningText, comparison }: Partial<Turn>): string {
  const calls = toolCalls.map((call) => `${call.name}(${call.arguments})`);
  return [
    reasoningText && labelled('Reasoning:', excerpt(reasoningText)),
    (content || calls.length === 0) &&
      labelled(role === 'tool' ? `Result of ${name}:` : role === 'user' ? 'User:' : 'Assistant:', content ?? ''),
    calls.length > 0 && labelled('Assistant calls:', calls.join('\n')),
    comparison &&
      labelled(`The other reply (the judge's choice: ${comparison.outcome}):`, excerpt(comparison.other.content)),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function excerpt(text: string): string {
  return text.length > 600 ? `${text.slice(0, 600).toWellFormed()} […]` : text;
}

export function projectionText({ conversations, planned, target, tokens, usd, estimated }: Preview): string {
  const range = ({ low, expected, high }: Range, show: (value: number) => string): string =>
    `about ${show(expected)} (${show(low)} to ${show(high)})`;
  const failed = conversations.filter(({ failure }) => failure).length;
  const aim = target ? `the target of ${counted(target.rows, 'row')}` : counted(planned, 'conversation');
  return [
    `Projected for ${aim}, from these ${conversations.length}, with a 95% range:`,
    target && `  conversations: ${range(target.conversations, formatCount)}, since ${target.accepted} of these passed`,
    `  tokens: ${range(tokens, formatCount)}`,
    `  cost:   ${usd ? range(usd, formatUsd) : 'add "prices" to the job to see it'}`,
    target?.conversations.expected === planned &&
      target.accepted * planned < target.rows * conversations.length &&
      `At this pass rate the job's ${counted(planned, 'conversation')} will not reach the target. Read why conversations were withheld, preview more with -n, or raise prompts.repeat.`,
    estimated && 'The endpoint reported no usage, so tokens are estimated from the text.',
    failed > 0 && `${failed} of them failed, so the projection is low.`,
  ]
    .filter(Boolean)
    .join('\n');
}
