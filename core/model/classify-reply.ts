import { classifyError } from './classify-error.ts';
import type { Outcome, Usage } from './outcome.ts';
import { TIMED_OUT, type RawReply } from './transport.ts';

type Fields = Record<string, unknown>;

const fields = (value: unknown): Fields => (typeof value === 'object' && value !== null ? (value as Fields) : {});
const textOf = (value: unknown): string | undefined =>
  typeof value === 'string' && value ? value.toWellFormed() : undefined;
const countOf = (value: unknown): number | undefined => (typeof value === 'number' && value >= 0 ? value : undefined);

/** The one place where what a server sent becomes a typed outcome. `sentChars` is the size of the request's text. */
export function classifyReply(raw: RawReply, sentChars: number): Outcome {
  if (raw.status === undefined) {
    return { kind: 'error', cause: `no answer: ${excerpt(raw.text)}`, timedOut: raw.text.startsWith(TIMED_OUT) };
  }
  const body = parseBody(raw.text);
  const choice = fields((body.choices as unknown[] | undefined)?.[0]);
  if (raw.status !== 200 || (body.error && !choice.message) || body.success === false) return failed(raw, body);
  if (!choice.message && !choice.error) {
    return { kind: 'error', cause: `HTTP 200 with no completion: ${excerpt(raw.text) || 'an empty body'}` };
  }

  const message = fields(choice.message);
  const content = contentOf(message.content);
  const thinking = textOf(message.reasoning_content) ?? textOf(message.reasoning) ?? '';
  const usage = usageOf(fields(body.usage), sentChars, content.length + thinking.length);
  const finish = textOf(choice.finish_reason) ?? 'null';
  const refused = (kind: string, cause: string): Outcome => ({ kind: 'refused', failure: { kind, cause }, usage });

  if (choice.error || body.error) return { ...failed(raw, choice.error ? choice : body), usage };
  if (textOf(message.refusal)) return refused('moderation', `the model refused: ${excerpt(String(message.refusal))}`);
  switch (finish) {
    case 'stop':
    case 'length':
    case 'repetition':
      return {
        kind: 'completion',
        content,
        cutOff: finish !== 'stop',
        thinkingApart: thinking.trim() !== '',
        reasoningText: thinking,
        toolCalls: [],
        model: textOf(body.model),
        fingerprint: textOf(body.system_fingerprint),
        usage,
      };
    case 'content_filter':
    case 'sensitive':
      return refused('moderation', `the endpoint's moderation withheld the reply (finish_reason ${finish})`);
    case 'model_context_window_exceeded':
      return refused('context_overflow', `it does not fit the model's context (finish_reason ${finish})`);
    default:
      return { kind: 'error', cause: `the reply did not finish (finish_reason ${excerpt(finish)})`, usage };
  }
}

function parseBody(text: string): Fields {
  try {
    // Some proxies frame a whole reply as an event stream.
    const body: unknown = JSON.parse(
      text
        .trim()
        .replace(/^data: /, '')
        .replace(/data: \[DONE\]$/, ''),
    );
    return fields(Array.isArray(body) ? body[0] : body);
  } catch {
    return {};
  }
}

function failed(raw: RawReply, body: Fields): Outcome {
  const error = typeof body.error === 'object' && body.error !== null ? fields(body.error) : body;
  const code = typeof error.code === 'number' ? String(error.code) : excerpt(textOf(error.code) ?? '');
  return classifyError({
    // An error inside a 200 has its real status as its code.
    status: raw.status === 200 && /^[45]\d\d$/.test(code) ? Number(code) : (raw.status ?? 0),
    code,
    message: excerpt(textOf(error.message) ?? textOf(error.msg) ?? textOf(error.error) ?? raw.text),
    whole: Object.keys(error).length > 0 ? JSON.stringify(error) : raw.text,
    retryAfterMs: retryAfterOf(raw.headers),
  });
}

function contentOf(content: unknown): string {
  if (!Array.isArray(content)) return textOf(content) ?? '';
  return content.map((part) => (fields(part).type === 'text' ? (textOf(fields(part).text) ?? '') : '')).join('');
}

/** A server that reports nothing is estimated at four characters a token, so that a budget still ends the run. */
function usageOf(usage: Fields, sentChars: number, receivedChars: number): Usage {
  const input = countOf(usage.prompt_tokens) ?? Math.ceil(sentChars / 4);
  const output = countOf(usage.completion_tokens) ?? Math.ceil(receivedChars / 4);
  return {
    input,
    cachedInput:
      countOf(fields(usage.prompt_tokens_details).cached_tokens) ?? countOf(usage.prompt_cache_hit_tokens) ?? 0,
    // Some servers bill thinking in the total only.
    output: Math.max(output, (countOf(usage.total_tokens) ?? 0) - input),
    reasoning:
      countOf(fields(usage.completion_tokens_details).reasoning_tokens) ?? countOf(usage.reasoning_tokens) ?? 0,
  };
}

function retryAfterOf(headers?: Headers): number | undefined {
  const seconds = headers?.get('retry-after') ?? '';
  const waits = [
    parseFloat(headers?.get('retry-after-ms') ?? ''),
    1000 * parseFloat(seconds),
    Date.parse(seconds) - Date.now(),
  ];
  return waits.find((ms) => ms >= 0);
}

function excerpt(text: string): string {
  return text
    .slice(0, 2000)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim()
    .slice(0, 400)
    .toWellFormed();
}
