import { MAX_WAIT_MS } from './capacity/rejection-streaks.ts';
import type { CallError, Outcome, RequestFix } from './outcome.ts';
import { ERROR_RULES, type ErrorMeaning, type ErrorRule } from './provider-rules.ts';
import { capOf, type RequestBody } from './request-format.ts';
import { searchOwnWords, type ServerError } from './server-error.ts';
import type { ReplyHeaders } from './transport.ts';
import { readUsage } from './usage.ts';

/** What a reply is read against. */
export interface CallContext {
  sent: RequestBody;
  /** Whether the same error has already outlasted retries, so that the rows marked `lastResort` apply. */
  lastResort: boolean;
  /** Makes a server's text short and free of secrets, so that it can be shown and stored. */
  quote: (text: string) => string;
}

type Search = ReturnType<typeof searchOwnWords>;

export function classifyError(error: ServerError, headers: ReplyHeaders, context: CallContext): Outcome {
  const { sent, quote } = context;
  const search = searchOwnWords(error, sent);
  const retryAfterMs = retryAfterOf(headers, search);
  const capExceedsQuota = (capOf(sent) ?? 0) > Number(headers['x-ratelimit-limit-tokens']);
  const waitingCannotHelp = error.status === 429 && ((retryAfterMs ?? 0) > MAX_WAIT_MS || capExceedsQuota);
  const rule = ERROR_RULES.find(
    (row) => (!row.lastResort || context.lastResort || waitingCannotHelp) && applies(row, error, search),
  );
  if (rule?.means === 'cut-off') return cutOffAtCap(sent);

  const [code] = error.codes;
  const label = code && code !== String(error.status) ? ` ${quote(code)}` : '';
  const cause = `HTTP ${error.status}${label}: ${quote(error.message)}`;
  const means = rule?.means === 'throttled' && isQuotaSpent(headers, sent) ? 'over-quota' : rule?.means;
  return { ...callErrorOf(means, cause, retryAfterMs), fix: rule && fixOf(rule, search) };
}

/** Whether the rate-limit headers show that this request did not fit what was left of a quota. */
function isQuotaSpent(headers: ReplyHeaders, sent: RequestBody): boolean {
  const left = (unit: string): number => parseFloat(String(headers[`x-ratelimit-remaining${unit}`]));
  // Azure sends -1 for a quota that it does not track.
  return left('') === 0 || left('-requests') === 0 || (left('-tokens') >= 0 && left('-tokens') < (capOf(sent) ?? 1));
}

function applies({ status, code, says = [] }: ErrorRule, error: ServerError, search: Search): boolean {
  if (status && !status.includes(error.status)) return false;
  if (code && !error.codes.some((given) => new RegExp(`^(${code.source})$`, 'i').test(given))) return false;
  return says.every(search);
}

function fixOf({ fix, says = [] }: ErrorRule, search: Search): RequestFix | undefined {
  if (!fix) return undefined;
  const stated = (name: string): number | undefined => {
    const digits = says.map((phrase) => search(phrase)?.groups?.[name]).find(Boolean);
    return digits ? Number(digits) : undefined;
  };
  const [contextLength, input] = [stated('context'), stated('input')];
  return { change: fix, contextLength, maxCap: contextLength && input ? contextLength - input : stated('maxCap') };
}

function callErrorOf(meaning: ErrorMeaning | undefined, cause: string, retryAfterMs?: number): CallError {
  const refused = (kind: string, why: string): CallError => ({
    kind: 'refused',
    failure: { kind, cause: `${why} (${cause})` },
  });
  switch (meaning) {
    case 'no-credit':
      return { kind: 'hold', cause: `the account is out of credit or past its usage limit; top it up (${cause})` };
    case 'bad-key':
      return { kind: 'hold', cause: `the API key is refused; set a valid one and run again (${cause})` };
    case 'moderation':
      return refused('moderation', "the endpoint's moderation refused it");
    case 'context-overflow':
      return refused('context_overflow', "it does not fit the model's context");
    case 'request-too-large':
      return refused('request_too_large', 'one request is more than the endpoint allows');
    case 'throttled':
    case 'over-quota':
      return { kind: 'throttled', cause, retryAfterMs, overQuota: meaning === 'over-quota' };
    case 'wrong-url-or-model':
      return { kind: 'error', cause: `the URL or the model's name is wrong; check both (${cause})` };
    default:
      return { kind: 'error', cause };
  }
}

/** The model used the whole cap before it began to answer, and the server reported that as an error with no usage. */
function cutOffAtCap(sent: RequestBody): Outcome {
  const { usage, billing } = readUsage({}, sent, '');
  const output = capOf(sent) ?? 0;
  const empty = { content: '', reasoningText: '', thinkingApart: false, toolCalls: [] };
  return { kind: 'completion', ...empty, cutOff: true, usage: { ...usage, output, reasoning: output }, billing };
}

function retryAfterOf(headers: ReplyHeaders, search: Search): number | undefined {
  const header = String(headers['retry-after']);
  const waits = [
    parseFloat(String(headers['retry-after-ms'])),
    1000 * parseFloat(header),
    Date.parse(header) - Date.now(),
    1000 * Number(search(/retry after (\d+) seconds?/)?.[1]),
  ];
  return waits.find((ms) => ms >= 0);
}
