import { Capacity, type CallEnd, type CapacityOptions } from './capacity.ts';

/** One call's place among those in flight, through which it reports how it goes. */
export interface Permit {
  onStream(this: void): void;
  onFirstToken(): void;
  release(end: CallEnd): void;
}

/** Lets calls through to one endpoint as fast as it can take them. The others wait here in line. */
export class Gate {
  private readonly capacity: Capacity;
  private readonly waiting: ((permit: Permit | undefined) => void)[] = [];
  private timer?: NodeJS.Timeout;

  constructor(options: CapacityOptions) {
    this.capacity = new Capacity(options);
  }

  get limit(): number {
    return this.capacity.limit;
  }

  get calls(): number {
    return this.capacity.inFlight + this.waiting.length;
  }

  /** Undefined if the caller was turned away, or `signal` fired, before its turn came. */
  enter(options: { first: boolean; signal?: AbortSignal }): Promise<Permit | undefined> {
    const { first, signal } = options;
    return new Promise((resolve) => {
      const answer = (permit: Permit | undefined): void => {
        signal?.removeEventListener('abort', withdraw);
        resolve(permit);
      };
      const withdraw = (): void => {
        this.waiting.splice(this.waiting.indexOf(answer), 1);
        answer(undefined);
      };
      if (signal?.aborted) return answer(undefined);
      signal?.addEventListener('abort', withdraw);
      if (first) this.waiting.unshift(answer);
      else this.waiting.push(answer);
      this.admit();
    });
  }

  resume(reached: number): void {
    this.capacity.resume(reached);
    this.admit();
  }

  /** Sends every waiting call back, so that it can look for another replica. */
  turnAway(): void {
    this.capacity.interrupted();
    for (const answer of this.waiting.splice(0)) answer(undefined);
  }

  private admit(): void {
    const { capacity } = this;
    while (this.waiting.length > 0 && capacity.inFlight < capacity.limit) {
      const now = performance.now();
      if (now < capacity.notBefore) {
        clearTimeout(this.timer);
        this.timer = setTimeout(() => this.admit(), capacity.notBefore - now + 1).unref();
        return;
      }
      const call = capacity.sent(now);
      this.waiting.shift()?.({
        onStream: () => (call.isStreamed = true),
        onFirstToken: () => {
          capacity.started(call, performance.now());
          this.admit();
        },
        release: (end) => {
          capacity.ended(call, end, performance.now());
          this.admit();
        },
      });
    }
  }
}
