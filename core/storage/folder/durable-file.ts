import { randomUUID } from 'node:crypto';
import { open, readFile, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { hasCode, InputError } from '../../errors.ts';

/** Flushes a file, or a folder's list of names, to the disk. */
export async function syncPath(path: string): Promise<void> {
  const handle = await open(path, 'r');
  await handle.sync().finally(() => handle.close());
}

/** Has `write` fill a file beside `path`, then moves it into place: a reader sees the old file or the new one. */
export async function replaceFile(path: string, write: (draft: string) => Promise<unknown>): Promise<void> {
  const draft = `${path}.${randomUUID().slice(0, 8)}.tmp`;
  try {
    await write(draft);
    await syncPath(draft);
    await rename(draft, path);
    await syncPath(dirname(path));
  } finally {
    await rm(draft, { force: true });
  }
}

export function toJson(value: unknown): string {
  return `${JSON.stringify(value, null, 2)}\n`;
}

export function writeJson(path: string, value: unknown): Promise<void> {
  return replaceFile(path, (draft) => writeFile(draft, toJson(value)));
}

/** The version of everything Colloquy stores. */
export const FORMAT = 2;

/** Reads one of Colloquy's own JSON files; undefined if it is absent. */
export async function readStored<T extends { format: number }>(path: string): Promise<T | undefined> {
  let stored: T;
  try {
    stored = JSON.parse(await readFile(path, 'utf8')) as T;
  } catch (error) {
    if (hasCode(error, 'ENOENT') || hasCode(error, 'ENOTDIR')) return undefined;
    throw error;
  }
  if (stored.format > FORMAT) {
    throw new InputError(`${path} has format ${stored.format}, from a later Colloquy. Upgrade Colloquy to open it.`);
  }
  return stored;
}
