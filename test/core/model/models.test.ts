import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { afterEach, describe, it } from 'mocha';
import seedrandom from 'seedrandom';
import { endpointSettings } from '../../../core/model/endpoints.ts';
import { EndpointHeldError, Models } from '../../../core/model/models.ts';
import { startSimulator } from '../../../core/model/simulator/simulator.ts';
import { until } from '../../support/project.ts';

const started = [];
const simulator = async (options) => started[started.push(await startSimulator({ replyBytes: 50, ...options })) - 1];
const modelsAt = (url, more = {}) =>
  new Models({ env: { OPENAI_BASE_URL: url, ...more.env }, backoffMs: 2, ...more.options });
const ask = (models, text, request = {}, options = {}) =>
  models.call(
    { model: 'm', maxTokens: 16_384, messages: [{ role: 'user', content: text }], ...request },
    { endpoint: 'default', onSpend: () => {}, ...options },
  );
const askMany = (models, count) => Promise.all(Array.from({ length: count }, (_, n) => ask(models, `Question ${n}`)));
const refusal = (status, error) => ({ status, body: { error } });

describe('calling a model', () => {
  afterEach(() => Promise.all(started.splice(0).map((server) => server.close())));

  describe('never blames a prompt for', () => {
    const troubles = {
      'an outage': [refusal(500, { message: 'down' }), /failing.*down/],
      'a revoked key': [refusal(401, { message: 'no' }), /API key is refused/],
      'no credit at OpenAI': [refusal(429, { type: 'insufficient_quota' }), /out of credit/],
      'no credit at Z.ai': [refusal(429, { code: '1113' }), /out of credit/],
      'a wrong model name': [refusal(404, { message: 'no such model' }), /model's name is wrong/],
      'a setting that the model rejects': [
        refusal(400, { code: '1210', message: 'thinking cannot be disabled' }),
        /cannot be disabled/,
      ],
    };
    for (const [name, [answer, reason]] of Object.entries(troubles)) {
      it(name, async () => {
        let refused = 0;
        const endpoint = await simulator({ intercept: () => (refused++, answer) });
        const models = modelsAt(endpoint.url);
        const answers = askMany(models, 30);
        await until(() => refused > 45 && models.trouble);
        assert.match(models.trouble, reason);
        endpoint.configure({ intercept: undefined });
        assert.deepEqual(new Set((await answers).map(({ kind }) => kind)), new Set(['completion']));
        assert.equal(models.trouble, undefined);
      });
    }

    it('an endpoint that fails a third of its calls', async () => {
      const random = seedrandom('flaky');
      const endpoint = await simulator({ intercept: () => (random() < 1 / 3 ? refusal(500, {}) : undefined) });
      assert.ok((await askMany(modelsAt(endpoint.url), 300)).every(({ kind }) => kind === 'completion'));
    });

    it('throttling', async () => {
      const endpoint = await simulator({ slots: 2, overload: 'reject', latencyMs: 3 });
      assert.ok((await askMany(modelsAt(endpoint.url), 60)).every(({ kind }) => kind === 'completion'));
      assert.ok(endpoint.books().rejected > 0);
    });
  });

  it('fails the one prompt that always gets a 500, even with no other call to compare with, and counts the probes', async () => {
    const endpoint = await simulator({
      intercept: ({ probe }) => (probe ? undefined : refusal(500, { message: 'boom' })),
    });
    const spend = [];
    const answer = await ask(modelsAt(endpoint.url), 'poison', {}, { onSpend: (entry) => spend.push(entry) });
    assert.equal(answer.failure.kind, 'endpoint_error');
    assert.match(answer.failure.cause, /HTTP 500: boom/);
    assert.equal(spend.length, endpoint.books().probes);
  });

  it('hands a call back when the endpoint stays down', async () => {
    const endpoint = await simulator();
    await endpoint.close();
    await assert.rejects(ask(modelsAt(endpoint.url, { options: { patienceMs: 20 } }), 'Hi'), (error) => {
      return error instanceof EndpointHeldError && /ECONNREFUSED/.test(error.message);
    });
  });

  it('ends a call whose body is padded for ever', async () => {
    const server = createServer((_, response) => {
      const timer = setInterval(() => response.write(' '), 5);
      response.once('close', () => clearInterval(timer));
    });
    await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
    started.push({ close: () => (server.closeAllConnections(), server.close()) });
    const models = modelsAt(`http://127.0.0.1:${server.address().port}`, {
      options: { deadlineMs: 60, patienceMs: 20 },
    });
    await assert.rejects(ask(models, 'Hi'), /timed out/);
  });

  describe('learns, once, that a server', () => {
    const dialects = {
      'wants max_completion_tokens': [
        (body) =>
          'max_tokens' in body && refusal(400, { code: 'unsupported_parameter', param: 'max_tokens', message: 'x' }),
        (body) => body.max_completion_tokens === 16_384,
      ],
      'has no json_schema': [
        (body) => body.response_format && refusal(400, { message: 'This response_format type is unavailable now' }),
        (body) => !('response_format' in body),
      ],
      'has a smaller largest cap': [
        (body) => body.max_tokens > 4096 && refusal(400, { message: 'max_tokens is too large' }),
        (body) => body.max_tokens === 4096,
      ],
      'counts the cap against a small context': [
        (body) =>
          body.max_tokens && {
            status: 400,
            body: {
              message:
                "This model's maximum context length is 4096 tokens. (9 in the messages, 16384 in the completion)",
            },
          },
        (body) => !('max_tokens' in body),
      ],
      'takes no system message': [
        (body) => body.messages[0].role === 'system' && refusal(400, { message: 'Conversation roles must alternate' }),
        (body) => body.messages[0].content === 'Be brief.\n\nHi',
      ],
    };
    for (const [name, [objection, isRight]] of Object.entries(dialects)) {
      it(name, async () => {
        const bodies = [];
        const endpoint = await simulator({
          intercept: ({ body }) => (bodies.push(body), objection(body) || undefined),
        });
        const models = modelsAt(endpoint.url);
        const request = {
          schema: { type: 'object' },
          messages: [
            { role: 'system', content: 'Be brief.' },
            { role: 'user', content: 'Hi' },
          ],
        };
        assert.equal((await ask(models, '', request)).kind, 'completion');
        bodies.length = 0;
        await ask(models, '', request);
        assert.deepEqual(bodies.map(isRight), [true]);
      });
    }
  });

  it('keeps a conversation on its replica, and moves it when that one dies', async () => {
    const replicas = [await simulator({ latencyMs: 5 }), await simulator({ latencyMs: 5 })];
    const models = modelsAt(replicas.map(({ url }) => url).join(', '));
    assert.deepEqual(
      new Set((await askMany(models, 10)).map(({ replica }) => replica)),
      new Set(['default#1', 'default#2']),
    );
    assert.equal((await ask(models, 'Next', {}, { replica: 'default#2' })).replica, 'default#2');
    await replicas[1].close();
    assert.equal((await ask(models, 'And next', {}, { replica: 'default#2' })).replica, 'default#1');
    assert.equal(models.trouble, undefined);
  });

  it('sends each endpoint only its own key, and keeps an echoed key out of what it reports', async () => {
    const seen = [];
    const endpoint = await simulator({
      intercept: ({ headers }) => (
        seen.push(headers.authorization),
        refusal(400, { code: '1301', message: `from ${headers.authorization}` })
      ),
    });
    const models = modelsAt(endpoint.url, {
      env: { OPENAI_API_KEY: 'sk-secret-1', COLLOQUY_ENDPOINT_MY_BOX_URL: endpoint.url },
    });
    assert.match((await ask(models, 'Hi')).failure.cause, /from Bearer \[key\]/);
    await ask(models, 'Hi', {}, { endpoint: 'my-box' });
    assert.deepEqual(seen, ['Bearer sk-secret-1', undefined]);
  });

  it('reads an endpoint as people type it, and names what is wrong without showing it', () => {
    const urls = (OPENAI_BASE_URL) => endpointSettings('default', { OPENAI_BASE_URL }).urls;
    assert.deepEqual(urls(' http://a:1/v1/ ,http://b/v1/chat/completions,'), ['http://a:1/v1', 'http://b/v1']);
    assert.deepEqual(endpointSettings('default', { OPENAI_API_KEY: 'k\n' }), {
      name: 'default',
      key: 'k',
      urls: ['https://api.openai.com/v1'],
    });
    assert.throws(() => urls(''), /No endpoint is configured. Set OPENAI_BASE_URL/);
    assert.throws(
      () => urls('sk-pasted-here'),
      (error) => /is not a URL/.test(error.message) && !/sk-/.test(error.message),
    );
    assert.throws(() => urls('http://me:secret@host/v1'), /holds a password/);
  });
});
