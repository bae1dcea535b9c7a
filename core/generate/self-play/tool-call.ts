import { formatBytes } from '../../format.ts';
import type { ToolCall } from '../../model/chat-request.ts';
import { readAssistantReply } from '../replies/assistant-reply.ts';
import type { ModelCall } from './model-call.ts';
import { observedChat } from './observed-chat.ts';
import type { StepRequest } from './step-request.ts';
import type { Message } from './turn.ts';

export const MAX_RESULT_BYTES = 32_000;

/** A model plays the tool. It sees the earlier results, so that its facts hold for the whole conversation. */
export function playedToolCall(request: StepRequest, call: ToolCall): ModelCall {
  const { instructions, messages } = request;
  const ask = `Write the result of this call to ${call.name}, and nothing else. Its arguments:\n${call.arguments}`;
  return {
    messages: [
      {
        role: 'user',
        content: `${instructions?.tool}\n\nWhat has happened so far:\n${observedChat(request)}\n\n${ask}`,
      },
    ],
    read({ content, thinkingApart }) {
      const reading = readAssistantReply(content, {
        transcript: messages.map((message) => message.content),
        thinkingApart,
      });
      if (reading.fault) return reading;
      const unfenced = /^```\w*\n([^]*)\n```$/.exec(reading.content)?.[1] ?? reading.content;
      return { message: toolResult(request, call, unfenced) };
    },
  };
}

/** The message that answers `call`. A result that is too long is cut, and says so. */
export function toolResult({ maxBytes = Infinity }: StepRequest, call: ToolCall, text: string): Message {
  const limit = Math.min(MAX_RESULT_BYTES, Math.floor(maxBytes / 2));
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(limit));
  const mark = read < text.length ? `\n[The result was cut here, at ${formatBytes(limit)}.]` : '';
  // A NUL cannot be stored in every format that a dataset is exported to.
  const content = text.slice(0, read).toWellFormed().replaceAll('\0', '\ufffd') + mark;
  return { role: 'tool', content, toolCallId: call.id, name: call.name };
}
