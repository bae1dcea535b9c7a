import { hash } from 'node:crypto';
import { realpathSync } from 'node:fs';
import { hostname } from 'node:os';
import type { Store } from '../activities/dependencies.ts';
import { isRunning, separateIfCopy } from '../activities/ownership.ts';
import type { FolderRecord, OutputFolder } from '../core/storage/folder/output-folder.ts';
import { grantedAccess } from './granted-access.ts';
import type { Session } from './session.ts';

export interface CommandStore extends Store {
  folderId: string;
  /** The id of the workflow that a command starts on this folder. */
  workflowId: string;
}

/**
 * The store under which a command serves one folder. On a cluster its name comes from the folder's id, so a run is found
 * again after the folder has moved or the machine has another name, and a copy of the folder is independent.
 */
export async function commandStore(session: Session, folder: OutputFolder): Promise<CommandStore> {
  const record = session.server
    ? await folder.open()
    : await separateIfCopy(folder, (before) => wasStartedHere(session, folder, before));
  const name = session.server ? 'local' : (storeOfOwner(record) ?? `local-${record.id}`);
  return { name, access: grantedAccess(folder), folderId: record.id, workflowId: `${record.id}:${name}` };
}

/** The store of the folder's latest run, if a command started that on a cluster. */
function storeOfOwner({ id, owner }: FolderRecord): string | undefined {
  return owner?.workflowId.startsWith(`${id}:local-`) ? owner.workflowId.slice(id.length + 1) : undefined;
}

/** Format 1 named a command's store after the machine and the path. */
async function wasStartedHere({ client }: Session, folder: OutputFolder, record: FolderRecord): Promise<boolean> {
  const store = storeOfOwner(record);
  if (!store) return record.owner !== undefined && isRunning(client, record.owner.workflowId);
  return store === `local-${hash('sha256', `${hostname()}:${realpathSync(folder.path)}`).slice(0, 12)}`;
}
