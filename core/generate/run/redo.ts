import { randomUUID } from 'node:crypto';
import { FORMAT } from '../../storage/folder/durable-file.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import type { Table } from '../../storage/tables/table.ts';
import type { PromptState } from '../ledger/prompt-states.ts';
import { NO_TEXT } from '../ledger/record.ts';
import { LedgerWriter } from '../ledger/writer.ts';
import type { InspectedJob } from './inspect-job.ts';
import type { RunRecord } from './run-record.ts';

/**
 * Opens a new edition of each prompt that `--redo` lists, and says whether it did. Running the same command again
 * continues a redo that was interrupted, and does not start it over.
 */
export async function openEditions(
  { db, found, redo }: InspectedJob,
  states: Table<PromptState>,
  { folder, run, before }: { folder: OutputFolder; run: number; before?: RunRecord },
): Promise<boolean> {
  if (!found.redoDigest) return false;
  const listed = `SELECT promptId, edition FROM ${states} SEMI JOIN ${redo} USING (promptId)`;
  if (found.redoDigest === before?.redoDigest) {
    if (!before.summary || (await db.all(`${listed} WHERE status = 'open' LIMIT 1`)).length > 0) return false;
  }
  const writer = new LedgerWriter(folder, run, (await folder.open()).id);
  const marker = { ...NO_TEXT, format: FORMAT, run, slot: -1, spend: [], demand: [], endReason: null, failure: null };
  for await (const rows of db.chunks<{ promptId: string; edition: number }>(`${listed} WHERE turnCount > 0`)) {
    await Promise.all(
      rows.map(({ promptId, edition }) => {
        const id = randomUUID();
        return writer.append({
          ...marker,
          status: 'open',
          promptId,
          id,
          execution: id,
          edition: edition + 1,
          savedAt: Date.now(),
        });
      }),
    );
  }
  return true;
}
