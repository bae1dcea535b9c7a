import { ApplicationFailure, Context } from '@temporalio/activity';
import { isGrpcServiceError, ServiceError } from '@temporalio/client';
import { ColloquyError, InputError, messageOf } from '../core/errors.ts';
import type { WorkerDependencies } from './dependencies.ts';

/**
 * Runs `work` while heartbeating. Its signal fires when the attempt is cancelled or lost, or the worker is stopping.
 * The first beat is late on purpose: each one is a write to Temporal's database, and most activities end sooner.
 */
export async function withHeartbeat<T>(
  { shutdown }: Pick<WorkerDependencies, 'shutdown'>,
  work: (signal: AbortSignal) => Promise<T>,
  details: () => unknown = () => undefined,
): Promise<T> {
  const context = Context.current();
  const timer = setInterval(() => context.heartbeat(details()), 0.5 * (context.info.heartbeatTimeoutMs ?? 20_000));
  // Not AbortSignal.any, which on Node 20 keeps every derived signal alive for as long as `shutdown` lives.
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  for (const signal of [shutdown, context.cancellationSignal]) signal.addEventListener('abort', abort);
  if (shutdown.aborted) abort();
  try {
    return await work(stop.signal);
  } catch (error) {
    if (details() !== undefined) context.heartbeat(details());
    if (context.cancellationSignal.aborted) throw context.cancellationSignal.reason;
    if (shutdown.aborted) throw tryAgain('The worker is stopping; another will take over.', 'WorkerStopping');
    throw error;
  } finally {
    clearInterval(timer);
    shutdown.removeEventListener('abort', abort);
  }
}

/**
 * For a step that the run cannot go past. Crashes and Temporal outages are retried; any other error fails the workflow
 * with its message, instead of looping unseen. Running the job again continues.
 */
export function decisiveStep<T>(
  dependencies: Pick<WorkerDependencies, 'shutdown'>,
  work: (signal: AbortSignal) => Promise<T>,
  details?: () => unknown,
): Promise<T> {
  return withHeartbeat(
    dependencies,
    (signal) =>
      work(signal).catch((error: unknown) => {
        throw error instanceof ServiceError || isGrpcServiceError(error) ? error : giveUp(error);
      }),
    details,
  );
}

/** An expected failure that is retried, and is not logged as a fault. */
export function tryAgain(message: string, type: string, delayMs = 500): ApplicationFailure {
  const failure = ApplicationFailure.create({ message, type, nextRetryDelay: delayMs, category: 'BENIGN' });
  return Object.assign(failure, { stack: '' });
}

/** A failure that is not retried. Type `InputError` is how the CLI knows to exit 2. */
export function giveUp(error: unknown): ApplicationFailure {
  const failure = ApplicationFailure.nonRetryable(
    messageOf(error),
    error instanceof InputError ? 'InputError' : 'ColloquyError',
  );
  // Only a fault in Colloquy needs its stack.
  failure.stack = error instanceof Error && !(error instanceof ColloquyError) ? error.stack : '';
  return failure;
}
