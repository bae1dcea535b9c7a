import { hash } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { resolve } from 'node:path';
import { defaultPayloadConverter, fromPayloadsAtIndex } from '@temporalio/common';
import { checkJob, type CheckedJob } from '../activities/check-job.ts';
import { describe } from '../activities/ownership.ts';
import type { PlanRequest } from '../activities/planning.ts';
import { InputError } from '../core/errors.ts';
import { formatBytes } from '../core/format.ts';
import type { InputContext } from '../core/generate/inputs/input-context.ts';
import { parseJob, type Job, type JobInput } from '../core/generate/job/schema.ts';
import type { Inspection } from '../core/generate/run/inspect-job.ts';
import type { Destination } from '../core/generate/run/job-endpoints.ts';
import { isFresh, readProgress, type Progress } from '../core/generate/run/progress.ts';
import { readRun, type RunSummary } from '../core/generate/run/run-record.ts';
import { jsonBytes } from '../core/generate/self-play/size-limits.ts';
import { replaceFile } from '../core/storage/folder/durable-file.ts';
import { OutputFolder } from '../core/storage/folder/output-folder.ts';
import { Database } from '../core/storage/tables/database.ts';
import { configuredCluster } from '../worker/cluster.ts';
import { commandStore } from './command-store.ts';
import { grant } from './granted-access.ts';
import { historyKeeper } from './retention.ts';
import { interrupted, Session, type SessionOptions } from './session.ts';
import { joinOwner, startOrAmend } from './start-run.ts';

/** A job whose inputs have been checked. */
export interface Plan extends Inspection {
  job: Job;
  destinations: Destination[];
}

export interface GenerateOptions extends SessionOptions {
  /**
   * What the job's paths are relative to.
   * @default the working directory
   */
  base?: string;
  /** A file of prompt ids to make afresh. */
  redo?: string;
  /** Called once the inputs are checked, before anything is written or paid for. Throw to go no further. */
  onPlan?: (plan: Plan & { folder: string; isFirstRun: boolean }) => void | Promise<void>;
  onProgress?: (progress: Progress) => void;
  onDownload?: InputContext['onProgress'];
}

export interface GenerateResult extends RunSummary {
  /** The output folder: on this machine, or under the `--data` of the job's store. */
  folder: string;
  uiUrl?: string;
}

/** A job travels in one Temporal payload, which takes 2 MB. */
const MAX_JOB_BYTES = 1_500_000;
const MAX_INLINE_EXCLUDE_BYTES = 100_000;

/**
 * Runs a job to its release. Called again, it continues.
 * @example await generate({ output: 'runs/support', model: 'glm-5.3', prompts: { source: 'questions.csv' } });
 */
export async function generate(input: JobInput, options: GenerateOptions = {}): Promise<GenerateResult> {
  const job = parseJob(input);
  const { base = '.', env = process.env } = options;
  if (job.store && !options.builtInServer && configuredCluster(env)) return generateOnStore(job, options);

  checkSize({ ...job, release: { ...job.release, exclude: [] } });
  const folder = new OutputFolder(resolve(base, job.output));
  const exists = await folder.check('generate');
  await using db = await Database.open({ spillIn: exists && folder.private(), signal: options.signal });
  const { checked, paths } = await inspect(db, job, folder, options);
  const plan = { ...checked.found, job, destinations: checked.destinations };
  await options.onPlan?.({ ...plan, folder: folder.path, isFirstRun: !(await readRun(folder)) });
  if (options.signal?.aborted) throw interrupted();
  await folder.create('generate');
  await grant(folder, paths);
  const release = { ...job.release, exclude: await portableExclude(folder, plan.excluded) };

  return await Session.onFolder(folder, options, async (session) => {
    const store = await commandStore(session, folder);
    const { sources, prompts, personas, tools, excluded, redoDigest, licenseText } = plan;
    // A run that was held is planned again, which wakes the conversations that are waiting for their next retry.
    const last = await readProgress(folder);
    const heldAt = last?.waitingFor && !isFresh(last) ? last.at : undefined;
    const request: PlanRequest = {
      job: { ...withAbsolutePaths({ ...job, release }, base), output: '.', store: store.name },
      redo: options.redo && resolve(options.redo),
      inputs: hash(
        'sha256',
        JSON.stringify([sources, prompts, personas, tools, excluded, redoDigest, licenseText, heldAt]),
      ),
      folderId: store.folderId,
    };
    const start = async () =>
      (await joinOwner(session, folder, request)) ?? startOrAmend(session, store.workflowId, request);
    // Reading large inputs takes most of the time to the first call, so this process's worker does not read them again.
    let unclaimed: CheckedJob | undefined = checked;
    function takeCheckedJob(planned: object): CheckedJob | undefined {
      const taken = JSON.stringify(planned) === JSON.stringify(request) ? unclaimed : undefined;
      if (taken) unclaimed = undefined;
      return taken;
    }
    const [handle] = await Promise.all([
      session.retryWhileServerIsDown(start),
      session.serve({ ...store, takeCheckedJob }),
    ]);
    // A run that was open already may never need them.
    const onProgress = (progress: Progress): void => {
      void takeCheckedJob(request)?.db[Symbol.asyncDispose]();
      options.onProgress?.(progress);
    };
    const summary = await session.result(handle, reportProgress(session, folder, { onProgress }));
    return { ...summary, folder: folder.path, uiUrl: session.server?.uiUrl };
  });
}

