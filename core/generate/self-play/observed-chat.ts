import type { StepRequest } from './step-request.ts';
import type { Message } from './turn.ts';

/**
 * The first bracket of a special token, such as `<|im_end|>`, `<end_of_turn>`, `<seed:eos>`, `</think>` or `[INST]`.
 * The usual HTML tags do not match, so code stays easy for the judge to read.
 */
const TOKEN_START =
  /<(?=[|｜]|\/?(?:s|[be]o[sp]|sop|think|SYS|[a-z]{1,20}[_:|][\w:|]{0,40})>)|\[(?=\/?g?[A-Z][A-Z_]{2,30}\]|\|\w)/g;

/** JSON leaves these line breaks as they are, and a model may take one for the end of the material. */
const UNESCAPED_BREAK = /[\u0085\u2028\u2029]/g;

/** A message as it is shown to a model that looks at the conversation from outside. */
export function shownMessage({ role, content, toolCalls, name }: Message): object {
  return {
    role,
    tool: name,
    content,
    tool_calls: toolCalls?.map((call) => ({ name: call.name, arguments: call.arguments })),
  };
}

/**
 * The conversation and `more` as one JSON object. Inside JSON strings no message can pass for another message or for an
 * instruction. Whatever looks like a chat template's token is escaped too, so that the server does not read it as one.
 */
export function observedChat({ messages, assistantSystem, tools }: StepRequest, more: object = {}): string {
  const material = {
    assistant_system_prompt: assistantSystem,
    tools: tools?.definitions.map((definition) => definition.function),
    conversation: messages.map(shownMessage),
    ...more,
  };
  return JSON.stringify(material).replace(TOKEN_START, jsonEscape).replace(UNESCAPED_BREAK, jsonEscape);
}

function jsonEscape(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}
