import { setMaxListeners } from 'node:events';
import { isGrpcServiceError, type Client } from '@temporalio/client';
import { parseJob, type JobInput } from '../core/generate/job/schema.ts';
import type { RunRef } from '../core/generate/run/assignment.ts';
import { checkEndpoints, checkSameDataset, inspectJob } from '../core/generate/run/inspect-job.ts';
import { unsettledPrompts } from '../core/generate/run/unsettled.ts';
import { carryPlanOver, writePlan } from '../core/generate/run/write-plan.ts';
import type { FolderRecord } from '../core/storage/folder/output-folder.ts';
import { Database } from '../core/storage/tables/database.ts';
import { conversationWorkflowId, SEARCH_ATTRIBUTES } from '../temporal-config/names.ts';
import type { StoreDependencies } from './dependencies.ts';
import { decisiveStep } from './heartbeat.ts';
import type { OpenRuns } from './open-runs.ts';
import { claimant } from './ownership.ts';
import { settleConversation } from './recovery.ts';

export interface PlanRequest {
  job: JobInput;
  /** A file of prompt ids to make afresh. */
  redo?: string;
  /** Identifies the inputs' content, so that an open run can tell that prompts were appended. */
  inputs?: string;
  /** Takes over the folder's last plan as it is, to release it. This needs no endpoint and no sources. */
  releaseOnly?: boolean;
}

const SETTLED_AT_ONCE = 500;

/** Checks a job, takes its folder, and queues what the ledger lacks. Bad input changes nothing on disk. */
export function planRun(dependencies: StoreDependencies, runs: OpenRuns, request: PlanRequest): Promise<RunRef> {
  const { client, store } = dependencies;
  return decisiveStep(dependencies, async (signal) => {
    const job = parseJob(request.job);
    const folder = runs.folder(job.output);
    const exists = await folder.check('generate');

    const { id, run } = await Database.with({ spillIn: exists && folder.private(), signal }, async (db) => {
      /** The claim ends the last run's admissions. What it left open must reach the ledger before the ledger is read. */
      async function takeOver(): Promise<FolderRecord> {
        signal.throwIfAborted();
        await folder.create('generate');
        const record = await folder.claim(...(await claimant(client, folder)));
        const unsettled = (await unsettledPrompts(db, folder)).map((promptId) =>
          conversationWorkflowId(record.id, promptId),
        );
        setMaxListeners(0, signal);
        while (unsettled.length > 0) {
          const group = unsettled.splice(0, SETTLED_AT_ONCE);
          await Promise.all(
            group.map((workflowId) => settleConversation({ client, runs }, workflowId, { interrupt: true, signal })),
          );
        }
        return record;
      }

      if (request.releaseOnly) {
        const record = await takeOver();
        await folder.asRun(record.run, () => carryPlanOver(folder, record.run, job));
        return record;
      }
      checkEndpoints(job, dependencies.env);
      const found = await inspectJob(
        db,
        job,
        { access: store.access, onProgress: store.onDownload, signal },
        request.redo,
      );
      await checkSameDataset(db, folder, job, found);
      const record = await takeOver();
      // Again, because settling may have brought the folder its first text.
      await checkSameDataset(db, folder, job, found);
      await folder.asRun(record.run, () => writePlan(db, folder, record.run, job, found));
      return record;
    });
    return { store: store.name, output: job.output, folderId: id, run, searchable: await isSearchable(client) };
  });
}

/** Asked with a query, because Temporal Cloud does not let clients list search attributes. */
async function isSearchable(client: Client): Promise<boolean> {
  try {
    await client.workflow.count(
      Object.values(SEARCH_ATTRIBUTES)
        .map((name) => `${name} = ""`)
        .join(' AND '),
    );
    return true;
  } catch (error) {
    if (isGrpcServiceError((error as Error).cause)) return false;
    throw error;
  }
}
