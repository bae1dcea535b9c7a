import { existsSync, realpathSync, statSync } from 'node:fs';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { InputError, messageOf } from '../../errors.ts';
import { counted } from '../../format.ts';
import { excerpts } from '../../generate/inputs/columns.ts';
import type { InputContext } from '../../generate/inputs/input-context.ts';
import { loadPersonas } from '../../generate/inputs/personas.ts';
import { loadPrompts } from '../../generate/inputs/prompts.ts';
import type { EnrichHints } from '../../generate/release/enrich-hints.ts';
import { replaceFile } from '../../storage/folder/durable-file.ts';
import { openAccess } from '../../storage/folder/file-access.ts';
import { MANIFEST, type SourceRecord } from '../../storage/release/manifest.ts';
import { Database } from '../../storage/tables/database.ts';
import { readParquet } from '../../storage/tables/sql.ts';
import { DEFAULT_HINTS, inspectTables, releaseTables } from './release-tables.ts';
import { writeEnriched } from './write-enriched.ts';

export interface EnrichOptions extends Omit<InputContext, 'access'> {
  /** A release's Parquet file or files, or its folder. */
  in: string | string[];
  out: string;
  /** Where the sources are. By default, the Hub paths that the release records. */
  prompts?: string;
  personas?: string;
  onRows?: (progress: { written: number; total: number }) => void;
  onWarning?: (message: string) => void;
}

type SourceName = 'prompts' | 'personas';

/** Writes a release's rows with their prompts and personas restored. The result holds source text: do not pass it on. */
export async function enrich(options: EnrichOptions): Promise<{ rows: number }> {
  const files = [options.in].flat().flatMap(releaseTables);
  if (files.length === 0) throw new InputError("There is nothing to enrich. Give a release's train.parquet.");
  const out = resolve(options.out);
  refuseOutput(out, [...files, options.prompts, options.personas]);

  return Database.with({ signal: options.signal }, async (db) => {
    const recorded = await inspectTables(db, files);
    const hints = recorded ?? DEFAULT_HINTS;
    if (!recorded && !(options.prompts && options.personas)) {
      options.onWarning?.(`${files[0]} does not name its sources. Assuming UltraChat and Nemotron-Personas-USA.`);
    }
    await loadSources(db, hints, options);
    const rows = await linkRows(db, files, hints);

    const scratch = await makeScratch(out);
    const onRows = (written: number): void => options.onRows?.({ written, total: rows });
    try {
      await replaceFile(out, (draft) => writeEnriched(db, draft, { files, scratch, onRows, signal: options.signal }));
    } finally {
      await rm(scratch, { recursive: true, force: true });
    }
    return { rows };
  });
}

function refuseOutput(out: string, inputs: (string | undefined)[]): void {
  if (existsSync(out)) {
    if (!statSync(out).isFile()) throw new InputError(`${out} is not a file. Give --out a file's name.`);
    if (inputs.some((path) => path && existsSync(path) && realpathSync(path) === realpathSync(out))) {
      throw new InputError(`${out} is one of the inputs, and would be replaced. Give --out another name.`);
    }
  }
  const folder = dirname(out);
  if (existsSync(join(folder, MANIFEST)) && existsSync(join(folder, '..', 'private', 'folder.json'))) {
    throw new InputError(`${folder} is for publishing, and the result holds source text. Put --out somewhere else.`);
  }
}

async function makeScratch(out: string): Promise<string> {
  try {
    await mkdir(dirname(out), { recursive: true });
    return await mkdtemp(`${out}.parts-`);
  } catch (error) {
    throw new InputError(`Cannot write ${out}: ${messageOf(error)}. Choose a folder you can write to.`);
  }
}

async function loadSources(db: Database, hints: EnrichHints, options: EnrichOptions): Promise<void> {
  const sourceOf = (name: SourceName): string => {
    const source = options[name] ?? hints[name].source;
    if (source) return source;
    throw new InputError(`This release was made from local files of ${name}. Name them with --${name}.`);
  };
  const compare = (name: SourceName, { files }: SourceRecord): void => {
    const given = new Set(files.map((file) => file.sha256));
    if ((hints[name].sha256 ?? []).every((sum) => given.has(sum))) return;
    options.onWarning?.(`These ${name} are not the very files that the release was made from. Check that ids agree.`);
  };
  const prompts = hints.redacted ? sourceOf('prompts') : undefined;
  const personas = sourceOf('personas');
  const context = { access: openAccess('.'), onProgress: options.onProgress, signal: options.signal };
  if (prompts)
    compare(
      'prompts',
      (await loadPrompts(db, { use: 'opening', keep: [], ...hints.prompts, source: prompts }, [], context)).source,
    );
  else await db.run('CREATE TABLE prompts (ordinal INTEGER, promptId VARCHAR, prompt VARCHAR)');
  compare(
    'personas',
    (await loadPersonas(db, { source: personas, minAge: 0, match: [] }, context, { withLists: false })).source,
  );
}

/** Makes table `links`, which holds no text, and refuses ids that a source lacks. Returns the number of rows. */
async function linkRows(db: Database, files: string[], hints: EnrichHints): Promise<number> {
  const sourceId = hints.prompts.repeat > 1 ? String.raw`regexp_replace(prompt_id, '-r\d+$', '')` : 'prompt_id';
  const released = files.map(
    (path, file) => `
      SELECT ${file} AS file, file_row_number AS position,
        prompt_id::VARCHAR AS prompt_id, persona_uuid::VARCHAR AS persona_uuid
      FROM ${readParquet(path)}`,
  );
  await db.run(`
    CREATE TABLE links AS
      SELECT file, position, prompts.ordinal AS promptOrdinal, personas.ordinal AS personaOrdinal,
        CASE WHEN prompts.ordinal IS NULL THEN coalesce(${sourceId}, '') END AS unknown_prompts,
        CASE WHEN personas.ordinal IS NULL THEN coalesce(persona_uuid, '') END AS unknown_personas
      FROM (${released.join(' UNION ALL ')})
        LEFT JOIN prompts ON promptId = ${sourceId}
        LEFT JOIN personas ON personaId = persona_uuid
      ORDER BY file, position`);
  const { rows } = await db.one<{ rows: number }>('SELECT count(*)::DOUBLE AS rows FROM links');
  for (const name of hints.redacted ? ['prompts', 'personas'] : ['personas']) {
    const { count, first } = await db.one<{ count: number; first: string[] }>(`
      SELECT count(*)::DOUBLE AS count, min(unknown_${name}, 3) AS first FROM links WHERE unknown_${name} IS NOT NULL`);
    if (count === 0) continue;
    throw new InputError(
      `The ${name} lack the ids of ${counted(count, 'row')}, such as ${excerpts(new Set(first))}. Give --${name} the source that the release was made from.`,
    );
  }
  return rows;
}
