import { setTimeout as sleep } from 'node:timers/promises';
import { EnvHttpProxyAgent, fetch, type Response } from 'undici';
import { ColloquyError, messageOf } from '../../errors.ts';

export interface Remote {
  /** Sent to this origin and to no other. */
  credentials?: { origin: string; token: string };
  /** The error for a response that a retry would not change. */
  explain: (response: Response) => Error;
  signal?: AbortSignal;
}

/** Thrown for a failure that a retry may fix: a broken connection or an overloaded server. */
export class TransferError extends ColloquyError {
  override name = 'TransferError';
}

const MAX_ATTEMPTS = 5;
const MAX_RATE_LIMIT_WAIT_SECONDS = 3600;
let dispatcher: EnvHttpProxyAgent | undefined;

/** Returns a successful response, waiting out rate limits. `fetch` drops the token at a redirect to another origin. */
export async function get(url: string, remote: Remote, headers: Record<string, string> = {}): Promise<Response> {
  const { credentials, signal } = remote;
  const { origin, host } = new URL(url);
  if (credentials?.origin === origin) headers = { ...headers, authorization: `Bearer ${credentials.token}` };
  dispatcher ??= new EnvHttpProxyAgent({ headersTimeout: 60_000, bodyTimeout: 60_000 });
  for (let waited = 0; ;) {
    const response = await overNetwork(url, remote, () => fetch(url, { headers, signal, dispatcher }));
    if (response.ok) return response;
    await response.body?.cancel();
    if (response.status >= 500 || response.status === 408) {
      throw new TransferError(`${host} answered ${response.status}. Try again later.`);
    }
    if (response.status !== 429) throw remote.explain(response);
    const seconds = throttleSeconds(response) ?? Math.min(60, waited + 1);
    waited += seconds;
    if (waited > MAX_RATE_LIMIT_WAIT_SECONDS) {
      throw new ColloquyError(`${host} keeps limiting requests. Try later; on the Hub, HF_TOKEN raises the limit.`);
    }
    await sleep(seconds * 1000, undefined, { signal });
  }
}

function throttleSeconds({ headers }: Response): number | undefined {
  // The Hub sends RateLimit with every answer, so it names the cause only when no requests are left.
  const limit = headers.get('ratelimit') ?? '';
  const seconds = (/\br=0\b/.test(limit) && /\bt=(\d+)/.exec(limit)?.[1]) || headers.get('retry-after');
  return seconds && /^\d+$/.test(seconds) ? Math.max(0.25, Number(seconds)) : undefined;
}

/** Runs a step that can fail only because of the network, and reports any failure as a `TransferError`. */
export async function overNetwork<T>(url: string, remote: Remote, step: () => Promise<T>): Promise<T> {
  try {
    return await step();
  } catch (error) {
    remote.signal?.throwIfAborted();
    const cause = messageOf(error instanceof Error ? (error.cause ?? error) : error) || 'no connection';
    throw new TransferError(`Cannot read from ${new URL(url).host} (${cause}). Check the network and run again.`);
  }
}

/** Retries `attempt` after a `TransferError`. The count of failures starts again whenever `progress` reaches a new high. */
export async function persist<T>(remote: Remote, attempt: () => Promise<T>, progress = () => 0): Promise<T> {
  for (let failures = 0, best = 0; ;) {
    try {
      return await attempt();
    } catch (error) {
      failures = progress() > best ? 0 : failures + 1;
      best = Math.max(best, progress());
      if (!(error instanceof TransferError) || failures === MAX_ATTEMPTS) throw error;
      await sleep(125 * 2 ** failures, undefined, { signal: remote.signal });
    }
  }
}

/** One page of a JSON API, and the address of the next. */
export function getJson(url: string, remote: Remote): Promise<{ body: unknown; next?: string }> {
  return persist(remote, async () => {
    const response = await get(url, remote);
    const body = await overNetwork(url, remote, () => response.json());
    const next = /<([^>]+)>\s*;\s*rel="?next"?/.exec(response.headers.get('link') ?? '')?.[1];
    return { body, next: next && new URL(next, url).href };
  });
}
