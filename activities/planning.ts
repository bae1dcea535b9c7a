import { setMaxListeners } from 'node:events';
import { isGrpcServiceError, type Client } from '@temporalio/client';
import { parseJob, type JobInput } from '../core/generate/job/schema.ts';
import { screenConversations } from '../core/generate/quality/screen-conversations.ts';
import type { RunRef } from '../core/generate/run/assignment.ts';
import { hasBudget } from '../core/generate/run/budget-gate.ts';
import { openDataset } from '../core/generate/run/conversation-tables.ts';
import type { InspectedJob } from '../core/generate/run/inspect-job.ts';
import { needsUrl } from '../core/generate/run/job-endpoints.ts';
import type { RunRecord } from '../core/generate/run/run-record.ts';
import { checkSameDataset } from '../core/generate/run/same-dataset.ts';
import type { Acceptance } from '../core/generate/run/target.ts';
import { unsettledPrompts } from '../core/generate/run/unsettled.ts';
import { carryPlanOver, writePlan } from '../core/generate/run/write-plan.ts';
import type { FolderRecord, OutputFolder } from '../core/storage/folder/output-folder.ts';
import { Database } from '../core/storage/tables/database.ts';
import { SEARCH_ATTRIBUTES } from '../temporal-config/names.ts';
import { checkJob } from './check-job.ts';
import type { StoreDependencies } from './dependencies.ts';
import { failWorkflowOnError } from './heartbeat.ts';
import type { OpenRuns } from './open-runs.ts';
import { claimant, separateIfCopy } from './ownership.ts';
import { recoverFromOriginal, settleConversation } from './recovery.ts';

export interface PlanRequest {
  job: JobInput;
  /** A file of prompt ids to make afresh. */
  redo?: string;
  /** Set by a command that has checked the job itself. It identifies the inputs' content, so that an open run can tell a change. */
  inputs?: string;
  /** The folder that the job's `output` must still be. Without it, a missing folder is created. */
  folderId?: string;
  /** Takes over the folder's last plan as it is, to release it. This needs no endpoint and no sources. */
  releaseOnly?: boolean;
}

export interface PlanningActivities {
  /** Checks a job, takes its folder, and queues what the ledger lacks. Bad input changes nothing on disk. */
  planRun: (request: PlanRequest) => Promise<RunRef>;
  /** Fails if `planRun` would refuse the job. */
  checkAmendment: (request: PlanRequest) => Promise<void>;
}

const SETTLED_AT_ONCE = 500;

export function createPlanningActivities(dependencies: StoreDependencies, runs: OpenRuns): PlanningActivities {
  const { client, store, env } = dependencies;

  function withFolder<T>(
    request: PlanRequest,
    work: (context: {
      db: Database;
      folder: OutputFolder;
      signal: AbortSignal;
      check: () => Promise<InspectedJob>;
    }) => Promise<T>,
  ): Promise<T> {
    return failWorkflowOnError(dependencies, async (signal) => {
      const job = parseJob(request.job);
      const folder = runs.folder(job.output);
      if (request.folderId) await folder.expect(request.folderId);
      const exists = await folder.check('generate');
      const options = { access: store.access, onProgress: store.onDownload, redo: request.redo, signal, env, folder };
      const handedOver = store.takeCheckedJob?.(request);
      await using db = handedOver?.db ?? (await Database.open({ spillIn: exists && folder.private(), signal }));
      const check = async (): Promise<InspectedJob> =>
        handedOver ? { ...handedOver, job } : checkJob(db, job, options);
      return await work({ db, folder, signal, check });
    });
  }

  /** The claim ends the last run's admissions. What that run left open must reach the ledger before the ledger is read. */
  async function takeOver(
    db: Database,
    folder: OutputFolder,
    request: PlanRequest,
    signal: AbortSignal,
  ): Promise<FolderRecord> {
    signal.throwIfAborted();
    await folder.create('generate');
    if (!request.folderId && !store.folderId) await separateIfCopy(folder);
    const record = await folder.claim(...(await claimant(client, folder)));
    const { run, promptIds } = await unsettledPrompts(db, folder);
    const ref = { store: store.name, output: request.job.output, folderId: record.id, run };
    setMaxListeners(0, signal);
    while (promptIds.length > 0) {
      await Promise.all(
        promptIds.splice(0, SETTLED_AT_ONCE).map(async (promptId) => {
          const found = await settleConversation({ client, runs }, { ...ref, promptId }, { interrupt: true, signal });
          if (!found && record.copiedFrom)
            await recoverFromOriginal({ client, runs }, { ...ref, promptId }, record.copiedFrom);
        }),
      );
    }
    return record;
  }

  return {
    planRun: (request) =>
      withFolder(request, async ({ db, folder, signal, check }) => {
        const { output } = request.job;
        const checked = request.releaseOnly ? undefined : await check();
        const { id, run } = await takeOver(db, folder, request, signal);
        if (checked) {
          // Checked again, because settling may have brought the folder its first text.
          const incompleteRows = await checkSameDataset(folder, checked);
          const countAccepted = (record: RunRecord): Promise<Acceptance> => acceptanceOf(db, folder, record, signal);
          await folder.asRun(run, () =>
            writePlan(folder, checked, { run, needsUrl: needsUrl(checked.job, env), incompleteRows, countAccepted }),
          );
        } else {
          await folder.asRun(run, () => carryPlanOver(folder, run, { output, store: request.job.store }));
        }
        const budgeted = (checked && hasBudget(checked.job)) || undefined;
        return { store: store.name, output, folderId: id, run, searchable: await isSearchable(client), budgeted };
      }),

    checkAmendment: (request) =>
      withFolder(request, async ({ check }) => {
        await check();
      }),
  };
}

/** A row that awaits its `--redo` is not counted, because its replacement will be. */
async function acceptanceOf(
  db: Database,
  folder: OutputFolder,
  run: RunRecord,
  signal: AbortSignal,
): Promise<Acceptance> {
  const { screened, outcomes } = await screenConversations(await openDataset(db, folder, run), signal);
  return db.one(`
    SELECT count(*)::DOUBLE AS checked, count(*) FILTER (coalesce(withheld, 'over_target') = 'over_target')::DOUBLE AS accepted
    FROM ${screened} JOIN (SELECT promptId FROM ${outcomes} WHERE NOT awaitsRedo) USING (promptId)`);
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
