import type { Client } from '@temporalio/client';
import type { InputContext } from '../core/generate/inputs/input-context.ts';
import type { InspectedJob } from '../core/generate/run/inspect-job.ts';
import type { McpServers } from '../core/generate/tools/mcp-servers.ts';
import type { Environment } from '../core/model/endpoints.ts';
import type { Models } from '../core/model/models.ts';
import type { FileAccess } from '../core/storage/folder/file-access.ts';

/** What every worker gives its activities. */
export interface WorkerDependencies {
  client: Client;
  env: Environment;
  models: Models;
  mcpServers: McpServers;
  /** Fires when the worker begins to stop. Activities that only wait give up; calls in flight are finished. */
  shutdown: AbortSignal;
  /** Whether the Temporal server came back from an outage just now. */
  justRecovered: () => boolean;
  onNotice: (notice: string) => void;
}

/** The files that a worker holds. */
export interface Store {
  name: string;
  access: FileAccess;
  /** Set for the worker inside a command such as `generate`, which makes calls for that one folder only. */
  folderId?: string;
  /** Hands over the inputs that such a command has already read for this request. The caller closes their database. */
  takeCheckedJob?: (request: object) => InspectedJob | undefined;
  onDownload?: InputContext['onProgress'];
}

export type StoreDependencies = WorkerDependencies & { store: Store };
