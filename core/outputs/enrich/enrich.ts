import { existsSync, realpathSync, statSync } from 'node:fs';
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { InputError, messageOf } from '../../errors.ts';
import type { InputContext } from '../../generate/inputs/input-context.ts';
import { replaceFile } from '../../storage/folder/durable-file.ts';
import { openAccess } from '../../storage/folder/file-access.ts';
import { MANIFEST } from '../../storage/release/manifest.ts';
import { Database } from '../../storage/tables/database.ts';
import { checkSource, linkRows } from './link-rows.ts';
import { loadSources } from './load-sources.ts';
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

/** Writes a release's rows with their source text restored. The result is for local use, not for publishing. */
export async function enrich(options: EnrichOptions): Promise<{ rows: number }> {
  const files = [options.in].flat().flatMap(releaseTables);
  if (files.length === 0) throw new InputError("There is nothing to enrich. Give a release's train.parquet.");
  const out = resolve(options.out);
  refuseOutput(out, [...files, options.prompts, options.personas]);

  const { signal, onProgress, onWarning } = options;
  return Database.with({ signal }, async (db) => {
    const { hints: recorded, messageFields } = await inspectTables(db, files);
    const hints = recorded ?? DEFAULT_HINTS;
    if (!recorded && !(options.prompts && options.personas)) {
      onWarning?.(`${files[0]} does not name its sources. Assuming UltraChat and Nemotron-Personas-USA.`);
    }
    const context = { access: openAccess('.'), onProgress, signal };
    const sources = await loadSources(db, hints, { ...options, context });
    const restoration = { hints, messageFields, sources, links: await linkRows(db, files, hints) };
    await checkSource(db, 'prompts', restoration, onWarning);
    await checkSource(db, 'personas', restoration, onWarning);
    const { rows } = await db.one<{ rows: number }>(`SELECT count(*)::DOUBLE AS rows FROM ${restoration.links}`);

    const scratch = await makeScratch(out);
    const onRows = (written: number): void => options.onRows?.({ written, total: rows });
    try {
      await replaceFile(out, (draft) => writeEnriched(db, draft, { files, restoration, scratch, onRows, signal }));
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
