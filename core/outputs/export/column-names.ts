// The columns that an export's rows have, beyond the 16 of the combined schema. This module loads no database.
import { UNIFIED_COLUMNS } from '../../combine/schema/unified-columns.ts';
import { COUNT_NAMES, FLAG_NAMES } from '../../generate/quality/flags.ts';

/** Column names, each with its DuckDB type. */
export type ColumnTypes = Record<string, string>;

/** Facts about a generated conversation. They are null in rows from anywhere else. */
export const GENERATED_COLUMNS: ColumnTypes = {
  prompt_id: 'VARCHAR',
  persona_uuid: 'VARCHAR',
  persona: 'VARCHAR',
  status: 'VARCHAR',
  end_reason: 'VARCHAR',
  withheld: 'VARCHAR',
  simulated: 'BOOLEAN',
};

/** The quality flags and counts. */
export const MEASURE_COLUMNS: ColumnTypes = {
  ...Object.fromEntries(FLAG_NAMES.map((name) => [name, 'BOOLEAN'])),
  ...Object.fromEntries(COUNT_NAMES.map((name) => [name, 'INTEGER'])),
  duplicate_of: 'VARCHAR',
};

/** What the `debug` format adds to a generated conversation. */
export const DEBUG_COLUMNS = [
  'source_id',
  'workflow_id',
  'workflow_run_id',
  'run',
  'edition',
  'failure',
  'profile',
  'persona_system',
  'spend',
  'calls',
  'brief',
  'tools',
  'transcript',
  'verdict',
  'comparisons',
] as const;

/**
 * Every column name that `--where` has before the job adds its own. All are in lower case, and SQL ignores case, so
 * compare a name in lower case.
 */
export const RESERVED_COLUMNS: readonly string[] = [
  ...UNIFIED_COLUMNS.map(({ name }) => name),
  'split',
  'prompt',
  'parallel_calls',
  ...Object.keys(GENERATED_COLUMNS),
  ...Object.keys(MEASURE_COLUMNS),
  ...DEBUG_COLUMNS,
];
