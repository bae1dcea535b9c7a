import { InputError } from '../../errors.ts';
import { isRecord, textOf } from './cells.ts';
import { findColumn } from './columns.ts';
import type { FileLayout } from './reading.ts';
import { inColumn, type RowPlan, type RowShape } from './row-shape.ts';
import type { RowWriter } from './row-writer.ts';

/** The rows of a JSON file may each have other keys, so what is remembered about headers needs a limit. */
const MAX_HEADERS = 1000;
const MAX_COLUMN_NAMES = 100;

export interface PlannedHeader {
  header: readonly string[];
  plan: RowPlan;
  /** The position of each field's column, or -1. */
  positions: number[];
}

/** Takes one file's rows from its reader, and appends what is wanted of them to a table, as text. */
export class RowSink {
  readonly shape: RowShape;
  /** The reader fills this in as it decides how to read the file. */
  readonly layout: FileLayout;
  readonly columnNames = new Set<string>();
  /** The names of the columns that were read, by purpose. */
  readonly used: Record<string, string[]> = {};
  /** Sentences for the user, which follow the file's name. */
  readonly notes: string[] = [];
  readonly fileIndex: number;
  readonly writer: RowWriter;
  private readonly plans = new Map<string, PlannedHeader>();
  private current: PlannedHeader | undefined;

  constructor(shape: RowShape, layout: FileLayout, writer: RowWriter, fileIndex: number) {
    this.shape = shape;
    this.layout = layout;
    this.writer = writer;
    this.fileIndex = fileIndex;
  }

  /** Names the cells of the rows that follow. */
  setHeader(header: readonly string[]): PlannedHeader {
    const previous = this.current;
    if (previous?.header.length === header.length && header.every((name, index) => name === previous.header[index])) {
      return previous;
    }
    if (this.plans.size >= MAX_HEADERS) this.plans.clear();
    this.current = this.plans.getOrInsertComputed(JSON.stringify(header), () => this.planHeader(header));
    return this.current;
  }

  private planHeader(header: readonly string[]): PlannedHeader {
    const plan = this.shape.plan(header);
    const positions = plan.fields.map((field) => findColumn(header, field.names));
    const copied = plan.fields.map(({ as }, index) => [as, header.filter((_, at) => at === positions[index])] as const);
    for (const [purpose, names] of [...Object.entries(plan.inputs), ...copied]) {
      if (names.length === 0) continue;
      this.used[purpose] = [...new Set([...(this.used[purpose] ?? []), ...names])].slice(0, MAX_COLUMN_NAMES);
    }
    for (const name of header) if (name && this.columnNames.size < MAX_COLUMN_NAMES) this.columnNames.add(name);
    return { header, plan, positions };
  }

  /** Whether any value is read from this column. A columnar reader can skip the others. */
  uses(column: string): boolean {
    return Object.values(this.used).some((names) => names.includes(column));
  }

  addCells(cells: readonly unknown[], row: number): void {
    const { header, plan, positions } = this.current ?? this.setHeader([]);
    let values;
    try {
      values = plan.derive(cells);
      for (const at of positions) values.push(at < 0 ? null : inColumn(header[at], () => textOf(cells[at])));
    } catch (error) {
      throw error instanceof InputError ? new InputError(`in row ${row}, ${error.message}`) : error;
    }
    this.writer.write(this.fileIndex, row, values);
  }

  /** Adds a JSON row, which is an object, a bare list of messages or bare text. */
  addValue(value: unknown, row: number): void {
    if (value === null) return;
    this.setHeader(isRecord(value) ? Object.keys(value) : [this.shape.textColumn]);
    this.addCells(isRecord(value) ? Object.values(value) : [value], row);
  }
}
