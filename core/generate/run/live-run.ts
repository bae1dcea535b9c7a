import { TURN_HEARTBEAT_MS } from '../../../temporal-config/names.ts';
import { messageOf } from '../../errors.ts';
import { MAX_CALLS } from '../../model/capacity/throughput-climber.ts';
import type { Models } from '../../model/models.ts';
import { tokensOf } from '../../model/spend.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { usdOf } from '../job/cost.ts';
import type { LedgerWriter } from '../ledger/writer.ts';
import { jsonBytes, MOST_CONVERSATION_BYTES, tooLarge } from '../self-play/done-check.ts';
import { toRecord, type Assignment, type RunRef } from './assignment.ts';
import { affordable } from './budget.ts';
import { resumeLimits } from './learned-limits.ts';
import { diskTrouble, type Progress } from './progress.ts';
import { Queue } from './queue.ts';
import type { RunRecord } from './run-record.ts';
import { Tally } from './tally.ts';

/** Why a run hands out no more conversations. */
export type QueueEnd = 'exhausted' | 'budget' | 'failing' | 'superseded';

export interface Admission {
  assignments: Assignment[];
  next: number;
  end?: QueueEnd;
}

const BATCH_BYTES = 1_000_000;
const DEMAND_LASTS_MS = 120_000;
/** When this many new prompts fail in a row, the cause is the job, and going on would only spend money. */
export const MOST_FAILURES_IN_A_ROW = 200;
const RATE_SPAN_MS = 300_000;

/** A planned run, as the store's worker sees it: one window of open conversations, shared by all partitions. */
export class LiveRun {
  stopping = false;
  releasing = false;
  private readonly tally: Tally;
  private readonly queue: Queue;
  private readonly saveLimits: Promise<() => Promise<void>>;
  private diskTrouble?: string;
  private saveTrouble?: string;
  private readonly samples: { at: number; closed: number }[] = [];
  private wake?: () => void;
  /** Conversations that were open when this process took the run over. After a crash, they are silent until they time out. */
  private inherited?: { count: number; until: number };
  readonly folder: OutputFolder;
  private readonly run: RunRecord;
  private readonly ref: RunRef;
  private readonly writer: LedgerWriter;
  private readonly models: Models;

  constructor(folder: OutputFolder, run: RunRecord, ref: RunRef, writer: LedgerWriter, models: Models) {
    this.folder = folder;
    this.run = run;
    this.ref = ref;
    this.writer = writer;
    this.models = models;
    this.tally = new Tally(folder, run);
    this.queue = new Queue(folder, run, ref);
    this.saveLimits = resumeLimits(folder, models);
  }

  get trouble(): string | undefined {
    return this.saveTrouble ?? this.diskTrouble ?? this.models.trouble;
  }

  /** Waits for room in the window, then hands out up to `most` conversations from slot `from` on. */
  async admit(from: number, most: number, signal: AbortSignal): Promise<Admission> {
    const { tally, run } = this;
    for (;;) {
      signal.throwIfAborted();
      const saved = this.nextSave();
      if (await this.isSuperseded()) return { assignments: [], next: from, end: 'superseded' };
      if (from >= run.queued) return { assignments: [], next: from, end: 'exhausted' };
      await tally.catchUp();
      this.inherited ??= { count: tally.open, until: Date.now() + TURN_HEARTBEAT_MS };
      // A retry, or a reset, asks again for slots that already count as open.
      if (from < tally.admitted) return this.take(from, Math.min(most, tally.admitted - from));
      if (tally.failedInARow >= MOST_FAILURES_IN_A_ROW) return { assignments: [], next: from, end: 'failing' };

      const budgeted = affordable(run.job, {
        spend: tally.spend,
        closed: run.doneBefore + tally.closed,
        open: tally.open,
      });
      if (budgeted === 0 && tally.open === 0) return { assignments: [], next: from, end: 'budget' };
      const ceiling = run.job.concurrency === 'auto' ? Infinity : run.job.concurrency;
      const demand = this.demand();
      const silent = Date.now() < this.inherited.until ? Math.min(this.inherited.count, MAX_CALLS) : 0;
      const room = Math.min(ceiling, demand + silent) - tally.open;
      // The spares in the window cover the wait for a batch, which costs Temporal far less than single starts.
      const batch = ceiling < demand ? 1 : Math.min(Math.ceil(demand / 8), 32);
      if (room >= batch && budgeted > 0 && !this.diskTrouble) return this.take(from, Math.min(most, room, budgeted));
      await saved;
    }
  }

