import seedrandom from 'seedrandom';
import type { Database } from '../../storage/tables/database.ts';
import { profileOf, type Persona } from '../inputs/profile.ts';
import type { PromptRow } from '../inputs/prompts.ts';
import { extraColumns, templateColumns } from '../job/template.ts';
import { writeScript, type Scenario, type Script } from '../self-play/script.ts';
import type { Message } from '../self-play/turn.ts';
import { rowDefinitions } from '../tools/definitions.ts';
import type { PlanRow } from './inspect-job.ts';

/** With replacement, and from the seed and the id alone, so that no other row or run can change it. */
export function drawPersona(seed: number, promptId: string, personas: number): number {
  return Math.floor(seedrandom(`${seed}:${promptId}`)() * personas);
}

/** A query of personas with a `place`, by which those that share a `matchKey` are next to each other. */
export function placedPersonas(personas: string): string {
  return `SELECT *, (row_number() OVER (ORDER BY matchKey, ordinal) - 1)::INTEGER AS place FROM ${personas} ORDER BY place`;
}

/** Gives each planned conversation its persona and its script. `from` has SQL for the prompt rows and the placed personas. */
export async function castConversations<Row extends Pick<PlanRow, 'promptId' | 'sourceRow' | 'copy'>>(
  db: Database,
  scenario: Scenario,
  rows: Row[],
  from: { prompts: string; personas: string },
): Promise<(Row & { persona: Persona; script: Script })[]> {
  const { job } = scenario;
  const prompts = await lookUp<PromptRow>(
    db,
    from.prompts,
    'ordinal',
    rows.map(({ sourceRow }) => sourceRow),
  );
  const groups = await db.all<{ matchKey: string | null; first: number; count: number }>(
    `SELECT matchKey, min(place) AS first, count(*)::INTEGER AS count FROM ${from.personas} GROUP BY matchKey`,
  );
  const groupOf = new Map(groups.map((group) => [group.matchKey, group]));
  const placeOf = ({ promptId, sourceRow }: Row): number => {
    const { first = -1, count = 0 } = groupOf.get(prompts(sourceRow).matchKey) ?? {};
    return first + drawPersona(job.seed, promptId, count);
  };
  const places = rows.map(placeOf);
  const personas = await lookUp<Persona & { place: number }>(db, from.personas, 'place', places);

  const names = [...templateColumns(job), ...extraColumns(job)];
  return rows.map((row, index) => {
    const { promptId: sourceId, prompt, vars, extras, system, history, tools } = prompts(row.sourceRow);
    const persona = personas(places[index] ?? -1);
    const values = [...vars, ...extras];
    const script = writeScript(scenario, {
      promptId: row.promptId,
      sourceId,
      copy: row.copy,
      prompt,
      profile: profileOf(persona),
      system: system ?? undefined,
      history: history ? parseWithoutNulls<Message[]>(history) : undefined,
      tools: tools ? rowDefinitions(tools, sourceId) : undefined,
      columns: new Map(names.map((name, column) => [name, values[column] ?? prompt])),
    });
    return { ...row, persona, script };
  });
}

/** DuckDB writes an absent field as null. */
export function parseWithoutNulls<Value>(json: string): Value {
  return JSON.parse(json, (_, value: unknown) => value ?? undefined) as Value;
}

/** Reads the rows whose `key` is one of `values`, and returns a function that finds each. */
async function lookUp<Row>(
  db: Database,
  from: string,
  key: keyof Row & string,
  values: number[],
): Promise<(value: number) => Row> {
  const rows = await db.all<Row>(
    `FROM ${from} WHERE ${key} BETWEEN ${Math.min(...values)} AND ${Math.max(...values)}
       AND ${key} IN (SELECT unnest([${values.join(', ')}]::INTEGER[]))`,
  );
  const byKey = new Map(rows.map((row) => [Number(row[key]), row]));
  return (value) => {
    const row = byKey.get(value);
    if (!row) throw new Error(`The plan lacks the row with ${key} ${value}`);
    return row;
  };
}
