import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import seedrandom from 'seedrandom';
import { messageOf } from '../../errors.ts';
import { fieldsOf } from '../json-fields.ts';
import { Bookkeeper, type Books } from './books.ts';
import { Slots, TokenAllowance } from './capacity.ts';
import { type Answer, DEFAULT_OPTIONS, type SimulatorOptions } from './options.ts';
import { eventsOf, send, streamOver } from './send.ts';
import { completion, readTurn, type Reply, replyTo, type Turn } from './turn.ts';

export type { Books, SimulatorOptions };
export { eventsOf };

export interface Simulator {
  /** The base URL for an OpenAI client. */
  url: string;
  /** Takes effect at once; calls under way keep their slots. */
  configure(changes: Partial<SimulatorOptions>): void;
  books(): Books;
  close(): Promise<void>;
}

const refusal = (status: number, code: string, message: string): Answer => ({
  status,
  body: { error: { message, type: code, param: null, code } },
});
const OVERLOADED = refusal(429, 'rate_limit_exceeded', 'Too many concurrent requests.');
const OUT_OF_TOKENS = refusal(429, 'rate_limit_exceeded', 'Rate limit reached on tokens per minute.');
const BROKEN = refusal(500, 'server_error', 'The server had an error while processing your request.');
const BAD_KEY = refusal(401, 'invalid_api_key', 'Incorrect API key provided.');
const NOT_FOUND = refusal(404, 'not_found', 'Only /v1/chat/completions and /v1/models are served.');
const MODELS = { body: { object: 'list', data: [{ id: 'simulator', object: 'model', owned_by: 'colloquy' }] } };

/** Starts an OpenAI-style endpoint on loopback that plays every role with invented text, and counts its calls. */
export async function startSimulator(initial: Partial<SimulatorOptions> = {}): Promise<Simulator> {
  const options = { ...DEFAULT_OPTIONS, ...initial };
  const keeper = new Bookkeeper();
  const { counts } = keeper;
  const slots = new Slots(options.slots);
  const allowance = new TokenAllowance();
  const luck = seedrandom.alea(`errors ${options.seed}`);

  function refuse(turn: Turn, reply: Reply): Answer | undefined {
    if (slots.full && options.overload === 'reject') return OVERLOADED;
    if (luck() < options.errorRate) return BROKEN;
    return allowance.take(turn.inputTokens + reply.outputTokens, options.tokensPerMinute) ? undefined : OUT_OF_TOKENS;
  }

  /** Gives nothing if the client goes away first. Of a stream, it sends the tokens and gives the events that end it. */
  async function work(
    turn: Turn,
    reply: Reply,
    response: ServerResponse,
    gone: Promise<undefined>,
  ): Promise<Answer | undefined> {
    const body = completion(turn, reply, keeper.cachedTokens(turn));
    const includeUsage = fieldsOf(turn.body.stream_options).include_usage === true;
    const events = turn.body.stream ? eventsOf(body, { includeUsage, inOnePiece: reply.latencyMs === 0 }) : undefined;
    let timer: NodeJS.Timeout | undefined;
    let stopStreaming: (() => void) | undefined;
    let leave: ((useful: boolean) => void) | undefined;
    const worked = new Promise<true>((resolve) => {
      leave = slots.enter(() => {
        if (reply.latencyMs === 0) return resolve(true);
        timer = setTimeout(resolve, reply.latencyMs, true).unref();
        if (events) stopStreaming = streamOver(response, events, reply.latencyMs);
      });
    });
    const finished = await Promise.race([gone, worked]);
    clearTimeout(timer);
    stopStreaming?.();
    leave?.(finished === true && keeper.serve(turn, reply));
    return finished && { body, events };
  }

  async function chat(request: IncomingMessage, response: ServerResponse): Promise<Answer | undefined> {
    const gone = new Promise<undefined>((resolve) => response.once('close', () => resolve(undefined)));
    let turn: Turn;
    try {
      turn = readTurn(await text(request), options);
    } catch (error) {
      return request.complete ? refusal(400, 'invalid_request_error', messageOf(error)) : undefined;
    }
    if (turn.body.stream) counts.streamed++;
    if (turn.probe) counts.probes++;
    else counts.firstCallAt ??= Date.now();
    const { headers } = request;
    if (options.apiKey !== undefined && headers.authorization !== `Bearer ${options.apiKey}`) return BAD_KEY;

    if (options.intercept) {
      const seen = { body: turn.body, headers, role: turn.role, probe: turn.probe };
      const answer = await Promise.race([gone, options.intercept(seen)]);
      if (response.closed) {
        keeper.accept(turn);
        return undefined;
      }
      if (answer) {
        counts.intercepted++;
        return answer;
      }
    }
    const reply = replyTo(turn, options);
    const refused = refuse(turn, reply);
    if (refused) return refused;
    keeper.accept(turn);
    return work(turn, reply, response, gone);
  }

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (request.url === '/v1/models') return send(response, MODELS);
    if (request.url !== '/v1/chat/completions') return send(response, NOT_FOUND);
    counts.requests++;
    counts.peakInFlight = Math.max(counts.peakInFlight, ++counts.inFlight);
    const answer = await chat(request, response).finally(() => counts.inFlight--);
    if (!answer) counts.abandoned++;
    else if (answer.status === 429) counts.rejected++;
    else if ((answer.status ?? 200) >= 400) counts.errors++;
    if (answer) await send(response, answer);
  }

  // Closing idle connections would race with clients that reuse them, and look like an error of the endpoint.
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) => void serve(request, response));
  await once(server.listen({ host: '127.0.0.1', port: options.port, backlog: 4096 }), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    configure(changes) {
      Object.assign(options, changes);
      slots.resize(options.slots);
    },
    books: () => ({ ...counts, ...slots.time() }),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve));
      server.closeAllConnections();
      await closed;
    },
  };
}
