import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { InputError, messageOf } from '../../errors.ts';
import { NEMOTRON, ULTRACHAT } from '../../generate/job/schema.ts';
import { HINTS_KEY, type EnrichHints } from '../../generate/release/enrich-hints.ts';
import type { MessageFields } from '../../generate/release/release-columns.ts';
import { FORMAT } from '../../storage/folder/durable-file.ts';
import type { Database } from '../../storage/tables/database.ts';
import { fileList, readParquet, text } from '../../storage/tables/sql.ts';

/** Consecutive rows of one file, from `from` up to `to`, that start and end with a row group. */
export interface Slice {
  file: number;
  path: string;
  from: number;
  to: number;
}

const SLICE_BYTES = 32e6;

/** For a file that does not record its sources. */
export const DEFAULT_HINTS: EnrichHints = {
  format: 1,
  redacted: true,
  prompts: { source: ULTRACHAT, repeat: 1 },
  personas: { source: NEMOTRON },
};

const names = z.array(z.string());
/** Of a `Reading`, only these options are used here. The rest is for `enrich.py`, which detects nothing by itself. */
const columnOptions = z.object({
  vars: names.optional(),
  match: names.optional(),
  toolsColumn: z.string().optional(),
  hasSystemPrompt: z.boolean().optional(),
});
const sourceHint = {
  // A release may come from anyone, so it can name the Hub but never a local file.
  source: z.string().startsWith('hf://').optional(),
  sha256: names.optional(),
  checksum: z.object({ ids: z.int(), value: z.string() }).optional(),
  column: z.string().optional(),
};
const hintsSchema = z.object({
  format: z.int().max(FORMAT),
  redacted: z.boolean(),
  prompts: z.object({
    ...sourceHint,
    reading: z
      .object({ options: columnOptions.optional() })
      .transform((reading) => ({ ...reading, files: [] }))
      .optional(),
    use: z.enum(['opening', 'brief', 'history']).optional(),
    idColumn: z.string().optional(),
    template: z.string().optional(),
    repeat: z.int(),
    format1Ids: names.optional(),
  }),
  personas: z.object({ ...sourceHint, match: names.default([]) }),
}) satisfies z.ZodType<EnrichHints>;

export interface ReleaseShape {
  /** Absent if the files do not record their sources. */
  hints?: EnrichHints;
  messageFields: MessageFields;
}

/** The Parquet files that a path names: itself, or the tables of a release or an output folder. */
export function releaseTables(path: string): string[] {
  if (!existsSync(path)) throw new InputError(`${path} does not exist. Give a release's train.parquet.`);
  if (!statSync(path).isDirectory()) return [path];
  const folder = existsSync(join(path, 'release')) ? join(path, 'release') : path;
  const tables = readdirSync(folder).filter((name) => /^train(-\d+-of-\d+)?\.parquet$/.test(name));
  if (tables.length === 0) throw new InputError(`${path} holds no train.parquet. Give a generated release.`);
  return tables.sort().map((name) => join(folder, name));
}

/** Refuses files that are not the tables of one release or are already enriched. */
export async function inspectTables(db: Database, files: string[]): Promise<ReleaseShape> {
  const kinds = new Set<string>();
  let written;
  let messageType = '';
  for (const file of files) {
    const columns = await db
      .all<{ column_name: string; column_type: string }>(`DESCRIBE FROM ${readParquet(file)}`)
      .catch((error: unknown) => {
        throw new InputError(
          `Cannot read ${file}: ${messageOf(error).split('\n')[0]}. Give a release's train.parquet.`,
        );
      });
    const types = new Map(columns.map((column) => [column.column_name, column.column_type]));
    const missing = ['prompt_id', 'persona_uuid', 'messages'].find((name) => !types.has(name));
    if (missing) throw new InputError(`${file} has no column "${missing}". Give a generated release's train.parquet.`);
    if (types.has('persona')) throw new InputError(`${file} is already enriched. Give the release's own table.`);
    const [hints] = await db.all<{ json: string }>(
      `SELECT decode(value) AS json FROM parquet_kv_metadata(${fileList([file])}) WHERE key = ${text(HINTS_KEY)}`,
    );
    written = hints?.json;
    messageType = types.get('messages') ?? '';
    kinds.add(JSON.stringify([[...types], written]));
  }
  if (kinds.size > 1) throw new InputError('The files are not of one release. Enrich each release on its own.');
  const messageFields = {
    tools: messageType.includes('tool_calls'),
    reasoning: messageType.includes('reasoning_content'),
  };
  try {
    return { hints: written === undefined ? undefined : hintsSchema.parse(JSON.parse(written)), messageFields };
  } catch {
    throw new InputError(
      `The metadata of ${files[0]} is damaged, or from a later Colloquy. Upgrade Colloquy, or use the release's enrich.py.`,
    );
  }
}

/** Cuts the files into slices that can be enriched at the same time. An empty file is one empty slice. */
export async function sliceTables(db: Database, files: string[]): Promise<Slice[]> {
  const slices = [];
  for (const [file, path] of files.entries()) {
    const groups = await db.all<{ rows: number; bytes: number }>(`
      SELECT any_value(row_group_num_rows)::DOUBLE AS rows, sum(total_uncompressed_size)::DOUBLE AS bytes
      FROM parquet_metadata(${fileList([path])}) GROUP BY row_group_id ORDER BY row_group_id`);
    let slice = { file, path, from: 0, to: 0 };
    let bytes = 0;
    for (const group of groups) {
      if (bytes >= SLICE_BYTES) {
        slices.push(slice);
        slice = { file, path, from: slice.to, to: slice.to };
        bytes = 0;
      }
      slice.to += group.rows;
      bytes += group.bytes;
    }
    slices.push(slice);
  }
  return slices;
}
