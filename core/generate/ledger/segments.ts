import { readdir, stat } from 'node:fs/promises';
import { hasCode } from '../../errors.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';

/** One file of the ledger. It has one writer, and holds the records of one run. */
export interface Segment {
  name: string;
  path: string;
  bytes: number;
}

export function segmentPrefix(run: number): string {
  return `${String(run).padStart(6, '0')}-`;
}

/** All segments, or one run's. */
export async function listSegments(folder: OutputFolder, run?: number): Promise<Segment[]> {
  const names = await readdir(folder.private('ledger')).catch((error: unknown) => {
    if (hasCode(error, 'ENOENT')) return [];
    throw error;
  });
  return Promise.all(
    names
      .filter((name) => name.endsWith('.jsonl') && (run === undefined || name.startsWith(segmentPrefix(run))))
      .sort()
      .map(async (name) => {
        const path = folder.private('ledger', name);
        return { name, path, bytes: (await stat(path)).size };
      }),
  );
}
