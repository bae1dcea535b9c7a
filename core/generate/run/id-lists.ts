import { InputError, messageOf } from '../../errors.ts';
import { counted } from '../../format.ts';
import type { Database } from '../../storage/tables/database.ts';
import { Table } from '../../storage/tables/table.ts';
import { readSmallText } from '../job/small-text.ts';

export interface ListedId {
  promptId: string;
}

/** The distinct ids in a file of one id per line, or of JSON lines with a `prompt_id` such as `failures.jsonl`. */
export async function readIdFile(path: string, what: string): Promise<string[]> {
  const lines = await readSmallText(path).catch((error: unknown) => {
    throw new InputError(`Cannot read ${what}: ${messageOf(error)}. Give a file with one prompt_id per line.`);
  });
  const ids = lines
    .split('\n')
    .map((line) => line.trim())
    .filter((line) => line && !/^"?prompt[_ ]?id"?$/i.test(line))
    .map(idOf);
  return [...new Set(ids)].sort();
}

function idOf(line: string): string {
  try {
    const id: unknown = line.startsWith('{') && (JSON.parse(line) as { prompt_id?: unknown }).prompt_id;
    if (typeof id === 'string' || typeof id === 'number') return String(id);
  } catch {
    // An id may begin with a brace too, as Windows writes a GUID.
  }
  return line.replace(/^"(.*)"$/, '$1');
}

/** Makes a table of `ids`, and refuses any that the query `known` does not list, since that is a typo which would go unnoticed. */
export async function checkedIds(
  db: Database,
  ids: readonly string[],
  { name, what, known }: { name: string; what: string; known: string },
): Promise<Table<ListedId>> {
  const table = new Table<ListedId>(name);
  await db.run(`CREATE OR REPLACE TABLE ${table} (promptId VARCHAR)`);
  if (ids.length === 0) return table;
  const appender = await db.connection.createAppender(name);
  for (const id of ids) {
    appender.appendVarchar(id);
    appender.endRow();
  }
  appender.closeSync();
  const { unknown, example } = await db.one<{ unknown: number; example: string }>(
    `SELECT count(*)::DOUBLE AS unknown, min(promptId) AS example FROM ${table} WHERE promptId NOT IN (${known})`,
  );
  if (unknown === 0) return table;
  throw new InputError(
    `${what} lists ${counted(unknown, 'id')} that this job lacks, such as "${example.slice(0, 200)}". Give each prompt_id exactly as the release or the report shows it.`,
  );
}
