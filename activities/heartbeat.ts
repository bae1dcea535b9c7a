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
  try {
    return await work(AbortSignal.any([shutdown, context.cancellationSignal]));
  } catch (error) {
    if (details() !== undefined) context.heartbeat(details());
    if (context.cancellationSignal.aborted) throw context.cancellationSignal.reason;
    if (shutdown.aborted) throw retryableFailure('The worker is stopping; another will take over.', 'WorkerStopping');
    throw error;
  } finally {
    clearInterval(timer);
  }
}

/**
 * For work that a run cannot do without. Crashes and Temporal outages are retried. Any other error fails the workflow
 * with its message, so that it does not loop unseen, and running the job again continues.
 */
export function failWorkflowOnError<T>(
  dependencies: Pick<WorkerDependencies, 'shutdown'>,
  work: (signal: AbortSignal) => Promise<T>,
  details?: () => unknown,
): Promise<T> {
  return withHeartbeat(
    dependencies,
    (signal) =>
      work(signal).catch((error: unknown) => {
        throw error instanceof ServiceError || isGrpcServiceError(error) ? error : nonRetryableFailure(error);
      }),
    details,
  );
}

/** An expected failure that is retried, and is not logged as a fault. */
export function retryableFailure(message: string, type: string, delayMs = 500): ApplicationFailure {
  const failure = ApplicationFailure.create({ message, type, nextRetryDelay: delayMs, category: 'BENIGN' });
  return Object.assign(failure, { stack: '' });
}

/** A failure that is not retried. Type `InputError` is how the CLI knows to exit 2. */
export function nonRetryableFailure(error: unknown): ApplicationFailure {
  const failure = ApplicationFailure.nonRetryable(
    messageOf(error),
    error instanceof InputError ? 'InputError' : 'ColloquyError',
  );
  // Only a fault in Colloquy needs its stack.
  failure.stack = error instanceof Error && !(error instanceof ColloquyError) ? error.stack : '';
  return failure;
}
