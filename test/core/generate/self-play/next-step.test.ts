import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { endReasonOf, nextSteps } from '../../../../core/generate/self-play/next-step.ts';
import { jsonBytes } from '../../../../core/generate/self-play/size-limits.ts';
import { stepRequest } from '../../../../core/generate/self-play/step-request.ts';

const user = { role: 'user', content: 'Why?', endpoint: '' };
const answer = { role: 'assistant', content: 'Because.', endpoint: '' };
const goodbye = { ...user, done: true };
const lastQuestion = { ...goodbye, needsAnswer: true };
const result = { role: 'tool', toolCallId: 'c0', content: '{}', endpoint: '' };
const calls = (count) => ({
  ...answer,
  toolCalls: Array.from({ length: count }, (_, n) => ({ id: `c${n}`, name: 'find', arguments: '{}' })),
});
const conversationOf = (turns, script = {}, more = {}) => ({
  script: { prompt: 'Hello?', maxMessages: 6, roles: { assistant: {} }, ...script },
  turns,
  ...more,
});
const fullLog = { history: [user, answer, user, answer], maxMessages: 4 };

describe('the next step', () => {
  const cases = {
    'after an opening': ['assistant', []],
    'after a brief': ['persona', [], { history: [] }],
    'after a log that the user ends': ['assistant', [], { history: [user, answer, user] }],
    'after a log that the assistant ends': ['persona', [], { history: [user, answer] }],
    'after a log that a tool ends': ['assistant', [], { history: [user, calls(1), result] }],
    'after a log with one of three results': ['tool tool', [], { history: [user, calls(3), result] }],
    'after a log at the limit': ['assistant', [user], fullLog],
    'after the one answer to a log at the limit': ['max_turns', [user, answer], fullLog],
    'after a last question to a log at the limit': ['assistant', [lastQuestion], fullLog],
    'after a goodbye': ['resolved', [answer, goodbye]],
    'after a goodbye that asks for something': ['assistant', [answer, lastQuestion]],
    'after a call for that last answer': ['tool', [answer, lastQuestion, calls(1)]],
    'after that last answer': ['resolved', [answer, lastQuestion, calls(1), result, answer]],
    'after a last question at the limit': ['max_turns', [answer, lastQuestion], { maxMessages: 3 }],
    'at the limit': ['max_turns', [answer, user, answer], { maxMessages: 4 }],
    'when only tool messages would reach the limit': ['persona', [calls(1), result, answer], { maxMessages: 4 }],
    'after parallel calls': ['tool tool', [calls(3)], {}, { pending: { toolResults: { 1: result } } }],
    'with a rival': ['assistant rival', [], { roles: { rival: {} } }],
    'after the end, with a judge': ['judge', [answer, goodbye], { rubric: 'r' }],
    'after the verdict': ['resolved', [answer, goodbye], { rubric: 'r' }, { verdict: {} }],
    'after a goodbye with no words': ['resolved', [answer], {}, { endReason: 'resolved' }],
    'after a failure': [undefined, [answer], { rubric: 'r' }, { failure: {} }],
  };
  for (const [name, [expected, ...parts]] of Object.entries(cases)) {
    it(`${name} is ${JSON.stringify(expected ?? 'none')}`, () => {
      const conversation = conversationOf(...parts);
      const kinds = nextSteps(conversation).map(({ kind }) => kind);
      assert.equal(kinds.join(' ') || endReasonOf(conversation), expected);
    });
  }

  it("starts no more calls together than fit in one of Temporal's messages", () => {
    const turns = [{ ...answer, content: '語'.repeat(300_000) }, user, calls(8)];
    for (const mcp of [undefined, 'shop']) {
      const conversation = conversationOf(turns, { tools: { definitions: [], maxCalls: 8, mcp } });
      const requests = nextSteps(conversation).map((step) => stepRequest(conversation, step));
      assert.equal(requests.length, mcp ? 8 : 3);
      assert.ok(jsonBytes(requests) < 4_000_000);
    }
  });
});
