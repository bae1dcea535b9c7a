/** Thrown when the work cannot go on. The message names the cause and what to do, so it is shown with no stack. */
export class ColloquyError extends Error {
  override name = 'ColloquyError';
}

/** Thrown for a bad command line, job or input, before anything is paid for or changed. Trying again cannot help. */
export class InputError extends ColloquyError {
  override name = 'InputError';
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Whether a system call failed with this `errno` name. */
export function hasCode(error: unknown, code: string): boolean {
  return error instanceof Error && 'code' in error && error.code === code;
}
