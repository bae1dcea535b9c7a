import { existsSync } from 'node:fs';
import { diskTrouble, isFresh, readProgress, type Progress } from '../core/generate/run/progress.ts';
import { readRun, type RunSummary } from '../core/generate/run/run-record.ts';
import { OutputFolder, type FolderKind } from '../core/storage/folder/output-folder.ts';

export interface Status {
  kind: FolderKind;
  /** `idle`: the latest run has not released, and no process is reporting on it. */
  state: Progress['phase'] | 'waiting' | 'released' | 'idle';
  workflowId?: string;
  /** Whether `release/` exists. Unless `state` is `released`, it is an earlier run's. */
  hasRelease: boolean;
  progress?: Progress;
  summary?: RunSummary;
}

/** Reads the folder alone, so it needs no server and answers at once. */
export async function status(output: string): Promise<Status> {
  const folder = new OutputFolder(output);
  const record = await folder.open();
  const [run, reported] = await Promise.all([readRun(folder), readProgress(folder)]);
  const known = { kind: record.kind, workflowId: record.owner?.workflowId, hasRelease: existsSync(folder.release) };
  if (record.kind === 'combine') return { ...known, state: known.hasRelease ? 'released' : 'idle' };
  if (run?.summary && run.run === record.run) return { ...known, state: 'released', summary: run.summary };
  const progress = reported?.run === record.run ? reported : undefined;
  // On a full disk the run cannot even write that it is waiting.
  const waitingFor = progress && !isFresh(progress) && (await diskTrouble(folder));
  if (waitingFor) return { ...known, state: 'waiting', progress: { ...progress, waitingFor } };
  if (!progress || !isFresh(progress)) return { ...known, state: 'idle', progress };
  return { ...known, state: progress.waitingFor ? 'waiting' : progress.phase, progress };
}
