import { InputError, messageOf } from '../../errors.ts';
import { measureUnified } from '../../generate/quality/measure-unified.ts';
import type { Database } from '../../storage/tables/database.ts';
import { text } from '../../storage/tables/sql.ts';
import { GENERATED_COLUMNS, MEASURE_COLUMNS, PART_SPAN, PROMPT, type Part } from './parts.ts';

export interface RowFilter {
  /** As DuckDB prints them back: without comments or a final semicolon. */
  conditions: string[];
  /** The names that they use, in lower case. */
  names: Set<string>;
}

interface Parsed {
  error_message?: string;
  statements?: { node: Record<string, unknown> }[];
}

const HEAD = 'SELECT 1 WHERE ';
const EXAMPLE = `Give one SQL condition, such as "num_turns > 2 AND NOT refusal".`;

/** Has DuckDB parse `--where` without running it. Only conditions on a row's own columns get through. */
export async function parseFilter(db: Database, conditions: readonly string[]): Promise<RowFilter | undefined> {
  const filter: RowFilter = { conditions: [], names: new Set() };
  for (const where of conditions) filter.conditions.push(await parseCondition(db, where, filter.names));
  return conditions.length > 0 ? filter : undefined;
}

async function parseCondition(db: Database, where: string, names: Set<string>): Promise<string> {
  const parse = (condition: string): string => `json_serialize_sql(${text(HEAD + condition)})`;
  const trees = await db.one<{ given: string; bare: string }>(
    `SELECT ${parse(where)} AS given, ${parse('true')} AS bare`,
  );
  let hasSubquery = false;
  const { error_message: problem, statements = [] } = JSON.parse(trees.given, (key, value: unknown) => {
    if (key === 'column_names') for (const name of value as string[]) names.add(name.toLowerCase());
    if (key === 'class' && value === 'SUBQUERY') hasSubquery = true;
    return value;
  }) as Parsed;
  if (problem) throw new InputError(`--where cannot be read: ${problem}. ${EXAMPLE}`);

  const frames = (parsed: Parsed['statements']): string =>
    JSON.stringify(parsed?.map(({ node }) => ({ ...node, where_clause: null })));
  if (hasSubquery || frames(statements) !== frames((JSON.parse(trees.bare) as Parsed).statements)) {
    throw new InputError(`--where cannot hold another statement, clause or query. ${EXAMPLE}`);
  }
  const { sql } = await db.one<{ sql: string }>(`SELECT json_deserialize_sql(${parse(where)}) AS sql`);
  return `(${sql.slice(HEAD.length)})`;
}

const nulls = (columns: Record<string, string>): string =>
  Object.entries(columns)
    .map(([name, type]) => `NULL::${type} AS ${name}`)
    .join(', ');

/** Gives a function from a part to a query of its rows with `_matches`. Call it for the parts in order. */
export function filterer(
  db: Database,
  parts: readonly Part[],
  filter: RowFilter,
  signal?: AbortSignal,
): (part: Part) => Promise<string> {
  const measures = Object.keys(MEASURE_COLUMNS);
  let measured: Part[] = [];
  return async (part) => {
    const base = `SELECT *, ${PROMPT} AS prompt ${part.generated ? '' : `, ${nulls(GENERATED_COLUMNS)}`} FROM (${part.rows})`;
    let rows = part.generated ? base : `SELECT *, ${nulls(MEASURE_COLUMNS)} FROM (${base})`;
    for (const condition of filter.conditions) await checkCondition(db, condition, rows);
    // A combined release stores no flags. Left null, they would make "NOT refusal" drop every row.
    if (!part.generated && measures.some((name) => filter.names.has(name))) {
      if (!measured.includes(part)) {
        measured = parts.filter(
          ({ folder, source, split }) => folder === part.folder && source === part.source && split === part.split,
        );
        const all = measured.map(
          ({ rows: shard }, at) => `SELECT *, ${at * PART_SPAN} + _row AS ordinal FROM (${shard})`,
        );
        await measureUnified(db, all.join(' UNION ALL '), 'source_measures', signal);
      }
      const flags = `SELECT DISTINCT ON (promptId) promptId AS conversation_id, ${measures.join(', ')} FROM source_measures`;
      rows = `FROM (${base}) LEFT JOIN (${flags}) USING (conversation_id)`;
    }
    return `SELECT *, coalesce(${filter.conditions.join(' AND ')}, false) AS _matches FROM (${rows})`;
  };
}

/** Refuses a filter that is not a true-or-false question about the columns of `rows`. It reads no row. */
async function checkCondition(db: Database, condition: string, rows: string): Promise<void> {
  const describe = (query: string) => db.all<{ column_name: string; column_type: string }>(`DESCRIBE ${query}`);
  const columns = (await describe(rows)).map((column) => column.column_name).filter((name) => !name.startsWith('_'));
  const [result] = await describe(`SELECT ${condition} FROM (${rows}) WHERE ${condition} IS NULL`).catch(
    (error: unknown) => {
      throw filterError(error, `Text goes in single quotes. The columns are: ${columns.join(', ')}.`);
    },
  );
  if (result?.column_type !== 'BOOLEAN') throw new InputError(`--where is not true or false. ${EXAMPLE}`);
}

export function filterError(error: unknown, advice: string): InputError {
  const cause = messageOf(error)
    .replace(/^[\w ]+ Error: /, '')
    .split('\n')[0]
    ?.replace(/[.!]$/, '');
  return new InputError(`--where failed: ${cause}. ${advice}`);
}
