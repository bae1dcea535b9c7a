import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { InputError, messageOf } from '../../errors.ts';
import { counted } from '../../format.ts';
import type { Database } from '../../storage/tables/database.ts';

/**
 * Makes table `redo(promptId)` from a file of ids, one a line, or of JSON lines with `prompt_id` like `failures.jsonl`.
 * Needs table `plan`. Returns what identifies the list.
 */
export async function loadRedo(db: Database, path: string | undefined): Promise<string | undefined> {
  await db.run('CREATE OR REPLACE TABLE redo (promptId VARCHAR)');
  if (path === undefined) return undefined;
  const ids = await readIds(path);
  const appender = await db.connection.createAppender('redo');
  for (const id of ids) {
    appender.appendVarchar(id);
    appender.endRow();
  }
  appender.closeSync();
  const { unknown, example } = await db.one<{ unknown: number; example: string }>(
    'SELECT count(*)::DOUBLE AS unknown, min(promptId) AS example FROM redo ANTI JOIN plan USING (promptId)',
  );
  if (unknown > 0) {
    throw new InputError(
      `The --redo file lists ${counted(unknown, 'id')} that this job lacks, such as "${example.slice(0, 200)}". List one prompt_id a line.`,
    );
  }
  return createHash('sha256').update(ids.join('\n')).digest('hex');
}

async function readIds(path: string): Promise<string[]> {
  try {
    const lines = new TextDecoder().decode(await readFile(path)).split(/\r\n?|\n/);
    const ids = lines
      .map((line) => line.trim())
      .filter((line) => line && !/^"?prompt[_ ]?id"?$/i.test(line))
      .map(idOf);
    if (ids.length === 0) throw new Error('it lists no ids');
    return [...new Set(ids)].sort();
  } catch (error) {
    throw new InputError(`Cannot read the --redo file: ${messageOf(error)}. Give a file with one prompt_id a line.`);
  }
}

function idOf(line: string): string {
  if (line.startsWith('{')) return String((JSON.parse(line) as { prompt_id: unknown }).prompt_id);
  return line.replace(/^"(.*)"$/, '$1');
}
