import { fieldsOf, listOf, parseFields, type Fields } from './json-fields.ts';
import { answerIn, reasoningIn, thinkingIn } from './reply-message.ts';

/** Fields whose text arrives in pieces. Any other is sent whole, and some servers repeat it in every chunk. */
const PIECEWISE = new Set(['reasoning', 'reasoning_content', 'refusal', 'arguments', 'text', 'summary']);

/** Joins the chunks of a stream into the reply that the same call would have got without streaming. */
export class StreamedReply {
  content = '';
  reasoning = '';
  /** How many chunks carried something that the model wrote. */
  tokens = 0;
  /** Whether the server has said `[DONE]`, or reported an error. Nothing of use follows either. */
  isOver = false;
  private hasLostChunk = false;
  private thinkingInContent = '';
  private readonly top: Fields = {};
  private readonly choice: Fields = {};
  private readonly message: Fields = { role: 'assistant' };
  private readonly toolCalls: { index: unknown; call: Fields }[] = [];
  private readonly reasoningDetails: Fields[] = [];

  /** Whether nothing is missing. `[DONE]` alone does not show that: gateways also send it when their upstream dies. */
  get isWhole(): boolean {
    return !this.hasLostChunk && Boolean(this.choice.finish_reason || (this.isOver && this.top.usage));
  }

  /** Takes the data of one server-sent event. */
  add(data: string, eventName?: string): void {
    if (this.isOver || data.trim() === '' || eventName === 'ping') return;
    if (data.trim() === '[DONE]') return void (this.isOver = true);
    const chunk = parseFields(data);
    if (chunk?.error || chunk?.object === 'error' || eventName === 'error') {
      this.top.error = typeof chunk?.error === 'object' ? chunk.error : (chunk ?? { message: data });
      return void (this.isOver = true);
    }
    if (!chunk) return void (this.hasLostChunk = true);

    const choice = listOf(chunk.choices)[0] ?? {};
    this.top.model = chunk.model || this.top.model;
    this.top.system_fingerprint = chunk.system_fingerprint || this.top.system_fingerprint;
    this.top.service_tier = chunk.service_tier || this.top.service_tier;
    this.top.usage = chunk.usage ?? choice.usage ?? fieldsOf(chunk.x_groq).usage ?? this.top.usage;
    this.choice.finish_reason = choice.finish_reason || this.choice.finish_reason;
    this.choice.error ??= choice.error;
    // Some proxies send a whole reply as one event. Others repeat it in the last chunk, after its deltas.
    this.addDelta(fieldsOf(choice.delta ?? (this.tokens === 0 ? choice.message : undefined)));
  }

  toJSON(): Fields {
    const { content, thinkingInContent, toolCalls, reasoningDetails } = this;
    const thinking = { type: 'thinking', thinking: [{ type: 'text', text: thinkingInContent }] };
    const parts = content ? [thinking, { type: 'text', text: content }] : [thinking];
    const message: Fields = { ...this.message, content: thinkingInContent ? parts : content || null };
    if (toolCalls.length > 0) message.tool_calls = toolCalls.map(({ call }) => call);
    if (reasoningDetails.length > 0) message.reasoning_details = reasoningDetails;
    // A running count in a stream that did not reach its end leaves tokens out, so it is better estimated.
    const usage = this.isWhole ? this.top.usage : undefined;
    return { ...this.top, usage, choices: [{ ...this.choice, message }] };
  }

  private addDelta(delta: Fields): void {
    const { content, tool_calls: toolCalls, reasoning_details: details, ...rest } = delta;
    const [answer, reasoning] = [answerIn(content), reasoningIn(delta)];
    this.content += answer;
    this.reasoning += reasoning;
    this.thinkingInContent += thinkingIn(content);
    merge(this.message, rest);
    for (const piece of listOf(toolCalls)) this.addToolCall(piece);
    for (const piece of listOf(details)) this.addReasoningDetail(piece);
    if (answer || reasoning || listOf(toolCalls).length > 0) this.tokens++;
  }

  private addToolCall({ index, ...piece }: Fields): void {
    const known = this.toolCalls.findLast((entry) => entry.index === index)?.call;
    // Gemini gives parallel calls the same index, or none. A new id, or a name after whole arguments, tells them apart.
    const isNamedAgain = !piece.id && fieldsOf(piece.function).name && parseFields(argumentsOf(known));
    const isNew = !known || (piece.id && known.id && piece.id !== known.id) || (isNamedAgain && argumentsOf(piece));
    const call = isNew ? { type: 'function' } : known;
    if (isNew) this.toolCalls.push({ index, call });
    merge(call, piece);
  }

  private addReasoningDetail(piece: Fields): void {
    const last = this.reasoningDetails.at(-1);
    const continues = last && last.type === piece.type && last.index === piece.index && !piece.data;
    if (continues) merge(last, piece);
    else this.reasoningDetails.push(piece);
  }
}

function argumentsOf(call: Fields | undefined): string {
  return answerIn(fieldsOf(call?.function).arguments);
}

function merge(target: Fields, piece: Fields): void {
  for (const [key, value] of Object.entries(piece)) {
    const old = Object.hasOwn(target, key) ? target[key] : undefined;
    if (value === null || key === '__proto__') continue;
    if (typeof old === 'string' && typeof value === 'string')
      target[key] = PIECEWISE.has(key) ? old + value : value || old;
    else if (Array.isArray(old) && Array.isArray(value)) old.push(...(value as unknown[]));
    else if (typeof old === 'object' && typeof value === 'object') merge(fieldsOf(old), fieldsOf(value));
    else target[key] = value;
  }
}
