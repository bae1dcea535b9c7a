// Reads one message in any of the usual notations: OpenAI's, ShareGPT's, Anthropic's and Gemini's.
import { roleNamed, type ChatRole } from '../../combine/schema/roles.ts';
import { InputError } from '../../errors.ts';
import type { ToolCall } from '../../model/chat-request.ts';
import { isRecord, structureOf, textOf } from './cells.ts';

type RawMessage = Record<string, unknown>;

const ROLE_KEYS = ['role', 'from', 'speaker', 'author', 'sender'];
const CONTENT_KEYS = ['content', 'value', 'text', 'parts', 'message'];
const REASONING_KEYS = ['reasoning_content', 'reasoning', 'thinking'];

/** ShareGPT gives a tool call a role of its own, which is `call` here. */
export type LogRole = ChatRole | 'tool' | 'call';
const OTHER_ROLES = new Map<string, LogRole>([
  ['developer', 'system'],
  ['ai', 'assistant'],
  ...['function_call', 'tool_call'].map((name) => [name, 'call'] as const),
  ...['tool', 'function', 'observation', 'function_response', 'tool_response', 'ipython'].map(
    (name) => [name, 'tool'] as const,
  ),
]);

export interface ToolResult {
  content: string;
  id?: string;
  name?: string;
}

export interface MessageContent {
  text: string;
  reasoning: string;
  /** A call has an empty id if the log gives it none. */
  calls: ToolCall[];
  results: ToolResult[];
  /** Whether it also holds an image, a sound or a file. */
  hasMedia: boolean;
}

function firstOf(raw: RawMessage, keys: string[]): unknown {
  for (const key of keys) if (raw[key] !== undefined && raw[key] !== null) return raw[key];
  return undefined;
}

function stringOf(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}

export function isMessage(value: unknown): value is RawMessage {
  if (!isRecord(value)) return false;
  return (
    roleNameOf(value) !== undefined && [...CONTENT_KEYS, 'tool_calls', 'function_call'].some((key) => key in value)
  );
}

export function roleNameOf(raw: RawMessage): string | undefined {
  return stringOf(firstOf(raw, ROLE_KEYS));
}

export function logRoleNamed(name: string): LogRole | undefined {
  return roleNamed(name.trim()) ?? OTHER_ROLES.get(name.trim().toLowerCase());
}

export function contentOf(raw: RawMessage): MessageContent {
  const reasoning = stringOf(firstOf(raw, REASONING_KEYS)) ?? '';
  const calls = toolCallsIn(firstOf(raw, ['tool_calls', 'function_call']));
  const found: MessageContent = { text: '', reasoning, calls, results: [], hasMedia: false };
  const content = firstOf(raw, CONTENT_KEYS);
  const role = logRoleNamed(roleNameOf(raw) ?? '');
  if (role === 'call') return { ...found, calls: toolCallsIn(content) };
  if (role === 'tool') {
    const result = { content: resultText(content), id: stringOf(raw.tool_call_id), name: stringOf(raw.name) };
    return { ...found, results: [result] };
  }
  if (typeof content !== 'object') return { ...found, text: textOf(content) ?? '' };

  const texts = [];
  for (const part of [content].flat()) {
    if (!isRecord(part)) texts.push(textOf(part) ?? '');
    else if (part.type === 'tool_use') calls.push(...toolCallsIn(part));
    else if (part.type === 'tool_result')
      found.results.push({ content: resultText(part.content), id: stringOf(part.tool_use_id) });
    else if (/thinking|reasoning/.test(String(part.type)))
      found.reasoning += stringOf(part.thinking ?? part.text) ?? '';
    else if (/image|audio|video|file|document/.test(String(part.type))) found.hasMedia = true;
    else if (typeof (part.text ?? part.content) === 'string') texts.push(String(part.text ?? part.content));
    else found.hasMedia = true;
  }
  return { ...found, text: texts.join('\n') };
}

function resultText(content: unknown): string {
  const isTextPart = (part: unknown): part is { text: string } => isRecord(part) && part.type === 'text';
  const isParts = Array.isArray(content) && content.length > 0 && content.every(isTextPart);
  return isParts ? content.map((part) => part.text).join('\n') : (textOf(content) ?? '');
}

/** Reads one call or a list of them, as objects or as JSON text. */
export function toolCallsIn(value: unknown): ToolCall[] {
  if (value === undefined || value === '') return [];
  return [structureOf(value)].flat().map((call) => {
    const body = isRecord(call) && isRecord(call.function) ? call.function : call;
    if (!isRecord(call) || !isRecord(body) || typeof body.name !== 'string') {
      throw new InputError(
        'has a tool call that is not of the form {"name", "arguments"}. Correct it, or remove the row',
      );
    }
    const given = textOf(firstOf(body, ['arguments', 'parameters', 'input', 'args']));
    return { id: stringOf(call.id) ?? '', name: body.name, arguments: given || '{}' };
  });
}
