import assert from 'node:assert/strict';
import { after, before, describe, it } from 'mocha';
import { parseJob } from '../../../../core/generate/job/schema.ts';
import { INSTRUCTIONS } from '../../../../core/generate/self-play/instructions.ts';
import { play } from '../../../../core/generate/self-play/play.ts';
import { writeScript } from '../../../../core/generate/self-play/script.ts';
import { TokenCaps } from '../../../../core/generate/self-play/token-caps.ts';
import { Models } from '../../../../core/model/models.ts';
import { eventsOf, startSimulator } from '../../../../core/model/simulator/simulator.ts';

const parameters = { type: 'object', properties: { order: { type: 'string' } }, required: ['order'] };
const TOOLS = [{ type: 'function', function: { name: 'find_order', parameters } }];
const call = (id, json = `{"order": "${id}"}`, name = 'find_order') => ({
  id,
  type: 'function',
  function: { name, arguments: json },
});
const calling = (calls, more = {}) => ({ role: 'assistant', content: '', tool_calls: calls, ...more });
const ANSWER = { role: 'assistant', content: 'It has shipped.' };
const THOUGHT = 'They say "late", so I need the $& order.\nThen I can answer.';
const thoughtOf = (words) => Array.from({ length: words }, (_, n) => `step${n}`).join(' ');

