import type { ChatMessage } from '../../model/chat-request.ts';
import { readAssistantReply } from '../replies/assistant-reply.ts';
import { checkToolCalls } from '../tools/check-calls.ts';
import { packOriginal, unpackOriginal } from '../tools/original-message.ts';
import type { ModelCall } from './model-call.ts';
import type { SentMessage, StepRequest } from './step-request.ts';

/** The assistant's or the rival's answer, which may call tools. It sees the conversation, and never the persona. */
export function assistantCall({ messages, settings, tools, callsLeft = 0, faults = [] }: StepRequest): ModelCall {
  const mayCall = tools !== undefined && callsLeft > 0;
  // Some servers ignore `tool_choice`, or send nothing under it. Without the definitions, the model has to answer.
  const offered = mayCall || faults.length === 0 ? tools?.definitions : undefined;
  return {
    messages: withGreetingAsContext(messages.map(asSent)),
    tools: offered,
    toolChoice: offered && !mayCall ? 'none' : undefined,
    async read(reply) {
      const { toolCalls } = reply;
      const callsTools = toolCalls.length > 0;
      if (callsTools && !mayCall) return { fault: 'unexpected_tool_call' };
      const badCall = callsTools && (await checkToolCalls(toolCalls, tools?.definitions ?? []));
      if (badCall) return badCall;

      const reading = readAssistantReply(reply.content, {
        transcript: messages.map(({ content }) => content),
        thinkingApart: reply.thinkingApart,
        system: settings?.system,
        hasTools: tools !== undefined,
        callsTools,
      });
      if (reading.fault) return reading;
      const reasoningText =
        [reply.reasoningText, reading.reasoningText].filter((text) => text?.trim()).join('\n\n') || undefined;
      const message = { role: 'assistant' as const, content: reading.content, reasoningText };
      if (!callsTools) return { message };
      const original = reply.original && packOriginal(reply.original, reasoningText);
      // A tool with no parameters is often called with no text at all.
      const calls = toolCalls.map((call) => ({ ...call, arguments: call.arguments.trim() || '{}' }));
      return { message: { ...message, toolCalls: calls, original } };
    },
  };
}

function asSent({ reasoningText, original, ...message }: SentMessage): ChatMessage {
  return { ...message, original: original && unpackOriginal(original, reasoningText) };
}

/** A log may begin with the assistant's greeting, and strict chat templates need the user to speak first. */
function withGreetingAsContext(messages: ChatMessage[]): ChatMessage[] {
  const [first, second, ...rest] = messages;
  if (first?.role !== 'assistant' || second?.role !== 'user') return messages;
  return [{ ...second, content: `(You opened this chat with: ${first.content})\n\n${second.content}` }, ...rest];
}
