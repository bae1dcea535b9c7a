import { formatBytes } from '../../format.ts';
import type { Failure } from '../../model/outcome.ts';
import { hasReasoning, withReasoningDropped } from '../tools/original-message.ts';
import type { Conversation } from './conversation.ts';

// Workflow code imports this file, so it must stay deterministic and import nothing of Node's.

// Temporal takes 2 MB in one payload and 50 MB in one history, and each turn's input carries the transcript.
// A conversation at its limit, with one more reply, must still fit the payload that saves it.
export const MAX_CONVERSATION_BYTES = 1_400_000;
/** Replies that arrive side by side share this. */
export const MAX_REPLY_BYTES = 400_000;
export const MAX_HISTORY_BYTES = 40_000_000;
/** Steps that are taken side by side reach Temporal in one message, which may have 4 MB. */
export const MAX_BATCH_BYTES = 3_000_000;

export function jsonBytes(value: unknown): number {
  return new TextEncoder().encode(JSON.stringify(value)).length;
}

export function tooLarge(what: string, limit: number): Failure {
  const cause = `the ${what} passed the limit of ${formatBytes(limit)}, which keeps it inside Temporal's limits`;
  return { kind: 'too_large', cause };
}

/** A script or a turn is replaced and never changed, so each needs to be measured only once. */
const measured = new WeakMap<object, number>();

function bytesOf(part: object): number {
  let bytes = measured.get(part);
  if (bytes === undefined) measured.set(part, (bytes = jsonBytes(part)));
  return bytes;
}

export function conversationBytes({ script, turns }: Pick<Conversation, 'script' | 'turns'>): number {
  return turns.reduce((sum, turn) => sum + bytesOf(turn), bytesOf(script));
}

/** The failure of a conversation that has grown too large to go on. */
export function sizeFailure(
  conversation: Pick<Conversation, 'script' | 'turns' | 'pending'>,
  historyBytes = 0,
): Failure | undefined {
  const { pending } = conversation;
  if (conversationBytes(conversation) + (pending ? jsonBytes(pending) : 0) > MAX_CONVERSATION_BYTES) {
    return tooLarge('conversation', MAX_CONVERSATION_BYTES);
  }
  return historyBytes > MAX_HISTORY_BYTES ? tooLarge('workflow history', MAX_HISTORY_BYTES) : undefined;
}

/** Drops the oldest reasoning until the next reply has room, so that reasoning never makes a conversation too large. */
export function dropReasoningToFit(conversation: Conversation): void {
  const { turns } = conversation;
  let excess = conversationBytes(conversation) + MAX_REPLY_BYTES - MAX_CONVERSATION_BYTES;
  for (const [index, turn] of turns.entries()) {
    if (excess <= 0) return;
    const { comparison } = turn;
    if (!hasReasoning(turn) && !comparison?.other.reasoningText) continue;
    const smaller = {
      ...withReasoningDropped(turn),
      comparison: comparison && { ...comparison, other: { ...comparison.other, reasoningText: undefined } },
    };
    excess -= bytesOf(turn) - bytesOf(smaller);
    turns[index] = smaller;
  }
}
