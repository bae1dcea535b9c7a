import {
  ApplicationFailure,
  WorkflowExecutionAlreadyStartedError,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
  type WorkflowHandle,
} from '@temporalio/client';
import { isRunning } from '../activities/ownership.ts';
import type { PlanRequest } from '../activities/planning.ts';
import { readRun } from '../core/generate/run/run-record.ts';
import type { OutputFolder } from '../core/storage/folder/output-folder.ts';
import { TASK_QUEUE } from '../temporal-config/names.ts';
import { generateDataset } from '../workflows/generate-dataset.ts';
import { amend } from '../workflows/orders.ts';
import { explain, type Session } from './session.ts';

export type RunHandle = WorkflowHandle<typeof generateDataset>;

export function startRun(
  { client }: Session,
  workflowId: string,
  { job, ...options }: PlanRequest,
): Promise<RunHandle> {
  return client.workflow.start(generateDataset, { taskQueue: TASK_QUEUE, workflowId, args: [job, options] });
}

/** Starts a run, or hands the request to the one that is open under this id. */
export async function startOrAmend(session: Session, workflowId: string, request: PlanRequest): Promise<RunHandle> {
  for (;;) {
    try {
      return await startRun(session, workflowId, request);
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }
    const handle = await amendRun(session, workflowId, request);
    if (handle) return handle;
  }
}

/** Joins a run that another store's workers are serving. Its paths mean something only to that store, so it keeps them. */
export async function joinOwner(
  session: Session,
  folder: OutputFolder,
  request: PlanRequest,
): Promise<RunHandle | undefined> {
  const [{ owner }, run] = [await folder.open(), await readRun(folder)];
  if (!owner || !run || run.job.store === request.job.store || owner.workflowId.startsWith(`${request.folderId}:`))
    return undefined;
  if (!(await isRunning(session.client, owner.workflowId))) return undefined;
  const { output, store, prompts, personas, tools, release } = run.job;
  const job = {
    ...request.job,
    output,
    store,
    prompts: { ...request.job.prompts, source: prompts.source },
    personas: { ...request.job.personas, source: personas.source },
    tools: request.job.tools && { ...request.job.tools, source: tools?.source },
    release: { ...request.job.release, licenseFile: release.licenseFile },
  };
  // Without `inputs`, that store checks the job itself, and refuses it if it names a file that only this machine has.
  return amendRun(session, owner.workflowId, { ...request, job, inputs: undefined });
}

/** Undefined if the run has closed in the meantime. */
async function amendRun(session: Session, workflowId: string, request: PlanRequest): Promise<RunHandle | undefined> {
  const handle: RunHandle = session.client.workflow.getHandle(workflowId);
  try {
    await session.unlessInterrupted(() => handle.executeUpdate(amend, { args: [request] }));
    return handle;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    if (!(error instanceof WorkflowUpdateFailedError)) throw error;
    if (error.cause instanceof ApplicationFailure && error.cause.type === 'AcceptedUpdateCompletedWorkflow')
      return undefined;
    throw explain(error);
  }
}
