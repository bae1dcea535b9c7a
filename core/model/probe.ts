import type { ChatMessage, ChatRequest } from './chat-request.ts';

/** The least that OpenAI accepts. A probe that is cut off has still shown that the endpoint works. */
export const PROBE_CAP = 16;

const PROBE_TOOL = {
  type: 'function',
  function: { name: 'get_time', description: 'Gives the time.', parameters: { type: 'object', properties: {} } },
};

/** A tiny request with the settings of a real one and none of its text. It tells a bad endpoint from a bad prompt. */
export function probeLike(request: ChatRequest, cap: number): ChatRequest {
  const system: ChatMessage[] =
    request.messages[0]?.role === 'system' ? [{ role: 'system', content: 'Be brief.' }] : [];
  return {
    ...request,
    messages: [...system, { role: 'user', content: 'Reply with OK.' }],
    maxTokens: Math.min(cap, request.maxTokens),
    // A conversation's own tools may be what is wrong with it.
    tools: request.tools?.length ? [PROBE_TOOL] : undefined,
  };
}
