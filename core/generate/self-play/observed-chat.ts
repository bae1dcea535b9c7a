import type { StepRequest } from './step-request.ts';
import type { Message } from './turn.ts';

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
  return JSON.stringify(material).replace(/<(?=[|｜]|\/?s>|\w+_of_\w+>)|\[(?=\/?INST\])/g, (bracket) =>
    bracket === '<' ? '\\u003c' : '\\u005b',
  );
}
