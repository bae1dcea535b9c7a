import type { IncomingHttpHeaders } from 'node:http';

export type Role = 'assistant' | 'persona' | 'judge' | 'tool';

export interface ChatBody {
  model: string;
  messages: { role: string; content: string; [field: string]: unknown }[];
  [field: string]: unknown;
}

/** What the simulator sends. */
export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  /** A string is sent as it is, and anything else as JSON, even if the request asked for a stream. */
  body?: unknown;
  /**
   * An event stream, in place of `body`. A string is sent as it is, and anything else as a `data:` event. If the
   * iterator throws, the connection is cut. `eventsOf` makes the events of an ordinary completion.
   */
  events?: Iterable<unknown> | AsyncIterable<unknown>;
}

export interface InterceptedRequest {
  body: ChatBody;
  headers: IncomingHttpHeaders;
  role: Role;
  probe: boolean;
}

export interface SimulatorOptions {
  port: number;
  /** How many calls are worked on at once. */
  slots: number;
  /** What happens to a call when all slots are busy: it waits in line, or gets a 429 with no `Retry-After`. */
  overload: 'queue' | 'reject';
  /** The median time of a call, which is log-normal. With 0, replies are instant. */
  latencyMs: number;
  /** The spread of that time: the standard deviation of its logarithm. */
  sigma: number;
  /** The share of calls that get a 500 at once. */
  errorRate: number;
  /** Calls past this quota get a 429. At most ten seconds' worth can be saved up for a burst. */
  tokensPerMinute: number;
  /** The mean length of the assistant's replies. */
  replyBytes: number;
  /** Each opening gets an odd length in this range. With a length above 20 the persona never ends. */
  minMessages: number;
  maxMessages: number;
  /** When set, any other key gets a 401. */
  apiKey: string | undefined;
  seed: number;
  /** Whether two models give different replies to the same messages, as an assistant and its rival should. */
  variesByModel: boolean;
  /** Sees every well-formed, authorised call, probes too, and may delay it or answer in the simulator's place. */
  intercept: ((request: InterceptedRequest) => Answer | undefined | Promise<Answer | undefined>) | undefined;
}

export const DEFAULT_OPTIONS: SimulatorOptions = {
  port: 0,
  slots: Infinity,
  overload: 'queue',
  latencyMs: 0,
  sigma: 0.5,
  errorRate: 0,
  tokensPerMinute: Infinity,
  replyBytes: 3000,
  minMessages: 3,
  maxMessages: 9,
  apiKey: undefined,
  seed: 0,
  variesByModel: false,
  intercept: undefined,
};
