import type { DuckDBAppender } from '@duckdb/node-api';
import { InputError } from '../../errors.ts';
import { columnKey, findColumn, MESSAGES, type Fields } from './columns.ts';

/** What reading a file showed about its columns. */
export interface FileColumns {
  names: Set<string>;
  /** For each field, whether some column held it. */
  found: boolean[];
}

/** Takes one file's rows from a reader, and appends the wanted fields, as text, to a table. */
export class RowSink implements FileColumns {
  readonly names = new Set<string>();
  readonly found: boolean[];
  private header: readonly string[] = [];
  private places: number[];
  private holdsJson: boolean[] = [];
  readonly fields: Fields;
  private readonly appender: DuckDBAppender;
  private readonly file: number;

  constructor(fields: Fields, appender: DuckDBAppender, file: number) {
    this.fields = fields;
    this.appender = appender;
    this.file = file;
    this.found = fields.map(() => false);
    this.places = fields.map(() => -1);
  }

  /** Names the cells of the rows that follow. Returns the places of those that are wanted. */
  setHeader(header: readonly string[]): number[] {
    if (header.length !== this.header.length || header.some((name, index) => name !== this.header[index])) {
      this.header = header;
      this.places = this.fields.map((field) => findColumn(header, field));
      this.holdsJson = this.places.map((place) => columnKey(header[place] ?? '') === MESSAGES);
      for (const [index, place] of this.places.entries()) this.found[index] ||= place >= 0;
      for (const name of header) if (name && this.names.size < 100) this.names.add(name);
    }
    return this.places;
  }

  addCells(cells: readonly unknown[], row: number): void {
    // Converted first: an appender cannot be closed in the middle of a row.
    const values = this.places.map((place, index) => {
      try {
        const cell = cells[place];
        if (!this.fields[index]?.opening) return textOf(cell);
        return openingOf(this.holdsJson[index] && typeof cell === 'string' && cell ? JSON.parse(cell) : cell);
      } catch (error) {
        const problem = error instanceof InputError ? error.message : 'is not a JSON list of messages. Correct it';
        throw new InputError(`in row ${row}, "${this.header[place]}" ${problem}`);
      }
    });
    this.appender.appendInteger(this.file);
    this.appender.appendInteger(row);
    for (const value of values) {
      if (value === null) this.appender.appendNull();
      else this.appender.appendVarchar(value.toWellFormed());
    }
    this.appender.endRow();
  }

  /** A JSON row: an object, a bare conversation, or bare text. */
  addValue(value: unknown, row: number): void {
    if (value === null) return;
    if (typeof value === 'object' && !Array.isArray(value)) {
      this.setHeader(Object.keys(value));
      this.addCells(Object.values(value), row);
    } else {
      this.setHeader(this.fields[0].names.slice(0, 1));
      this.addCells([value], row);
    }
  }
}

function textOf(cell: unknown): string | null {
  if (cell === undefined || cell === null || Number.isNaN(cell)) return null;
  if (typeof cell === 'string') return cell;
  if (typeof cell === 'bigint') return cell.toString();
  if (Number.isInteger(cell) && !Number.isSafeInteger(cell)) {
    throw new InputError('is a number too large to read exactly. Put it in quotes');
  }
  return JSON.stringify(cell, (_, value: unknown) => {
    if (typeof value === 'bigint') return Number(value);
    return typeof value === 'string' ? value.toWellFormed() : value;
  });
}

function openingOf(cell: unknown): string | null {
  if (typeof cell !== 'object' || cell === null) return textOf(cell);
  if (Symbol.iterator in cell) {
    const messages = [...(cell as Iterable<{ role?: unknown; content?: unknown } | null>)];
    const content = messages.find((message) => message?.role === 'user')?.content ?? null;
    const isConversation = messages.every((message) => message?.role !== undefined);
    if (isConversation && (content === null || typeof content === 'string')) return content;
  }
  throw new InputError('is neither text nor a list of {role, content} messages. Correct it, or name another column');
}
