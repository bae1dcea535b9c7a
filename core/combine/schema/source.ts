import type { Split } from './splits.ts';
import type { UnifiedColumn } from './unified-columns.ts';

/** What one row of a converted source is. */
export type SourceKind = 'conversations' | 'pairs' | 'trees' | 'rated' | 'instructions' | 'prompts';

/** The declared type of a raw value. Nothing is inferred from the data, and what is not declared is not read. */
export type Shape = 'text' | 'number' | 'flag' | 'time' | 'json' | readonly [Shape] | Columns;
export interface Columns {
  readonly [name: string]: Shape;
}

/** SQL expressions over the raw columns, and over `_file` and `_row`, which say where a raw row stands. */
export interface Mapping extends Partial<
  Record<Exclude<UnifiedColumn, 'conversation_id' | 'source_dataset' | 'num_turns'>, string>
> {
  messages: string;
  /** What the id is made from; the row's position by default. */
  key?: string;
  /** The reason to leave this row out, or null. */
  dropped?: string;
  /** The reason that one of a kept row's values is left out, or null. */
  droppedPart?: string;
  /** What is wrong with the row's layout, or null. */
  malformed?: string;
  /** How many raw rows this row accounts for; 1 by default. */
  rawRows?: string;
  /** True for a row that is not written because other rows hold its text. */
  merged?: string;
}

export interface Terms {
  licence: string;
  /** Whether the source's own terms are known to allow it. */
  commercial: boolean;
  redistributable: boolean;
  gated?: boolean;
  /** Sources whose rows this one holds, and whose limits it therefore inherits. */
  contains?: readonly string[];
}

export interface Source {
  name: string;
  repo: string;
  host?: 'github';
  /** The commit that the mapping describes; `main` if none is known. */
  revision?: string;
  kind: SourceKind;
  /** Made to evaluate models, so not for training. */
  benchmark?: boolean;
  /** Raw rows upstream, roughly. */
  rawRows: number;
  terms: Terms;
  /** A glob for the files to read, and how many upstream has, if that is known. */
  files: { glob: string; count?: number };
  /** The same data in another form, read only when `files` matches nothing. */
  otherFiles?: Source['files'];
  /** The split that upstream puts every file in, where the files' names do not show it. */
  split?: Split;
  columns: Columns;
  /** Columns that a CSV or Parquet file may lack. */
  optionalColumns?: Columns;
  /** A raw column whose equal values must be converted together: within a file, or over all files of a split. */
  group?: { by: string; over: 'file' | 'split' };
  /** A query over `raw` that `mapping` reads instead of it. It keeps `_file` and `_row`. */
  from?: string;
  mapping: Mapping;
  /** For the card: what a row is, and what the conversion loses. */
  notes: string;
}
