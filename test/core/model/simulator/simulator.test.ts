import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Ajv } from 'ajv';
import { afterEach, describe, it } from 'mocha';
import { SIMULATOR_FINGERPRINT } from '../../../../core/model/simulator/fingerprint.ts';
import { startSimulator } from '../../../../core/model/simulator/simulator.ts';
import { ask as call, modelsAt } from '../calling.ts';

const NEVER = { latencyMs: 3_600_000, sigma: 0 };
const user = (content) => ({ role: 'user', content });
const assistant = (content) => ({ role: 'assistant', content });
const range = (length) => [...Array(length).keys()];

describe('the simulator', () => {
  let simulator;
  afterEach(() => simulator.close());

  async function ask(messages, init = {}) {
    const body = JSON.stringify({ model: 'm', messages });
    const response = await fetch(`${simulator.url}/chat/completions`, { method: 'POST', body, ...init });
    return { status: response.status, headers: response.headers, text: await response.text() };
  }
  const say = async (messages) => JSON.parse((await ask(messages)).text).choices[0].message.content;
  const start = (prompt, init = {}) => void ask([user(prompt)], init).catch(() => undefined);
  async function until(condition) {
    while (!condition(simulator.books())) await sleep(5);
  }
  function assertBooks(expected) {
    const books = simulator.books();
    assert.deepEqual(books, { ...books, ...expected });
  }

  async function converse(opening, { instructions = () => 'Answer with "done".', indent = 0 } = {}) {
    const plain = [user(opening)];
    const flipped = [assistant(JSON.stringify({ message: opening, done: false }, null, indent))];
    while (plain.length < 25) {
      const reply = await say(plain);
      flipped.push(user(reply));
      const json = await say([user(instructions()), ...flipped]);
      flipped.push(assistant(json));
      plain.push(assistant(reply), user(JSON.parse(json).message));
      if (JSON.parse(json).done) break;
    }
    return plain;
  }

  it('calls a tool with valid arguments, answers after its result, and judges under a schema', async () => {
    simulator = await startSimulator({ latencyMs: 5 });
    const models = modelsAt(simulator.url);
    const properties = { id: { type: 'integer', maximum: 3 }, tags: { type: 'array', items: { enum: ['a', 'b'] } } };
    const parameters = { type: 'object', properties, required: ['id', 'tags'] };
    const tools = [{ type: 'function', function: { name: 'find', parameters } }];
    const { toolCalls, original } = await call(models, 'Where is it?', { tools });
    assert.ok(new Ajv().validate(parameters, JSON.parse(toolCalls[0].arguments)));

    const result = { role: 'tool', content: 'Here', toolCallId: toolCalls[0].id };
    const answer = await call(models, '', {
      tools,
      messages: [user('Where is it?'), { ...assistant(''), original }, result],
    });
    assert.deepEqual([answer.toolCalls, answer.content.length > 100], [[], true]);

    const schema = {
      type: 'object',
      properties: { reason: { type: 'string' }, score: { enum: [1, 2] } },
      required: ['reason', 'score'],
    };
    assert.ok(new Ajv().validate(schema, JSON.parse((await call(models, 'Judge it', { schema })).content)));
  });

  it('ends conversations at 3 to 9 messages, by their opening alone', async () => {
    simulator = await startSimulator();
    const lengths = (how) => Promise.all(range(40).map(async (n) => (await converse(`Topic ${n}`, how)).length));
    const first = await lengths({});
    assert.deepEqual(new Set(first), new Set([3, 5, 7, 9]));
    assertBooks({ conversationsDone: 40, repeated: 0, served: first.reduce((sum, length) => sum + length - 1, 0) });
    assert.deepEqual(await lengths({ instructions: () => 'Another "done" prompt.', indent: 2 }), first);
  });

  it('never ends a conversation planned above 20 messages', async () => {
    simulator = await startSimulator({ minMessages: 21, maxMessages: 21 });
    assert.equal((await converse('Go on')).length, 25);
  });

  it('gives the same reply to the same request and seed, and signs it', async () => {
    simulator = await startSimulator();
    const reply = await say([user('Hello')]);
    assert.equal(await say([user([{ type: 'text', text: 'Hello' }])]), reply);
    simulator.configure({ seed: 1 });
    assert.notEqual(await say([user('Hello')]), reply);
    assert.equal(JSON.parse((await ask([user('Hello')])).text).system_fingerprint, SIMULATOR_FINGERPRINT);
  });

  it('counts each repeat among many turns, but no retry after its own error, and no probe', async () => {
    simulator = await startSimulator({ errorRate: 1, replyBytes: 10 });
    assert.equal((await ask([user('0')])).status, 500);
    simulator.configure({ errorRate: 0 });
    for (const n of [...range(800), ...range(50)]) await ask([user(String(n))]);
    for (const _ of range(2)) assert.equal(await say([user('Reply with OK.')]), 'OK');
    assertBooks({ errors: 1, served: 850, useful: 800, repeated: 50, probes: 2 });
  });

  it('counts input as cached only when it is an exact prefix', async () => {
    simulator = await startSimulator({ minMessages: 9 });
    await converse('Steady');
    const steady = simulator.books();
    assert.ok(steady.resentTokens > 0);
    assert.equal(steady.cachedTokens, steady.resentTokens);
    let turn = 0;
    await converse('Shifting', { instructions: () => `Turn ${turn++}: say "done".` });
    assert.ok(simulator.books().cachedTokens < simulator.books().resentTokens);
  });

  it('refuses roles out of order, broken JSON and a wrong key', async () => {
    simulator = await startSimulator({ apiKey: 'right' });
    const headers = { authorization: 'Bearer right' };
    assert.equal((await ask([user('a'), user('b'), user('c')], { headers })).status, 400);
    assert.equal((await ask([], { headers, body: '{' })).status, 400);
    assert.equal((await ask([user('a')])).status, 401);
    assert.equal((await ask([{ role: 'system', content: 's' }, user('a')], { headers })).status, 200);
  });

  it('rejects past its slots with no Retry-After, and frees the slot of a client that leaves', async () => {
    simulator = await startSimulator({ ...NEVER, slots: 1, overload: 'reject' });
    const client = new AbortController();
    start('held', { signal: client.signal });
    await until((books) => books.busyMs > 20);
    const { status, headers } = await ask([user('extra')]);
    assert.deepEqual([status, headers.get('retry-after')], [429, null]);
    client.abort();
    await until((books) => books.abandoned === 1);
    assert.ok(simulator.books().usefulMs < simulator.books().busyMs / 2);
    simulator.configure({ latencyMs: 0 });
    await say([user('held')]);
    assertBooks({ rejected: 1, repeated: 1, useful: 1, inFlight: 0 });
  });

  it('queues past its slots until there is room', async () => {
    simulator = await startSimulator({ ...NEVER, slots: 1 });
    start('held');
    await until((books) => books.busyMs > 0);
    simulator.configure({ latencyMs: 0 });
    const waiting = say([user('next')]);
    await until((books) => books.inFlight === 2);
    await sleep(20);
    assertBooks({ served: 0 });
    simulator.configure({ slots: 2 });
    await waiting;
    assertBooks({ served: 1, peakInFlight: 2 });
  });

  it('rejects past its tokens a minute', async () => {
    simulator = await startSimulator({ tokensPerMinute: 60 });
    assert.deepEqual([(await ask([user('a')])).status, (await ask([user('b')])).status], [200, 429]);
  });

  it('lets a test answer in its place, or hold a call', async () => {
    simulator = await startSimulator({ intercept: ({ role }) => ({ status: 502, body: `<p>${role}` }) });
    assert.equal((await ask([user('a')])).text, '<p>assistant');
    const client = new AbortController();
    simulator.configure({ intercept: () => new Promise(() => client.abort()) });
    start('a', { signal: client.signal });
    await until((books) => books.abandoned === 1);
    simulator.configure({ intercept: undefined });
    await say([user('a')]);
    assertBooks({ intercepted: 1, errors: 1, repeated: 1, served: 1 });
  });
});
