import { resolve } from 'node:path';
import type { CombineSummary } from '../activities/combine.ts';
import { checkRequest, type CombineRequest } from '../core/combine/combine-request.ts';
import { InputError } from '../core/errors.ts';
import { openAccess } from '../core/storage/folder/file-access.ts';
import { tryFileLock } from '../core/storage/folder/lock.ts';
import { OutputFolder } from '../core/storage/folder/output-folder.ts';
import { TASK_QUEUE } from '../temporal-config/names.ts';
import { combineDatasets } from '../workflows/combine-datasets.ts';
import { commandStore } from './command-store.ts';
import { grant } from './granted-access.ts';
import { Session, type SessionOptions } from './session.ts';

export interface CombineResult extends CombineSummary {
  folder: string;
}

/** Converts sources into a folder on this machine, and releases all that it holds. Called again, it continues. */
export async function combine(
  input: Omit<CombineRequest, 'store'>,
  options: SessionOptions = {},
): Promise<CombineResult> {
  const request = checkRequest(input, openAccess('.'));
  const raw = request.raw && resolve(request.raw);
  const folder = new OutputFolder(request.output);
  if (request.sources.length === 0) await folder.open();
  await folder.create('combine');
  const lock = await tryFileLock(folder.private('combine.lock'));
  if (!lock) throw new InputError(`Another combine is writing ${folder.path}. Wait for it, or interrupt it.`);
  try {
    await grant(folder, raw ? [raw] : []);
    return await Session.onFolder(folder, options, async (session) => {
      const store = await commandStore(session, folder);
      const start = () =>
        session.client.workflow.start(combineDatasets, {
          taskQueue: TASK_QUEUE,
          workflowId: store.workflowId,
          // The lock shows that an open run's command is gone, and all that it finished is in the folder.
          workflowIdConflictPolicy: 'TERMINATE_EXISTING',
          args: [{ ...request, output: '.', raw, store: store.name }],
        });
      const [handle] = await Promise.all([session.retryWhileServerIsDown(start), session.serve(store)]);
      return { ...(await session.result(handle)), folder: folder.path };
    });
  } finally {
    await lock.close();
  }
}
