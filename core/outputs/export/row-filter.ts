import { InputError, messageOf } from '../../errors.ts';
import { measureUnified } from '../../generate/quality/measure-unified.ts';
import type { Database } from '../../storage/tables/database.ts';
import { identifier, text } from '../../storage/tables/sql.ts';
import type { Table } from '../../storage/tables/table.ts';
import { GENERATED_COLUMNS, MEASURE_COLUMNS, RESERVED_COLUMNS, type ColumnTypes } from './column-names.ts';
import { columnsOf, MAX_PART_ROWS, type Part } from './parts.ts';

export interface RowFilter {
  /** The conditions as DuckDB prints them back, which is without comments or a final semicolon. */
  conditions: string[];
  /** The column references in them, in lower case. Each is the list of its dotted parts. */
  references: string[][];
}

interface SyntaxTree {
  error_message?: string;
  statements?: { node: Record<string, unknown> }[];
}

const QUERY_START = 'SELECT 1 WHERE ';
const EXAMPLE = `Give one SQL condition, such as "helpful = 5 AND num_turns > 2".`;

/** A condition can put this in front of a column, to say that it means Colloquy's own. */
const ROW_ALIAS = 'colloquy';

/** Has DuckDB parse `--where` without running it. Only conditions on a row's own columns get through. */
export async function parseFilter(db: Database, conditions: readonly string[]): Promise<RowFilter | undefined> {
  const filter: RowFilter = { conditions: [], references: [] };
  for (const where of conditions) filter.conditions.push(await parseCondition(db, where, filter.references));
  return conditions.length > 0 ? filter : undefined;
}

async function parseCondition(db: Database, where: string, references: string[][]): Promise<string> {
  const parse = (condition: string): string => `json_serialize_sql(${text(QUERY_START + condition)})`;
  const trees = await db.one<{ given: string; bare: string }>(
    `SELECT ${parse(where)} AS given, ${parse('true')} AS bare`,
  );
  let hasSubquery = false;
  const { error_message: problem, statements = [] } = JSON.parse(trees.given, (key, value: unknown) => {
    if (key === 'column_names') references.push((value as string[]).map((name) => name.toLowerCase()));
    if (key === 'class' && value === 'SUBQUERY') hasSubquery = true;
    return value;
  }) as SyntaxTree;
  if (problem) throw new InputError(`--where cannot be read: ${problem}. ${EXAMPLE}`);

  const withoutCondition = (parsed: SyntaxTree['statements']): string =>
    JSON.stringify(parsed?.map(({ node }) => ({ ...node, where_clause: null })));
  if (
    hasSubquery ||
    withoutCondition(statements) !== withoutCondition((JSON.parse(trees.bare) as SyntaxTree).statements)
  ) {
    throw new InputError(`--where cannot hold another statement, clause or query. ${EXAMPLE}`);
  }
  const { sql } = await db.one<{ sql: string }>(`SELECT json_deserialize_sql(${parse(where)}) AS sql`);
  return `(${sql.slice(QUERY_START.length)})`;
}

/** Refuses a bare name that could be either a kept column or Colloquy's own, because a guess would give wrong rows. */
export function refuseAmbiguousNames(filter: RowFilter, renamed: ReadonlyMap<string, string>): void {
  for (const [name = ''] of filter.references) {
    if (!renamed.has(name) || !RESERVED_COLUMNS.includes(name)) continue;
    throw new InputError(
      `In --where, "${name}" is both a column of prompts.keep and one of Colloquy's own. ` +
        `Write ${renamed.get(name)} for the first, or ${ROW_ALIAS}.${name} for the second.`,
    );
  }
}

/**
 * Checks the filter against the parts' columns, and returns a function that adds the column `_matches` to a part's
 * rows. Call that for the parts in order, and use each query before the next call.
 */
