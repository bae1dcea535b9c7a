import { InputError } from '../../errors.ts';
import { counted } from '../../format.ts';
import { excerpts } from '../../generate/inputs/columns.ts';
import { textChecksum, type EnrichHints, type SourceName } from '../../generate/release/enrich-hints.ts';
import type { Database } from '../../storage/tables/database.ts';
import { readParquet, textList } from '../../storage/tables/sql.ts';
import type { Table } from '../../storage/tables/table.ts';
import type { Sources } from './load-sources.ts';

/** A row of a release, without its text: where it is, and the ids of its rows in the sources. */
export interface Link {
  file: number;
  position: number;
  promptId: string;
  personaId: string;
  /** Whether it is listed in the release's `format1Ids`. */
  isFormat1: boolean;
}

const ID_COLUMNS = { prompts: 'promptId', personas: 'personaId' };

export function linkRows(db: Database, files: string[], { prompts }: EnrichHints): Promise<Table<Link>> {
  const sourceId = prompts.repeat > 1 ? String.raw`regexp_replace(id, '-r\d+$', '')` : 'id';
  const released = files.map(
    (path, file) => `
      SELECT ${file} AS file, file_row_number AS position,
        coalesce(prompt_id::VARCHAR, '') AS id, coalesce(persona_uuid::VARCHAR, '') AS personaId
      FROM ${readParquet(path)}`,
  );
  return db.createTable(
    'links',
    `SELECT file, position, ${sourceId} AS promptId, personaId,
       id IN (SELECT unnest(${textList(prompts.format1Ids ?? [])})) AS isFormat1
     FROM (${released.join(' UNION ALL ')}) ORDER BY file, position`,
  );
}

/** Refuses a source that lacks some of the release's ids, or that gives them other text than the job read. */
export async function checkSource(
  db: Database,
  name: SourceName,
  { links, sources, hints }: { links: Table<Link>; sources: Sources; hints: EnrichHints },
  onWarning?: (message: string) => void,
): Promise<void> {
  const [rows, id] = [sources[name], ID_COLUMNS[name]];
  if (!rows) return;
  const fix = `Give --${name} the source that the release was made from.`;
  const { count, first } = await db.one<{ count: number; first: string[] }>(
    `SELECT count(*)::DOUBLE AS count, min(${id}, 3) AS first FROM ${links} ANTI JOIN ${rows} USING (${id})`,
  );
  if (count > 0) {
    const examples = excerpts(new Set(first));
    throw new InputError(`The ${name} lack the ids of ${counted(count, 'row')}, such as ${examples}. ${fix}`);
  }

  const recorded = hints.format > 1 && hints[name].checksum;
  if (!recorded) return;
  const found = await textChecksum(db, name, rows.name, `SELECT ${id} FROM ${links}`);
  if (found.ids !== recorded.ids) {
    onWarning?.(`The text of the ${name} was not checked, because this is only a part of the release.`);
  } else if (found.value !== recorded.value) {
    throw new InputError(`The ${name} have the release's ids, but not the text that it was made from. ${fix}`);
  }
}
