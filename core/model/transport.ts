import OpenAI, { APIConnectionTimeoutError, APIError } from 'openai';
import { EnvHttpProxyAgent, request } from 'undici';
import { messageOf } from '../errors.ts';
import { formatDuration } from '../format.ts';

/** What came back, uninterpreted. With no `status`, nothing did, and `text` says why. */
export interface RawReply {
  status?: number;
  headers?: Headers;
  text: string;
}

// Node's own limits of 300 s are off: a queued, thinking model can take longer. The call's deadline covers it all.
const dispatcher = new EnvHttpProxyAgent({ headersTimeout: 0, bodyTimeout: 0, maxResponseSize: 32 << 20 });

/**
 * Reads the whole body before it answers, so that the client's timeout also covers a padded or stalled body.
 * An error's body is nested as text, because the client keeps only `error` and would lose a flat one.
 */
async function fetchWhole(url: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const reply = await request(url as string, {
    dispatcher,
    method: 'POST',
    headers: init.headers as Headers,
    body: init.body as string,
    signal: init.signal,
  });
  const text = await reply.body.text();
  const ok = reply.statusCode < 300;
  const waits = ['retry-after', 'retry-after-ms'].filter((name) => name in reply.headers);
  return new Response(ok ? text : JSON.stringify({ error: { text } }), {
    status: ok ? 200 : reply.statusCode,
    headers: waits.map((name): [string, string] => [name, String(reply.headers[name])]),
  });
}

/** One chat-completions URL, through the `openai` client. */
export class Transport {
  private readonly client: OpenAI;
  private readonly key: string | undefined;

  constructor(url: string, key: string | undefined, isDefault: boolean) {
    this.key = key;
    const { origin, pathname, searchParams } = new URL(url);
    this.client = new OpenAI({
      baseURL: origin + pathname,
      defaultQuery: Object.fromEntries(searchParams),
      // The client insists on a key. Without one, the header is left out.
      apiKey: key ?? 'none',
      defaultHeaders: key ? {} : { Authorization: null },
      ...(isDefault ? {} : { organization: null, project: null }),
      maxRetries: 0,
      logLevel: 'off',
      fetch: fetchWhole,
    });
  }

  async post(body: object, deadlineMs: number): Promise<RawReply> {
    try {
      const response = await this.client.chat.completions
        .create(body as OpenAI.ChatCompletionCreateParamsNonStreaming, { timeout: deadlineMs })
        .asResponse();
      return { status: 200, headers: response.headers, text: this.withoutKey(await response.text(), 20) };
    } catch (error) {
      if (error instanceof APIConnectionTimeoutError)
        return { text: `${TIMED_OUT} (the limit is ${formatDuration(deadlineMs / 1000)})` };
      if (!(error instanceof APIError) || error.status === undefined) {
        const cause = (error as Error).cause ?? error;
        return { text: this.withoutKey(messageOf(cause) || String((cause as NodeJS.ErrnoException).code), 6) };
      }
      const { status, headers, error: nested } = error as APIError<number, Headers, { text: string }>;
      return { status, headers, text: this.withoutKey(nested?.text ?? '', 6) };
    }
  }

  /** Servers echo keys. A short one, such as `ollama`, is also a word that a good reply may use. */
  private withoutKey(text: string, fromLength: number): string {
    if (!this.key || this.key.length < fromLength) return text;
    return text.replaceAll(this.key, '[key]').replaceAll(this.key.replaceAll('/', '\\/'), '[key]');
  }
}

export const TIMED_OUT = 'the call timed out';