describe('a tool loop', () => {
  let endpoint;
  before(async () => (endpoint = await startSimulator()));
  after(() => endpoint.close());

  /** Plays one answer. `replies` are the assistant's, in order and the last for ever, and `others` answer by role. */
  async function loop(replies, { job = {}, others = {}, streams = false, history } = {}) {
    const requests = { assistant: [], rival: [], tool: [], judge: [] };
    endpoint.configure({
      async intercept({ body, role: seen }) {
        const role = body.model === 'rival' ? 'rival' : seen;
        const count = requests[role].push(body);
        const message =
          role === 'assistant' ? replies[Math.min(count, replies.length) - 1] : await others[role]?.(body);
        const reply = { choices: [{ message, finish_reason: message?.tool_calls ? 'tool_calls' : 'stop' }] };
        return message && (streams ? { events: eventsOf(reply) } : { body: reply });
      },
    });
    const parsed = parseJob({ output: 'o', model: 'm', maxMessages: 2, tools: { source: 't' }, ...job });
    const script = writeScript(
      { job: parsed, instructions: INSTRUCTIONS, tools: TOOLS },
      { promptId: 'p', prompt: 'Where is my kettle?', profile: 'A baker.', history },
    );
    const conversation = { script, turns: [], spend: [] };
    const models = new Models({ env: { OPENAI_BASE_URL: endpoint.url }, backoffMs: 1 });
    await play(conversation, { models, caps: new TokenCaps() });
    return { ...conversation, requests, roles: conversation.turns.map(({ role }) => role).join(' ') };
  }

  it('runs parallel calls side by side, and keeps their results in order', async () => {
    const secondAsked = Promise.withResolvers();
    async function tool({ messages }) {
      const isFirst = messages[0].content.endsWith('"a"}');
      await (isFirst ? secondAsked.promise : secondAsked.resolve());
      return { content: isFirst ? '```json\n{"n": 1}\n```' : '{"n": 2}' };
    }
    const { turns } = await loop([calling([call('a'), call('b')]), ANSWER], { others: { tool } });
    const results = turns.slice(1, 3).map(({ toolCallId, content }) => [toolCallId, content].join(' '));
    assert.deepEqual(results, ['a {"n": 1}', 'b {"n": 2}']);
  });

  it('asks again after a bad call, which never enters the history', async () => {
    const bad = [call('bad1', '{"order": '), call('bad2', '{"order": 7}'), call('bad3', '{}', 'refund')];
    const replies = [...bad.map((one) => calling([call('bad0'), one])), calling([call('a')]), ANSWER];
    const { turns, requests, roles } = await loop(replies);
    assert.equal(roles, 'assistant tool assistant');
    assert.deepEqual(turns[0].faults, ['bad_arguments', 'bad_arguments', 'unknown_tool']);
    assert.doesNotMatch(JSON.stringify([turns, requests]), /bad\d/);
  });

  it("names a call that was left as text as a fault of the server's configuration", async () => {
    const content = '<tool_call>\n{"name": "find_order", "arguments": {"order": "7"}}\n</tool_call>';
    const { turns, failure } = await loop([{ content }]);
    assert.deepEqual(turns, []);
    assert.match(failure.cause, /tool parser is missing or misconfigured/);
  });

  const signed = { ...call('a'), extra_content: { google: { thought_signature: 'c2lnbmVk' } } };
  const forms = {
    'a field': (thought) => calling([call('a')], { reasoning_content: thought }),
    'tags, with a signature': (thought) => calling([signed], { content: `<think>\n${thought}\n</think>\n\n` }),
    details: (thought) =>
      calling([call('a')], {
        reasoning_details: [
          { type: 'reasoning.text', index: 0, text: thought.slice(0, 9), signature: 'c2ln' },
          { type: 'reasoning.text', index: 1, text: thought.slice(9) },
          { type: 'reasoning.encrypted', index: 2, data: 'ZW5j' },
        ],
      }),
  };
  for (const [form, messageWith] of Object.entries(forms)) {
    it(`keeps reasoning in ${form}, and sends the provider its message back untouched`, async () => {
      for (const streams of [false, true]) {
        const { turns, requests } = await loop([messageWith(THOUGHT), ANSWER], { streams });
        assert.deepEqual(requests.assistant[1].messages[1], messageWith(THOUGHT));
        assert.deepEqual([turns[0].reasoningText, turns[0].content, turns[0].original], [THOUGHT, '', undefined]);
        assert.doesNotMatch(JSON.stringify(requests.tool), /Then I can answer/);
      }
    });

    it(`drops and counts reasoning in ${form} that is too large`, async () => {
      const message = messageWith(thoughtOf(50_000));
      const { turns, roles, requests } = await loop([message, ANSWER]);
      assert.equal(roles, 'assistant tool assistant');
      assert.deepEqual([turns[0].reasoningText, turns[0].reasoningDropped], [undefined, true]);
      assert.deepEqual(requests.assistant[1].messages[1].tool_calls, message.tool_calls);
    });
  }

  it('drops the oldest reasoning when the conversation is too large', async () => {
    const thinking = forms['tags, with a signature'](thoughtOf(30_000));
    const { turns, failure } = await loop([...Array(5).fill(thinking), ANSWER]);
    assert.equal(failure, undefined);
    const dropped = turns.filter(({ toolCalls }) => toolCalls).map((turn) => turn.reasoningDropped === true);
    assert.deepEqual(dropped, [true, true, false, false, false]);
  });

  it("runs only the winner's calls, and sends only the winner its own message", async () => {
    const rivalCall = calling([call('rivals')], { reasoning_content: THOUGHT });
    const rival = ({ messages }) => (messages.length === 1 ? rivalCall : ANSWER);
    function judge(body) {
      const text = JSON.stringify(body.messages);
      const better = text.indexOf('rivals') < text.indexOf('losers') ? 'first' : 'second';
      return { content: JSON.stringify({ reason: 'It names the order.', better }) };
    }
    const job = { roles: { rival: { model: 'rival' } } };
    const { turns, requests } = await loop([calling([call('losers')]), ANSWER], { job, others: { rival, judge } });
    assert.deepEqual([turns[0].comparison.outcome, turns[1].toolCallId, requests.tool.length], ['rival', 'rivals', 1]);
    assert.deepEqual(requests.rival[1].messages[1], rivalCall);
    assert.deepEqual(requests.assistant[1].messages[1], calling([call('rivals')]));
  });

  it('runs no more than tools.maxCalls, and then makes the assistant answer', async () => {
    const replies = [calling([call('a'), call('b')]), calling([call('c'), call('d')]), calling([call('e')]), ANSWER];
    const { turns, requests } = await loop(replies, { job: { tools: { source: 't', maxCalls: 3 } } });
    assert.equal(requests.tool.length, 3);
    assert.match(turns.at(-2).content, /Not run: too many tool calls/);
    assert.deepEqual([requests.assistant[2].tool_choice, requests.assistant[3].tools], ['none', undefined]);
    assert.equal(turns.at(-1).content, ANSWER.content);
  });

  it('cuts a long result, and says so', async () => {
    const { turns } = await loop([calling([call('a')]), ANSWER], {
      others: { tool: () => ({ content: thoughtOf(9000) }) },
    });
    const [kept, mark] = turns[1].content.split('\n');
    assert.equal(kept, thoughtOf(9000).slice(0, 32_000));
    assert.match(mark, /^\[The result was cut here, at 32/);
  });

  it("answers the calls that a log leaves open, but runs only those of the job's tools", async () => {
    const calls = [call('a'), call('b'), call('c', '{}', 'cancel_everything')];
    const history = [
      { role: 'user', content: 'Where is my kettle?' },
      { role: 'assistant', content: '', toolCalls: calls.map(({ id, function: named }) => ({ id, ...named })) },
      { role: 'tool', content: 'Shipped.', toolCallId: 'a', name: 'find_order' },
    ];
    for (const [job, played] of [
      [{}, 1],
      [{ tools: undefined }, 0],
    ]) {
      const { turns, requests } = await loop([ANSWER], { history, job });
      assert.deepEqual(
        [turns.map(({ toolCallId }) => toolCallId), requests.tool.length],
        [['b', 'c', undefined], played],
      );
      assert.match(turns[1].content, /Not run: this tool is not available/);
      assert.deepEqual(requests.assistant[0].messages[1], calling(calls));
    }
  });
});
