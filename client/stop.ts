import { isRunning } from '../activities/ownership.ts';
import { InputError } from '../core/errors.ts';
import { checkEndpoints } from '../core/generate/run/job-endpoints.ts';
import { isFresh, readProgress } from '../core/generate/run/progress.ts';
import { readRun } from '../core/generate/run/run-record.ts';
import { OutputFolder } from '../core/storage/folder/output-folder.ts';
import { stop as stopSignal } from '../workflows/orders.ts';
import { commandStore } from './command-store.ts';
import { reportProgress, type GenerateOptions, type GenerateResult } from './generate.ts';
import { Session, type SessionOptions } from './session.ts';
import { startRun, type RunHandle } from './start-run.ts';

export interface StopOptions extends SessionOptions, Pick<GenerateOptions, 'onProgress'> {
  /** Interrupts the open conversations instead of letting them end. Their turns are kept for the next run. */
  now?: boolean;
}

/** Lets a run's open conversations end, and releases what is done. It works on an interrupted run too. */
export async function stop(output: string, options: StopOptions = {}): Promise<GenerateResult> {
  const folder = new OutputFolder(output);
  const [record, run] = [await folder.open(), await readRun(folder)];
  if (!run) throw new InputError(`${folder.path} has no "generate" run to stop.`);
  if (run.summary && run.run === record.run) return { ...run.summary, folder: folder.path };

  return Session.onFolder(folder, options, async (session) => {
    const store = await commandStore(session, folder);
    const { owner } = await folder.open();
    const isOpen = owner !== undefined && (await isRunning(session.client, owner.workflowId));

    // A run that was terminated, or whose server lost it, is taken up again only to be released.
    const job = { output: '.', model: run.job.model, store: store.name };
    const handle: RunHandle = isOpen
      ? session.client.workflow.getHandle(owner.workflowId)
      : await startRun(session, store.workflowId, { job, folderId: store.folderId, releaseOnly: true });
    if (isOpen) await handle.signal(stopSignal, { now: options.now });

    let isServing = false;
    const serveIfNeeded = async (): Promise<void> => {
      if (isServing || (isOpen && (owner.workflowId !== store.workflowId || isFresh(await readProgress(folder)))))
        return;
      isServing = true;
      const hasEndpoints = await checkEndpoints(run.job, options.env ?? process.env, folder).catch(() => false);
      if (isOpen && !options.now && !hasEndpoints) {
        options.onNotice?.("The job's endpoint is not configured here, so open conversations are saved as they are.");
        await handle.signal(stopSignal, { now: true });
      }
      await session.serve(store);
    };
    await serveIfNeeded();
    const report = reportProgress(session, folder, options);
    // The command that is serving the run may end at any time.
    const summary = await session.result(handle, () => serveIfNeeded().then(report));
    return { ...summary, folder: folder.path };
  });
}
