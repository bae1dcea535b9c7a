import type { ServerResponse } from 'node:http';
import { setImmediate } from 'node:timers/promises';
import { fieldsOf, listOf, type Fields } from '../json-fields.ts';
import type { Answer } from './options.ts';
import { BYTES_PER_TOKEN } from './turn.ts';

/** The share of a call's time that passes before its first token. */
const FIRST_TOKEN_SHARE = 0.05;
/** Tokens that fall due within this time are written together, each still as its own event. */
const MIN_TICK_MS = 20;
/** The finish reason, the usage and `[DONE]`. */
const CLOSING_EVENTS = 3;
const TOKEN = new RegExp(`.{1,${BYTES_PER_TOKEN}}`, 'gsu');

/** The events by which a server would stream this completion, a token at a time. */
export function eventsOf(completion: Fields, { includeUsage = true, inOnePiece = false } = {}): unknown[] {
  const { choices, usage, ...top } = completion;
  const { message, finish_reason } = listOf(choices)[0] ?? {};
  const { content, reasoning_content: reasoning, tool_calls: calls, ...rest } = fieldsOf(message);
  const chunk = (fields: Fields): Fields => ({ ...top, object: 'chat.completion.chunk', ...fields });
  const delta = (fields: Fields): Fields => chunk({ choices: [{ index: 0, delta: fields, finish_reason: null }] });
  const tokensOf = (text: unknown): string[] =>
    typeof text !== 'string' ? [] : inOnePiece ? [text] : (text.match(TOKEN) ?? []);
  return [
    delta({ role: 'assistant', ...rest }),
    ...tokensOf(reasoning).map((token) => delta({ reasoning_content: token })),
    ...tokensOf(content).map((token) => delta({ content: token })),
    ...listOf(calls).map((call, index) => delta({ tool_calls: [{ index, ...call }] })),
    chunk({ choices: [{ index: 0, delta: {}, finish_reason }] }),
    includeUsage && usage ? chunk({ choices: [], usage }) : '',
    'data: [DONE]\n\n',
  ];
}

/** Writes the tokens among `events` evenly over `ms`, and removes them from the list. The result stops it. */
export function streamOver(response: ServerResponse, events: unknown[], ms: number): () => void {
  const count = events.length - CLOSING_EVENTS;
  const firstAt = performance.now() + FIRST_TOKEN_SHARE * ms;
  const tokenMs = ((1 - FIRST_TOKEN_SHARE) * ms) / count;
  let written = 0;
  function tick(): void {
    // The first event has only the role, so the first token goes with it.
    const due = Math.min(2 + Math.max(Math.floor((performance.now() - firstAt) / tokenMs), 0), count);
    if (!response.headersSent) response.setHeader('content-type', 'text/event-stream');
    response.write(
      events
        .splice(0, due - written)
        .map(wireFormOf)
        .join(''),
    );
    written = due;
    if (written < count) timer = setTimeout(tick, Math.max(tokenMs, MIN_TICK_MS)).unref();
  }
  let timer = setTimeout(tick, FIRST_TOKEN_SHARE * ms).unref();
  return () => clearTimeout(timer);
}

export async function send(response: ServerResponse, { status = 200, headers, body, events }: Answer): Promise<void> {
  if (!response.headersSent) {
    response.statusCode = status;
    const type = events ? 'text/event-stream' : 'application/json';
    response.setHeaders(new Map(Object.entries({ 'content-type': type, ...headers })));
  }
  if (!events) return void response.end(typeof body === 'string' ? body : JSON.stringify(body));
  if (Array.isArray(events)) return void response.end(events.map(wireFormOf).join(''));
  try {
    for await (const event of events) {
      if (response.closed || response.destroyed) return;
      response.write(wireFormOf(event));
      // An endless iterator must let the client read, and hang up.
      await setImmediate();
    }
    response.end();
  } catch {
    response.destroy();
  }
}

function wireFormOf(event: unknown): string {
  return typeof event === 'string' ? event : `data: ${JSON.stringify(event)}\n\n`;
}
