// SQL expressions on lists of messages. Each function takes expressions and returns one.
import { hasText, message } from '../../combine/schema/mapping.ts';
import { MESSAGE_TYPE } from '../../generate/ledger/record.ts';
import { text } from '../../storage/tables/sql.ts';

/** The keys that a message can have in a training file, apart from its reasoning. */
export const MESSAGE_KEYS = ['role', 'content', 'tool_calls', 'tool_call_id', 'name'];

/** The value of `--reasoning` that puts the reasoning inside the content. */
const INLINE_REASONING = 'think';

/** The first user message's text. */
export const firstUserText = (messages: string): string => `[m.content FOR m IN ${messages} IF m.role = 'user'][1]`;

export const callsTools = (item: string): string => `coalesce(len(${item}.toolCalls) > 0, false)`;
const hasReasoning = (item: string): string => `coalesce(${hasText(`${item}.reasoningText`)}, false)`;
export const isBlank = (item: string): string => `NOT ${hasText(`coalesce(${item}.content, '')`)}`;

/** Whether any message, called `m` in `condition`, meets it. */
export function anyMessage(messages: string, condition: string): string {
  return `list_contains([${condition} FOR m IN ${messages}], true)`;
}

export const hasParallelCalls = (messages: string): string => anyMessage(messages, 'len(m.toolCalls) > 1');

/** One letter for each message: the first letter of its role. */
export const roleLetters = (messages: string): string => `array_to_string([m.role[1] FOR m IN ${messages}], '')`;

/** The messages up to the last assistant message, and without an empty system prompt. */
export function upToLastReply(messages: string): string {
  const kept = `[m FOR m IN ${messages} IF m.role <> 'system' OR ${hasText('m.content')}]`;
  return `list_transform([${kept}], lambda said: said[:length(rtrim(${roleLetters('said')}, 'ust'))])[1]`;
}

/** A log without any greeting that came before the user's first message. Many chat templates reject one. */
export function fromFirstUserMessage(messages: string): string {
  return `${messages}[coalesce(list_position([m.role FOR m IN ${messages}], 'user'), 1):]`;
}

/** A value of the ledger's `Message` type, with the content and calls of `item` and these other `fields`. */
export function ledgerMessage(item: string, fields: string, withReasoning: boolean): string {
  const reasoning = withReasoning ? `, reasoningText: ${item}.reasoningText` : '';
  return `{${fields}, content: ${item}.content, toolCalls: ${item}.toolCalls${reasoning}}::${MESSAGE_TYPE}`;
}

/** Messages or turns as a list of the ledger's `Message` type. */
export function ledgerMessages(messages: string, withReasoning: boolean): string {
  return `[${ledgerMessage('m', 'role: m.role, toolCallId: m.toolCallId, name: m.name', withReasoning)} FOR m IN ${messages}]`;
}

/** A list of the ledger's `Message` type, after a system message if `system` has any text. */
export function withSystemMessage(system: string, messages: string): string {
  return `(if(${system} <> '', [${message(`'system'`, system)}::${MESSAGE_TYPE}], []) || ${messages})`;
}

/** The names of what `withoutTools` takes from these messages, and of each condition in `more` that holds. */
export function omissions(messages: string, more: Record<string, string> = {}): string {
  const conditions = {
    'tool calls and results': anyMessage(messages, callsTools('m')),
    reasoning: anyMessage(messages, hasReasoning('m')),
    ...more,
  };
  const items = Object.entries(conditions).map(([name, condition]) => `if(${condition}, [${text(name)}], [])`);
  return `list_concat(${items.join(', ')})`;
}

/** The text that the user and the assistant exchanged, without tool calls, their results or reasoning. */
export function withoutTools(messages: string): string {
  const isText = `m.role <> 'tool' AND NOT (${callsTools('m')} AND ${isBlank('m')})`;
  return `[${message('m.role', 'm.content')} FOR m IN ${messages} IF ${isText}]`;
}

