import { messageOf } from '../../errors.ts';
import type { Database } from '../../storage/tables/database.ts';
import { text } from '../../storage/tables/sql.ts';
import type { ExportFormat, Rule } from './formats.ts';
import { PART_SPAN, PROMPT, type Part } from './parts.ts';
import { filterer, filterError, type RowFilter } from './row-filter.ts';

export interface Choice {
  format: ExportFormat;
  /** Undefined takes every split, and the ids in `release.exclude` too. */
  split: string | undefined;
  commercial: boolean;
  filter: RowFilter | undefined;
  /** The share of prompts to hold out, and the seed that picks them. */
  holdout: number;
  seed: number;
  signal?: AbortSignal;
}

// Case and spacing aside, so that a retyped prompt counts as the same one.
const PROMPT_KEY = `md5(array_to_string([w FOR w IN string_split(replace(replace(replace(
  lower(coalesce(${PROMPT}, '')), chr(10), ' '), chr(13), ' '), chr(9), ' '), ' ') IF w <> ''], ' '))`;

/**
 * Makes table `chosen`: for each row to write its `place`, its `bytes`, and whether it is `held` out.
 * Returns how many rows were left out, each under the first reason that applies.
 */
export async function chooseRows(db: Database, parts: Part[], choice: Choice): Promise<Record<string, number>> {
  const { format, holdout, seed } = choice;
  const leftOut: Record<string, number> = {};
  const leave = (reason: string, count: number): void => {
    if (count > 0) leftOut[reason] = (leftOut[reason] ?? 0) + count;
  };
  const benchmarks = parts.filter((part) => format.identity && part.benchmark);
  await db.run(`
    CREATE TABLE judged (place BIGINT, reason VARCHAR, digest UHUGEINT, bytes BIGINT, held BOOLEAN);
    CREATE TABLE benchmark_prompts (key VARCHAR)`);
  for (const { rows } of benchmarks) await db.run(`INSERT INTO benchmark_prompts SELECT ${PROMPT_KEY} FROM (${rows})`);

  const filtered = choice.filter && filterer(db, parts, choice.filter, choice.signal);
  for (const [index, part] of parts.entries()) {
    choice.signal?.throwIfAborted();
    for (const [reason, count] of Object.entries(part.absent)) leave(reason, count);
    const reason = reasonAgainst(part, choice);
    if (reason) {
      leave(reason, (await db.one<{ n: number }>(`SELECT count(*)::DOUBLE AS n FROM (${part.rows})`)).n);
      continue;
    }
    const rows = filtered ? await filtered(part) : part.rows;
    const rules: Rule[] = [...format.rules];
    if (part.generated && choice.split) rules.unshift(['listed in release.exclude', `withheld = 'excluded'`]);
    if (benchmarks.length > 0) rules.push(['a benchmark prompt', `${PROMPT_KEY} IN (FROM benchmark_prompts)`]);
    if (choice.filter) rules.push(['not matched by --where', 'NOT _matches']);
    const cases = rules.map(([name, condition]) => `WHEN ${condition} THEN ${text(name)}`).join(' ');
    // A draw for each prompt, not a share of this export, so that a prompt keeps its side as the data grows.
    const held = holdout > 0 ? `md5_number_lower('${seed}:' || ${PROMPT_KEY}) / 2 ** 64 < ${holdout}` : 'false';
    await db
      .run(
        `INSERT INTO judged
        SELECT ${index * PART_SPAN} + _row, ${cases ? `CASE ${cases} END` : 'NULL'}, ${format.identity ? `md5_number(to_json(${format.identity}))` : 'NULL'},
          coalesce(list_sum([strlen(m.content) FOR m IN messages]), 0) * if(messages_b IS NULL, 1, 2), ${held}
        FROM (${format.prepare(rows)})`,
      )
      .catch((error: unknown) => {
        const isAboutValues = /^(Conversion|Invalid Input|Out of Range) Error/.test(messageOf(error));
        throw choice.filter && isAboutValues ? filterError(error, 'Check the types that it compares.') : error;
      });
  }

  await db.run(`
    CREATE TABLE chosen AS SELECT place, bytes, held FROM judged WHERE reason IS NULL
      AND (digest IS NULL OR place IN (SELECT min(place) FROM judged WHERE reason IS NULL GROUP BY digest))`);
  const counts = await db.all<{ reason: string; count: number }>(`
    SELECT coalesce(reason, 'an exact duplicate') AS reason, count(*)::DOUBLE AS count
    FROM judged ANTI JOIN chosen USING (place) GROUP BY 1 ORDER BY 1`);
  for (const { reason, count } of counts) leave(reason, count);
  await db.run('DROP TABLE judged');
  return leftOut;
}

function reasonAgainst(part: Part, { format, split, commercial }: Choice): string | undefined {
  if (format.identity && part.benchmark) return 'a benchmark prompt';
  if (split !== undefined && part.split !== split) return `in the ${part.split} split`;
  if (commercial && !part.commercial) return `not known to allow commercial use (${part.source})`;
  return undefined;
}
