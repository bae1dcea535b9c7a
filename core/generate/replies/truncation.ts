// Ollama answers 200 when a conversation does not fit its context. It drops the oldest messages that are not system
// messages, or cuts the tokens of a lone message, and it discards more of the context if the reply then fills it.
// Its chat API does not say how large the context is, so all that there is to go by is the count of input tokens.
import type { ChatMessage } from '../../model/chat-request.ts';
import type { Failure } from '../../model/outcome.ts';

/** What the server said about a call. */
interface Reported {
  fingerprint?: string;
  usage: { input: number; output: number };
}

const OLLAMA_FINGERPRINT = 'fp_ollama';
const TRUNCATED: Failure = {
  kind: 'context_overflow',
  cause: "it does not fit the model's context: Ollama dropped part of the conversation; raise OLLAMA_CONTEXT_LENGTH",
};
/** The earlier call may have ended with a note about a rejected reply, which this call does not have. */
const MAX_NOTE_TOKENS = 48;
/** A word, or a few letters of a script that has no spaces. Tokenizers do not put more than that in one token. */
const AT_LEAST_ONE_TOKEN =
  /[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]{5}|\p{L}{3}[^\s\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]*/gu;

function minTokens(messages: readonly ChatMessage[]): number {
  return messages.reduce((sum, { content }) => sum + (content.match(AT_LEAST_ONE_TOKEN)?.length ?? 0), 0);
}

/**
 * The failure of a call for which Ollama counted fewer tokens than the messages must have. `earlierInput` is the count
 * of this role's previous call. It costs nothing and fails no good turn, but only `ContextProbe` finds every cut.
 */
export function silentTruncation(
  reply: Reported,
  messages: readonly ChatMessage[],
  earlierInput?: number,
): Failure | undefined {
  if (reply.fingerprint !== OLLAMA_FINGERPRINT) return undefined;
  const grown = earlierInput === undefined ? 0 : earlierInput - MAX_NOTE_TOKENS + minTokens(messages.slice(-2));
  return reply.usage.input < Math.max(grown, minTokens(messages)) ? TRUNCATED : undefined;
}

/** One token in every tokenizer. */
const PADDING = ' the';
const MIN_PADDING_TOKENS = 10;

/** Finds out exactly whether Ollama cut a call, in any script, by asking it to count a slightly longer request. */
export class ContextProbe {
  /** The most tokens that each server and model has been seen to hold. Calls well below that need no probe. */
  private readonly knownToFit = new Map<string, number>();

  /**
   * `messages` are those that were sent. `countInput` sends other messages in the same way, with a cap of one token,
   * and returns the input tokens that the server reports.
   */
  async findTruncation(
    reply: Reported & { replica: string; model?: string },
    messages: readonly ChatMessage[],
    countInput: (messages: ChatMessage[]) => Promise<number>,
  ): Promise<Failure | undefined> {
    if (reply.fingerprint !== OLLAMA_FINGERPRINT) return undefined;
    const { input, output } = reply.usage;
    const key = JSON.stringify([reply.replica, reply.model]);
    const known = this.knownToFit.get(key) ?? 0;
    // A message is dropped only if it would overfill the context, and it has no more tokens than bytes.
    const sizes = messages.map((message) =>
      message.role === 'system' ? 0 : Buffer.byteLength(JSON.stringify(message)),
    );
    if (input + Math.max(output, ...sizes) <= known) return undefined;

    // The oldest message is padded by the length of the reply. If it and the reply both had room, the count rises by
    // that much. Otherwise Ollama drops the padded message, and the count does not rise.
    const padding = Math.max(output, MIN_PADDING_TOKENS);
    const oldest = messages.findIndex(({ role }) => role !== 'system');
    const counted = await countInput(
      messages.map((message, at) =>
        at === oldest
          ? { ...message, original: undefined, content: message.content + PADDING.repeat(padding) }
          : message,
      ),
    );
    // Padding may merge with the punctuation or spaces before it, which costs a token or two.
    if (counted < input + padding - 2) return TRUNCATED;
    this.knownToFit.set(key, Math.max(counted, this.knownToFit.get(key) ?? 0));
    return undefined;
  }
}