export async function rowMatcher(
  db: Database,
  parts: readonly Part[],
  filter: RowFilter,
  signal?: AbortSignal,
): Promise<(part: Part) => Promise<string>> {
  // A column that only some inputs have, such as a judge's score, is null in the rows of the others.
  const ownColumns = new Map<Part, ColumnTypes>();
  for (const part of parts) ownColumns.set(part, await columnsOf(db, part.rows));
  const allColumns: ColumnTypes = Object.assign({}, ...ownColumns.values(), GENERATED_COLUMNS, MEASURE_COLUMNS);
  const withAllColumns = (part: Part, rows = part.rows, has = ownColumns.get(part) ?? {}): string => {
    const absent = Object.entries(allColumns).filter(([name]) => !Object.hasOwn(has, name));
    const nulls = absent.map(([name, type]) => `, NULL::${type} AS ${identifier(name)}`);
    return `(SELECT *, _prompt AS prompt, ${has._parallel ? '_parallel' : 'false'} AS parallel_calls ${nulls.join('')} FROM (${rows})) AS ${ROW_ALIAS}`;
  };
  for (const part of parts.slice(0, 1)) {
    for (const condition of filter.conditions) await checkCondition(db, condition, withAllColumns(part));
  }

  const usesMeasures = filter.references.flat().some((name) => Object.hasOwn(MEASURE_COLUMNS, name));
  let measured: { parts: Part[]; measures: Table<unknown> } | undefined;
  return async (part) => {
    let rows = withAllColumns(part);
    // Only a generated folder stores flags. If the others' were null, "NOT refusal" would drop all their rows.
    if (usesMeasures && part.kind !== 'generated') {
      if (!measured?.parts.includes(part)) measured = await measureSourceOf(db, part, parts, signal);
      // The measures come from text alone, so a chat file counts its own calls.
      const columns = part.kind === 'file' ? '* REPLACE (_tool_calls AS tool_calls)' : '*';
      const joined = `SELECT ${columns} FROM (${part.rows}) LEFT JOIN ${measured.measures} USING (conversation_id)`;
      rows = withAllColumns(part, joined, { ...ownColumns.get(part), ...MEASURE_COLUMNS });
    }
    return `SELECT *, coalesce(${filter.conditions.join(' AND ')}, false) AS _matches FROM ${rows}`;
  };
}

/** Measures all the parts of one split of a source together, so that near-duplicates are found across them. */
async function measureSourceOf(db: Database, part: Part, allParts: readonly Part[], signal?: AbortSignal) {
  const parts = allParts.filter(
    ({ input, source, split }) => input === part.input && source === part.source && split === part.split,
  );
  const rows = parts.map((each, at) => `SELECT *, ${at * MAX_PART_ROWS} + _row AS ordinal FROM (${each.rows})`);
  const { table } = await measureUnified(db, rows.join(' UNION ALL '), 'source_measures', signal);
  const measures = await db.createView(
    'measures_by_conversation',
    `SELECT DISTINCT ON (promptId) promptId AS conversation_id, ${Object.keys(MEASURE_COLUMNS).join(', ')} FROM ${table}`,
  );
  return { parts, measures };
}

/** Refuses a filter that is not a true-or-false question about the columns of `rows`. It reads no row. */
async function checkCondition(db: Database, condition: string, rows: string): Promise<void> {
  const names = Object.keys(await columnsOf(db, `FROM ${rows}`)).filter((name) => !name.startsWith('_'));
  const { result } = await columnsOf(db, `SELECT ${condition} AS result FROM ${rows} WHERE ${condition} IS NULL`).catch(
    (error: unknown) => {
      throw filterError(error, `Text goes in single quotes. The columns are: ${names.join(', ')}.`);
    },
  );
  if (result !== 'BOOLEAN') throw new InputError(`--where is not true or false. ${EXAMPLE}`);
}

export function filterError(error: unknown, advice: string): InputError {
  const cause = messageOf(error)
    .replace(/^[\w ]+ Error: /, '')
    .split('\n')[0]
    ?.replace(/[.!]$/, '');
  return new InputError(`--where failed: ${cause}. ${advice}`);
}
