import { rename, statfs, writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { formatBytes } from '../../format.ts';
import { FORMAT, readStored } from '../../storage/folder/durable-file.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';

/** Nothing new starts below this, so that open conversations and Temporal's database can still be written. */
const MIN_FREE_BYTES = 100e6;

/** A run in progress. Counts and costs cover all runs on the folder. */
export interface Progress {
  run: number;
  at: number;
  planned: number;
  done: number;
  failed: number;
  open: number;
  calls: number;
  tokens: number;
  usd?: number;
  /** Whether some replies carried no usage, so that `tokens` and `usd` are partly an estimate. */
  estimated?: boolean;
  /** For a job with a target: the rows so far, and what the whole job is likely to have spent when it has them all. */
  target?: { rows: number; accepted: number; projectedTokens?: number; projectedUsd?: number };
  /** Conversations per minute, over the last few minutes. Absent until some have closed. */
  perMinute?: number;
  secondsLeft?: number;
  /** Why the run is getting nothing done, if it is not. */
  waitingFor?: string;
  phase: 'running' | 'stopping' | 'releasing';
  /** The process that wrote this has stopped serving the run. */
  left?: boolean;
}

/** Progress is written every second while some process serves the run. */
export function isFresh(progress: Progress | undefined): boolean {
  return progress !== undefined && !progress.left && Date.now() - progress.at < 10_000;
}

/** Whether a live process serves the folder's run. After a crash, it takes seconds to be sure that none does. */
export async function isServed(folder: OutputFolder): Promise<boolean> {
  const first = await readProgress(folder);
  for (let latest = first; isFresh(latest); latest = await readProgress(folder)) {
    if (latest?.at !== first?.at) return true;
    await sleep(100);
  }
  return false;
}

export async function readProgress(folder: OutputFolder): Promise<Progress | undefined> {
  // It is not synced, so a power cut may leave it empty.
  return readStored<Progress & { format: number }>(folder.private('progress.json')).catch(() => undefined);
}

/** Never fails: a full disk must not also stop the activity that reports it. */
export async function writeProgress(folder: OutputFolder, progress: Progress): Promise<void> {
  const draft = folder.private(`progress.${process.pid}.tmp`);
  await writeFile(draft, JSON.stringify({ format: FORMAT, ...progress }))
    .then(() => rename(draft, folder.private('progress.json')))
    .catch(() => {});
}

export async function diskTrouble(folder: OutputFolder): Promise<string | undefined> {
  const { bavail, bsize } = await statfs(folder.path);
  const free = bavail * bsize;
  return free < MIN_FREE_BYTES ? `the disk: only ${formatBytes(free)} is free; make room` : undefined;
}
