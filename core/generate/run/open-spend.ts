import { appendFileSync, closeSync, openSync, readSync } from 'node:fs';
import type { Cost } from './budget.ts';

/** What a conversation has spent so far, and the most that its calls in flight can add. */
export interface SlotSpend {
  spent: Cost & { calls: number; estimated?: boolean };
  reserved?: Cost;
}

const READ_BYTES = 1 << 20;

/**
 * The spend of a run's open conversations, which the ledger does not have yet. With a `log`, every report is appended
 * to that file, so that a restarted worker, and any other that holds the folder, counts it too.
 */
export class OpenSpend {
  readonly spent = { tokens: 0, usd: 0, calls: 0, estimated: false };
  readonly reserved = { tokens: 0, usd: 0, conversations: 0 };
  private readonly slots = new Map<number, SlotSpend>();
  private readonly isClosed: (slot: number) => boolean;
  private readonly log?: string;
  private buffer?: Buffer;
  private offset = 0;

  constructor(isClosed: (slot: number) => boolean, log?: string) {
    this.isClosed = isClosed;
    this.log = log;
  }

  /** Replaces the slot's earlier report. It is synchronous, so that no other decision can come between a check and this. */
  report(slot: number, entry: SlotSpend): void {
    // Each line also starts with a line break, which ends a line that a full disk cut short.
    if (this.log) appendFileSync(this.log, `\n${JSON.stringify([slot, entry])}\n`);
    this.set(slot, entry);
  }

  /** To be called when the ledger has the slot's record, and so its spend. */
  close(slot: number): void {
    this.set(slot, undefined);
  }

  /** Reads what has been appended to the log, by any process. */
  catchUp(): void {
    if (!this.log) return;
    const [file, buffer] = [openSync(this.log, 'a+'), (this.buffer ??= Buffer.allocUnsafe(READ_BYTES))];
    try {
      for (;;) {
        const read = buffer.subarray(0, readSync(file, buffer, 0, READ_BYTES, this.offset));
        const end = read.lastIndexOf('\n') + 1;
        if (end === 0) return;
        this.offset += end;
        for (const line of read.toString('utf8', 0, end).split('\n')) {
          if (line.endsWith('}]')) this.set(...(JSON.parse(line) as [number, SlotSpend]));
        }
      }
    } finally {
      closeSync(file);
    }
  }

  private set(slot: number, entry: SlotSpend | undefined): void {
    this.add(this.slots.get(slot), -1);
    this.slots.delete(slot);
    if (!entry || this.isClosed(slot)) return;
    this.slots.set(slot, entry);
    this.add(entry, 1);
  }

  private add(entry: SlotSpend | undefined, sign: 1 | -1): void {
    if (!entry) return;
    for (const key of ['tokens', 'usd', 'calls'] as const) this.spent[key] += sign * entry.spent[key];
    this.spent.estimated ||= entry.spent.estimated === true;
    if (!entry.reserved) return;
    for (const key of ['tokens', 'usd'] as const) this.reserved[key] += sign * entry.reserved[key];
    this.reserved.conversations += sign;
  }
}
