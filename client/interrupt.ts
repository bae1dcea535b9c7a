import { EXIT, InterruptedError } from './exit-status.ts';
import { note } from './terminal.ts';

/** Fires on Ctrl-C, SIGTERM or a closed terminal. A second Ctrl-C ends the process at once. */
export function interruptSignal(): AbortSignal {
  const controller = new AbortController();
  let firstAt = 0;
  const onSignal = (name: NodeJS.Signals): void => {
    if (!controller.signal.aborted) {
      firstAt = Date.now();
      note('\nStopping once the work in flight is safe. Press Ctrl-C again to abandon it.');
      controller.abort();
    } else if (name === 'SIGINT' && Date.now() - firstAt > 1000) {
      // Sooner than that, it is npm passing on the same key press.
      process.exit(EXIT.interrupted);
    }
  };
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) process.on(name, onSignal);
  return controller.signal;
}

/** Runs work that stops, and clears up after itself, when interrupted. `outcome` says what that leaves. */
export async function interruptible<T>(outcome: string, work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const signal = interruptSignal();
  try {
    return await work(signal);
  } catch (error) {
    throw signal.aborted ? new InterruptedError(`Interrupted. ${outcome}`) : error;
  }
}
