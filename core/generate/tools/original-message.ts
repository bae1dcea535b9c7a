// Workflow code imports this file, so it must stay deterministic and import nothing of Node's.

// Inside a tool loop a provider needs its own message back, so a turn keeps that message, as JSON, in `original`.

/** Stands for the turn's reasoning, so that the text is stored once. JSON never holds this character unescaped. */
const REASONING_SLOT = '\u0001';

const escaped = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Takes out of a provider's message the reasoning that the turn holds anyway, whether it was in a field or in tags. */
export function packOriginal(original: string, reasoningText: string | undefined): string {
  return reasoningText ? original.replaceAll(escaped(reasoningText), REASONING_SLOT) : original;
}

export function unpackOriginal(packed: string, reasoningText = ''): string {
  return packed.replaceAll(REASONING_SLOT, () => escaped(reasoningText));
}

interface Reply {
  content: string;
  reasoningText?: string;
  original?: string;
}

/** A reply without its reasoning. The provider's message keeps its calls, with their ids and signatures. */
export function withReasoningDropped<Kept extends Reply>(reply: Kept): Kept & { reasoningDropped: true } {
  const dropped = { ...reply, reasoningText: undefined, reasoningDropped: true as const };
  if (!reply.original) return dropped;
  const whole = JSON.parse(unpackOriginal(reply.original, reply.reasoningText)) as Record<string, unknown>;
  const { reasoning: _text, reasoning_details: _details, ...message } = whole;
  // DeepSeek needs this key even when it is empty.
  if ('reasoning_content' in message) message.reasoning_content = '';
  return { ...dropped, original: JSON.stringify({ ...message, content: reply.content || null }) };
}

/** Whether a reply holds reasoning. A provider's message may hold it in encrypted form only. */
export function hasReasoning({ reasoningText, original }: Reply): boolean {
  return Boolean(reasoningText) || (original?.includes('"reasoning_details":') ?? false);
}
