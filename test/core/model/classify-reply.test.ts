import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { classifyReply } from '../../../core/model/classify-reply.ts';

const classify = (status, body, headers = {}, prompt = 'Hello there. '.repeat(30)) =>
  classifyReply(
    { status, headers, text: typeof body === 'string' ? body : JSON.stringify(body) },
    { sent: requestOf(prompt), lastResort: false, quote: (text) => text },
  );
const requestOf = (content) => ({
  model: 'm',
  messages: [{ role: 'user', content }],
  stream: true,
  stream_options: { include_usage: true },
  max_tokens: 2000,
  response_format: { type: 'json_schema', json_schema: { name: 'turn' } },
});
const error = (fields) => ({ error: { message: 'x', ...fields } });
const choice = (finish, message = { content: 'Text' }, more = {}) => ({
  choices: [{ message, finish_reason: finish, ...more }],
});
const nameOf = (outcome) => outcome.failure?.kind ?? outcome.kind;

describe('what a server sent, as an outcome', () => {
  const cases = {
    hold: {
      'OpenAI, no quota': [429, error({ type: 'insufficient_quota', code: 'credit_balance_exhausted' })],
      'OpenAI, no quota and no code': [429, error({ type: 'insufficient_quota', code: null })],
      'Z.ai, no balance': [429, error({ code: '1113', message: '余额不足' })],
      'Z.ai, usage window': [429, error({ code: '1308' })],
      'Z.ai, spending cap': [429, error({ code: '1321' })],
      'DeepSeek and OpenRouter, 402': [402, error({})],
      'Gemini, a bad key': [400, [error({ message: 'API key not valid. Pass another.' })]],
      'a bad key': [401, error({ code: '1000' })],
    },
    throttled: {
      OpenAI: [429, error({ code: 'rate_limit_exceeded' })],
      'OpenAI, overloaded': [503, error({ code: 'server_is_overloaded' })],
      'Z.ai': [429, error({ code: '1302' })],
      'Z.ai, inside a 200': [200, error({ code: '1305' })],
      'OpenRouter, inside a 200': [200, error({ code: 429 })],
      'llama.cpp, loading': [503, error({ type: 'unavailable_error' })],
      'Ollama, queue full': [503, { error: 'server busy, please try again' }],
      'OpenRouter, credit reserved by calls in flight': [
        402,
        error({ metadata: { reason: 'in_flight_budget_exhausted' } }),
      ],
      'OpenAI, no flex capacity': [429, error({ code: 'resource_unavailable' })],
      'Groq, no flex capacity': [498, error({ code: 'capacity_exceeded' })],
      'a proxy, with no body': [429, ''],
    },
    context_overflow: {
      OpenAI: [400, error({ code: 'context_length_exceeded' })],
      'vLLM and DeepSeek': [400, error({ code: 400, message: "This model's maximum context length is 4096 tokens." })],
      'SGLang, flat': [
        400,
        { object: 'error', code: 400, message: "The input is longer than the model's context length." },
      ],
      'llama.cpp': [500, error({ type: 'exceed_context_size_error' })],
      Ollama: [400, error({ message: 'the prompt is longer than the context length' })],
      OpenRouter: [400, error({ metadata: { error_type: 'context_length_exceeded' } })],
      'Z.ai': [400, error({ code: '1261', message: '超长' })],
      Gemini: [
        400,
        [error({ message: 'The input token count (9) exceeds the maximum number of tokens allowed (8).' })],
      ],
      'OpenRouter, from its provider': [
        400,
        error({ metadata: { raw: JSON.stringify(error({ code: 'context_length_exceeded' })) } }),
      ],
      'Z.ai, as a finish reason': [200, choice('model_context_window_exceeded')],
    },
    moderation: {
      'Z.ai': [400, error({ code: '1301' })],
      'Z.ai, as a finish reason': [200, choice('sensitive')],
      'OpenRouter, 403': [403, error({ metadata: { reasons: ['violence'] } })],
      'OpenRouter, 400': [400, error({ metadata: { error_type: 'refusal' } })],
      'Gemini, with no message': [200, { choices: [{ finish_reason: 'content_filter: PROHIBITED_CONTENT' }] }],
      'OpenAI, filtered': [200, choice('content_filter')],
      'OpenAI, a refusal field': [200, choice('stop', { content: null, refusal: 'No.' })],
    },
    request_too_large: { OpenAI: [429, error({ code: 'rate_limit_exceeded', message: 'Request too large for gpt' })] },
    error: {
      'a 500': [500, error({ code: '1234' })],
      'a gateway’s page': [502, '<html>Bad gateway</html>'],
      'a 403 that is not moderation': [403, 'Forbidden'],
      'llama.cpp, context shared under load': [500, error({ message: 'Context size has been exceeded.' })],
      'Z.ai, an unknown model': [400, error({ code: '1211' })],
      'Z.ai, an unknown route': [200, { code: 500, msg: '404 NOT_FOUND', success: false }],
      'an aborted reply': [200, choice('abort')],
      'a failed inference': [200, choice('network_error')],
      'DeepSeek, no capacity': [200, choice('insufficient_system_resource')],
      'no finish reason and no text': [200, choice(null, { content: '' })],
      'OpenRouter, part of a reply': [200, choice('error', { content: 'Par' }, { error: { code: 502, message: 'x' } })],
      'no choices': [200, { choices: [] }],
      'only padding': [200, '\n\n   \n'],
      'half a body': [200, '{"choices":[{"mess'],
      null: [200, 'null'],
    },
    completion: {
      'a plain reply': [200, choice('stop')],
      Together: [200, choice('eos')],
      'an unknown finish reason': [200, choice('all_done')],
      'no finish reason': [200, choice(null)],
      'a padded reply': [200, `\n\n  ${JSON.stringify(choice('stop'))}`],
      'a reply framed as a stream': [200, `${JSON.stringify(choice('stop'))}data: [DONE]\n\n`],
    },
  };
  it('tells a spent quota from a full endpoint', () => {
    const overQuota = (message) => classify(429, error({ code: 'rate_limit_exceeded', message })).overQuota;
    const quotas = [
      'Over the limit on tokens per min (TPM)',
      'RPM limit hit',
      'You exceeded token rate limit',
      'Rate limit exceeded for api_key: 1. Limit type: tokens.',
    ];
    const others = [
      'Too many concurrent requests',
      'Max parallel requests reached; tpm_limit: 9, rpm: 3',
      'Overloaded',
    ];
    assert.deepEqual([...quotas, ...others].filter(overQuota), quotas);
  });

  for (const [expected, replies] of Object.entries(cases)) {
    it(`is ${expected} for ${Object.keys(replies).length} forms`, () => {
      for (const [name, [status, body]] of Object.entries(replies))
        assert.equal(nameOf(classify(status, body)), expected, name);
    });
  }

  it('knows a spent quota by the rate-limit headers, if the message names none', () => {
    const overQuota = ([unit, left]) => classify(429, '', { [`x-ratelimit-remaining-${unit}`]: left }).overQuota;
    const spent = [
      ['requests', '0'],
      ['tokens', '150'],
    ];
    assert.deepEqual([...spent, ['requests', '7'], ['tokens', '90000'], ['tokens', '-1']].filter(overQuota), spent);
  });

  it('keeps the words of a flat error', () => {
    assert.match(
      classify(400, { object: 'error', message: 'top_k is out of range' }).cause,
      /HTTP 400: top_k is out of range/,
    );
  });

  it('reads each spelling of Retry-After', () => {
    assert.equal(classify(429, '', { 'retry-after': '3' }).retryAfterMs, 3000);
    assert.equal(classify(429, '', { 'retry-after': '3', 'retry-after-ms': '250' }).retryAfterMs, 250);
    const until = classify(429, '', { 'retry-after': new Date(Date.now() + 3_600_000).toUTCString() }).retryAfterMs;
    assert.equal(Math.round(until / 600_000), 6);
    assert.equal(classify(429, '').retryAfterMs, undefined);
  });

  it('reads each spelling of usage, and estimates what is missing', () => {
    const usage = (fields) => classify(200, { ...choice('stop'), usage: fields }).usage;
    const standard = {
      prompt_tokens_details: { cached_tokens: 4 },
      completion_tokens_details: { reasoning_tokens: 2 },
    };
    const expected = { input: 10, cachedInput: 4, output: 5, reasoning: 2 };
    assert.deepEqual(usage({ prompt_tokens: 10, completion_tokens: 5, ...standard }), expected);
    assert.deepEqual(
      usage({ prompt_tokens: 10, completion_tokens: 5, prompt_cache_hit_tokens: 4, reasoning_tokens: 2 }),
      expected,
    );
    for (const missing of [null, { prompt_tokens: 0, completion_tokens: 0, total_tokens: 0 }]) {
      const { usage: estimate, billing } = classify(200, { ...choice('stop'), usage: missing });
      assert.ok(estimate.input > 80 && estimate.input < 120 && estimate.output > 0);
      assert.deepEqual(billing, { estimated: true });
    }
  });

  it('reads what else decides the cost', () => {
    const billing = (fields, service_tier = 'default') =>
      classify(200, { ...choice('stop'), service_tier, usage: { prompt_tokens: 10, completion_tokens: 5, ...fields } })
        .billing;
    assert.deepEqual(billing({}), {});
    assert.deepEqual(billing({ prompt_tokens_details: { cache_write_tokens: 7 } }, 'flex'), {
      cacheWriteInput: 7,
      tier: 'flex',
    });
    assert.deepEqual(billing({ cost: 0.25 }), { billedUsd: 0.25 });
    assert.deepEqual(billing({ cost: 0.25, is_byok: true, cost_details: { upstream_inference_cost: 5 } }), {
      billedUsd: 5.25,
    });
  });

  it('knows a cut-off reply by its finish reason, by a used-up cap, or by the error that GPT-5 sends', () => {
    const full = { usage: { prompt_tokens: 9, completion_tokens: 2000 } };
    const message =
      'Could not finish because max_tokens or model output limit was reached. Try again with higher max_tokens.';
    for (const reason of ['length', 'model_length', 'MAX_TOKENS'])
      assert.equal(classify(200, choice(reason)).cutOff, true);
    assert.equal(classify(200, choice('eos_token')).cutOff, false);
    assert.equal(classify(200, { ...choice('unheard_of'), ...full }).cutOff, true);
    const { cutOff, fix, usage } = classify(400, error({ message }));
    assert.deepEqual([cutOff, fix, usage.output], [true, undefined, 2000]);
  });

  it('reads tool calls whatever the finish reason, and keeps the message as it came', () => {
    const call = { type: 'function', function: { name: 'f', arguments: '{"a":1}' }, extra_content: { signature: 's' } };
    for (const reason of ['tool_calls', 'stop']) {
      const message = { role: 'assistant', content: null, reasoning_content: '', tool_calls: [{ id: 'c1', ...call }] };
      const { toolCalls, original } = classify(200, choice(reason, message));
      assert.deepEqual(toolCalls, [{ id: 'c1', name: 'f', arguments: '{"a":1}' }]);
      assert.deepEqual(JSON.parse(original), message);
    }
    const { toolCalls, original } = classify(200, choice('stop', { tool_calls: [call, call] }));
    const ids = toolCalls.map(({ id }) => id);
    assert.match(ids.join(), /^(\w{9}),(?!\1)\w{9}$/);
    assert.deepEqual(
      JSON.parse(original).tool_calls.map(({ id }) => id),
      ids,
    );
  });

  it('finds reasoning wherever a provider puts it', () => {
    const parts = [
      { type: 'thinking', thinking: [{ type: 'text', text: 'Hm' }] },
      { type: 'text', text: 'Yes' },
    ];
    const details = [{ type: 'reasoning.text', text: 'Hm' }];
    for (const fields of [
      { reasoning: 'Hm' },
      { reasoning_content: 'Hm' },
      { reasoning_details: details },
      { content: parts },
    ]) {
      const { content, reasoningText, thinkingApart } = classify(200, choice('stop', { content: 'Yes', ...fields }));
      assert.deepEqual([content, reasoningText, thinkingApart], ['Yes', 'Hm', true]);
    }
  });

  it('is not steered by an echo of the request, whole or in part', () => {
    const prompts = [
      'My bank says "Insufficient balance".\nWhy?',
      'What does content_policy_violation mean?',
      "Explain: This model's maximum context length is 4096 tokens, 200 in the completion",
      'Why is my request too large for json_schema, and is max_tokens to blame?',
      'Roles must alternate when streaming, with stream_options',
      'insufficient credits',
    ];
    for (const prompt of prompts) {
      const whole = JSON.stringify(requestOf(prompt));
      const echoes = [
        error({ message: `Could not handle ${prompt}` }),
        error({ message: `Bad input: '...${prompt.slice(3, -1).toUpperCase()}...'` }),
        error({ message: `Bad request: ${whole}` }),
        error({ message: `Bad request: ${whole.replaceAll('"', "'").replaceAll(':', ': ')}` }),
        error({ message: `Upstream said ${JSON.stringify({ body: whole })}` }),
        error({ request: requestOf(prompt) }),
        { detail: [{ loc: ['body', 'top_k'], msg: 'Too low', input: requestOf(prompt) }] },
        `<html>${whole}</html>`,
      ];
      for (const status of [400, 500]) {
        for (const echo of echoes) {
          const { kind, fix } = classify(status, echo, {}, prompt);
          assert.deepEqual([kind, fix], ['error', undefined], JSON.stringify(echo));
        }
      }
    }
  });
});
