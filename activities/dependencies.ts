import type { Client } from '@temporalio/client';
import type { InputContext } from '../core/generate/inputs/input-context.ts';
import type { Environment } from '../core/model/endpoints.ts';
import type { Models } from '../core/model/models.ts';
import type { FileAccess } from '../core/storage/folder/file-access.ts';

/** What every worker gives its activities. */
export interface WorkerDependencies {
  client: Client;
  env: Environment;
  models: Models;
  /** Fires when the worker begins to stop. Activities that only wait give up; calls in flight are seen through. */
  shutdown: AbortSignal;
  /** Whether the Temporal server came back from an outage just now. */
  justRecovered: () => boolean;
  onNotice: (notice: string) => void;
}

/** The files that a worker holds. */
export interface Store {
  name: string;
  access: FileAccess;
  onDownload?: InputContext['onProgress'];
}

export type StoreDependencies = WorkerDependencies & { store: Store };
