import { createHash } from 'node:crypto';
import { resolve } from 'node:path';
import { WorkflowExecutionAlreadyStartedError, WorkflowNotFoundError, type WorkflowHandle } from '@temporalio/client';
import { defaultPayloadConverter, fromPayloadsAtIndex } from '@temporalio/common';
import { describe, isRunning } from '../activities/ownership.ts';
import type { PlanRequest } from '../activities/planning.ts';
import type { InputContext } from '../core/generate/inputs/input-context.ts';
import { parseJob, type Job, type JobInput } from '../core/generate/job/schema.ts';
import { checkEndpoints, checkSameDataset, inspectJob, type Inspection } from '../core/generate/run/inspect-job.ts';
import { isFresh, readProgress, type Progress } from '../core/generate/run/progress.ts';
import { readRun, type RunSummary } from '../core/generate/run/run-record.ts';
import { OutputFolder } from '../core/storage/folder/output-folder.ts';
import { Database } from '../core/storage/tables/database.ts';
import { TASK_QUEUE } from '../temporal-config/names.ts';
import { configuredCluster } from '../worker/cluster.ts';
import { grant, grantedAccess } from './granted-access.ts';
import { historyKeeper } from './retention.ts';
import { interrupted, Session, type SessionOptions } from './session.ts';

export interface GenerateOptions extends SessionOptions {
  /** What the job's paths are relative to. The default is the working directory. */
  base?: string;
  /** A file of prompt ids to make afresh. */
  redo?: string;
  /** Called once the inputs are checked, before anything is written or paid for. Throw to go no further. */
  onPlan?: (plan: Inspection & { job: Job; folder: string; isFirstRun: boolean }) => void | Promise<void>;
  onProgress?: (progress: Progress) => void;
  onDownload?: InputContext['onProgress'];
}

export interface GenerateResult extends RunSummary {
  /** The output folder: on this machine, or under the `--data` of the job's store. */
  folder: string;
  uiUrl?: string;
}

/** Runs a job to its release. Called again, it continues. */
export async function generate(input: JobInput, options: GenerateOptions = {}): Promise<GenerateResult> {
  const job = parseJob(input);
  const { base = '.', env = process.env } = options;
  if (job.store && !options.builtInServer && configuredCluster(env)) return generateOnStore(job, options);

  checkEndpoints(job, env);
  const folder = new OutputFolder(resolve(base, job.output));
  const { found, paths } = await inspect(job, folder, options);
  await options.onPlan?.({ ...found, job, folder: folder.path, isFirstRun: !(await readRun(folder)) });
  if (options.signal?.aborted) throw interrupted();
  const { id } = await folder.create('generate');
  await grant(folder, paths);

  return Session.onFolder(folder, options, async (session) => {
    const store = session.storeNameFor(folder);
    const inputs = JSON.stringify([found.prompts, found.personas, found.redoDigest, found.licenseText]);
    const request: PlanRequest = {
      job: { ...withAbsolutePaths(job, base), output: '.', store },
      redo: options.redo && resolve(options.redo),
      inputs: createHash('sha256').update(inputs).digest('hex'),
    };
    const [handle] = await Promise.all([
      session.patiently(
        async () => (await attachToOwner(session, folder, request)) ?? startOrAmend(session, `${id}:${store}`, request),
      ),
      session.serve({ name: store, access: grantedAccess(folder) }),
    ]);
    const summary = await session.result<RunSummary>(handle, reportProgress(session, folder, options));
    return { ...summary, folder: folder.path, uiUrl: session.server?.uiUrl };
  });
}

/** What a command does each time it looks at a run that it is waiting for. */
export function reportProgress(
  session: Session,
  folder: OutputFolder,
  { onProgress }: GenerateOptions,
): () => Promise<void> {
  const keepHistories = historyKeeper(session);
  return async () => {
    const progress = await readProgress(folder);
    if (!progress || !isFresh(progress)) return;
    onProgress?.(progress);
    await keepHistories(progress);
  };
}

