import { existsSync } from 'node:fs';
import { counted } from '../../format.ts';
import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';
import { countItems, type Candidate } from './choose-rows.ts';
import type { Destination } from './destination.ts';
import { isForTrainers } from './formats.ts';
import type { Part } from './parts.ts';
import type { ExportOptions } from './request.ts';

/** The JSON reader of pyarrow 27, which Hugging Face `datasets` uses, fails on a longer line. */
const MAX_LOADABLE_LINE_BYTES = 1e6;

export function commercialObstacles(parts: readonly Part[]): Set<string> {
  const explained = parts.filter((part) => part.commercialObstacle);
  return new Set(explained.map((part) => `--commercial left out ${part.source}. ${part.commercialObstacle}`));
}

/** Says where the file will not hold what the user may expect, or will not load. */
export async function contentWarnings(
  db: Database,
  candidates: Table<Candidate>,
  { format, reasoning }: ExportOptions,
  { fileType }: Destination,
): Promise<string[]> {
  const warnings = (await countItems(db, candidates, 'omitted')).map(
    ({ item, count }) =>
      `The ${format} format has no place for ${item}, which ${counted(count, 'row')} had. --format debug keeps everything.`,
  );
  if (reasoning && !(await countItems(db, candidates, 'structures')).some(({ item }) => item.endsWith('reasoning'))) {
    warnings.push('No exported row has reasoning, so --reasoning changed nothing.');
  }
  const { count } = await db.one<{ count: number }>(
    `SELECT count(*)::DOUBLE AS count FROM ${candidates} WHERE reason IS NULL AND bytes > ${MAX_LOADABLE_LINE_BYTES}`,
  );
  if (count > 0 && isForTrainers(format) && fileType !== '.parquet') {
    warnings.push(
      `${counted(count, 'row')} may be over 1 MB, which Hugging Face datasets cannot read from JSON. If loading fails, export to a .parquet file.`,
    );
  }
  return warnings;
}

export function holdoutWarnings(files: { path: string; rows: number }[], { holdoutPath }: Destination): string[] {
  if (files.length === 1 && existsSync(holdoutPath)) {
    return [`${holdoutPath} is from an earlier export, and may overlap this one.`];
  }
  const empty = files.filter(({ rows }) => rows === 0);
  return empty.map(({ path }) => `No prompt fell to ${path}. Change --holdout or --seed.`);
}
