import { addAbortListener } from 'node:events';
import { tmpdir } from 'node:os';
import { DuckDBInstance, type DuckDBConnection } from '@duckdb/node-api';
import { chunkSweeper } from './chunk-sweeper.ts';
import { createSpillFolder } from './spill-folder.ts';
import { Table } from './table.ts';

export interface DatabaseOptions {
  /** Where work that outgrows memory goes. Choose a folder under `private/` when there is one: it holds source text. */
  spillIn?: string;
  memoryLimit?: string;
  /** The default is one per core. */
  threads?: number;
  /** Interrupts the statement that is running on `connection`. */
  signal?: AbortSignal;
}

/**
 * With statistics, DuckDB marks a Parquet column as required when no row has a null. A file's schema would then depend
 * on its rows, so that two shards of one dataset could not be read or joined as one.
 */
const ALWAYS_DISABLED = 'statistics_propagation';

/** An in-memory DuckDB. Bulk data stays inside it; JavaScript sees small results, or one chunk at a time. */
export class Database implements AsyncDisposable {
  readonly instance: DuckDBInstance;
  readonly connection: DuckDBConnection;
  private readonly resources: AsyncDisposableStack;

  private constructor(instance: DuckDBInstance, connection: DuckDBConnection, resources: AsyncDisposableStack) {
    this.instance = instance;
    this.connection = connection;
    this.resources = resources;
  }

  static async open({ spillIn, memoryLimit = '1GB', threads, signal }: DatabaseOptions): Promise<Database> {
    await using resources = new AsyncDisposableStack();
    const spill = resources.use(await createSpillFolder(spillIn ?? tmpdir()));
    const instance = await DuckDBInstance.create(':memory:', {
      memory_limit: memoryLimit,
      temp_directory: spill.path,
      disabled_optimizers: ALWAYS_DISABLED,
      autoinstall_known_extensions: 'false',
      ...(threads && { threads: String(threads) }),
    });
    resources.defer(() => instance.closeSync());
    const connection = await instance.connect();
    resources.defer(() => connection.closeSync());
    if (signal && !signal.aborted) resources.use(addAbortListener(signal, () => connection.interrupt()));
    await connection.run(`SET GLOBAL TimeZone = 'UTC'`);
    return new Database(instance, connection, resources.move());
  }

  static async with<T>(options: DatabaseOptions, work: (db: Database) => Promise<T>): Promise<T> {
    await using db = await Database.open(options);
    return await work(db);
  }

  /** Closing it again does nothing. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.resources.disposeAsync();
  }

  async run(sql: string): Promise<void> {
    await this.connection.run(sql);
  }

  /** From now on, the left side of a join streams and the right side is held in memory, whatever DuckDB estimates. */
  joinAsWritten(): Promise<void> {
    return this.run(`SET disabled_optimizers = '${ALWAYS_DISABLED},build_side_probe_side,join_order'`);
  }

  /** Stores a query's rows under `name`, replacing any table of that name. */
  async createTable<Row>(name: string, query: string): Promise<Table<Row>> {
    await this.run(`CREATE OR REPLACE TABLE ${name} AS ${query}`);
    return new Table(name);
  }

  /** Names a query, which runs again each time the view is read. */
  async createView<Row>(name: string, query: string): Promise<Table<Row>> {
    await this.run(`CREATE OR REPLACE VIEW ${name} AS ${query}`);
    return new Table(name);
  }

  /** Rows as plain values. BIGINT arrives as `bigint`, so cast counts to DOUBLE or INTEGER. */
  async all<Row>(sql: string): Promise<Row[]> {
    return (await this.connection.runAndReadAll(sql)).getRowObjectsJS() as Row[];
  }

  async one<Row>(sql: string): Promise<Row> {
    const [row] = await this.all<Row>(sql);
    if (row === undefined) throw new Error(`No row from: ${sql}`);
    return row;
  }

  /** Streams a result on a connection of its own, so that this one stays free for writing. */
  async *chunks<Row>(sql: string): AsyncGenerator<Row[]> {
    const reader = await this.instance.connect();
    try {
      const sweep = chunkSweeper();
      for await (const rows of (await reader.stream(sql)).yieldRowObjectJs()) {
        yield rows as Row[];
        sweep();
      }
    } finally {
      reader.closeSync();
    }
  }
}
