import type { SlotTime } from './books.ts';

const BURST_MS = 10_000;

/** The endpoint's slots, the line for them, and how their time was spent. */
export class Slots {
  #size: number;
  #busy = 0;
  readonly #line = new Set<() => void>();
  readonly #time: SlotTime = { capacityMs: 0, busyMs: 0, usefulMs: 0 };
  #countedTo = performance.now();

  constructor(size: number) {
    this.#size = size;
  }

  get full(): boolean {
    return this.#busy >= this.#size;
  }

  resize(size: number): void {
    this.#count();
    this.#size = size;
    this.#admit();
  }

  /** Calls `start` once a slot is free, never before this returns. The result leaves the slot, or the line. */
  enter(start: () => void): (useful: boolean) => void {
    let startedAt: number | undefined;
    const begin = (): void => {
      startedAt = performance.now();
      queueMicrotask(start);
    };
    this.#line.add(begin);
    this.#admit();
    return (useful) => {
      this.#line.delete(begin);
      if (startedAt === undefined) return;
      this.#count();
      this.#busy--;
      if (!useful) this.#time.usefulMs -= performance.now() - startedAt;
      this.#admit();
    };
  }

  time(): SlotTime {
    this.#count();
    return { ...this.#time };
  }

  #admit(): void {
    for (const begin of this.#line) {
      if (this.full) return;
      this.#count();
      this.#busy++;
      this.#line.delete(begin);
      begin();
    }
  }

  #count(): void {
    const elapsed = performance.now() - this.#countedTo;
    if (elapsed <= 0) return;
    this.#countedTo += elapsed;
    // After a cut, calls under way keep their slots, and must not make the endpoint more than fully busy.
    this.#time.capacityMs += elapsed * Math.max(this.#size, this.#busy);
    this.#time.busyMs += elapsed * this.#busy;
    this.#time.usefulMs += elapsed * this.#busy;
  }
}

/** A token bucket that may be overdrawn once, so that no call is too large ever to pass. */
export class TokenAllowance {
  #spent = 0;
  #countedTo = performance.now();

  take(tokens: number, perMinute: number): boolean {
    if (perMinute === Infinity) return true;
    const now = performance.now();
    this.#spent = Math.max(0, this.#spent - ((now - this.#countedTo) * perMinute) / 60_000);
    this.#countedTo = now;
    if (this.#spent >= (BURST_MS * perMinute) / 60_000) return false;
    this.#spent += tokens;
    return true;
  }
}
