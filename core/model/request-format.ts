import type { ChatMessage, ChatRequest } from './chat-request.ts';
import { estimateTokens } from './estimate-tokens.ts';
import type { Fields } from './json-fields.ts';
import type { RequestFix } from './outcome.ts';

/** A request as it is sent. */
export interface RequestBody extends Fields {
  messages: Fields[];
  stream: boolean;
  max_tokens?: number;
  max_completion_tokens?: number;
}

/** The changes that one call has made to its request, in answer to errors. */
export interface Changes {
  made: ReadonlySet<RequestFix['change']>;
  cap?: number;
  contextLength?: number;
}

export const NO_CHANGES: Changes = { made: new Set() };
/** A cap is never lowered past this, because few replies would fit. */
export const MIN_CAP = 1024;
/** A limit on the cap or on schemas may be lifted, as by a top-up or a new upstream provider, so it is tested again. */
const RETEST_AFTER_MS = 10 * 60_000;

const LASTING_CHANGES = [
  'rename-cap',
  'fold-system-prompt',
  'omit-stream-options',
  'omit-stream',
  'add-empty-reasoning',
  'skip-signatures',
] as const;
const SIGNATURE_OF_A_FOREIGN_CALL = { google: { thought_signature: 'skip_thought_signature_validator' } };

export const capOf = (body: RequestBody): number | undefined => body.max_tokens ?? body.max_completion_tokens;

/** Every string in a JSON value. */
export function textsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(textsIn) : [];
}

export function withFix(changes: Changes, fix: RequestFix, rejected: RequestBody): Changes {
  const made = new Set(changes.made).add(fix.change);
  if (fix.change !== 'lower-cap')
    return { ...changes, made, contextLength: fix.contextLength ?? changes.contextLength };
  const half = Math.floor((capOf(rejected) ?? 0) / 2);
  return { ...changes, made, cap: Math.max(Math.min(half, fix.maxCap ?? Infinity), MIN_CAP) };
}

/** The form in which one server takes requests for one model. It starts with the form that most servers take. */
export class RequestFormat {
  private readonly lasting = new Set<RequestFix['change']>();
  private readonly schemasRejectedAt = new Map<string, number>();
  private maxCap = { tokens: Infinity, at: 0 };
  private contextLength = Infinity;

  buildRequest(request: ChatRequest, changes: Changes, wantsStream: boolean): RequestBody {
    const { model, temperature, schema, tools, toolChoice } = request;
    const has = (change: RequestFix['change']): boolean => this.lasting.has(change) || changes.made.has(change);
    const messages = (has('fold-system-prompt') ? foldSystemPrompt(request.messages) : request.messages).map(toWire);
    // These providers check the assistant's messages, also those of a log, a rival or a finished tool loop.
    for (const message of messages.filter(({ role }) => role === 'assistant')) {
      if (has('add-empty-reasoning')) message.reasoning_content ??= '';
      if (!has('skip-signatures')) continue;
      for (const call of (message.tool_calls ?? []) as Fields[]) call.extra_content ??= SIGNATURE_OF_A_FOREIGN_CALL;
    }
    const cap = Math.min(request.maxTokens, changes.cap ?? (isRecent(this.maxCap.at) ? this.maxCap.tokens : Infinity));
    // Without a cap, a server that counts the cap against the context allows whatever room is left.
    const omitsCap =
      has('omit-cap') || (this.contextLength < Infinity && estimateTokensIn(messages) + cap > this.contextLength);
    const stream = wantsStream && !has('omit-stream');

    const body: RequestBody = { model, messages, stream };
    if (!omitsCap) body[has('rename-cap') ? 'max_completion_tokens' : 'max_tokens'] = cap;
    if (stream && !has('omit-stream-options')) body.stream_options = { include_usage: true };
    if (temperature !== undefined) body.temperature = temperature;
    if (schema && !has('omit-schema') && !isRecent(this.schemasRejectedAt.get(JSON.stringify(schema)))) {
      body.response_format = { type: 'json_schema', json_schema: { name: 'turn', strict: true, schema } };
    }
    if (tools?.length) Object.assign(body, { tools }, toolChoice && { tool_choice: toolChoice });
    const { stream_options: _, ...roleFields } = request.body ?? {};
    // A role's own `tool_choice` must not keep a model calling tools once it has been told to answer.
    return { ...body, ...roleFields, ...(body.tool_choice ? { tool_choice: body.tool_choice } : {}) };
  }

  forgetCap(): void {
    this.maxCap = { tokens: Infinity, at: 0 };
  }

  /** Keeps the changes for later calls. It is called only once they have worked, so a misread error teaches nothing. */
  remember(request: ChatRequest, { made, cap, contextLength }: Changes): void {
    for (const change of LASTING_CHANGES) {
      if (made.has(change)) this.lasting.add(change);
    }
    if (made.has('omit-schema')) this.schemasRejectedAt.set(JSON.stringify(request.schema), Date.now());
    this.contextLength = contextLength ?? this.contextLength;
    // One oversized prompt must not lower the cap for all the others.
    if (cap !== undefined && estimateTokensIn(request.messages) < cap) this.maxCap = { tokens: cap, at: Date.now() };
  }
}

const isRecent = (at = 0): boolean => Date.now() - at < RETEST_AFTER_MS;
const estimateTokensIn = (messages: unknown): number => estimateTokens(textsIn(messages).join(''));

function toWire({ role, content, toolCalls, toolCallId, name, original }: ChatMessage): Fields {
  if (original) return JSON.parse(original) as Fields;
  if (role === 'tool') return { role, content, tool_call_id: toolCallId, name };
  if (!toolCalls?.length) return { role, content };
  const calls = toolCalls.map((call) => ({
    id: call.id,
    type: 'function',
    function: { name: call.name, arguments: call.arguments },
  }));
  return { role, content: content || null, tool_calls: calls };
}

function foldSystemPrompt(messages: ChatMessage[]): ChatMessage[] {
  const [system, first, ...rest] = messages;
  if (system?.role !== 'system' || !first) return messages;
  if (first.role !== 'user') return [{ role: 'user', content: system.content }, first, ...rest];
  return [{ role: 'user', content: `${system.content}\n\n${first.content}` }, ...rest];
}
