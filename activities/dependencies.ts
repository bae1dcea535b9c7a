import type { Client } from '@temporalio/client';
import type { FileAccess } from '../core/folder/file-access.ts';
import type { InputContext } from '../core/inputs/input-context.ts';
import type { Environment } from '../core/model/endpoints.ts';
import type { Models } from '../core/model/models.ts';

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
