import { Mutex } from 'async-mutex';
import { TURN_HEARTBEAT_MS } from '../../../temporal-config/names.ts';
import { messageOf } from '../../errors.ts';
import { MAX_CALLS } from '../../model/capacity/throughput-climber.ts';
import type { Models } from '../../model/models.ts';
import { FORMAT } from '../../storage/folder/durable-file.ts';
import { FolderGoneError, type OutputFolder } from '../../storage/folder/output-folder.ts';
import type { LedgerWriter } from '../ledger/writer.ts';
import { jsonBytes, sizeFailure } from '../self-play/size-limits.ts';
import { toRecord, type Assignment, type RunRef } from './assignment.ts';
import { BudgetGate, type Clearance, type SpendReport } from './budget-gate.ts';
import { affordable } from './budget.ts';
import { resumeLimits } from './learned-limits.ts';
import { ProgressMeter } from './progress-meter.ts';
import { diskTrouble, type Progress } from './progress.ts';
import { Queue } from './queue.ts';
import type { RunRecord, StopReason } from './run-record.ts';
import { Tally } from './tally.ts';
import { openForTarget, rejectsNearlyAll } from './target.ts';

/** Why a run starts no more conversations. `exhausted` means that none is needed: the queue is empty, or the target reached. */
export type QueueEnd = 'exhausted' | 'superseded' | Exclude<StopReason, 'stopped'>;

export interface Admission {
  assignments: Assignment[];
  /** The first slot that has not been handed out. */
  next: number;
  end?: QueueEnd;
}

const BATCH_BYTES = 1_000_000;
const DEMAND_LASTS_MS = 120_000;
/** When this many new prompts fail in a row, the cause is the job, and going on would only spend money. */
export const MAX_FAILURES_IN_A_ROW = 200;

/** A planned run, as the worker that holds its files sees it. It decides which conversations start, and which go on. */
export class LiveRun {
  readonly folder: OutputFolder;
  readonly run: RunRecord;
  phase: Progress['phase'] = 'running';
  /** Set when the run pauses its open conversations, and why. */
  pausedFor?: 'budget' | 'rejecting';
  private readonly ref: RunRef;
  private readonly writer: LedgerWriter;
  private readonly models: Models;
  private readonly tally: Tally;
  private readonly queue: Queue;
  private readonly gate: BudgetGate;
  private readonly meter: ProgressMeter;
  private readonly saveLimits: Promise<() => Promise<void>>;
  /** Conversations wait for the budget in a line, so that only the first has to look at each change. */
  private readonly budgetLine = new Mutex();
  private hasCaughtUp = false;
  private ownsFolder = true;
  private diskTrouble?: string;
  private saveTrouble?: string;
  private readonly wakers = new Set<() => void>();
  /** Conversations that were open when this process took the run over. After a crash, they are silent until they time out. */
  private inherited?: { count: number; until: number };

  constructor(folder: OutputFolder, run: RunRecord, ref: RunRef, writer: LedgerWriter, models: Models) {
    this.folder = folder;
    this.run = run;
    this.ref = ref;
    this.writer = writer;
    this.models = models;
    this.tally = new Tally(folder, run);
    this.queue = new Queue(folder, run, ref);
    this.gate = new BudgetGate(run.job, this.tally.openSpend, () => this.tally.spend);
    this.meter = new ProgressMeter(run, this.tally);
    this.saveLimits = resumeLimits(folder, models);
  }

  /** Waits for room in the window, then hands out up to `most` conversations from slot `from` on. */
  async admit(from: number, most: number, signal: AbortSignal): Promise<Admission> {
    const { tally, run } = this;
    const ended = (end: QueueEnd): Admission => ({ assignments: [], next: from, end });
    for (;;) {
      signal.throwIfAborted();
      const changed = this.nextChange();
      // A queue in an earlier format is planned again.
      if ((await this.isSuperseded()) || run.format < FORMAT) return ended('superseded');
      if (from >= run.queued) return ended('exhausted');
      await tally.catchUp();
      this.inherited ??= { count: tally.open, until: Date.now() + TURN_HEARTBEAT_MS };
      // A retry, or a reset, asks again for slots that already count as open.
      if (from < tally.admitted) return this.take(from, Math.min(most, tally.admitted - from));
      if (tally.failedInARow >= MAX_FAILURES_IN_A_ROW) return ended('failing');
      if (!this.isNeeded(from)) return ended('exhausted');
      if (run.job.target && rejectsNearlyAll({ checked: tally.done, accepted: tally.accepted }))
        this.pausedFor ??= 'rejecting';
      if (this.pausedFor) return ended(this.pausedFor);

      const inBudget = affordable(run.job, {
        spend: tally.spend,
        closed: run.doneBefore + tally.closed,
        open: tally.open,
      });
      if (inBudget === 0 && tally.open === 0) return ended('budget');
      const count = Math.min(most, inBudget, this.roomForTarget(from), this.roomInWindow());
      if (count > 0 && !this.diskTrouble) return this.take(from, count);
      await changed;
    }
  }

