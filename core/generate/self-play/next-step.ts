import type { RoleName } from '../job/schema.ts';
import type { Conversation, Step } from './conversation.ts';
import type { EndReason, Message } from './turn.ts';

// Workflow code imports this file, so it must stay deterministic and import nothing of Node's.

type Text = Pick<Conversation, 'script' | 'turns' | 'endReason'>;

/** What a conversation needs next. Several steps can be taken side by side, and none means that it is over. */
export function nextSteps(conversation: Conversation): Step[] {
  const { script, pending = {}, verdict, failure } = conversation;
  if (failure) return [];
  if (endReasonOf(conversation)) return script.rubric && !verdict ? [{ kind: 'judge' }] : [];

  const last = messagesOf(conversation).at(-1);
  if (last?.toolCalls?.length) {
    return last.toolCalls.flatMap((_, index) => (pending.toolResults?.[index] ? [] : { kind: 'tool', index }));
  }
  if (!last || last.role === 'assistant') return [{ kind: 'persona' }];
  if (!script.roles.rival) return [{ kind: 'assistant' }];

  const contenders = ['assistant', 'rival'] as const;
  const unanswered = contenders.filter((contender) => !pending.replies?.[contender]);
  if (unanswered.length > 0) return unanswered.map((kind) => ({ kind }));
  return contenders.filter((first) => !pending.preferences?.[first]).map((first) => ({ kind: 'compare', first }));
}

/** Why a conversation's text is finished, or undefined while it is not. */
export function endReasonOf(conversation: Text): EndReason | undefined {
  const { script, turns, endReason } = conversation;
  const last = turns.at(-1);
  if (endReason || !last || !isSpoken(last)) return endReason;

  const isFull = messagesOf(conversation).filter(isSpoken).length >= script.maxMessages;
  const lastOfUser = turns.findLast(({ role }) => role === 'user');
  if (lastOfUser?.done && (isFull || last !== lastOfUser || !last.needsAnswer)) return 'resolved';
  // A log that is at the limit already is still continued until the assistant has answered once.
  return isFull && turns.some(({ role }) => role === 'assistant') ? 'max_turns' : undefined;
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
