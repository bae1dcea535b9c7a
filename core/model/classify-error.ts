import type { Objection, Outcome, Trouble } from './outcome.ts';

/** An error as any of the servers spells it, nested or flat. */
export interface ServerError {
  status: number;
  code: string;
  /** The message for people, and the whole error as JSON for matching. */
  message: string;
  whole: string;
  retryAfterMs?: number;
}

// Z.ai's messages may be in Chinese, so it is known by its numeric codes.
const NO_CREDIT_CODE = /^(1113|130[489]|131[01]|131[4-9]|132[01])$/;
const NO_CREDIT =
  /insufficient_quota|credit_balance|(spend|usage)_limit_exceeded|insufficient (balance|credits)|credit balance is too low/i;
const THROTTLE_CODE = /^(1302|1303|1305|1313)$/;
const OVERLOADED = /overload|busy|capacity|unavailable_error|too many|rate.?limit|slow.?down/i;
const QUOTA = /per.?(min|second)|\b[rt]p[ms]\b|(token|call|requests?) rate limit/i;
const CONCURRENCY = /concurren|parallel/i;
const MODERATED =
  /content_policy_violation|content_filter|content exists risk|"error_type":"refusal"|"reasons":\[|"invalid_prompt"/i;
const TOO_LONG =
  /context_length_exceeded|exceed_context_size|maximum context length|longer than the (model's )?context length|maximum model length|prompt (exceeds max length|is too long)/i;
const CAP = /max_(completion_|new_|output_)?tokens|(in|for) the (completion|output)|output tokens/i;

export function classifyError(error: ServerError): Outcome {
  return { ...troubleOf(error), objection: objectionOf(error) };
}

function troubleOf({ status, code, message, whole, retryAfterMs }: ServerError): Trouble {
  const cause = `HTTP ${status}${code && code !== String(status) ? ` ${code}` : ''}: ${message}`;
  const refused = (kind: string, advice: string): Trouble => ({
    kind: 'refused',
    failure: { kind, cause: `${advice} (${cause})` },
  });

  if (status === 402 || NO_CREDIT_CODE.test(code) || NO_CREDIT.test(whole)) {
    return { kind: 'hold', cause: `the account is out of credit or past its usage limit; top it up (${cause})` };
  }
  if (status === 401)
    return { kind: 'hold', cause: `the API key is refused; set a valid one and run again (${cause})` };
  if (code === '1301' || MODERATED.test(whole)) return refused('moderation', "the endpoint's moderation refused it");
  if (code === '1261' || TOO_LONG.test(whole))
    return refused('context_overflow', "it does not fit the model's context");
  if (status === 413 || /request too large/i.test(message))
    return refused('request_too_large', 'one request is more than the endpoint allows');
  if (status === 429 || status === 529 || THROTTLE_CODE.test(code) || (status === 503 && OVERLOADED.test(whole))) {
    return { kind: 'throttled', cause, retryAfterMs, overQuota: QUOTA.test(whole) && !CONCURRENCY.test(whole) };
  }
  if (status === 404 || code === '1211' || (status >= 300 && status < 400)) {
    return { kind: 'error', cause: `the URL or the model's name is wrong; check both (${cause})` };
  }
  return { kind: 'error', cause };
}

function objectionOf({ status, message, whole }: ServerError): Objection | undefined {
  if (/request too large/i.test(message)) return { to: 'cap-size' };
  if (/response_format|json_schema/i.test(whole) && status !== 429) return { to: 'schema' };
  if (
    /roles must alternate|system (role|message)s? (is |are )?not supported|not support 'system'|only user and assistant roles/i.test(
      message,
    )
  ) {
    return { to: 'system' };
  }
  if (status !== 400 && status !== 422) return undefined;
  if (/unsupported.parameter/i.test(whole) && /max_tokens/.test(whole)) return { to: 'cap-field' };
  // vLLM and SGLang count the cap as if it were used, so a cap alone can overflow a small context.
  if (TOO_LONG.test(whole) || /max_model_len/.test(message)) {
    const stated = /(?:context length (?:is|of) |max_model_len=\D*)(\d+)/.exec(message)?.[1];
    return CAP.test(message) ? { to: 'cap-in-context', contextLength: stated ? Number(stated) : undefined } : undefined;
  }
  return CAP.test(whole) ? { to: 'cap-size' } : undefined;
}
