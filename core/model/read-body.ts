import type { Readable } from 'node:stream';
import { createParser } from 'eventsource-parser';
import { messageOf } from '../errors.ts';
import { formatDuration } from '../format.ts';
import { StreamedReply } from './streamed-reply.ts';

const MAX_REPLY_CHARS = 32 << 20;
const CHARS_BETWEEN_CHECKS = 500;
/** After `[DONE]`, a server has this long to end its response, so that the connection can be used again. */
const CLOSING_MS = 1000;
/** How an event stream begins. The content type cannot be trusted: proxies set it wrongly in both directions. */
const STREAM_START = /^(data:|event:|id:|retry:|:)/;

export interface ReadOptions {
  /** When the call was sent, by `performance.now()`. */
  startedAt: number;
  /** The longest wait for a whole plain reply, or for a stream's first token. */
  deadlineMs: number;
  /** The longest wait for a stream's next token. Keep-alive comments do not count as tokens. */
  stallMs: number;
  onFirstToken?: () => void;
  shouldStop?: (textSoFar: string) => boolean;
}

export interface ReplyBody {
  /** The body. A stream is given as the JSON of the plain reply that its chunks add up to. */
  text: string;
  /** Why the reply is missing or incomplete. */
  failure?: string;
  timedOut?: boolean;
  /** Whether any tokens came as a stream. */
  streamed?: boolean;
  stoppedEarly?: boolean;
}

export const timedOutAfter = (ms: number): string => `the call timed out (the limit is ${formatDuration(ms / 1000)})`;

/** Reads a plain reply or an event stream, whichever the server sends. */
export function readBody(body: Readable, options: ReadOptions): Promise<ReplyBody> {
  const { startedAt, deadlineMs, stallMs, onFirstToken, shouldStop } = options;
  const { promise, resolve } = Promise.withResolvers<ReplyBody>();
  const decoder = new TextDecoder();
  const checkedChars = { content: 0, reasoning: 0 };
  let text = '';
  let isPlain = false;
  let isSettled = false;
  let stream: { reply: StreamedReply; feed: (text: string) => void } | undefined;
  let timer = setTimeout(
    () => finish({ failure: timedOutAfter(deadlineMs), timedOut: true }),
    Math.max(startedAt + deadlineMs - performance.now(), 0),
  );

  function finish(ending: Omit<ReplyBody, 'text'>, closeAfterMs = 0): void {
    if (isSettled) return;
    isSettled = true;
    clearTimeout(timer);
    if (closeAfterMs > 0) setTimeout(() => body.destroy(), closeAfterMs).unref();
    else body.destroy();
    if (!stream) return resolve({ text, ...ending });
    const { reply } = stream;
    const unfinished = ending.stoppedEarly ? ending : { failure: 'the stream ended before the reply did', ...ending };
    // Once the reply has its finish reason, a broken connection can only have cost its usage.
    resolve({ text: JSON.stringify(reply), streamed: reply.tokens > 0, ...(reply.isWhole ? {} : unfinished) });
  }

  function startStream(): NonNullable<typeof stream> {
    const reply = new StreamedReply();
    const parser = createParser({
      onEvent: ({ data, event }) => reply.add(data, event),
      maxBufferSize: MAX_REPLY_CHARS,
    });
    return { reply, feed: (piece) => parser.feed(piece) };
  }

  function isLooping(reply: StreamedReply, field: 'content' | 'reasoning'): boolean {
    if (reply[field].length < checkedChars[field] + CHARS_BETWEEN_CHECKS) return false;
    checkedChars[field] = reply[field].length;
    return shouldStop?.(reply[field]) ?? false;
  }

  function take(piece: string): void {
    if (!stream) {
      text += text ? piece : piece.trimStart();
      if (text.length > MAX_REPLY_CHARS) return finish({ failure: 'the reply is over 32 MB' });
      if (isPlain || !STREAM_START.test(text)) return void (isPlain = text.length >= 'retry:'.length);
      [stream, piece] = [startStream(), text];
    }
    const { reply } = stream;
    const tokensBefore = reply.tokens;
    stream.feed(piece);
    if (reply.isOver) return finish({}, CLOSING_MS);
    if (reply.tokens === tokensBefore) return;
    if (tokensBefore > 0) timer.refresh();
    else {
      clearTimeout(timer);
      const failure = `the stream stalled, with no token for ${formatDuration(stallMs / 1000)}`;
      timer = setTimeout(() => finish({ failure, timedOut: true }), stallMs);
      onFirstToken?.();
    }
    if (reply.content.length + reply.reasoning.length > MAX_REPLY_CHARS) finish({ failure: 'the reply is over 32 MB' });
    else if (!reply.isWhole && (isLooping(reply, 'content') || isLooping(reply, 'reasoning'))) {
      finish({ stoppedEarly: true });
    }
  }

  const fail = (error: unknown): void => finish({ failure: messageOf(error) });
  const takeSafely = (piece: string): void => {
    try {
      if (!isSettled) take(piece);
    } catch (error) {
      fail(error);
    }
  };
  body.on('error', fail);
  body.on('data', (bytes: Buffer) => takeSafely(decoder.decode(bytes, { stream: true })));
  body.on('end', () => {
    // Some servers leave out the blank line that ends the last event.
    if (stream) takeSafely('\n\n');
    finish({});
  });
  return promise;
}
