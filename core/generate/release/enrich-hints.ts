// What a release records about its sources, so that `colloquy enrich` and `enrich.py` can restore their text.
import { existsSync } from 'node:fs';
import { parseHubSpec } from '../../storage/hub/hub-source.ts';
import type { Database } from '../../storage/tables/database.ts';
import { readParquet } from '../../storage/tables/sql.ts';
import type { Reading } from '../inputs/reading.ts';
import { joined } from '../inputs/sql-text.ts';
import type { Job } from '../job/schema.ts';
import type { ScreenedDataset } from '../quality/screen-conversations.ts';
import { planFile } from '../run/run-record.ts';

/** The key of a release's Parquet metadata that holds `EnrichHints`, as JSON. */
export const HINTS_KEY = 'colloquy';

export type SourceName = 'prompts' | 'personas';

/** One number for all the source text that a release's rows were made from, and how many ids it covers. */
export interface TextChecksum {
  ids: number;
  value: string;
}

export interface SourceHint {
  /** An `hf://` path at a commit. It is absent for local files, whose names are never published. */
  source?: string;
  /** The files of a Hub source, in the order in which they were read. */
  paths?: string[];
  /** The checksums of local files, in the order in which they were read. */
  sha256?: string[];
  reading?: Reading;
  checksum?: TextChecksum;
}

export interface EnrichHints {
  /** The format of the run that read the sources. Format 1 sent the model less of some rows than later ones do. */
  format: number;
  /** False if the rows already hold their prompts. */
  redacted: boolean;
  prompts: SourceHint &
    Pick<Job['prompts'], 'repeat'> &
    Partial<Pick<Job['prompts'], 'use' | 'column' | 'idColumn' | 'template'>> & {
      /** In a folder that was continued after an upgrade: the rows whose model was sent the shorter text of format 1. */
      format1Ids?: string[];
    };
  personas: SourceHint & Partial<Pick<Job['personas'], 'column' | 'match'>>;
}

/** For each source: its id column, and the values of a `PromptRow` or a `Persona` that `enrich` restores. */
const RESTORED = {
  prompts: { id: 'promptId', values: ['coalesce(history, prompt)', 'tools'] },
  personas: { id: 'personaId', values: ['persona', 'age::VARCHAR', 'sex', 'occupation', 'city', 'state'] },
};

/** Adds up those of a source's `rows` that the query `ids` names. `enrich.py` does the same sum. */
export function textChecksum(db: Database, name: SourceName, rows: string, ids: string): Promise<TextChecksum> {
  const { id, values } = RESTORED[name];
  return db.one(`
    SELECT count(*)::DOUBLE AS ids,
      coalesce(bit_xor(('0x' || left(md5(${joined([id, ...values])}), 15))::BIGINT), 0)::VARCHAR AS value
    FROM ${rows} WHERE ${id} IN (${ids})`);
}

/** The hints of a release whose rows, with the columns `prompt_id` and `persona_uuid`, are `released`. */
export async function enrichHints(dataset: ScreenedDataset, released: string): Promise<EnrichHints> {
  const { run, outcomes } = dataset;
  const { redact } = run.job.release;
  const { use, column, idColumn, template, repeat } = run.job.prompts;
  const { personas } = run.job;
  const sourceIds = `SELECT sourceId FROM ${outcomes} WHERE promptId IN (SELECT prompt_id FROM ${released})`;
  const prompts = redact && {
    ...(await describeSource(dataset, 'prompts', sourceIds)),
    use,
    column,
    idColumn,
    template,
    format1Ids: await format1Ids(dataset, released),
  };
  return {
    format: run.format,
    redacted: redact,
    prompts: { ...prompts, repeat },
    personas: {
      ...(await describeSource(dataset, 'personas', `SELECT persona_uuid FROM ${released}`)),
      column: personas.column,
      match: personas.match,
    },
  };
}

async function describeSource(dataset: ScreenedDataset, name: SourceName, ids: string): Promise<SourceHint> {
  const { job, sources, readings } = dataset.run;
  const { repo, revision, files = [] } = sources.find((source) => source.name === name) ?? {};
  const place = repo
    ? {
        source: `hf://datasets/${repo}@${revision}/${parseHubSpec(job[name].source).pattern}`,
        paths: files.flatMap(({ path }) => path ?? []),
      }
    : { sha256: files.flatMap(({ sha256 }) => sha256 ?? []) };
  const reading = readings?.[name];
  const rows = plannedRows(dataset, name);
  return {
    ...place,
    reading: reading && { ...reading, files: reading.files.map(withoutExtraColumns) },
    checksum: rows ? await textChecksum(dataset.db, name, rows, ids) : undefined,
  };
}

/** The columns that are kept or shown to the judge are not restored, so their names need not be published. */
function withoutExtraColumns(file: Reading['files'][number]): Reading['files'][number] {
  const columns = Object.entries(file.columns).filter(([purpose]) => !purpose.startsWith('extra'));
  return { ...file, columns: Object.fromEntries(columns) };
}

/** A source's rows as the run read them. A run of format 1 did not keep them. */
function plannedRows({ folder, run }: ScreenedDataset, name: SourceName): string | undefined {
  const path = planFile(folder, run.run, `${name}.parquet`);
  return run.readings && existsSync(path) ? readParquet(path) : undefined;
}

async function format1Ids(dataset: ScreenedDataset, released: string): Promise<string[] | undefined> {
  const { db, ledger, conversations } = dataset;
  const planned = plannedRows(dataset, 'prompts');
  if (!planned || (await db.all(`FROM ${ledger.executions} WHERE format = 1 LIMIT 1`)).length === 0) return undefined;
  // A conversation that was begun in format 1 keeps its opening, whichever format its last record has.
  const differing = await db.all<{ promptId: string }>(`
    SELECT promptId FROM (SELECT promptId, sourceId, md5_number(prompt) AS sent FROM ${conversations})
      JOIN (SELECT promptId AS sourceId, md5_number(prompt) AS planned FROM ${planned}) USING (sourceId)
    WHERE sent <> planned AND promptId IN (SELECT prompt_id FROM ${released}) ORDER BY promptId`);
  return differing.map(({ promptId }) => promptId);
}
