import { readdir, stat } from 'node:fs/promises';
import { hasCode } from '../errors.ts';
import type { OutputFolder } from '../folder/output-folder.ts';

/** One file of the ledger. It has one writer, and is never opened for writing again. */
export interface Segment {
  name: string;
  path: string;
  bytes: number;
}

export async function listSegments(folder: OutputFolder): Promise<Segment[]> {
  const names = await readdir(folder.private('ledger')).catch((error: unknown) => {
    if (hasCode(error, 'ENOENT')) return [];
    throw error;
  });
  return Promise.all(
    names
      .filter((name) => name.endsWith('.jsonl'))
      .sort()
      .map(async (name) => {
        const path = folder.private('ledger', name);
        return { name, path, bytes: (await stat(path)).size };
      }),
  );
}
