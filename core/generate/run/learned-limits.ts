import type { Limits, Models } from '../../model/models.ts';
import { FORMAT, readStored, writeJson } from '../../storage/folder/durable-file.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';

const FILE = 'limits.json';
const SAVE_EVERY_MS = 5000;
/** Later, the same URL may be a smaller server, which a large first burst would keep waiting past the deadline. */
const TRUSTED_MS = 15 * 60_000;

/**
 * Carries the endpoints' capacities over a restart, since finding a large one takes minutes. They are only a hint, so
 * a file that cannot be read or written is no error. Resolves to a function that saves them when that is due.
 */
export async function resumeLimits(folder: OutputFolder, models: Models): Promise<() => Promise<void>> {
  const path = folder.private(FILE);
  const stored = await readLimits(folder);
  if (stored && Date.now() - stored.at < TRUSTED_MS) models.resume(stored.limits);
  let savedAt = Date.now();
  return async () => {
    const { limits } = models;
    if (Date.now() - savedAt < SAVE_EVERY_MS || Object.keys(limits).length === 0) return;
    savedAt = Date.now();
    await writeJson(path, { format: FORMAT, at: savedAt, limits }).catch(() => {});
  };
}

export function readLimits(folder: OutputFolder): Promise<{ at: number; limits: Limits } | undefined> {
  return readStored<{ format: number; at: number; limits: Limits }>(folder.private(FILE)).catch(() => undefined);
}
