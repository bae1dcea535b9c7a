import { InputError } from '../../errors.ts';
import type { Spend } from '../../model/spend.ts';
import { readStored, writeJson } from '../../storage/folder/durable-file.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import type { Job } from '../job/schema.ts';

/** Why a run started no more conversations although some prompts were left. */
export type StopReason = 'stopped' | 'budget' | 'failing';

/** What a released run came to. `rows`, `withheld`, `failed` and `notReached` add up to `planned`. */
export interface RunSummary {
  planned: number;
  rows: number;
  withheld: number;
  failed: number;
  notReached: number;
  /** Over all runs on the folder. `usd` needs a price for every model. */
  calls: number;
  tokens: number;
  usd?: number;
  stopReason?: StopReason;
  /** Ledger lines that were passed over: the torn end of a write that was then repeated, or damage. */
  unreadableLines?: number;
}

/** Identifies the content of the first `count` rows of a source. */
export interface Fingerprint {
  count: number;
  digest: string;
}

/** `private/run.json`: the latest plan of a generated dataset. */
export interface RunRecord {
  format: number;
  run: number;
  job: Job;
  sources: SourceRecord[];
  prompts: Fingerprint;
  personas: Fingerprint;
  /** Conversations in the plan, and how many of them the ledger lacked when this run began. */
  planned: number;
  queued: number;
  /** The end of the queue holds this many prompts that failed before. */
  retried?: number;
  /** What earlier runs spent, and how many conversations they finished. */
  spentBefore: Spend[];
  doneBefore: number;
  /** Identifies the last `--redo` list, so that running an unfinished redo again does not start it over. */
  redoDigest?: string;
  /** Set once the run has released. */
  summary?: RunSummary;
}

export function readRun(folder: OutputFolder): Promise<RunRecord | undefined> {
  return readStored<RunRecord>(folder.private('run.json'));
}

/** The run of a folder that must have one. */
export async function openRun(folder: OutputFolder): Promise<RunRecord> {
  await folder.open();
  const run = await readRun(folder);
  if (run) return run;
  throw new InputError(`${folder.path} holds no generated dataset yet. Run "colloquy generate" first.`);
}

export function writeRun(folder: OutputFolder, run: RunRecord): Promise<void> {
  return writeJson(folder.private('run.json'), run);
}

/** Parquet of every planned conversation: `ordinal` (input order, from 0), `promptId`, and `sourceId` (no repeat suffix). */
export function planPath(folder: OutputFolder, run: number): string {
  return planFile(folder, run, 'plan.parquet');
}

/** A run's own folder, or a file in it. It is removed when the next run is planned. */
export function planFile(folder: OutputFolder, run: number, name = ''): string {
  return folder.private('plans', String(run), name);
}
