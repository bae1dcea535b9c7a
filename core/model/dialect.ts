import { charsOf, type ChatMessage, type ChatRequest } from './chat-request.ts';
import type { Objection } from './outcome.ts';

export interface RequestBody extends Record<string, unknown> {
  messages: ChatMessage[];
  max_tokens?: number;
  max_completion_tokens?: number;
}

const SMALLEST_CAP = 1024;

/** How one server wants requests for one model spelled. It starts with what most take, and learns from objections. */
export class Dialect {
  private capField: 'max_tokens' | 'max_completion_tokens' = 'max_tokens';
  private largestCap = Infinity;
  private contextLength = Infinity;
  private takesSchema = true;
  private takesSystem = true;

  /** `objections` are those already raised to this very request. */
  spell(request: ChatRequest, objections: readonly Objection[]): RequestBody {
    const { model, temperature, schema } = request;
    const halvings = objections.filter(({ to }) => to === 'cap-size').length;
    const cap = Math.min(
      request.maxTokens,
      Math.max(Math.min(request.maxTokens, this.largestCap) >> halvings, SMALLEST_CAP),
    );
    // Where the cap does not fit the context, the context is the tighter cap, and the server applies it.
    const overflows =
      objections.some(({ to }) => to === 'cap-in-context') || charsOf(request.messages) / 5 + cap > this.contextLength;
    return {
      model,
      messages: this.takesSystem ? request.messages : withoutSystem(request.messages),
      stream: false,
      ...(overflows ? {} : { [this.capField]: cap }),
      ...(temperature === undefined ? {} : { temperature }),
      ...(schema && this.takesSchema
        ? { response_format: { type: 'json_schema', json_schema: { name: 'turn', strict: true, schema } } }
        : {}),
      ...request.body,
    };
  }

  learn(objection: Objection): void {
    if (objection.to === 'cap-field') this.capField = 'max_completion_tokens';
    if (objection.to === 'schema') this.takesSchema = false;
    if (objection.to === 'system') this.takesSystem = false;
    if (objection.to === 'cap-in-context') this.contextLength = objection.contextLength ?? this.contextLength;
  }

  /** A smaller cap is kept only once it has worked: one oversized prompt must not shrink it for all. */
  accepted(body: RequestBody, objections: readonly Objection[]): void {
    const cap = body[this.capField];
    if (cap !== undefined && objections.some(({ to }) => to === 'cap-size') && charsOf(body.messages) < 4 * cap) {
      this.largestCap = cap;
    }
  }
}

function withoutSystem(messages: ChatMessage[]): ChatMessage[] {
  const [system, first, ...rest] = messages;
  if (system?.role !== 'system' || !first) return messages;
  return [{ role: 'user', content: `${system.content}\n\n${first.content}` }, ...rest];
}