  /** Counts what a conversation has spent, and says whether it may go on. Undefined means that it must `awaitClearance`. */
  async clear(slot: number, report: SpendReport): Promise<Clearance | undefined> {
    if (!this.hasCaughtUp) await this.tally.catchUp();
    this.hasCaughtUp = true;
    if (!this.ownsFolder) return { pause: true };
    const isWanted = this.isNeeded(slot) && this.pausedFor !== 'rejecting';
    const clearance = this.gate.clear(slot, isWanted ? report : { ...report, next: [] });
    if (clearance?.pause) this.pausedFor ??= 'budget';
    if (this.budgetLine.isLocked() && report.replies.length > 0) this.wakeAll();
    return isWanted ? clearance : { pause: true };
  }

  async awaitClearance(slot: number, report: SpendReport, signal: AbortSignal): Promise<Clearance> {
    return (
      (await this.clear(slot, report)) ??
      this.budgetLine.runExclusive(async () => {
        for (;;) {
          signal.throwIfAborted();
          const changed = this.nextChange();
          await this.tally.catchUp();
          const clearance = await this.clear(slot, { ...report, replies: [] });
          if (clearance) return clearance;
          await changed;
        }
      })
    );
  }

  /** To be told how each save went. A save may make room in the window, and one that fails holds the run. */
  saved(error?: unknown): void {
    this.saveTrouble = error === undefined ? undefined : `the disk: the ledger cannot be written (${messageOf(error)})`;
    this.wakeAll();
  }

  /** Whether a later run has taken the folder. Throws if the folder is gone. Either way, open conversations are paused. */
  async isSuperseded(): Promise<boolean> {
    const latest = await this.folder.expect(this.ref.folderId).catch((error: unknown) => {
      if (error instanceof FolderGoneError) this.ownsFolder = false;
      throw error;
    });
    this.ownsFolder = latest.run === this.run.run;
    return !this.ownsFolder;
  }

  async progress(): Promise<Progress> {
    await this.tally.catchUp();
    this.diskTrouble = await diskTrouble(this.folder);
    if (!this.diskTrouble) this.tally.openSpend.catchUp();
    if (this.phase !== 'releasing') await this.saveLimits.then((save) => save());
    return {
      ...this.meter.measure(this.phase),
      waitingFor: this.saveTrouble ?? this.diskTrouble ?? this.models.trouble,
    };
  }

  /** Once the target is reached, only the conversations that `--redo` asked for are still needed. */
  private isNeeded(slot: number): boolean {
    const { job, redone = 0 } = this.run;
    return slot < redone || this.tally.acceptance.accepted < (job.target ?? Infinity);
  }

  private roomForTarget(from: number): number {
    const { job, redone = 0 } = this.run;
    if (job.target === undefined) return Infinity;
    return from < redone ? redone - from : openForTarget(job.target, this.tally.acceptance) - this.tally.open;
  }

  /** The window is as large as the workers can keep busy. Zero until a whole batch fits, which costs Temporal far less. */
  private roomInWindow(): number {
    const { concurrency } = this.run.job;
    const own = this.models.demand;
    // Other workers' demand arrives with the conversations that they served.
    const demand = [...this.tally.demand.values()]
      .filter(({ worker, at }) => worker !== own.worker && own.at - at < DEMAND_LASTS_MS)
      .reduce((sum, { conversations }) => sum + conversations, own.conversations);
    const ceiling = concurrency === 'auto' ? Infinity : concurrency;
    const silent = this.inherited && Date.now() < this.inherited.until ? Math.min(this.inherited.count, MAX_CALLS) : 0;
    const room = Math.min(ceiling, demand + silent) - this.tally.open;
    const batch = ceiling < demand ? 1 : Math.min(Math.ceil(demand / 8), 32);
    return room >= batch ? room : 0;
  }

  private async take(from: number, count: number): Promise<Admission> {
    const assignments = [];
    const oversized = [];
    let [next, bytes] = [from, 0];
    for (; next < Math.min(from + count, this.run.queued); next++) {
      if (this.tally.isClosed(next)) continue;
      const assignment = await this.queue.at(next);
      const [size, failure] = [jsonBytes(assignment), sizeFailure(assignment)];
      // A finished text that only needs a verdict was saved in one payload, so it fits in one again.
      if (failure && !assignment.endReason) oversized.push({ ...assignment, failure, spend: [], demand: [] });
      else if (assignments.length > 0 && bytes + size > BATCH_BYTES) break;
      else {
        assignments.push(assignment);
        bytes += size;
      }
    }
    await this.tally.admit(next);
    for (const failed of oversized) await this.writer.append(toRecord(failed, `${this.run.run}:${failed.ticket.slot}`));
    return { assignments, next, end: next >= this.run.queued ? 'exhausted' : undefined };
  }

  /** Resolves at this process's next save or report. Other processes' saves, and a growing demand, are found by looking again. */
  private nextChange(): Promise<void> {
    return new Promise((resolve) => {
      const wake = (): void => {
        this.wakers.delete(wake);
        resolve();
      };
      this.wakers.add(wake);
      setTimeout(wake, 200).unref();
    });
  }

  private wakeAll(): void {
    for (const wake of this.wakers) wake();
  }
}
