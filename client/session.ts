import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  ApplicationFailure,
  isGrpcServiceError,
  TerminatedFailure,
  WorkflowFailedError,
  type Client,
  type WorkflowHandle,
} from '@temporalio/client';
import type { Store } from '../activities/dependencies.ts';
import { ColloquyError, InputError } from '../core/errors.ts';
import type { Environment } from '../core/model/endpoints.ts';
import type { OutputFolder } from '../core/storage/folder/output-folder.ts';
import { configuredCluster, connect, type Cluster } from '../worker/cluster.ts';
import { DevServer } from '../worker/dev-server.ts';
import type { RunningWorker } from '../worker/start-worker.ts';
import { InterruptedError } from './exit-status.ts';

/** What every library call that uses Temporal takes. */
export interface SessionOptions {
  /** Endpoints and Temporal's settings are read from here. The default is `process.env`. */
  env?: Environment;
  /** Uses the folder's own dev server even where a cluster is configured. */
  builtInServer?: boolean;
  /** Interrupts the call, after the model calls in flight are recorded. Calling again continues. */
  signal?: AbortSignal;
  /** Lines for a person: the server's addresses, why the run waits. */
  onNotice?: (notice: string) => void;
}

/** A command's link to Temporal: the configured cluster, or else a dev server that keeps its files in one folder. */
export class Session {
  private worker?: Promise<RunningWorker>;
  private readonly cluster: Cluster;
  /** Absent on a cluster. */
  readonly server: DevServer | undefined;
  private readonly options: SessionOptions;

  private constructor(cluster: Cluster, server: DevServer | undefined, options: SessionOptions) {
    this.cluster = cluster;
    this.server = server;
    this.options = options;
  }

  static async with<T>(
    serverFolder: string,
    options: SessionOptions,
    work: (session: Session) => Promise<T>,
  ): Promise<T> {
    const { env = process.env, onNotice = () => {}, signal } = options;
    if (signal?.aborted) throw interrupted();
    const configured = options.builtInServer ? undefined : configuredCluster(env);
    const server = configured ? undefined : await DevServer.join(serverFolder, onNotice);
    try {
      if (server) onNotice(`Temporal server: ${server.address}\nWeb UI:          ${server.uiUrl}`);
      const cluster = await connect(configured ?? { connectionOptions: { address: server?.address } });
      const session = new Session(cluster, server, options);
      try {
        return await work(session);
      } finally {
        // A worker that is still starting would otherwise keep the process alive.
        await (await session.worker?.catch(() => undefined))?.stop();
        await cluster.client.connection.close();
      }
    } finally {
      await server?.leave();
    }
  }

  static onFolder<T>(
    folder: OutputFolder,
    options: SessionOptions,
    work: (session: Session) => Promise<T>,
  ): Promise<T> {
    return Session.with(folder.private('server'), options, work);
  }

  get client(): Client {
    return this.cluster.client;
  }

  /** Runs a worker in this process until the session ends. */
  async serve(store?: Store, metricsAddress?: string): Promise<void> {
    const { env = process.env, onNotice = () => {} } = this.options;
    this.worker = import('../worker/start-worker.ts').then(({ startWorker }) =>
      startWorker({ cluster: this.cluster, env, store, onNotice, metricsAddress }),
    );
    await this.worker;
  }

  /** Resolves when the session's signal fires; rejects if its worker breaks down. */
  untilInterrupted(): Promise<void> {
    const { signal } = this.options;
    return new Promise((resolve, reject) => {
      if (signal?.aborted) resolve();
      signal?.addEventListener('abort', () => resolve(), { once: true });
      this.worker?.then(({ running }) => running).catch(reject);
    });
  }

  /** The workflow's result, through any outage of the server. `onTick` is called twice a second meanwhile. */
  async result<T>(
    { workflowId }: Pick<WorkflowHandle<() => Promise<T>>, 'workflowId' | 'result'>,
    onTick?: () => Promise<void>,
  ): Promise<T> {
    const done = new AbortController();
    // The client adds a listener for each long poll.
    setMaxListeners(0, done.signal);
    const latest = this.client.workflow.getHandle(workflowId);
    const wait = (): Promise<T> =>
      this.client
        .withAbortSignal(done.signal, () => latest.result() as Promise<T>)
        .catch(async (error: unknown) => {
          // A reset terminates a workflow, and goes on in a new execution.
          const wasTerminated = error instanceof WorkflowFailedError && error.cause instanceof TerminatedFailure;
          if (wasTerminated && (await latest.describe()).status.name !== 'TERMINATED') return wait();
          throw error;
        });
    const ticking = (async () => {
      while (onTick && (await sleep(500, true, { signal: done.signal }).catch(() => false)))
        await onTick().catch(() => {});
    })();
    try {
      return await Promise.race([
        this.retryWhileServerIsDown(wait, done.signal),
        this.untilInterrupted().then(() => Promise.reject(interrupted())),
      ]);
    } catch (error) {
      throw error instanceof WorkflowFailedError ? explain(error) : error;
    } finally {
      done.abort();
      await ticking;
    }
  }

  /** Makes a request that waits for a worker, and gives it up if the session's signal fires. */
  async unlessInterrupted<T>(request: () => Promise<T>): Promise<T> {
    const { signal } = this.options;
    return (signal ? this.client.withAbortSignal(signal, request) : request()).catch((error: unknown) => {
      throw signal?.aborted ? interrupted() : error;
    });
  }

  /** Repeats a request for as long as the server cannot be reached. */
  async retryWhileServerIsDown<T>(request: () => Promise<T>, signal = this.options.signal): Promise<T> {
    for (;;) {
      try {
        return await request();
      } catch (error) {
        const cause = isGrpcServiceError(error) ? error : (error as Error).cause;
        if (!isGrpcServiceError(cause) || !TRANSIENT_CODES.has(cause.code)) throw error;
        if (signal?.aborted) throw interrupted();
        await sleep(500);
      }
    }
  }
}

/** gRPC's CANCELLED, UNKNOWN, DEADLINE_EXCEEDED, RESOURCE_EXHAUSTED, INTERNAL and UNAVAILABLE. */
const TRANSIENT_CODES = new Set<number>([1, 2, 4, 8, 13, 14]);

export function interrupted(): InterruptedError {
  return new InterruptedError('Interrupted. Nothing is lost: run the same command again to continue.');
}

/** The error to show for a workflow or an update that failed. */
export function explain(failed: Error): ColloquyError {
  if (failed.cause instanceof TerminatedFailure) {
    return new ColloquyError(
      'The workflow was terminated, so nothing was released. Run the same command again to continue.',
    );
  }
  let cause: Error = failed;
  while (cause.cause instanceof Error) cause = cause.cause;
  if (cause instanceof ApplicationFailure && cause.type === 'InputError') return new InputError(cause.message);
  return new ColloquyError(`${cause.message}\nWhat was saved is safe. Fix the cause, and run the same command again.`, {
    cause: failed,
  });
}
