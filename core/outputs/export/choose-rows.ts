import { messageOf } from '../../errors.ts';
import { WITHHELD } from '../../generate/quality/flags.ts';
import type { Database } from '../../storage/tables/database.ts';
import { text } from '../../storage/tables/sql.ts';
import type { Table } from '../../storage/tables/table.ts';
import { isForTrainers, type ExportFormat, type Rule } from './formats.ts';
import { MAX_PART_ROWS, type Part } from './parts.ts';
import type { ExportOptions } from './request.ts';
import { filterError, rowMatcher, type RowFilter } from './row-filter.ts';

/** A row of a part, and whether it is exported. Later steps give more rows a `reason`, through `leaveOut`. */
export interface Candidate {
  rowId: bigint;
  /** Why the row is left out. It is null if the row is to be written. */
  reason: string | null;
  /** A hash of the format's `identity`. */
  digest: bigint | null;
  /** Roughly how much text the row has. */
  bytes: bigint;
  isHeldOut: boolean;
  /** See `ExportFormat.structures` and `Part.listsOmissions`. */
  structures: string[] | null;
  omitted: string[] | null;
}

export interface Choice {
  options: ExportOptions;
  format: ExportFormat;
  filter: RowFilter | undefined;
  /** The parts that `--mix` draws from. Without that option, it is all of them. */
  mixed: ReadonlySet<Part>;
}

const BENCHMARK_PROMPT = 'a benchmark prompt';

// Case and spacing are ignored, so that a retyped prompt counts as the same one.
const PROMPT_KEY = `md5(array_to_string([w FOR w IN string_split(replace(replace(replace(
  lower(coalesce(_prompt, '')), chr(10), ' '), chr(13), ' '), chr(9), ' '), ' ') IF w <> ''], ' '))`;

/** A row that is withheld for a quotation is still exported, because an export holds the quoted text anyway. */
const WITHHELD_RULES = (['excluded', 'low_score', 'over_target'] as const).map((reason): Rule => [
  WITHHELD[reason],
  `withheld = '${reason}'`,
]);

/** Lists every row of the parts, each with the first reason that leaves it out. */
export async function chooseRows(db: Database, parts: Part[], choice: Choice): Promise<Table<Candidate>> {
  const { options, format, filter } = choice;
  const candidates = await db.createTable<Candidate>(
    'candidates',
    `SELECT 0::BIGINT AS rowId, '' AS reason, 0::UHUGEINT AS digest, 0::BIGINT AS bytes, false AS isHeldOut,
      [''] AS structures, [''] AS omitted LIMIT 0`,
  );
  const benchmarkRules = isForTrainers(options.format) ? await rulesAgainstBenchmarks(db, parts) : [];
  const withMatches = filter && (await rowMatcher(db, parts, filter, options.signal));

  for (const [index, part] of parts.entries()) {
    options.signal?.throwIfAborted();
    const rowId = `${index * MAX_PART_ROWS} + _row`;
    const reason = reasonAgainst(part, choice);
    if (reason) {
      await db.run(`INSERT INTO ${candidates} (rowId, reason) SELECT ${rowId}, ${text(reason)} FROM (${part.rows})`);
      continue;
    }
    const rules: Rule[] = [
      ...(part.kind === 'generated' && options.format !== 'debug' ? WITHHELD_RULES : []),
      ...format.rules,
      ...benchmarkRules,
      ...(filter ? [['not matched by --where', 'NOT _matches'] as const] : []),
    ];
    const rows = format.prepare(withMatches ? await withMatches(part) : part.rows);
    await db
      .run(`INSERT INTO ${candidates} SELECT ${rowId}, ${candidateColumns(part, rules, choice)} FROM (${rows})`)
      .catch((error: unknown) => {
        const isAboutValues = /^(Conversion|Invalid Input|Out of Range) Error/.test(messageOf(error));
        throw filter && isAboutValues ? filterError(error, 'Check the types that it compares.') : error;
      });
  }

  const duplicates = `SELECT rowId FROM ${candidates} WHERE reason IS NULL AND digest IS NOT NULL
    QUALIFY rowId > min(rowId) OVER (PARTITION BY digest)`;
  await leaveOut(db, candidates, duplicates, 'an exact duplicate');
  return candidates;
}

function candidateColumns(part: Part, rules: Rule[], { format, options: { holdout, seed } }: Choice): string {
  const cases = rules.map(([reason, condition]) => `WHEN ${condition} THEN ${text(reason)}`).join(' ');
  const contentBytes = `coalesce(list_sum([strlen(m.content) FOR m IN messages]), 0)`;
  const bytes = part.detailed ? `strlen(to_json(messages)) + coalesce(strlen(tools), 0)` : contentBytes;
  return [
    cases ? `CASE ${cases} END` : 'NULL',
    format.identity ? `md5_number(${format.identity})` : 'NULL',
    `(${bytes}) * if(messages_b IS NULL, 1, 2)`,
    // Each prompt gets its own draw, so it stays on its side when rows are added later.
    holdout > 0 ? `md5_number_lower('${seed}:' || ${PROMPT_KEY}) / 2 ** 64 < ${holdout}` : 'false',
    format.structures ?? 'NULL',
    part.listsOmissions ? '_omitted' : 'NULL',
  ].join(', ');
}

/** If a benchmark is among the inputs, its prompts are also left out wherever else they occur. */
async function rulesAgainstBenchmarks(db: Database, parts: Part[]): Promise<Rule[]> {
  const keys = parts.filter((part) => part.isBenchmark).map(({ rows }) => `SELECT ${PROMPT_KEY} FROM (${rows})`);
  if (keys.length === 0) return [];
  const prompts = await db.createTable('benchmark_prompts', keys.join(' UNION ALL '));
  return [[BENCHMARK_PROMPT, `${PROMPT_KEY} IN (FROM ${prompts})`]];
}

/** The reason, if there is one, that leaves out all of a part. */
function reasonAgainst(part: Part, { options, mixed }: Choice): string | undefined {
  const split = options.split ?? (options.format === 'debug' ? part.split : 'train');
  if (isForTrainers(options.format) && part.isBenchmark) return BENCHMARK_PROMPT;
  if (part.split !== split) return `in the ${part.split} split`;
  if (!mixed.has(part)) return `not named in --mix (${part.source})`;
  if (options.commercial && part.commercialObstacle !== undefined) {
    return `not known to allow commercial use (${part.source})`;
  }
  return undefined;
}

/** Leaves out the rows whose ids the query `rowIds` gives. */
export function leaveOut(db: Database, candidates: Table<Candidate>, rowIds: string, reason: string): Promise<void> {
  return db.run(`UPDATE ${candidates} SET reason = ${text(reason)} WHERE rowId IN (${rowIds})`);
}

export async function countLeftOut(db: Database, candidates: Table<Candidate>): Promise<[string, number][]> {
  const counts = await db.all<{ reason: string; count: number }>(
    `SELECT reason, count(*)::DOUBLE AS count FROM ${candidates} WHERE reason IS NOT NULL GROUP BY ALL ORDER BY ALL`,
  );
  return counts.map(({ reason, count }) => [reason, count]);
}

/** Counts the rows to be written that have each item of a list. */
export async function countItems(
  db: Database,
  candidates: Table<Candidate>,
  list: 'structures' | 'omitted',
): Promise<{ item: string; count: number }[]> {
  return db.all(`
    SELECT item, count(*)::DOUBLE AS count FROM (SELECT unnest(${list}) AS item FROM ${candidates} WHERE reason IS NULL)
    GROUP BY ALL ORDER BY ALL`);
}
