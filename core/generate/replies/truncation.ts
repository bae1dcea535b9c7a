import { charsOf, type ChatMessage } from '../../model/chat-request.ts';
import type { Failure } from '../../model/outcome.ts';

/** What the server said about a call. */
interface Reported {
  fingerprint?: string;
  usage: { input: number; output: number };
}

/** The failure of a call whose input the server cut short without saying so. `earlierInput` is this role's previous call's. */
export function silentTruncation(
  reply: Reported,
  messages: readonly ChatMessage[],
  earlierInput?: number,
): Failure | undefined {
  if (reply.fingerprint !== 'fp_ollama') return undefined;
  const { input } = reply.usage;
  const isCut =
    input < charsOf(messages) / 10 ||
    (earlierInput !== undefined && input + 32 < earlierInput + charsOf(messages.slice(-2)) / 10);
  return isCut ? TRUNCATED : undefined;
}

const TRUNCATED = {
  kind: 'context_overflow',
  cause: "it does not fit the model's context: Ollama dropped part of the conversation; raise OLLAMA_CONTEXT_LENGTH",
};
