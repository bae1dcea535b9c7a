import type { Database } from '../../storage/tables/database.ts';
import { identifier } from '../../storage/tables/sql.ts';
import type { Columns, Shape, Source } from '../schema/source.ts';

export interface RawFile {
  /** The file's path in the upstream repository. */
  path: string;
  localPath: string;
  bytes: number;
}

/** A raw row has its source's declared columns, and these two that say where it came from. */
export interface RawRow {
  _file: string;
  _row: bigint;
}

/** A part of a source, small enough to convert in memory. */
export interface Piece {
  file: string;
  /** A query for the declared columns, `_file`, and `_row`, which counts from 1 within the file. */
  query: string;
  /** Used if `query` fails with MAYBE_NESTED: `check` fails if a value really is nested, and otherwise `query` is read. */
  ifMaybeNested?: { check: string; query: string };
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
  /** The size of a piece. It decides where shards end, so it must not depend on the machine. */
  pieceBytes: number;
  /** Cuts a file only between the source's groups, which saves sorting its rows into buckets on disk. */
  groupsInPlace?: boolean;
  signal?: AbortSignal;
  /** Runs `work` on a database of its own. */
  withDatabase: <T>(work: (db: Database) => Promise<T>) => Promise<T>;
}

/** The error of a JSON piece in which a text value looks like a list or an object. */
export const MAYBE_NESTED = 'a text value may be a list or an object';

/** Thrown when a group's rows turn out to be far apart, so that the file cannot be grouped in place. */
export class ScatteredGroupError extends Error {}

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
