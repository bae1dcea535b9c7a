import { ColloquyError, InputError } from '../core/errors.ts';

export const EXIT = { done: 0, failed: 1, badInput: 2, partial: 3, interrupted: 130 } as const;

/** Thrown when Ctrl-C, SIGTERM or an abort signal ends a command before its work is done. */
export class InterruptedError extends ColloquyError {
  override name = 'InterruptedError';
}

export function exitStatusOf(error: unknown): number {
  if (error instanceof InterruptedError) return EXIT.interrupted;
  return error instanceof InputError ? EXIT.badInput : EXIT.failed;
}
