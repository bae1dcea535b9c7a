import { InputError } from '../../errors.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import type { Database } from '../../storage/tables/database.ts';
import { Table } from '../../storage/tables/table.ts';
import type { Job } from '../job/schema.ts';
import { excerpt, type Fields } from './columns.ts';
import type { InputContext } from './input-context.ts';
import { isBlank, keyRows, numberRows, refuseRow, trimmed } from './keyed-rows.ts';
import type { Persona } from './profile.ts';
import { readSourceRows, ROWS, type WantedField } from './source-rows.ts';

const FIELDS: Fields<WantedField> = [
  { as: 'body', names: ['persona'], ifMissing: 'Give that name to the column that describes each person.' },
  { as: 'id', names: ['uuid'] },
  { as: 'age', names: ['age'] },
  { as: 'sex', names: ['sex'] },
  { as: 'occupation', names: ['occupation'] },
  { as: 'education', names: ['education_level', 'education'] },
  { as: 'city', names: ['city'] },
  { as: 'state', names: ['state'] },
];
const LISTS: WantedField[] = [
  { as: 'hobbies', names: ['hobbies_and_interests_list', 'hobbies', 'interests', 'hobbies_and_interests'] },
  { as: 'skills', names: ['skills_and_expertise_list', 'skills', 'skills_and_expertise'] },
];

/** A profile is sent with every persona turn, so its lists are kept short. */
const LIST_ITEMS = 5;
const LIST_LENGTH = 300;

const AGE = `try_cast(regexp_extract(${trimmed('age')}, '^(\\d{1,3})([.,]\\d\\d?)?$', 1) AS INTEGER)`;

export interface LoadedPersonas {
  table: Table<Persona>;
  source: SourceRecord;
  count: number;
  tooYoung: number;
}

/**
 * Makes table `personas(ordinal, personaId, persona, age, sex, occupation, education, city, state, hobbies, skills)`
 * of those not known to be under `minAge`, in input order. Without lists, `hobbies` and `skills` are not read.
 */
export async function loadPersonas(
  db: Database,
  options: Job['personas'],
  context: InputContext,
  { withLists = true } = {},
): Promise<LoadedPersonas> {
  const lists = LISTS.map((field) => (withLists ? field : { ...field, names: [] }));
  const rows = await readSourceRows(db, 'personas', options.source, [...FIELDS, ...lists], context);
  const details = ['sex', 'occupation', 'education', 'city', 'state'];
  const { id } = await keyRows(db, rows, 'persona', ['body', ...details]);
  await refuseRow(db, `NOT ${isBlank('age')} AND ${AGE} IS NULL`, 'age', (place, value) => {
    return `The age ${excerpt(value)} in ${rows.where(place)} is not a number of years. Correct it, or leave it empty.`;
  });
  const tooYoung = (await db.connection.run(`DELETE FROM ${ROWS} WHERE ${AGE} < ${options.minAge}`)).rowsChanged;
  const count = await numberRows(
    db,
    'personas',
    `${id} AS personaId, body AS persona, ${AGE} AS age,
     ${details.map((column) => `${trimmed(column)} AS ${column}`).join(', ')},
     ${shortList('hobbies')} AS hobbies, ${shortList('skills')} AS skills, NULL::VARCHAR AS matchKey`,
  );
  if (count > 0) return { table: new Table('personas'), source: rows.record, count, tooYoung };
  throw new InputError(
    tooYoung > 0
      ? `Every persona in "${options.source}" is under ${options.minAge}. Lower personas.minAge, or name another source.`
      : `"${options.source}" holds no personas. Add some, or name another source.`,
  );
}

/** Comma-joined text from a JSON list, a list in Python's notation, or plain text. */
function shortList(column: string): string {
  const cell = trimmed(column);
  const items = `CASE
    WHEN NOT starts_with(${cell}, '[') THEN NULL
    WHEN json_valid(${cell}) THEN from_json(${cell}, '["VARCHAR"]')
    ELSE try_cast(${cell} AS VARCHAR[]) END`;
  const filled = `list_filter(list_transform(${items}, lambda item: trim(item)), lambda item: item <> '')`;
  const joined = `CASE WHEN len(${filled}) = 0 THEN '' ELSE coalesce(array_to_string(${filled}[:${LIST_ITEMS}], ', '), ${cell}) END`;
  return `list_transform([${joined}], lambda whole: CASE
    WHEN length(whole) > ${LIST_LENGTH} THEN regexp_replace(left(whole, ${LIST_LENGTH}), '[\\s,;]+\\S*$', '') || '…'
    ELSE nullif(whole, '') END)[1]`;
}
