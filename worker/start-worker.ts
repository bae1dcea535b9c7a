import { setMaxListeners } from 'node:events';
import { NativeConnection, Worker } from '@temporalio/worker';
import type { Store } from '../activities/dependencies.ts';
import { createActivities } from '../activities/index.ts';
import { McpServers } from '../core/generate/tools/mcp-servers.ts';
import type { Environment } from '../core/model/endpoints.ts';
import { Models } from '../core/model/models.ts';
import { VERSION, packagePath } from '../core/package.ts';
import { filesQueue, TASK_QUEUE } from '../temporal-config/names.ts';
import type { Cluster } from './cluster.ts';
import { OutageWatch } from './outage-watch.ts';
import { installRuntime } from './runtime.ts';

export const workflowBundle = { codePath: packagePath('dist', 'workflow-bundle.js') };

export interface WorkerOptions {
  cluster: Cluster;
  env: Environment;
  store?: Store;
  onNotice: (notice: string) => void;
  /** Where to serve Prometheus metrics, as `host:port`. */
  metricsAddress?: string;
}

export interface RunningWorker {
  /** Rejects if the worker breaks down, and resolves once it has stopped. */
  running: Promise<void>;
  /** Takes no more work, and waits until the calls in flight are recorded. */
  stop: () => Promise<void>;
}

/** Above the largest window, so that the gates decide how many calls are in flight, and not Temporal's slots. */
const MAX_OPEN = 10_000;

/**
 * The SDK guards each entry into workflow code with a timeout, for which Node starts a thread: an eighth of the worker's
 * CPU time. Colloquy's workflows have no loop that could spin, and Temporal's task timeout still applies.
 */
export class UnguardedWorker extends Worker {
  protected static override createWorkflowCreator: typeof Worker.createWorkflowCreator = (bundle, options, logger) =>
    super.createWorkflowCreator(bundle, { ...options, isolateExecutionTimeoutMs: undefined as never }, logger);
}

/** Serves task queue `colloquy`, and a store's files queue if it is given one. */
export async function startWorker({
  cluster,
  env,
  store,
  onNotice,
  metricsAddress,
}: WorkerOptions): Promise<RunningWorker> {
  installRuntime(onNotice, metricsAddress);
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const mcpServers = new McpServers(env);
  const outages = new OutageWatch(cluster.client, onNotice, stopping.signal);
  const { shared, files } = createActivities(
    {
      client: cluster.client,
      env,
      mcpServers,
      models: new Models({ env, onNotice }),
      shutdown: stopping.signal,
      justRecovered: () => outages.justRecovered,
      onNotice,
    },
    store,
  );

  const isLoopback = /^(127\.|localhost\b|\[::1])/.test(cluster.connectionOptions.address ?? '');
  const connection = await NativeConnection.connect({
    ...cluster.connectionOptions,
    grpcCompression: { codec: isLoopback ? 'none' : 'gzip' },
  });
  const common = {
    connection,
    namespace: cluster.namespace,
    buildId: `colloquy-${VERSION}`,
    maxConcurrentActivityTaskExecutions: MAX_OPEN,
    // By default the SDK cancels every activity at once, and with it every call that is already paid for.
    shutdownGraceTime: '1 day',
    maxHeartbeatThrottleInterval: '2s',
  } as const;
  const workers = await Promise.all([
    UnguardedWorker.create({
      ...common,
      taskQueue: TASK_QUEUE,
      workflowBundle,
      activities: shared,
      maxCachedWorkflows: MAX_OPEN,
      maxConcurrentWorkflowTaskExecutions: 100,
      // A task that finds no poller waiting is written to the database first.
      maxConcurrentWorkflowTaskPolls: 48,
      maxConcurrentLocalActivityExecutions: 200,
      stickyQueueScheduleToStartTimeout: '5s',
    }),
    ...(store
      ? [
          Worker.create({
            ...common,
            taskQueue: filesQueue(store.name),
            activities: files,
            maxConcurrentActivityTaskPolls: 4,
          }),
        ]
      : []),
  ]);

  const runs = workers.map((worker) => worker.run());
  const running = Promise.all(runs).then(() => {});
  running.catch(() => {});
  async function stop(): Promise<void> {
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
    stopping.abort();
    await Promise.allSettled(runs);
    await Promise.all([connection.close(), mcpServers[Symbol.asyncDispose]()]);
  }
  return { running, stop };
}
