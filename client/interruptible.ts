import { InterruptedError } from './exit-status.ts';

/** Runs work that stops, and clears up after itself, at Ctrl-C or SIGTERM. A second signal ends the process at once. */
export async function interruptible<T>(outcome: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const controller = new AbortController();
  const abort = (): void => controller.abort();
  process.once('SIGINT', abort).once('SIGTERM', abort);
  try {
    return await work(controller.signal);
  } catch (error) {
    throw controller.signal.aborted ? new InterruptedError(`Interrupted. ${outcome}`) : error;
  } finally {
    process.off('SIGINT', abort).off('SIGTERM', abort);
  }
}
