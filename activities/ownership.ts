import { Context } from '@temporalio/activity';
import { WorkflowNotFoundError, type Client, type WorkflowExecutionDescription } from '@temporalio/client';
import { isServed } from '../core/generate/run/progress.ts';
import type { FolderRecord, OutputFolder, Owner } from '../core/storage/folder/output-folder.ts';

/** Undefined if Temporal does not know the workflow, or no longer does. */
export async function describe(client: Client, workflowId: string): Promise<WorkflowExecutionDescription | undefined> {
  try {
    return await client.workflow.getHandle(workflowId).describe();
  } catch (error) {
    if (error instanceof WorkflowNotFoundError) return undefined;
    throw error;
  }
}

export async function isRunning(client: Client, workflowId: string): Promise<boolean> {
  return (await describe(client, workflowId))?.status.name === 'RUNNING';
}

/**
 * Gives a folder an id of its own if it is a copy. One that some process is serving right now is no copy, whatever its
 * inode, since another mount can number it differently. Format 1 recorded no inode, so `wasStartedHere` decides for it.
 */
export function separateIfCopy(
  folder: OutputFolder,
  wasStartedHere: (record: FolderRecord) => boolean | Promise<boolean> = () => true,
): Promise<FolderRecord> {
  return folder.separateIfCopy(
    async (record) => (record.inode === undefined && (await wasStartedHere(record))) || isServed(folder),
  );
}

/** The first two arguments of `folder.claim`, for the workflow of the current activity. */
export async function claimant(
  client: Client,
  folder: OutputFolder,
): Promise<[Owner, (other: Owner) => Promise<boolean>]> {
  const { workflowId = '', runId = '' } = Context.current().info.workflowExecution ?? {};
  const owner = { workflowId, runId, cluster: await clusterId(client) };
  const isOpen = async (other: Owner): Promise<boolean> => {
    // Another cluster cannot be asked, but a run that is alive there keeps its progress fresh.
    if (other.cluster !== owner.cluster) return isServed(folder);
    return other.workflowId !== workflowId && (await isRunning(client, other.workflowId));
  };
  return [owner, isOpen];
}

async function clusterId(client: Client): Promise<string> {
  const { namespace } = client.options;
  return (await client.workflowService.describeNamespace({ namespace })).namespaceInfo?.id ?? namespace;
}
