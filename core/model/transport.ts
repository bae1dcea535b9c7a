import OpenAI, { APIConnectionTimeoutError } from 'openai';
import { EnvHttpProxyAgent, request, type Dispatcher } from 'undici';
import { messageOf } from '../errors.ts';
import { DEFAULT_ENDPOINT, type EndpointSettings, type Environment } from './endpoints.ts';
import { readBody, timedOutAfter, type ReadOptions, type ReplyBody } from './read-body.ts';
import type { RequestBody } from './request-format.ts';
import { Secrets } from './secrets.ts';

export type ReplyHeaders = Dispatcher.ResponseData['headers'];

/** What came back, uninterpreted. With no `status`, nothing did, and `failure` says why. */
export interface RawReply extends ReplyBody {
  status?: number;
  headers?: ReplyHeaders;
}

const dispatcher = new EnvHttpProxyAgent({
  // A queued or thinking model can be silent for longer than undici's 300 s. Each call has its own deadline.
  headersTimeout: 0,
  bodyTimeout: 0,
  // HTTP/2 would put all calls on one connection. The server's limit on its streams would then cap them unseen, a
  // load balancer would send them all to one machine, and one reset would lose every paid reply in flight.
  allowH2: false,
});

const replies = new WeakMap<Response, Dispatcher.ResponseData>();

/**
 * The `fetch` that the client sends through. It hands the client an empty success and keeps the real reply aside,
 * because reading a stream through the client costs nearly twice the CPU, and the client drops parts of errors.
 */
async function fetchAside(url: string | URL | Request, init: RequestInit = {}): Promise<Response> {
  const { headers, body, signal } = init as { headers: Headers; body: string; signal: AbortSignal };
  const reply = await request(url as string, { dispatcher, method: 'POST', headers, body, signal });
  const placeholder = new Response(null);
  replies.set(placeholder, reply);
  return placeholder;
}

/** One chat-completions URL, through the `openai` client. */
export class Transport {
  readonly secrets: Secrets;
  private readonly client: OpenAI;

  constructor(address: string, { name, key }: EndpointSettings, env: Environment) {
    const url = new URL(address);
    const isDefault = name === DEFAULT_ENDPOINT;
    // The client reads these from `process.env` by itself. A null is the only way to make it leave one out.
    const inherited = customHeadersIn(process.env);
    const custom = isDefault ? { ...inherited, ...customHeadersIn(env) } : {};
    this.secrets = new Secrets(url, key, Object.values(custom));
    this.client = new OpenAI({
      baseURL: url.origin + url.pathname,
      defaultQuery: Object.fromEntries(url.searchParams),
      // The client insists on a key, even for a server that needs none.
      apiKey: key ?? 'none',
      adminAPIKey: null,
      defaultHeaders: {
        ...Object.fromEntries(Object.keys(inherited).map((header) => [header, null])),
        authorization: key ? `Bearer ${key}` : null,
        ...custom,
      },
      ...(isDefault ? {} : { organization: null, project: null }),
      maxRetries: 0,
      logLevel: 'off',
      fetch: fetchAside,
    });
  }

  async post(body: RequestBody, options: Omit<ReadOptions, 'startedAt'>): Promise<RawReply> {
    const startedAt = performance.now();
    try {
      const placeholder = await this.client.chat.completions
        .create(body as unknown as OpenAI.ChatCompletionCreateParams, { timeout: options.deadlineMs })
        .asResponse();
      const reply = replies.get(placeholder) as Dispatcher.ResponseData;
      const read = await readBody(reply.body, { ...options, startedAt });
      const status = reply.statusCode < 300 ? 200 : reply.statusCode;
      return { ...read, status, headers: reply.headers, text: this.secrets.withoutKey(read.text) };
    } catch (error) {
      const cause = (error as Error).cause ?? error;
      // The client also reports a connection that could not be made in time as a timeout, with that as its cause.
      if (error instanceof APIConnectionTimeoutError && performance.now() - startedAt > 0.9 * options.deadlineMs) {
        return { text: '', failure: timedOutAfter(options.deadlineMs), timedOut: true };
      }
      return { text: '', failure: messageOf(cause) || String((cause as NodeJS.ErrnoException).code) };
    }
  }
}

/** `OPENAI_CUSTOM_HEADERS` has one `Name: value` on each line. */
function customHeadersIn(env: Environment): Record<string, string> {
  const lines = (env.OPENAI_CUSTOM_HEADERS ?? '').matchAll(/^([^:\n]*):(.*)$/gm);
  return Object.fromEntries(lines.map(([, name = '', value = '']) => [name.trim().toLowerCase(), value.trim()]));
}
