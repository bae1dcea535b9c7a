import { formatBytes } from '../../format.ts';
import type { Failure } from '../../model/outcome.ts';
import type { Conversation } from './conversation.ts';

// Workflow code imports this file, so it must stay deterministic and import nothing of Node's.

// Temporal takes 2 MB in one payload and 50 MB in one history, and each turn's input carries the transcript.
// A conversation at its limit, with one more reply, must still fit the payload that saves it.
export const MAX_CONVERSATION_BYTES = 1_400_000;
/** Replies that arrive side by side share this. */
export const MAX_REPLY_BYTES = 400_000;
export const MAX_HISTORY_BYTES = 40_000_000;

export function jsonBytes(value: unknown): number {
  return new TextEncoder().encode(JSON.stringify(value)).length;
}

export function tooLarge(what: string, limit: number): Failure {
  const cause = `the ${what} passed the limit of ${formatBytes(limit)}, which keeps it inside Temporal's limits`;
  return { kind: 'too_large', cause };
}

/** The failure of a conversation that has grown too large to go on. */
export function sizeFailure(
  { script, turns, pending }: Pick<Conversation, 'script' | 'turns' | 'pending'>,
  historyBytes = 0,
): Failure | undefined {
  const json = JSON.stringify([script, turns, pending]);
  // A character takes three bytes at most, so most conversations need not be encoded.
  if (3 * json.length > MAX_CONVERSATION_BYTES && new TextEncoder().encode(json).length > MAX_CONVERSATION_BYTES) {
    return tooLarge('conversation', MAX_CONVERSATION_BYTES);
  }
  return historyBytes > MAX_HISTORY_BYTES ? tooLarge('workflow history', MAX_HISTORY_BYTES) : undefined;
}

/** Drops the oldest reasoning until the next reply has room, so that reasoning never fails a conversation. */
export function dropReasoningToFit({ script, turns }: Conversation): void {
  const thoughtful = turns.filter((turn) => turn.reasoningText || turn.comparison?.other.reasoningText);
  let excess = thoughtful.length > 0 ? jsonBytes([script, turns]) + MAX_REPLY_BYTES - MAX_CONVERSATION_BYTES : 0;
  for (const turn of thoughtful) {
    if (excess <= 0) return;
    const other = turn.comparison?.other ?? { reasoningText: undefined };
    excess -= jsonBytes([turn.reasoningText, other.reasoningText]);
    turn.reasoningText = other.reasoningText = undefined;
    turn.reasoningDropped = true;
  }
}
