import { InputError } from '../../errors.ts';

/** A cell that is copied from each row as text. */
export interface Field {
  /** Its column in the table of rows, and its key in `FileReading.columns`. */
  as: string;
  /** The columns that may hold it, best first. */
  names: string[];
  /** What to tell a user whose file lacks it. A field without this is optional. */
  ifMissing?: string;
}

export interface ParquetColumn {
  name: string;
  type: string;
  /** SQL for the cell as text. */
  text: string;
}

/** How to read the rows that have one header. */
export interface RowPlan {
  /** The same `as` names, in the same order, for every header. */
  fields: Field[];
  /** The columns that `derive` reads, by purpose. With none under `body`, `RowShape.body` is missing. */
  inputs: Record<string, string[]>;
  /** The values of `RowShape.derived` for one row. */
  derive(cells: readonly unknown[]): (string | null)[];
  /**
   * The same in SQL, for the Parquet rows that meet `when`, so that they never pass through JavaScript.
   * A derived column that `values` lacks is null.
   */
  deriveInSql?(columns: ParquetColumn[]): { when: string; values: Record<string, string> } | undefined;
}

/** What is wanted from a source's rows, whatever the format of its files. */
export interface RowShape {
  /** The column that a row of bare text is given. */
  textColumn: string;
  /** The columns that can hold a row's text. A table's header is the first row that has one of them. */
  body: Omit<Field, 'as'>;
  /** Columns that mark a header in a table that has none of the above. */
  otherHeaderNames?: string[];
  /** The columns of the table of rows that are computed, not copied. */
  derived: string[];
  plan(header: readonly string[]): RowPlan;
}

/** Runs `read`, and adds the column's name to its complaint about a cell. */
export function inColumn<T>(name: string | undefined, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw error instanceof InputError ? new InputError(`${JSON.stringify(name)} ${error.message}`) : error;
  }
}
