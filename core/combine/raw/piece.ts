import type { Database } from '../../storage/tables/database.ts';
import { identifier } from '../../storage/tables/sql.ts';
import type { Columns, Shape, Source } from '../schema/source.ts';

export interface RawFile {
  /** As upstream names it. */
  path: string;
  localPath: string;
  bytes: number;
}

/** A part of a source, small enough to convert in memory. */
export interface Piece {
  file: string;
  /** A query for the declared columns, `_file`, and `_row`, which counts from 1 within the file. */
  query: string;
  /** If `query` fails with DOUBT: a statement that fails if the doubt is founded, and the query for when it is not. */
  inDoubt?: { check: string; query: string };
  /** How many raw rows it holds, where that is known without the query. */
  rows?: number;
  /** How many of the file's rows come before it. */
  before?: number;
  /** Files to delete once it is read. */
  scratch?: string[];
}

export interface Reading {
  source: Source;
  /** A folder for pieces. */
  scratch: string;
  /** It fixes where shards end, so it never depends on the machine. */
  pieceBytes: number;
  signal?: AbortSignal;
  /** Runs `work` on a database of its own. */
  withDatabase: <T>(work: (db: Database) => Promise<T>) => Promise<T>;
}

export const DOUBT = 'the layout is in doubt';

export const declaredColumns = (source: Source): Columns => ({ ...source.columns, ...source.optionalColumns });
export const isList = (shape: Shape): shape is readonly [Shape] => Array.isArray(shape);

/** DuckDB's type for a shape. */
export function typeOf(shape: Shape, textType = 'VARCHAR'): string {
  if (isList(shape)) return `${typeOf(shape[0], textType)}[]`;
  if (typeof shape === 'string') {
    return { text: textType, time: 'VARCHAR', number: 'DOUBLE', flag: 'BOOLEAN', json: 'JSON' }[shape];
  }
  const fields = Object.entries(shape).map(([name, field]) => `${identifier(name)} ${typeOf(field, textType)}`);
  return `STRUCT(${fields.join(', ')})`;
}
