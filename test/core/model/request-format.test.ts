import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { Models } from '../../../core/model/models.ts';
import { startSimulator } from '../../../core/model/simulator/simulator.ts';

const MESSAGES = [
  { role: 'user', content: 'Where is my parcel?' },
  { role: 'assistant', content: '', toolCalls: [{ id: 'c1', name: 'track', arguments: '{}' }] },
  { role: 'tool', content: '{"at": "depot"}', toolCallId: 'c1', name: 'track' },
];

describe('a tool call that the provider did not write itself', () => {
  const demands = {
    'The `reasoning_content` in the thinking mode must be passed back to the API.': (message) =>
      'reasoning_content' in message,
    'Function call is missing a thought_signature in functionCall parts.': (message) =>
      message.tool_calls[0].extra_content,
  };
  for (const [complaint, isMet] of Object.entries(demands)) {
    it(`is completed after one "${complaint}"`, async () => {
      const rejection = { status: 400, body: { error: { message: complaint } } };
      const endpoint = await startSimulator({
        intercept: ({ body }) => (isMet(body.messages[1]) ? undefined : rejection),
      });
      try {
        const models = new Models({ env: { OPENAI_BASE_URL: endpoint.url }, backoffMs: 1 });
        const call = () =>
          models.call({ model: 'm', messages: MESSAGES, maxTokens: 2000 }, { endpoint: 'default', onSpend() {} });
        assert.deepEqual(
          [(await call()).kind, (await call()).kind, endpoint.books().requests],
          ['completion', 'completion', 3],
        );
      } finally {
        await endpoint.close();
      }
    });
  }
});
