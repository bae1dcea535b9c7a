import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, describe, it } from 'mocha';
import { eventsOf } from '../../../core/model/simulator/simulator.ts';
import { StreamBudget } from '../../../core/model/stream-policy.ts';
import { until } from '../../support/project.ts';
import { ask, askMany, closeServers, completionOf, modelsAt, simulator } from './calling.ts';

const delta = (fields, finish_reason = null) => ({ choices: [{ delta: fields, finish_reason }] });
const DONE = 'data: [DONE]\n\n';

/** Answers the first call with `events`, and any later one with the plain reply "Second". */
async function askOnce(events, { options = {}, call = {} } = {}) {
  let calls = 0;
  const endpoint = await simulator({
    intercept: () => (++calls === 1 ? { events } : { body: completionOf('Second') }),
  });
  const spend = [];
  const answer = await ask(
    modelsAt(endpoint.url, { options }),
    'Hi',
    {},
    { onSpend: (entry) => spend.push(entry), ...call },
  );
  return { ...answer, spend };
}

describe('a streamed call', () => {
  afterEach(closeServers);

  it('gets from the simulator the reply and usage that a plain call gets', async () => {
    const endpoint = await simulator({ latencyMs: 60, sigma: 0, replyBytes: 800 });
    const streamed = await ask(modelsAt(endpoint.url), 'Hi');
    assert.equal(endpoint.books().streamed, 1);
    const body = JSON.stringify({ model: 'm', messages: [{ role: 'user', content: 'Hi' }] });
    const plain = await (await fetch(`${endpoint.url}/chat/completions`, { method: 'POST', body })).json();
    assert.equal(streamed.content, plain.choices[0].message.content);
    assert.deepEqual(
      [streamed.usage.output, streamed.billing, streamed.fingerprint],
      [plain.usage.completion_tokens, {}, plain.system_fingerprint],
    );
  });

  it('lets in more calls when its first token comes, before any call has ended', async () => {
    const endpoint = await simulator({
      intercept: () => ({
        events: (async function* () {
          yield delta({ content: 'x' });
          await allIn;
          yield* [delta({}, 'stop'), DONE];
        })(),
      }),
    });
    const allIn = until(() => endpoint.books().requests === 40);
    assert.ok((await askMany(modelsAt(endpoint.url), 40)).every(({ content }) => content === 'x'));
  });

  it('is read however it is framed', async () => {
    const text = 'Grüße 😀 日本';
    const wire = eventsOf(completionOf(text))
      .map((event) => (typeof event === 'string' ? event : `data: ${JSON.stringify(event)}\n\n`))
      .join('');
    const framings = [
      [`\n: keep-alive\n\n${wire}`.replaceAll('\n', '\r\n')],
      [wire.replace(DONE, '').trimEnd()],
      wire.match(/.{1,3}/gsu).values(),
      [completionOf(text), DONE],
    ];
    for (const events of framings) {
      const { content, usage, spend } = await askOnce(events);
      assert.deepEqual([content, usage.output, spend.length], [text, 5, 1]);
    }
  });

  it('joins tool calls and reasoning into the message that goes back to the provider', async () => {
    const detail = (fields) => ({ reasoning_details: [{ type: 'reasoning.text', index: 0, ...fields }] });
    const { toolCalls, original, reasoningText } = await askOnce([
      delta({ role: 'assistant', reasoning: 'Let ', ...detail({ text: 'Let ' }) }),
      delta({ role: 'assistant', reasoning: 'me', ...detail({ text: 'me', signature: 's' }) }),
      delta({ tool_calls: [{ index: 0, id: 'a', function: { name: 'f', arguments: '' } }] }),
      delta({ tool_calls: [{ index: 1, id: 'b', function: { name: 'g', arguments: '{' } }] }),
      delta({ tool_calls: [{ index: 0, id: '', function: { name: 'f', arguments: '{"x":1}' } }] }),
      delta({ tool_calls: [{ index: 1, id: null, function: { arguments: '}' } }] }),
      // Gemini numbers every call 0.
      delta({ tool_calls: [{ index: 0, id: 'c', function: { name: 'f', arguments: '{}' }, extra_content: { g: 1 } }] }),
      delta({}, 'tool_calls'),
      DONE,
    ]);
    assert.equal(reasoningText, 'Let me');
    assert.deepEqual(toolCalls.map(Object.values), [
      ['a', 'f', '{"x":1}'],
      ['b', 'g', '{}'],
      ['c', 'f', '{}'],
    ]);
    const { tool_calls: calls, ...message } = JSON.parse(original);
    assert.deepEqual(message, {
      role: 'assistant',
      content: null,
      reasoning: 'Let me',
      ...detail({ text: 'Let me', signature: 's' }),
    });
    assert.deepEqual(calls[2], {
      id: 'c',
      type: 'function',
      function: { name: 'f', arguments: '{}' },
      extra_content: { g: 1 },
    });
  });

  const half = delta({ content: 'Half of a rep' });
  const breaks = {
    'the response ends': () => [half],
    'a gateway adds [DONE]': () => [half, DONE],
    'an error follows': () => [half, { error: { code: 502, message: 'Gone' } }, DONE],
    'a chunk is garbled': () => [half, 'data: {"choi\n\n', delta({}, 'stop'), DONE],
    'the engine aborts': () => [half, delta({}, 'abort'), DONE],
    'the connection is cut': async function* () {
      yield half;
      await sleep(20);
      throw new Error('cut');
    },
    'only keep-alive comments follow': async function* () {
      yield half;
      for (;;) yield sleep(5, ': ping\n\n');
    },
  };
  for (const [name, events] of Object.entries(breaks)) {
    it(`is counted and never returned if it breaks off, as when ${name}`, async () => {
      const { content, spend } = await askOnce(events(), { options: { stallMs: 200 } });
      assert.equal(content, 'Second');
      assert.ok(spend[0].estimated && spend[0].output > 0);
    });
  }

  it('outlives the deadline while its tokens keep coming', async () => {
    async function* slow() {
      for (let n = 0; n < 12; n++) yield sleep(n && 100, delta({ content: 'x' }));
      yield* [delta({}, 'stop'), DONE];
    }
    assert.equal((await askOnce(slow(), { options: { deadlineMs: 900, stallMs: 900 } })).content, 'x'.repeat(12));
  });

  for (const field of ['content', 'reasoning_content']) {
    it(`is ended when its ${field} loops`, async () => {
      function* endless() {
        for (;;) yield delta({ [field]: 'again and ' });
      }
      const asked = [];
      const shouldStop = (text) => asked.push(text.length) === 3;
      const { cutOff, stoppedEarly, spend } = await askOnce(endless(), { call: { shouldStop } });
      assert.deepEqual([cutOff, stoppedEarly, spend.length, spend[0].estimated], [true, true, 1, true]);
      assert.ok(asked[2] >= 1500 && spend[0].output > 250);
    });
  }
});

