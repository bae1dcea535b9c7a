import type { Reply, Turn } from './turn.ts';

const emptyBooks = () => ({
  /** Every chat request, whatever became of it. */
  requests: 0,
  /** Good replies, not counting those to probes. */
  served: 0,
  /** Distinct turns among those served. */
  useful: 0,
  /** Requests for a turn already accepted. Asking again after an error or a rejection is not one. */
  repeated: 0,
  /** 429s. */
  rejected: 0,
  /** Every other status from 400 up. */
  errors: 0,
  /** Calls that `intercept` answered, with any status. They are never `served`. */
  intercepted: 0,
  /** Calls whose client went away first. */
  abandoned: 0,
  probes: 0,
  /** Requests that asked for a stream. */
  streamed: 0,
  /** Received and not yet answered, those waiting in line included. */
  inFlight: 0,
  peakInFlight: 0,
  /** Distinct conversations whose persona said `done`. */
  conversationsDone: 0,
  /** Tokens of the replies served. `cachedTokens` are part of `inputTokens`. */
  inputTokens: 0,
  cachedTokens: 0,
  outputTokens: 0,
  /** Input that the same role's previous request had sent. `cachedTokens` is the part that was an exact prefix. */
  resentTokens: 0,
  /** When the first call other than a probe came, in epoch milliseconds. */
  firstCallAt: undefined as number | undefined,
});

/** Slot-milliseconds since the start: subtract two readings to judge the time between them. */
export interface SlotTime {
  capacityMs: number;
  busyMs: number;
  /** Busy, less the time of calls that turned out abandoned, served twice or probes. */
  usefulMs: number;
}

export type Books = ReturnType<typeof emptyBooks> & SlotTime;

/** A set of 52-bit hashes at 11 to 22 bytes each, outside the JavaScript heap. */
class HashSet {
  #cells = new Float64Array(1024);
  #size = 0;

  has(hash: number): boolean {
    return this.#cells[this.#cellOf(hash)] !== 0;
  }

  /** Whether it was new. */
  add(hash: number): boolean {
    const cell = this.#cellOf(hash);
    if (this.#cells[cell] !== 0) return false;
    this.#cells[cell] = hash + 1;
    if (++this.#size > this.#cells.length * 0.75) {
      const old = this.#cells;
      this.#cells = new Float64Array(old.length * 2);
      for (const kept of old) if (kept !== 0) this.#cells[this.#cellOf(kept - 1)] = kept;
    }
    return true;
  }

  #cellOf(hash: number): number {
    let cell = hash % this.#cells.length;
    while (this.#cells[cell] !== 0 && this.#cells[cell] !== hash + 1) cell = (cell + 1) % this.#cells.length;
    return cell;
  }
}

/** Remembers which turns were asked for and served, and keeps the counts. */
export class Bookkeeper {
  readonly counts = emptyBooks();
  readonly #accepted = new HashSet();
  readonly #served = new HashSet();
  readonly #inputs = new HashSet();

  accept(turn: Turn): void {
    if (turn.probe) return;
    if (!this.#accepted.add(turn.id)) this.counts.repeated++;
    this.#inputs.add(turn.inputHash);
  }

  cachedTokens(turn: Turn): number {
    return this.#inputs.has(turn.earlierInputHash) ? turn.earlierInputTokens : 0;
  }

  /** Whether the reply was of use: the first to this turn. */
  serve(turn: Turn, reply: Reply): boolean {
    if (turn.probe) return false;
    const { counts } = this;
    counts.served++;
    counts.inputTokens += turn.inputTokens;
    counts.outputTokens += reply.outputTokens;
    counts.resentTokens += turn.earlierInputTokens;
    counts.cachedTokens += this.cachedTokens(turn);
    if (!this.#served.add(turn.id)) return false;
    counts.useful++;
    if (reply.done) counts.conversationsDone++;
    return true;
  }
}
