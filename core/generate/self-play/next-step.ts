import type { ToolCall } from '../../model/chat-request.ts';
import type { RoleName } from '../job/schema.ts';
import type { Conversation, Step } from './conversation.ts';
import { conversationBytes, MAX_BATCH_BYTES } from './size-limits.ts';
import type { EndReason, Message } from './turn.ts';

// Workflow code imports this file, so it must stay deterministic and import nothing of Node's.

const MAX_CALLS_AT_ONCE = 32;

type Text = Pick<Conversation, 'script' | 'turns' | 'endReason'>;

/** What a conversation needs next. Several steps can be taken side by side, and none means that it is over. */
export function nextSteps(conversation: Conversation): Step[] {
  const { script, pending = {}, verdict, failure } = conversation;
  if (failure) return [];
  if (endReasonOf(conversation)) return script.rubric && !verdict ? [{ kind: 'judge' }] : [];

  const calls = openCalls(conversation);
  if (calls.length > 0) {
    const unanswered = [...calls.keys()].filter((index) => !pending.toolResults?.[index]);
    return unanswered.slice(0, callsAtOnce(conversation)).map((index) => ({ kind: 'tool', index }));
  }
  const last = messagesOf(conversation).at(-1);
  if (!last || last.role === 'assistant') return [{ kind: 'persona' }];
  if (!script.roles.rival) return [{ kind: 'assistant' }];

  const contenders = ['assistant', 'rival'] as const;
  const unanswered = contenders.filter((contender) => !pending.replies?.[contender]);
  if (unanswered.length > 0) return unanswered.map((kind) => ({ kind }));
  return contenders.filter((first) => !pending.preferences?.[first]).map((first) => ({ kind: 'compare', first }));
}

/** The calls of the assistant's latest message that no message answers yet. A log may end with some of them answered. */
export function openCalls(conversation: Pick<Conversation, 'script' | 'turns'>): ToolCall[] {
  const messages = messagesOf(conversation);
  const caller = messages.findLastIndex(({ role }) => role !== 'tool');
  const answered = new Set(messages.slice(caller + 1).map(({ toolCallId }) => toolCallId));
  return messages[caller]?.toolCalls?.filter(({ id }) => !answered.has(id)) ?? [];
}

/** A model that plays a tool is sent the whole conversation, so in a very long one fewer calls can start together. */
function callsAtOnce(conversation: Conversation): number {
  if (conversation.script.tools?.mcp) return MAX_CALLS_AT_ONCE;
  // Reasoning is not sent. Its characters are never more than its bytes, so this errs on the safe side.
  const reasoning = conversation.turns.reduce((sum, turn) => sum + (turn.reasoningText?.length ?? 0), 0);
  const fitting = Math.floor(MAX_BATCH_BYTES / (conversationBytes(conversation) - reasoning));
  return Math.min(Math.max(fitting, 1), MAX_CALLS_AT_ONCE);
}

/** Why a conversation's text is finished, or undefined while it is not. */
export function endReasonOf(conversation: Text): EndReason | undefined {
  const { script, turns, endReason } = conversation;
  const last = turns.at(-1);
  if (endReason || !last || !isSpoken(last)) return endReason;

  // A log that is at the limit already is still continued until the assistant has answered once.
  const isFull =
    messagesOf(conversation).filter(isSpoken).length >= script.maxMessages &&
    turns.some(({ role }) => role === 'assistant');
  const lastOfUser = turns.findLast(({ role }) => role === 'user');
  const awaitsAnswer = last === lastOfUser && last.needsAnswer;
  if (lastOfUser?.done && !awaitsAnswer) return 'resolved';
  return isFull ? 'max_turns' : undefined;
}

/** The messages that came from the source, and then the generated ones. */
export function messagesOf({ script, turns }: Pick<Conversation, 'script' | 'turns'>): Message[] {
  return [...(script.history ?? [{ role: 'user' as const, content: script.prompt }]), ...turns];
}

/** Whether a message passes between the user and the assistant, and is no tool call or result. */
export function isSpoken({ role, toolCalls }: Message): boolean {
  return role !== 'tool' && !toolCalls?.length;
}

/** Names a step among those that can be taken side by side. */
export function stepName(step: Step): string {
  if (step.kind === 'compare') return `compare, ${step.first} first`;
  return step.kind === 'tool' ? `tool call ${step.index + 1}` : step.kind;
}

export function roleOfStep({ kind }: Step): RoleName {
  return kind === 'compare' ? 'judge' : kind;
}
