import { isDeepStrictEqual } from 'node:util';
import { InputError, messageOf } from '../../errors.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import type { Database } from '../../storage/tables/database.ts';
import { Table } from '../../storage/tables/table.ts';
import { readBytes, readText } from '../../storage/text/text-stream.ts';
import { excerpts, isIdentifier } from './columns.ts';
import { pauseNowAndThen, type InputContext } from './input-context.ts';
import { readArrow } from './read-arrow.ts';
import { readCsv } from './read-csv.ts';
import { readExcel } from './read-excel.ts';
import { readJson, readJsonLines } from './read-json.ts';
import { insertParquet } from './read-parquet.ts';
import { readDocument, readLines } from './read-text.ts';
import type { FileReading } from './reading.ts';
import type { RowShape } from './row-shape.ts';
import { RowSink } from './row-sink.ts';
import { EnoughRows, RowWriter } from './row-writer.ts';
import { findSource, type SourceFile, type SourceRequest } from './source-files.ts';

const MAX_FILE_NOTES = 5;

/** Where a row came from: the index of its file, and its number in that file. */
export interface Place {
  file: number;
  row: number;
}

export interface SourceRows {
  /** Every row in input order, with a text column for each derived value and each field of the shape. */
  table: Table<Place>;
  /** Whether reading stopped at the request's `maxRows`. */
  isPartial: boolean;
  record: SourceRecord;
  readings: FileReading[];
  notes: string[];
  /** The columns that nothing was read from, apart from row numbers and ids. */
  unusedColumns: string[];
  /** The names of the columns that were read for a purpose, such as `id`, in any file. */
  columnsFor(purpose: string): string[];
  /** `row 7 of prompts.csv`. */
  where(place: Place): string;
}

export async function readSourceRows(
  db: Database,
  request: SourceRequest,
  shape: RowShape,
  context: InputContext,
): Promise<SourceRows> {
  const { files, record, notes } = await findSource(request, context);
  const table = new Table<Place>('source_rows');
  const columns = [...shape.derived, ...shape.plan([]).fields.map((field) => field.as)];
  await db.run(
    `CREATE OR REPLACE TABLE ${table} (file INTEGER, "row" INTEGER, ${columns.map((name) => `${name} VARCHAR`).join(', ')})`,
  );

  const readings: FileReading[] = [];
  const fileNotes = [];
  const unused = new Set<string>();
  let isInOrder = true;
  let isPartial;
  {
    using writer = new RowWriter(await db.connection.createAppender(table.name), request.maxRows ?? Infinity);
    for (const [index, file] of files.entries()) {
      await pauseNowAndThen(index, context.signal);
      const sink = new RowSink(shape, { format: file.format, ...(file.gzipped && { gzipped: true }) }, writer, index);
      try {
        if (file.format === 'parquet') isInOrder = (await insertParquet(db, table, file.path, sink)) && isInOrder;
        else await readFile(file, sink, context);
      } catch (error) {
        context.signal?.throwIfAborted();
        // Later files are still opened, so that their columns are checked and recorded.
        if (!(error instanceof EnoughRows)) throw explained(error, file);
      }
      context.onProgress?.({ file: file.label, bytes: file.bytes, total: file.bytes });
      refuseMissingColumns(file, sink);
      addReading(readings, sink);
      fileNotes.push(...sink.notes.map((note) => `${file.label} ${note}`));
      if (file.format === 'markdown') continue;
      for (const name of sink.columnNames) if (!sink.uses(name) && !isIdentifier(name)) unused.add(name);
    }
    isPartial = writer.remaining <= 0;
  }
  if (!isInOrder) await db.createTable(table.name, `FROM ${table} ORDER BY file, "row"`);

  return {
    table,
    isPartial,
    record,
    readings,
    notes: [...notes, ...fileNotes.slice(0, MAX_FILE_NOTES)],
    unusedColumns: [...unused],
    columnsFor: (purpose) => [...new Set(readings.flatMap((reading) => reading.columns[purpose] ?? []))],
    where: ({ file, row }) => (files[file]?.format === 'markdown' ? '' : `row ${row} of `) + files[file]?.label,
  };
}

function readFile(file: SourceFile, sink: RowSink, context: InputContext): Promise<void> {
  const text = (): AsyncIterable<string> =>
    readText(file, { ...context, onEncoding: (encoding) => (sink.layout.encoding = encoding) });
  if (file.format === 'arrow') return readArrow(readBytes(file, context), sink);
  if (file.format === 'xlsx') return readExcel(readBytes(file, context), sink);
  if (file.format === 'jsonl') return readJsonLines(text, sink);
  if (file.format === 'json') return readJson(text, sink);
  if (file.format === 'csv') return readCsv(text, sink);
  return file.format === 'lines' ? readLines(text, sink) : readDocument(text(), file.label, sink);
}

function explained(error: unknown, { label }: SourceFile): unknown {
  if (error instanceof InputError) return new InputError(`Cannot read ${label}: ${error.message}.`);
  const [cause = ''] = messageOf(error).split('\n');
  if (/^Out of Memory|No space left/.test(cause)) return error;
  return new InputError(`Cannot read ${label}: ${cause}. Check that it is whole, and what its name says it is.`);
}

function refuseMissingColumns(file: SourceFile, { shape, used, columnNames }: RowSink): void {
  if (columnNames.size === 0) return;
  const wanted = [{ ...shape.body, as: 'body' }, ...shape.plan([]).fields];
  const missing = wanted.find((field) => field.ifMissing && !used[field.as]);
  if (!missing) return;
  throw new InputError(
    `${file.label} has no column "${missing.names[0]}". Its columns are: ${excerpts(columnNames)}. ${missing.ifMissing}`,
  );
}

/** Counts files that were read alike in one entry, so that 10,000 documents do not make 10,000 entries. */
function addReading(readings: FileReading[], { layout, used }: RowSink): void {
  const last = readings.at(-1);
  if (last && isDeepStrictEqual(last, { ...layout, count: last.count, columns: used })) last.count += 1;
  else readings.push({ ...layout, count: 1, columns: used });
}
