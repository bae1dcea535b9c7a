import type { DuckDBAppender } from '@duckdb/node-api';

/** An appender holds up to 200,000 rows outside DuckDB's memory limit, which is too much if they are documents. */
const MAX_BUFFERED_LENGTH = 16e6;

/** Thrown to stop a file's reader once no more rows are wanted. */
export class EnoughRows extends Error {}

/** Appends a source's rows to a table, up to a number of them. */
export class RowWriter implements Disposable {
  /** How many more rows are wanted. */
  remaining: number;
  private readonly appender: DuckDBAppender;
  private bufferedLength = 0;

  constructor(appender: DuckDBAppender, maxRows: number) {
    this.appender = appender;
    this.remaining = maxRows;
  }

  write(file: number, row: number, values: (string | null)[]): void {
    if (this.remaining <= 0) throw new EnoughRows();
    this.remaining -= 1;
    this.appender.appendInteger(file);
    this.appender.appendInteger(row);
    for (const value of values) {
      if (value === null) this.appender.appendNull();
      else this.appender.appendVarchar(value.toWellFormed());
      this.bufferedLength += value?.length ?? 0;
    }
    this.appender.endRow();
    if (this.bufferedLength > MAX_BUFFERED_LENGTH) this.flush();
  }

  flush(): void {
    this.appender.flushSync();
    this.bufferedLength = 0;
  }

  [Symbol.dispose](): void {
    this.appender.closeSync();
  }
}