  /** To be told how each save went: a save may open the window, and a failing one holds the run. */
  saved(error?: unknown): void {
    this.saveTrouble = error === undefined ? undefined : `the disk: the ledger cannot be written (${messageOf(error)})`;
    this.wake?.();
  }

  async isSuperseded(): Promise<boolean> {
    const { id, run } = await this.folder.open();
    return id !== this.ref.folderId || run !== this.run.run;
  }

  async progress(): Promise<Progress> {
    const { tally, run, samples } = this;
    await tally.catchUp();
    this.diskTrouble = await diskTrouble(this.folder);
    if (!this.releasing) await this.saveLimits.then((save) => save());

    const at = Date.now();
    samples.push({ at, closed: tally.closed });
    while (at - (samples[0]?.at ?? at) > RATE_SPAN_MS) samples.shift();
    const [first = { at, closed: 0 }] = samples;
    const perMs =
      tally.closed > first.closed && at > first.at ? (tally.closed - first.closed) / (at - first.at) : undefined;
    return {
      run: run.run,
      at,
      planned: run.planned,
      done: run.planned - run.queued + tally.done,
      failed: tally.failed,
      open: tally.open,
      calls: tally.spend.reduce((sum, { calls }) => sum + calls, 0),
      tokens: tokensOf(tally.spend),
      usd: usdOf(tally.spend, run.job.prices),
      perMinute: perMs && perMs * 60_000,
      secondsLeft: perMs && (this.stopping ? tally.open : run.queued - tally.closed) / perMs / 1000,
      waitingFor: this.trouble,
      phase: this.releasing ? 'releasing' : this.stopping ? 'stopping' : 'running',
    };
  }

  /** This worker's own demand is known at once; other workers' arrives with the conversations they served. */
  private demand(): number {
    const own = this.models.demand;
    const others = [...this.tally.demand.values()].filter(
      ({ worker, at }) => worker !== own.worker && own.at - at < DEMAND_LASTS_MS,
    );
    return others.reduce((sum, { conversations }) => sum + conversations, own.conversations);
  }

  private async take(from: number, count: number): Promise<Admission> {
    const assignments = [];
    const oversized = [];
    let [next, bytes] = [from, 0];
    for (; next < Math.min(from + count, this.run.queued); next++) {
      if (this.tally.isClosed(next)) continue;
      const assignment = await this.queue.at(next);
      const size = jsonBytes(assignment);
      if (size > MOST_CONVERSATION_BYTES) oversized.push(assignment);
      else if (assignments.length > 0 && bytes + size > BATCH_BYTES) break;
      else {
        assignments.push(assignment);
        bytes += size;
      }
    }
    await this.tally.admit(next);
    for (const assignment of oversized) {
      const ending = tooLarge('conversation', MOST_CONVERSATION_BYTES);
      await this.writer.append(
        toRecord({ ...assignment, ending, spend: [], demand: [] }, `${this.run.run}:${assignment.ticket.slot}`),
      );
    }
    return { assignments, next, end: next >= this.run.queued ? 'exhausted' : undefined };
  }

  /** Saves by other processes, and a growing demand, are found by looking again. */
  private nextSave(): Promise<void> {
    return new Promise((resolve) => {
      this.wake = resolve;
      setTimeout(resolve, 200).unref();
    });
  }
}