describe('whether a call is streamed', () => {
  afterEach(closeServers);

  async function streamsOf(count, answer) {
    const streamed = [];
    const endpoint = await simulator({
      intercept: ({ body }) => (streamed.push(body.stream), answer(body, streamed.length)),
    });
    const models = modelsAt(endpoint.url);
    for (let n = 0; n < count; n++) assert.equal((await ask(models, `Question ${n}`)).kind, 'completion');
    return streamed;
  }

  it('is no for an endpoint that answers at once, until a gateway cuts a call', async () => {
    const streamed = await streamsOf(70, (_, n) => (n === 60 ? { status: 524, body: '<html>' } : undefined));
    assert.deepEqual(streamed.slice(55), [...Array(5).fill(false), ...Array(11).fill(true)]);
  });

  it('is no if only plain replies carry usage', async () => {
    const reply = completionOf('Yes');
    const answer = (body) => (body.stream ? { events: eventsOf(reply, { includeUsage: false }) } : { body: reply });
    assert.deepEqual(await streamsOf(3, answer), [true, false, false]);
  });

  it('is yes for only a sample once many streams are open', () => {
    const budget = new StreamBudget();
    for (let n = 0; n < 1000; n++) budget.open += Number(budget.allowsAnother());
    assert.equal(budget.open, 64 + (1000 - 64) / 8);
  });

  it('is seldom while the event loop is busy', () => {
    const budget = new StreamBudget();
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1050);
    assert.equal(Array.from({ length: 64 }, () => budget.allowsAnother()).filter(Boolean).length, 2);
  });
});
