import { CATALOG } from '../../combine/catalog.ts';
import { convertedSources, isOutdated } from '../../combine/converted-source.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { combinedShards } from '../../storage/release/read-release.ts';
import type { Database } from '../../storage/tables/database.ts';
import { readParquet, text } from '../../storage/tables/sql.ts';
import type { Table } from '../../storage/tables/table.ts';
import type { ColumnTypes } from './column-names.ts';
import type { FormatName } from './formats.ts';
import { firstUserText } from './message-lists.ts';

/** One Parquet file of rows to choose from. Every kind of input is read as a list of parts. */
export interface Part {
  /**
   * A query with the 16 columns of the combined schema, `split`, `_prompt` and `_row`, the row's index in the file.
   * It may have more. A column whose name starts with an underscore is never written.
   */
  rows: string;
  kind: 'generated' | 'combined' | 'file';
  /** The folder or file that the user named, with links followed. */
  input: string;
  /** The name of a combined source, or else of the folder or file. */
  source: string;
  split: string;
  isBenchmark: boolean;
  /** Why `--commercial` leaves these rows out, if it does. The text is empty if the source's name says enough. */
  commercialObstacle: string | undefined;
  /** Whether its messages have the fields for tools and reasoning, and its rows have a `tools` column. */
  detailed: boolean;
  /** Whether its rows have `_omitted`, a list of what they held that the format has no place for. */
  listsOmissions: boolean;
  /** The job's criteria and `prompts.keep`, whose values the rows have in the lists `_scores` and `_kept`. */
  criteria: string[];
  keptColumns: string[];
}

/** What one folder or file contributes to an export. */
export interface OpenedInput {
  parts: Part[];
  /** Conversations that have no row in any part, counted by reason. */
  missing: [reason: string, count: number][];
  warnings: string[];
}

/** What opening an input needs to know about the export. */
export interface OpenOptions {
  db: Database;
  /** A private folder for temporary files. */
  scratch: string;
  format: FormatName;
  withReasoning: boolean;
  signal: AbortSignal | undefined;
}

/** No part has this many rows, so `part index * MAX_PART_ROWS + _row` numbers the rows of all parts. That is a `rowId`. */
export const MAX_PART_ROWS = 2 ** 32;

/** The `rows` of a part that is stored in this Parquet file. */
export function rowsOf(path: string, split: string, prompt = firstUserText('messages')): string {
  return `SELECT *, ${text(split)} AS split, ${prompt} AS _prompt, file_row_number AS _row
    FROM ${readParquet(path)}`;
}

/** Moves a query's `_messages` into `messages`, and counts them. `unifiedSelect` would cut them down to two fields. */
export function withMessages(rows: string): string {
  return `SELECT * EXCLUDE (_messages) REPLACE (_messages AS messages, len(_messages)::INTEGER AS num_turns) FROM (${rows})`;
}

export async function openCombined(folder: OutputFolder): Promise<OpenedInput> {
  const parts = (await combinedShards(folder)).map(({ source, split, path }): Part => {
    const entry = CATALOG.find(({ name }) => name === source);
    return {
      rows: rowsOf(path, split),
      kind: 'combined',
      input: folder.path,
      source,
      split,
      isBenchmark: entry?.benchmark ?? false,
      commercialObstacle: entry?.commercial ? undefined : '',
      detailed: false,
      listsOmissions: false,
      criteria: [],
      keptColumns: [],
    };
  });
  const warnings = (await convertedSources(folder))
    .filter(isOutdated)
    .map(
      ({ name }) =>
        `An earlier version converted ${name}, and may have kept rows that it should not. Name it in "colloquy combine" again.`,
    );
  return { parts, missing: [], warnings };
}

/** Stores a query's rows, in order, in a temporary file. Small row groups keep the memory that reading it needs low. */
export function writePartFile(db: Database, query: string, path: string): Promise<void> {
  return db.run(`COPY (${query}) TO ${text(path)} (FORMAT parquet, ROW_GROUP_SIZE 2048, DICTIONARY_SIZE_LIMIT 0)`);
}

/**
 * For each part, a query of its rows that are listed in `chosen`, in their own order. A join would lose that order, and
 * sorting gigabytes of text to regain it is slow, so the queries filter by a bit mask.
 */
export async function chosenRows(
  db: Database,
  parts: readonly Part[],
  chosen: Table<{ rowId: bigint }>,
): Promise<string[]> {
  const lastRows = await db.all<{ part: number; last: number }>(`
    SELECT (rowId // ${MAX_PART_ROWS})::INTEGER AS part, max(rowId % ${MAX_PART_ROWS})::DOUBLE AS last
    FROM ${chosen} GROUP BY part`);
  const conditions = parts.map(() => 'false');
  for (const { part, last } of lastRows) {
    // The mask has one more bit, always 0, for all the rows after the last chosen one.
    const { mask } = await db.one<{ mask: string }>(`
      SELECT hex(bitstring_agg(rowId % ${MAX_PART_ROWS}, 0, ${last + 1})::BLOB) AS mask
      FROM ${chosen} WHERE rowId // ${MAX_PART_ROWS} = ${part}`);
    const leadingPadding = 4 * mask.length - (last + 2);
    conditions[part] = `get_bit(unhex('${mask}')::BIT, (least(_row, ${last + 1}) + ${leadingPadding})::INTEGER) = 1`;
  }
  return parts.map(({ rows }, index) => `FROM (${rows}) WHERE ${conditions[index]}`);
}

export async function columnsOf(db: Database, query: string): Promise<ColumnTypes> {
  const columns = await db.all<{ column_name: string; column_type: string }>(`DESCRIBE ${query}`);
  return Object.fromEntries(columns.map((column) => [column.column_name, column.column_type]));
}
