import { InputError } from '../../errors.ts';
import type { Spend } from '../../model/spend.ts';
import { readStored, writeJson } from '../../storage/folder/durable-file.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import type { Reading } from '../inputs/reading.ts';
import type { Job } from '../job/schema.ts';
import { FORMAT_1_INSTRUCTIONS } from '../self-play/format-1-instructions.ts';
import type { Instructions } from '../self-play/instructions.ts';
import type { ToolDefinition } from '../tools/definitions.ts';

/** Why a run started no more conversations although some prompts were left. */
export type StopReason = 'stopped' | 'budget' | 'failing' | 'rejecting';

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
  /** Whether some replies carried no usage, so that `tokens` and `usd` are partly an estimate. */
  estimated?: boolean;
  /** The job's `target`. If `rows` has reached it, the conversations that were not reached were not needed. */
  target?: number;
  /** Rows that `--redo` listed and has not replaced yet. They keep their earlier text meanwhile. */
  awaitingRedo?: number;
  /** Replies whose reasoning was dropped, to keep their conversations within the size limit. */
  droppedReasoning?: number;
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
  /** The job, with the ids of `release.exclude` read from their file if it named one. */
  job: Job & { release: { exclude: string[] } };
  /** Identifies the judge and its criteria. Absent if the job has no `judge`. */
  rubric?: string;
  instructions: Instructions;
  /** The tools of `tools.source` or `tools.mcp`. */
  tools?: ToolDefinition[];
  /** Whether the default endpoint was some server other than OpenAI's. A worker that has only a key then makes no call. */
  needsUrl?: boolean;
  sources: SourceRecord[];
  /** How the sources' files were read. Absent in format 1. */
  readings?: Record<'prompts' | 'personas', Reading>;
  prompts: Fingerprint;
  personas: Fingerprint;
  /** Conversations in the plan, and how many of them the ledger lacked when this run began. */
  planned: number;
  queued: number;
  /** The front of the queue holds this many prompts that `--redo` listed. They are made even if the target is reached. */
  redone?: number;
  /** The end of the queue holds this many prompts that failed before. */
  retried?: number;
  /** What earlier runs spent, and how many conversations they finished. */
  spentBefore: Spend[];
  doneBefore: number;
  /** For a job with a `target`: of the conversations that were finished before, how many were checked, and how many passed. */
  checkedBefore?: { checked: number; accepted: number };
  /** Identifies the last `--redo` list, so that running an unfinished redo again does not start it over. */
  redoDigest?: string;
  /** Set once the run has released. */
  summary?: RunSummary;
}

export async function readRun(folder: OutputFolder): Promise<RunRecord | undefined> {
  const stored = await readStored<RunRecord>(folder.private('run.json'));
  return stored?.format === 1
    ? { ...stored, job: withFormat2Keys(stored.job), instructions: FORMAT_1_INSTRUCTIONS }
    : stored;
}

/** Gives a job that was stored in format 1 the values that it implied for later keys. */
function withFormat2Keys(job: RunRecord['job']): RunRecord['job'] {
  return {
    ...job,
    roles: { ...job.roles, judge: {}, tool: {} },
    prompts: { ...job.prompts, use: 'opening', keep: [] },
    personas: { ...job.personas, match: [] },
    release: { ...job.release, reasoning: false },
  };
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
