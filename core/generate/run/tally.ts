import { constants } from 'node:fs';
import { open, readFile } from 'node:fs/promises';
import type { Demand } from '../../model/demand.ts';
import { sumSpend, type Spend } from '../../model/spend.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { LedgerTail, type RecordHead } from '../ledger/tail.ts';
import { hasBudget } from './budget-gate.ts';
import { OpenSpend } from './open-spend.ts';
import { planFile, type RunRecord } from './run-record.ts';
import type { Acceptance } from './target.ts';

/** The state of a run's slots. All of it is read from the folder, so any process of the store can take over. */
export class Tally {
  /** Slots below this were handed to a partition. */
  admitted = 0;
  closed = 0;
  done = 0;
  failed = 0;
  /** Prompts that failed on their first run since the last one that was done. */
  failedInARow = 0;
  /** Of this run's finished conversations, those that pass every check. It is counted only for a job with a target. */
  accepted = 0;
  /** The spend of closed conversations over all runs, and that of the open ones. */
  spend: Spend[];
  readonly openSpend: OpenSpend;
  readonly demand = new Map<string, Demand>();
  /** One bit per slot. */
  private readonly closedBits: Uint8Array;
  private readonly tail: LedgerTail;
  private readonly admittedPath: string;
  private readonly run: RunRecord;

  constructor(folder: OutputFolder, run: RunRecord) {
    this.run = run;
    this.spend = run.spentBefore;
    this.closedBits = new Uint8Array(Math.ceil(run.queued / 8));
    this.tail = new LedgerTail(folder, run.run, (head) => this.count(head));
    const log = hasBudget(run.job) ? planFile(folder, run.run, 'spend.jsonl') : undefined;
    this.openSpend = new OpenSpend((slot) => this.isClosed(slot), log);
    this.admittedPath = planFile(folder, run.run, 'admitted');
  }

  get open(): number {
    return Math.max(this.admitted - this.closed, 0);
  }

  get acceptance(): Acceptance {
    const { checked = 0, accepted = 0 } = this.run.checkedBefore ?? {};
    return { checked: checked + this.done, accepted: accepted + this.accepted };
  }

  isClosed(slot: number): boolean {
    return (((this.closedBits[slot >> 3] ?? 0) >> (slot & 7)) & 1) === 1;
  }

  async catchUp(): Promise<void> {
    await this.tail.catchUp();
    const stored = parseInt(await readFile(this.admittedPath, 'utf8').catch(() => '')) || 0;
    this.admitted = Math.max(this.admitted, stored);
  }

  async admit(upTo: number): Promise<void> {
    if (upTo <= this.admitted) return;
    // Overwritten in place, and the number only grows, so a reader never sees it empty.
    const file = await open(this.admittedPath, constants.O_WRONLY | constants.O_CREAT);
    await file.write(String(upTo), 0).finally(() => file.close());
    this.admitted = Math.max(this.admitted, upTo);
  }

  private count({ slot, status, spend, demand, accepted }: RecordHead): void {
    if (slot < 0 || this.isClosed(slot)) return;
    this.closedBits[slot >> 3] = (this.closedBits[slot >> 3] ?? 0) | (1 << (slot & 7));
    this.closed++;
    this.openSpend.close(slot);
    if (accepted) this.accepted++;
    this.spend = sumSpend([...this.spend, ...spend]);
    for (const entry of demand)
      if (entry.at > (this.demand.get(entry.worker)?.at ?? 0)) this.demand.set(entry.worker, entry);
    if (status === 'done') [this.done, this.failedInARow] = [this.done + 1, 0];
    if (status === 'failed') this.failed++;
    if (status === 'failed' && slot < this.run.queued - (this.run.retried ?? 0)) this.failedInARow++;
  }
}