/** The same checks as `planRun`, made first so that bad input starts no server and leaves no folder. */
async function inspect(
  job: Job,
  folder: OutputFolder,
  options: GenerateOptions,
): Promise<{ found: Inspection; paths: Set<string> }> {
  const { base = '.', redo, signal, onDownload } = options;
  const paths = new Set<string>();
  const access = {
    resolve(path: string): string {
      const full = resolve(base, path);
      paths.add(full);
      return full;
    },
  };
  const exists = await folder.check('generate');
  return Database.with({ spillIn: exists && folder.private(), signal }, async (db) => {
    const found = await inspectJob(db, job, { access, signal, onProgress: onDownload }, redo && resolve(redo));
    await checkSameDataset(db, folder, job, found);
    return { found, paths };
  }).catch((error: unknown) => Promise.reject(signal?.aborted ? interrupted() : error));
}

function withAbsolutePaths(job: Job, base: string): Job {
  const absolute = (source: string): string => (source.startsWith('hf://') ? source : resolve(base, source));
  const { prompts, personas, release } = job;
  return {
    ...job,
    prompts: { ...prompts, source: absolute(prompts.source) },
    personas: { ...personas, source: absolute(personas.source) },
    release: { ...release, licenseFile: release.licenseFile && absolute(release.licenseFile) },
  };
}

/** Joins a run that was started some other way. Its paths mean something only to its own store, so it keeps them. */
async function attachToOwner(
  session: Session,
  folder: OutputFolder,
  request: PlanRequest,
): Promise<WorkflowHandle | undefined> {
  const [{ owner }, run] = [await folder.open(), await readRun(folder)];
  if (!owner || !run || run.job.store === request.job.store || !(await isRunning(session.client, owner.workflowId)))
    return undefined;
  const { output, store, prompts, personas, release } = run.job;
  const job = {
    ...request.job,
    output,
    store,
    prompts: { ...request.job.prompts, source: prompts.source },
    personas: { ...request.job.personas, source: personas.source },
    release: { ...request.job.release, licenseFile: release.licenseFile },
  };
  return amend(session, owner.workflowId, { ...request, job });
}

async function startOrAmend(session: Session, workflowId: string, request: PlanRequest): Promise<WorkflowHandle> {
  const { job, ...rest } = request;
  for (;;) {
    try {
      return await session.client.workflow.start('generateDataset', {
        taskQueue: TASK_QUEUE,
        workflowId,
        args: [job, rest],
      });
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    }
    const handle = await amend(session, workflowId, request);
    if (handle) return handle;
  }
}

/** Undefined if the run has closed in the meantime. */
async function amend(session: Session, workflowId: string, request: PlanRequest): Promise<WorkflowHandle | undefined> {
  const handle = session.client.workflow.getHandle(workflowId);
  try {
    await handle.signal('amend', request);
    return handle;
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

/** The files are on other machines, whose workers do everything. This process only starts the run and watches it. */
function generateOnStore(job: Job, options: GenerateOptions): Promise<GenerateResult> {
  return Session.with('', options, async (session) => {
    options.onNotice?.(`The job runs on the workers of store "${job.store}".`);
    const workflowId = `generate:${job.store}:${job.output}`;
    const handle = await session.patiently(() => startOrAmend(session, workflowId, { job, redo: options.redo }));
    const summary = await session.result<RunSummary>(handle, async () => {
      const pending = (await describe(session.client, workflowId))?.raw.pendingActivities;
      const details = pending?.find(({ activityType }) => activityType?.name === 'watchRun')?.heartbeatDetails;
      const progress = fromPayloadsAtIndex<Progress | undefined>(defaultPayloadConverter, 0, details?.payloads);
      if (progress) options.onProgress?.(progress);
    });
    return { ...summary, folder: job.output };
  });
}
