import { formatBytes } from '../../format.ts';
import type { Ending, Script } from './conversation.ts';
import type { Turn } from './turn.ts';

// Temporal takes 2 MB in one payload and 50 MB in one history, and each turn's input carries the transcript.
// A conversation at its limit, with one more reply, must still fit the payload that saves it.
export const MOST_CONVERSATION_BYTES = 1_400_000;
export const MOST_REPLY_BYTES = 400_000;
const MOST_HISTORY_BYTES = 40_000_000;

export interface SoFar {
  script: Script;
  turns: Turn[];
  historyBytes: number;
}

/** How the conversation ends, or undefined while it goes on. */
export function checkDone({ script, turns, historyBytes }: SoFar): Ending | undefined {
  if (turns.at(-1)?.done) return { endReason: 'resolved' };
  if (1 + turns.length >= script.maxMessages) return { endReason: 'max_turns' };
  if (jsonBytes([script, turns]) > MOST_CONVERSATION_BYTES) return tooLarge('conversation', MOST_CONVERSATION_BYTES);
  return historyBytes > MOST_HISTORY_BYTES ? tooLarge('workflow history', MOST_HISTORY_BYTES) : undefined;
}

export function jsonBytes(value: unknown): number {
  return Buffer.byteLength(JSON.stringify(value));
}

export function tooLarge(what: string, limit: number): Ending {
  const cause = `the ${what} passed the limit of ${formatBytes(limit)}, which keeps it inside Temporal's limits`;
  return { failure: { kind: 'too_large', cause } };
}
