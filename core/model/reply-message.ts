import { randomBytes } from 'node:crypto';
import type { ToolCall } from './chat-request.ts';
import { fieldsOf, listOf, textOf, type Fields } from './json-fields.ts';

const stringOf = (value: unknown): string => (typeof value === 'string' ? value : '');

/** The answer in a message's content, which is a string or a list of parts. */
export function answerIn(content: unknown): string {
  if (!Array.isArray(content)) return stringOf(content);
  return listOf(content)
    .map((part) => (part.type === 'text' ? stringOf(part.text) : ''))
    .join('');
}

/** The thinking in a message's content. Mistral sends it as parts of their own. */
export function thinkingIn(content: unknown): string {
  return listOf(content)
    .map((part) => (part.type === 'thinking' || part.type === 'reasoning' ? answerIn(part.thinking ?? part.text) : ''))
    .join('');
}

/** The thinking in a message, or in one delta of a stream. Some servers send the same text in two of these places. */
export function reasoningIn(message: Fields): string {
  return (
    stringOf(message.reasoning_content) ||
    stringOf(message.reasoning) ||
    thinkingIn(message.content) ||
    listOf(message.reasoning_details)
      .map((detail) => stringOf(detail.text) || stringOf(detail.summary))
      .join('')
  );
}

/** A call that lacks an id of its own is given one, in the original too, so that its result can name it. */
export function toolCallsIn(message: Fields): { toolCalls: ToolCall[]; original?: string } {
  const calls = listOf(message.tool_calls);
  if (calls.length === 0) return { toolCalls: [] };
  const ids = new Set<string>();
  const toolCalls = calls.map((call): ToolCall => {
    const given = textOf(call.id);
    // Mistral takes only ids of nine letters and digits.
    const id = given && !ids.has(given) ? given : randomBytes(5).toString('hex').slice(1);
    ids.add(id);
    const { name, arguments: written } = fieldsOf(call.function);
    const json = typeof written === 'string' ? written.toWellFormed() : JSON.stringify(written ?? {});
    return { id, name: textOf(name) ?? '', arguments: json };
  });
  const withIds = calls.map((call, index) => ({ ...call, id: toolCalls[index]?.id }));
  return { toolCalls, original: JSON.stringify({ role: 'assistant', ...message, tool_calls: withIds }) };
}