/** A call's arguments as JSON text. Some servers send empty text for a tool that takes no arguments. */
const argumentsOf = (call: string): string => `if(${hasText(`${call}.arguments`)}, ${call}.arguments, '{}')`;

export function hasBrokenArguments(item: string): string {
  const isObject = `coalesce(try(json_type(${argumentsOf('c')})) = 'OBJECT', false)`;
  return `list_contains([${isObject} FOR c IN ${item}.toolCalls], false)`;
}

/** Whether a call has an integer of over 64 bits. One such row stops Hugging Face `datasets` from loading the file. */
export function hasHugeInteger(item: string): string {
  const withoutStrings = String.raw`regexp_replace(c.arguments, '"(\\.|[^"\\])*"', '', 'g')`;
  const integers = String.raw`regexp_extract_all(${withoutStrings}, '[:,\[]\s*(-?\d{19,})', 1)`;
  const fits = 'try_cast(digits AS BIGINT) IS NOT NULL OR try_cast(digits AS UBIGINT) IS NOT NULL';
  return `list_contains(flatten([[${fits} FOR digits IN ${integers}] FOR c IN ${item}.toolCalls]), false)`;
}

/** Each message as a value that is equal for equal messages. Call ids are random, so they are not part of it. */
export function comparable(messages: string): string {
  const calls = `[[c.name, try(json(${argumentsOf('c')}))::VARCHAR] FOR c IN m.toolCalls]`;
  return `[{role: m.role, content: m.content, calls: ${calls}, reasoning: m.reasoningText} FOR m IN ${messages}]`;
}

/** The distinct kinds of message in a list, where messages of one kind are written with the same keys. */
export function messageKinds(messages: string): string {
  const kind = `CASE WHEN ${callsTools('m')} THEN 'call' WHEN m.role = 'tool' THEN 'result' ELSE 'text' END`;
  return `list_distinct([${kind} || if(${hasReasoning('m')}, ' with reasoning', '') FOR m IN ${messages}])`;
}

/** Messages with only `role` and `content`. */
export function asPlainMessages(messages: string, reasoningKey: string | undefined): string {
  return `[${message('m.role', contentOf('m', reasoningKey))} FOR m IN ${messages}]`;
}

/**
 * Messages as JSON objects in TRL's tool format. A struct would give every message every key, and chat templates that
 * test for the key `tool_calls` fail when it is null or empty.
 */
export function asToolMessages(messages: string, reasoningKey: string | undefined): string {
  // Only `debug` writes arguments that cannot be parsed, as text. The other formats leave such a row out.
  const objectOrText = `coalesce(try_cast(${argumentsOf('c')} AS JSON), to_json(c.arguments))`;
  const call = `json_object('id', c.id, 'type', 'function',
    'function', json_object('name', c.name, 'arguments', ${objectOrText}))`;
  const fields = [
    `'role', m.role`,
    `'content', ${contentOf('m', reasoningKey)}`,
    ...(needsOwnKey(reasoningKey) ? [`${text(reasoningKey)}, if(${hasReasoning('m')}, m.reasoningText, NULL)`] : []),
    `'tool_calls', if(${callsTools('m')}, [${call} FOR c IN m.toolCalls], NULL)`,
    `'tool_call_id', m.toolCallId`,
    `'name', m.name`,
  ];
  // Merging into an empty object drops the null keys. It does not look inside lists, so null arguments stay.
  return `[json_merge_patch('{}', json_object(${fields.join(', ')})) FOR m IN ${messages}]`;
}

export function needsOwnKey(reasoningKey: string | undefined): reasoningKey is string {
  return reasoningKey !== undefined && reasoningKey !== INLINE_REASONING;
}

function contentOf(item: string, reasoningKey: string | undefined): string {
  const content = `coalesce(${item}.content, '')`;
  if (reasoningKey !== INLINE_REASONING) return content;
  const thought = `${text('<think>\n')} || ${item}.reasoningText || ${text('\n</think>\n\n')}`;
  return `if(${hasReasoning(item)}, ${thought}, '') || ${content}`;
}
