import assert from 'node:assert/strict';
import { createServer } from 'node:http';
import { afterEach, describe, it } from 'mocha';
import seedrandom from 'seedrandom';
import { endpointHosts, endpointSettings, usesOpenAiFallback } from '../../../core/model/endpoints.ts';
import { EndpointHeldError, patienceFor } from '../../../core/model/models.ts';
import { until } from '../../support/project.ts';
import { ask, askMany, closeServers, completionOf, modelsAt, refusal, simulator, started } from './calling.ts';

describe('calling a model', () => {
  afterEach(closeServers);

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
    const formats = {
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
      'has no JSON mode, as Gemini words it': [
        (body) => body.response_format && refusal(400, { message: 'JSON mode is not enabled for models/gemma' }),
        (body) => !('response_format' in body),
      ],
      'always fails with a 500 on a schema': [
        (body) => body.response_format && refusal(500, { message: 'UnsupportedParamsError: response_format' }),
        (body) => !('response_format' in body),
      ],
      'takes no system message, as Gemini words it': [
        (body) =>
          body.messages[0].role === 'system' && refusal(400, { message: 'Developer instruction is not enabled' }),
        (body) => body.messages[0].content === 'Be brief.\n\nHi',
      ],
      'counts the cap against its quota': [
        (body) =>
          body.max_tokens > 5000 &&
          refusal(429, { message: 'You exceeded token rate limit. Please retry after 86400 seconds.' }),
        (body) => body.max_tokens === 4096,
      ],
      'answers 403 when the input and the cap overflow': [
        (body) =>
          body.max_tokens > 8000 &&
          refusal(403, { message: '`inputs` tokens + `max_new_tokens` must be <= 8009. Given: 9 `inputs` tokens' }),
        (body) => body.max_tokens === 8000,
      ],
      'rejects stream_options': [
        (body) =>
          body.stream_options && {
            status: 422,
            body: { detail: [{ loc: ['body', 'stream_options'], msg: 'Extra inputs' }] },
          },
        (body) => !('stream_options' in body),
      ],
      'may not stream': [
        (body) => body.stream && refusal(400, { param: 'stream', message: 'Verify your organization first' }),
        (body) => !body.stream,
      ],
      'fails on streams without saying why': [(body) => body.stream && refusal(500, {}), (body) => !body.stream],
      'takes no system message': [
        (body) => body.messages[0].role === 'system' && refusal(400, { message: 'Conversation roles must alternate' }),
        (body) => body.messages[0].content === 'Be brief.\n\nHi',
      ],
    };
    for (const [name, [rejects, isRight]] of Object.entries(formats)) {
      it(name, async () => {
        const bodies = [];
        const endpoint = await simulator({
          intercept: ({ body }) => (bodies.push(body), rejects(body) || undefined),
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

  it('moves calls off a replica that only throttles, and names it', async () => {
    const throttle = { ...refusal(429, { message: 'No room' }), headers: { 'retry-after': '60' } };
    const replicas = [await simulator({ intercept: () => throttle }), await simulator()];
    const notices = [];
    const models = modelsAt(replicas.map(({ url }) => url).join(), {
      options: { onNotice: (text) => notices.push(text) },
    });
    const answers = await Promise.all(
      Array.from({ length: 40 }, (_, n) => ask(models, `Q${n}`, {}, { replica: 'default#1' })),
    );
    assert.deepEqual(new Set(answers.map(({ replica }) => replica)), new Set(['default#2']));
    assert.match(notices.join('|'), /^Endpoint default#1 is throttling \(HTTP 429: No room\)[^|]*$/);
  });

  it('keeps the schema after a passing 500 that mentions it', async () => {
    const bodies = [];
    const endpoint = await simulator({
      intercept: ({ body }) =>
        bodies.push(body) === 1 ? refusal(500, { message: 'json_schema worker died' }) : undefined,
    });
    await ask(modelsAt(endpoint.url), 'Hi', { schema: { type: 'object' } });
    assert.deepEqual(
      bodies.map((body) => 'response_format' in body),
      [true, true],
    );
  });

  it('lowers the cap to what the account can afford, and holds when that is too little', async () => {
    let affordable = 3919;
    const endpoint = await simulator({
      intercept: ({ body }) =>
        body.max_tokens > affordable ? refusal(402, { message: `You can only afford ${affordable}.` }) : undefined,
    });
    const models = modelsAt(endpoint.url, { options: { patienceMs: 30 } });
    assert.equal((await ask(models, 'Hi')).loweredCap, 3919);
    affordable = 300;
    const spend = [];
    await assert.rejects(ask(models, 'Hi', {}, { onSpend: (entry) => spend.push(entry) }), /out of credit/);
    assert.deepEqual(spend, []);
  });

  it('asks for the whole cap again once a lowered one has cut a reply off', async () => {
    const cutOff = { body: { choices: [{ message: { content: 'Hal' }, finish_reason: 'length' }] } };
    const answers = [refusal(429, { message: 'Over the token rate limit. Retry after 600 seconds.' }), cutOff];
    const caps = [];
    const models = modelsAt(
      (await simulator({ intercept: ({ body }) => (caps.push(body.max_tokens), answers.shift()) })).url,
    );
    await ask(models, 'Hi');
    await ask(models, 'Hi');
    assert.deepEqual(caps, [16_384, 8192, 16_384]);
  });

  it('keeps probes tiny, and counts those that are billed while the endpoint is held', async () => {
    const caps = [];
    const aborted = { choices: [{ message: { content: 'O' }, finish_reason: 'abort' }] };
    const endpoint = await simulator({
      intercept: ({ body, probe }) => (probe && caps.push(body.max_tokens), { body: aborted }),
    });
    let calls = 0;
    const models = modelsAt(endpoint.url, { options: { patienceMs: 100 } });
    await assert.rejects(ask(models, 'Hi', {}, { onSpend: () => calls++ }), /finish_reason abort/);
    assert.deepEqual(new Set(caps), new Set([16]));
    assert.ok(calls >= 5 && calls >= endpoint.books().requests - 1, `${calls} calls were counted`);
  });

  it('does not hold an endpoint that rejects only the small cap of a probe', async () => {
    const endpoint = await simulator({
      intercept: ({ body, probe }) => {
        if (body.max_tokens < 2000) return refusal(400, { message: 'The thinking budget is over the cap' });
        return probe ? undefined : refusal(500, {});
      },
    });
    assert.equal((await ask(modelsAt(endpoint.url), 'poison')).failure.kind, 'endpoint_error');
  });

  it('waits longer before it hands a call back, the longer the endpoint has been held', () => {
    const minutes = (held) => patienceFor(held * 60_000, 30_000) / 60_000;
    assert.ok(minutes(0) >= 0.5 && minutes(0) <= 1);
    assert.ok(minutes(4) >= 4 && minutes(4) <= 6);
    assert.ok(minutes(600) >= 10 && minutes(600) <= 15);
  });

  it('sends a tool loop in the OpenAI format, and a provider’s own message untouched', async () => {
    let sent;
    const endpoint = await simulator({ intercept: ({ body }) => void (sent = body) });
    const original = {
      role: 'assistant',
      content: 'Again',
      reasoning_content: '',
      tool_calls: [{ id: 'b', signature: 's' }],
    };
    const tools = [{ type: 'function', function: { name: 'f' } }];
    const messages = [
      { role: 'user', content: 'Hi' },
      { role: 'assistant', content: 'First', toolCalls: [{ id: 'a', name: 'f', arguments: '{}' }] },
      { role: 'tool', content: '1', toolCallId: 'a', name: 'f' },
      { role: 'assistant', content: 'ignored', original: JSON.stringify(original) },
      { role: 'tool', content: '2', toolCallId: 'b', name: 'f' },
    ];
    await ask(modelsAt(endpoint.url), '', { messages, tools, toolChoice: 'none', body: { tool_choice: 'required' } });
    assert.deepEqual([sent.tools, sent.tool_choice], [tools, 'none']);
    assert.deepEqual(sent.messages.slice(1, 4), [
      {
        role: 'assistant',
        content: 'First',
        tool_calls: [{ id: 'a', type: 'function', function: { name: 'f', arguments: '{}' } }],
      },
      { role: 'tool', content: '1', tool_call_id: 'a', name: 'f' },
      original,
    ]);
  });

  it('waits out the flex tier’s 429s at no cost, and reports the tier that the reply names', async () => {
    let calls = 0;
    const endpoint = await simulator({
      intercept: ({ body }) =>
        ++calls <= 6
          ? refusal(429, { code: 'resource_unavailable' })
          : { body: { ...completionOf('Yes'), service_tier: body.service_tier } },
    });
    const spend = [];
    await ask(
      modelsAt(endpoint.url),
      'Hi',
      { body: { service_tier: 'flex' } },
      { onSpend: (entry) => spend.push(entry) },
    );
    assert.deepEqual(spend, [{ model: 'm', calls: 1, input: 10, cachedInput: 0, output: 5, tier: 'flex' }]);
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
    const env = { OPENAI_API_KEY: 'k', OPENAI_BASE_URL: 'http://a:1/v1?key=secret,https://b/v1' };
    assert.deepEqual(endpointHosts('default', env), ['a:1', 'b']);
    assert.deepEqual(
      [env, { ...env, OPENAI_BASE_URL: ' ' }, {}].map((one) => usesOpenAiFallback('default', one)),
      [false, true, false],
    );
    assert.throws(() => urls(''), /No endpoint is configured. Set OPENAI_BASE_URL/);
    assert.throws(
      () => urls('sk-pasted-here'),
      (error) => /is not a URL/.test(error.message) && !/sk-/.test(error.message),
    );
    assert.throws(() => urls('http://me:secret@host/v1'), /holds a password/);
  });
});
