import { InputError, messageOf } from '../../errors.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import type { Database } from '../../storage/tables/database.ts';
import { readBytes, readText } from '../../storage/text/text-stream.ts';
import { excerpts, type Field, type Fields } from './columns.ts';
import type { InputContext } from './input-context.ts';
import { readArrow } from './read-arrow.ts';
import { readJson, readJsonLines } from './read-json.ts';
import { insertParquet } from './read-parquet.ts';
import { readPlainText, readTable } from './read-table.ts';
import { RowSink, type FileColumns } from './row-sink.ts';
import { findSource, type SourceFile } from './source-files.ts';

/** Holds a source while it is checked: `file`, `row`, and one text column for each field. */
export const ROWS = 'source_rows';

export interface WantedField extends Field {
  /** Its column in `ROWS`. */
  as: string;
  /** What to tell a user whose file lacks it. A field without this is optional. */
  ifMissing?: string;
}

/** Where a row of `ROWS` came from. */
export interface Place {
  file: number;
  row: number;
}

export interface SourceRows {
  record: SourceRecord;
  /** Whether any file has a column for this field. */
  has(field: string): boolean;
  /** `row 7 of prompts.csv`. */
  where(place: Place): string;
}

/** Fills table `ROWS` from a source, in input order. */
export async function readSourceRows(
  db: Database,
  name: string,
  spec: string,
  fields: Fields<WantedField>,
  context: InputContext,
): Promise<SourceRows> {
  const { files, record } = await findSource(name, spec, context);
  const columns = fields.map((field) => `${field.as} VARCHAR`).join(', ');
  await db.run(`CREATE OR REPLACE TABLE ${ROWS} (file INTEGER, "row" INTEGER, ${columns})`);
  const present = new Set<string>();
  for (const [index, file] of files.entries()) {
    context.signal?.throwIfAborted();
    const { names, found } = await readFile(db, file, index, fields, context).catch((error: unknown) => {
      context.signal?.throwIfAborted();
      if (error instanceof InputError) throw new InputError(`Cannot read ${file.label}: ${error.message}.`);
      const cause = messageOf(error).split('\n')[0];
      if (/^Out of Memory|No space left/.test(cause ?? '')) throw error;
      throw new InputError(
        `Cannot read ${file.label}: ${cause}. Check that it is whole, and what its name says it is.`,
      );
    });
    context.onProgress?.({ file: file.label, bytes: file.bytes, total: file.bytes });
    for (const [place, field] of fields.entries()) {
      if (found[place]) present.add(field.as);
      else if (field.ifMissing && names.size > 0) {
        throw new InputError(
          `${file.label} has no column "${field.names[0]}". Its columns are: ${excerpts(names)}. ${field.ifMissing}`,
        );
      }
    }
  }
  return {
    record,
    has: (field) => present.has(field),
    where: ({ file, row }) => `row ${row} of ${files[file]?.label}`,
  };
}

async function readFile(
  db: Database,
  file: SourceFile,
  index: number,
  fields: Fields,
  context: InputContext,
): Promise<FileColumns> {
  if (file.format === 'parquet') return insertParquet(db, ROWS, index, file.path, fields);
  const appender = await db.connection.createAppender(ROWS);
  const sink = new RowSink(fields, appender, index);
  const text = (): AsyncIterable<string> => readText(file, context);
  const readers = {
    arrow: () => readArrow(readBytes(file, context), sink),
    jsonl: () => readJsonLines(text(), sink),
    json: () => readJson(text(), sink),
    table: () => readTable(text, sink),
    text: () => readPlainText(text, sink),
  };
  await readers[file.format]().finally(() => appender.closeSync());
  return sink;
}
