/**
 * A handle to a table or view of a `Database`, whose rows have the fields of `Row`. It goes into SQL as its name.
 * A step that needs another step's table takes the handle, so the compiler checks that the other step ran first.
 */
export class Table<Row> {
  /** Exists only for the compiler, so that handles to different kinds of row cannot be swapped. */
  declare readonly row?: Row[];
  readonly name: string;

  constructor(name: string) {
    this.name = name;
  }

  toString(): string {
    return this.name;
  }
}