/** What a command does each time that it looks at a run which it is waiting for. */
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
  db: Database,
  job: Job,
  folder: OutputFolder,
  options: GenerateOptions,
): Promise<{ checked: CheckedJob; paths: Set<string> }> {
  const { base = '.', env = process.env, signal, onDownload: onProgress } = options;
  const paths = new Set<string>();
  const access = {
    resolve(path: string): string {
      const full = resolve(base, path);
      paths.add(full);
      return full;
    },
  };
  const redo = options.redo && resolve(options.redo);
  const checked = await checkJob(db, job, { access, env, folder, redo, signal, onProgress }).catch((error: unknown) => {
    throw signal?.aborted ? interrupted() : error;
  });
  return { checked, paths };
}

/** A long list of ids would not fit in the workflow's input, so it goes by a file in the folder. */
async function portableExclude(folder: OutputFolder, ids: string[]): Promise<string | string[]> {
  if (jsonBytes(ids) <= MAX_INLINE_EXCLUDE_BYTES) return ids;
  const lines = ids.map((id) => `${JSON.stringify({ prompt_id: id })}\n`);
  await replaceFile(folder.private('exclude.jsonl'), (draft) => writeFile(draft, lines.join('')));
  return 'private/exclude.jsonl';
}

function checkSize(job: Job): void {
  if (jsonBytes(job) <= MAX_JOB_BYTES) return;
  throw new InputError(
    `The job is over the limit of ${formatBytes(MAX_JOB_BYTES)}. Put the ids of release.exclude in a file, and shorten its longest texts.`,
  );
}

function withAbsolutePaths(job: Job, base: string): Job {
  const absolute = (source: string): string => (source.startsWith('hf://') ? source : resolve(base, source));
  const { prompts, personas, tools, release } = job;
  return {
    ...job,
    prompts: { ...prompts, source: absolute(prompts.source) },
    personas: { ...personas, source: absolute(personas.source) },
    tools: tools && { ...tools, source: tools.source && absolute(tools.source) },
    release: { ...release, licenseFile: release.licenseFile && absolute(release.licenseFile) },
  };
}

/** The files are on other machines, whose workers do everything. This process only starts the run and watches it. */
function generateOnStore(job: Job, options: GenerateOptions): Promise<GenerateResult> {
  checkSize(job);
  return Session.with('', options, async (session) => {
    options.onNotice?.(`The job runs on the workers of store "${job.store}".`);
    const workflowId = `generate:${job.store}:${job.output}`;
    const handle = await session.retryWhileServerIsDown(() =>
      startOrAmend(session, workflowId, { job, redo: options.redo }),
    );
    const summary = await session.result(handle, async () => {
      const pending = (await describe(session.client, workflowId))?.raw.pendingActivities;
      const details = pending?.find(({ activityType }) => activityType?.name === 'watchRun')?.heartbeatDetails;
      const progress = fromPayloadsAtIndex<Progress | undefined>(defaultPayloadConverter, 0, details?.payloads);
      if (progress) options.onProgress?.(progress);
    });
    return { ...summary, folder: job.output };
  });
}
