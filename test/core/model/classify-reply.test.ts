import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { classifyReply } from '../../../core/model/classify-reply.ts';

const classify = (status, body, headers = {}) =>
  classifyReply(
    { status, headers: new Headers(headers), text: typeof body === 'string' ? body : JSON.stringify(body) },
    400,
  );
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
      'Z.ai, as a finish reason': [200, choice('model_context_window_exceeded')],
    },
    moderation: {
      'Z.ai': [400, error({ code: '1301' })],
      'Z.ai, as a finish reason': [200, choice('sensitive')],
      'OpenRouter, 403': [403, error({ metadata: { reasons: ['violence'] } })],
      'OpenRouter, 400': [400, error({ metadata: { error_type: 'refusal' } })],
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
      'no finish reason': [200, choice(null)],
      'OpenRouter, part of a reply': [200, choice('error', { content: 'Par' }, { error: { code: 502, message: 'x' } })],
      'no choices': [200, { choices: [] }],
      'only padding': [200, '\n\n   \n'],
      'half a body': [200, '{"choices":[{"mess'],
      null: [200, 'null'],
    },
    completion: {
      'a plain reply': [200, choice('stop')],
      'a padded reply': [200, `\n\n  ${JSON.stringify(choice('stop'))}`],
      'a reply framed as a stream': [200, `${JSON.stringify(choice('stop'))}data: [DONE]\n\n`],
    },
  };
  it('tells a spent quota from a full endpoint', () => {
    const overQuota = (message) => classify(429, error({ code: 'rate_limit_exceeded', message })).overQuota;
    const quotas = ['Over the limit on tokens per min (TPM)', 'RPM limit hit', 'You exceeded token rate limit'];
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
    assert.deepEqual(usage(null), { input: 100, cachedInput: 0, output: 1, reasoning: 0 });
  });
});
