import { isRunning } from '../activities/ownership.ts';
import { InputError } from '../core/errors.ts';
import type { Job } from '../core/generate/job/schema.ts';
import { checkEndpoints } from '../core/generate/run/inspect-job.ts';
import { isFresh, readProgress } from '../core/generate/run/progress.ts';
import { readRun, type RunSummary } from '../core/generate/run/run-record.ts';
import { OutputFolder } from '../core/storage/folder/output-folder.ts';
import { TASK_QUEUE } from '../temporal-config/names.ts';
import { reportProgress, type GenerateOptions, type GenerateResult } from './generate.ts';
import { grantedAccess } from './granted-access.ts';
import { Session, type SessionOptions } from './session.ts';

export interface StopOptions extends SessionOptions, Pick<GenerateOptions, 'onProgress'> {
  /** Interrupts the open conversations instead of letting them end. Their turns are kept for the next run. */
  now?: boolean;
}

/** Lets a run's open conversations end, and releases what is done. It works on an interrupted run too. */
export async function stop(output: string, options: StopOptions = {}): Promise<GenerateResult> {
  const folder = new OutputFolder(output);
  const [record, run] = [await folder.open(), await readRun(folder)];
  if (!run || !record.owner) throw new InputError(`${folder.path} has no "generate" run to stop.`);
  if (run.summary && run.run === record.run) return { ...run.summary, folder: folder.path };
  const { workflowId } = record.owner;

  return Session.onFolder(folder, options, async (session) => {
    const { client } = session;
    const store = session.storeNameFor(folder);
    const isOpen = await isRunning(client, workflowId);

    // A run that was terminated, or whose server lost it, is taken up again only to be released.
    const handle = isOpen
      ? client.workflow.getHandle(workflowId)
      : await client.workflow.start('generateDataset', {
          taskQueue: TASK_QUEUE,
          workflowId: `${record.id}:${store}`,
          args: [{ ...run.job, output: '.', store }, { releaseOnly: true }],
        });
    if (isOpen) await handle.signal('stop', { now: options.now });

    let serving = false;
    const serveIfNeeded = async (): Promise<void> => {
      if (serving || (isOpen && (run.job.store !== store || isFresh(await readProgress(folder))))) return;
      serving = true;
      if (isOpen && !options.now && !hasEndpoints(run.job, options)) {
        options.onNotice?.('No endpoint is configured here, so open conversations are saved as they are.');
        await handle.signal('stop', { now: true });
      }
      await session.serve({ name: store, access: grantedAccess(folder) });
    };
    await serveIfNeeded();
    const report = reportProgress(session, folder, options);
    // The command that is serving the run may go at any time.
    const summary = await session.result<RunSummary>(handle, () => serveIfNeeded().then(report));
    return { ...summary, folder: folder.path };
  });
}

function hasEndpoints(job: Job, { env = process.env }: SessionOptions): boolean {
  try {
    checkEndpoints(job, env);
    return true;
  } catch {
    return false;
  }
}
