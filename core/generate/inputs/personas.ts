import { InputError } from '../../errors.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';
import { NEMOTRON, type Job } from '../job/schema.ts';
import { excerpt, excerpts, isOneOf } from './columns.ts';
import type { InputContext } from './input-context.ts';
import { deleteRows, keyRows, numberRows, refuseRow } from './keyed-rows.ts';
import { MAX_VALUE_LENGTH, personaShape } from './persona-shape.ts';
import type { Persona } from './profile.ts';
import type { FileReading, Reading } from './reading.ts';
import { readSourceRows, type SourceRows } from './source-rows.ts';
import { isBlank, matchKeyOf, trimmed } from './sql-text.ts';

const FACTS = ['sex', 'occupation', 'education', 'city', 'state'];
const MAX_LIST_ITEMS = 5;

/** Reads `45`, `45.0`, `45,5`, `4.5E+01` and `45 years`. A range such as `45-54` or `65+` gives its lowest age. */
const AGE_PATTERN = String.raw`(?i)^(\d[.,]\d+e\+?0*[0-2]|\d{1,3}(?:[.,]\d\d?|[.,]0+)?)\s*(?:\+|[-–]\s*\d{1,3})?\s*(?:years?(?: old)?|yrs?)?$`;
const AGE_TEXT = `translate(${trimmed('age')}, '０１２３４５６７８９', '0123456789')`;
const AGE = `floor(try_cast(replace(regexp_extract(${AGE_TEXT}, '${AGE_PATTERN}', 1), ',', '.') AS DOUBLE))::INTEGER`;
/** What people, spreadsheets, pandas and R write for a value that they do not have. */
const MISSING = String.raw`(?i)#?n/?a|n\.a\.|<na>|nan|none|null|nil|unknown|\\N|[-–—?.]+`;

/** A description may be a list of sentences, as in PersonaChat, or an object of attributes. */
const DESCRIPTION = `coalesce(CASE
  WHEN prefix(body, '["') AND json_valid(body) THEN array_to_string(from_json(body, '["VARCHAR"]'), ' ')
  WHEN prefix(body, '[''') AND suffix(body, ']') THEN array_to_string(try_cast(body AS VARCHAR[]), ' ')
  WHEN prefix(body, '{"') AND json_valid(body) THEN array_to_string(list_transform(
    map_entries(from_json(body, '"MAP(VARCHAR, VARCHAR)"')), lambda entry: entry.key || ': ' || entry.value), chr(10))
  END, body)`;

export interface LoadedPersonas {
  table: Table<Persona>;
  source: SourceRecord;
  reading: Reading;
  notes: string[];
  count: number;
  tooYoung: number;
}

/**
 * Reads the personas that are not known to be under `minAge`, in input order. A caller that has no use for `hobbies`
 * and `skills` can save time with `withLists: false`.
 */
export async function loadPersonas(
  db: Database,
  options: Job['personas'],
  context: InputContext,
  { withLists = true } = {},
): Promise<LoadedPersonas> {
  const { source, minAge, match } = options;
  const read = (column?: string): Promise<SourceRows> =>
    readSourceRows(db, { name: 'personas', spec: source }, personaShape({ ...options, column }, withLists), context);
  let rows = await read(options.column);
  // If some JSON rows have a description, a row without one is blank, and not a persona of attributes alone.
  const isMixed = ({ columns }: FileReading): boolean =>
    Boolean(columns.attributes && columns.body?.some((name) => isOneOf(name, ['persona'])));
  if (rows.readings.some(isMixed)) rows = await read('persona');
  const attributes = ['age', ...FACTS, 'hobbies', 'skills'].map(trimmed);
  const { id } = await keyRows(db, rows, {
    noun: 'persona',
    text: 'body',
    idText: 'body',
    // Rows with one id and one text are the same person.
    request: rows.columnsFor('id').length > 0 ? [] : ['body', ...attributes, 'details', matchKeyOf(match)],
    sent: ['body', ...FACTS, 'details'],
  });
  const isBadAge = `NOT ${isBlank('age')} AND ${AGE} IS NULL AND NOT regexp_full_match(${trimmed('age')}, '${MISSING}')`;
  await refuseRow(db, rows, isBadAge, 'age', (where, value) => {
    return `The age ${excerpt(value)} in ${where} is not a number of years. Correct it, or leave it empty.`;
  });
  const tooYoung = await deleteRows(db, rows, `${AGE} < ${minAge}`);
  const { table, count } = await numberRows<Persona>(
    db,
    rows,
    'personas',
    `${id} AS personaId, ${DESCRIPTION} AS persona, ${AGE} AS age,
     ${FACTS.map((column) => `${trimmed(column)} AS ${column}`).join(', ')},
     ${shortList('hobbies')} AS hobbies, ${shortList('skills')} AS skills, details, ${matchKeyOf(match)} AS matchKey`,
  );
  if (count === 0) {
    throw new InputError(
      tooYoung > 0
        ? `Every persona in "${source}" is under ${minAge}. Lower personas.minAge, or name another source.`
        : `"${source}" holds no personas. Add some, or name another source.`,
    );
  }
  const notes = source === NEMOTRON ? [] : personaNotes(rows);
  return { table, source: rows.record, reading: { files: rows.readings }, notes, count, tooYoung };
}

function personaNotes(rows: SourceRows): string[] {
  const notes = [...rows.notes];
  const details = rows.columnsFor('details');
  if (details.length > 0) {
    notes.push(
      `Each persona's profile includes its ${excerpts(details, 8)}, up to ${MAX_VALUE_LENGTH} characters of each.`,
    );
  }
  if (rows.columnsFor('attributes').length > 0) {
    notes.push(
      `The personas have no column "persona", so each is described by its ${excerpts(rows.columnsFor('attributes'), 8)}. If a column holds a description, set personas.column.`,
    );
  }
  if (rows.unusedColumns.length > 0)
    notes.push(`These columns of the personas are not used: ${excerpts(rows.unusedColumns, 8)}.`);
  return notes;
}

/** Comma-joined text from a JSON list, a list in Python's notation, or plain text. */
function shortList(column: string): string {
  const cell = trimmed(column);
  const items = `CASE
    WHEN NOT starts_with(${cell}, '[') THEN NULL
    WHEN json_valid(${cell}) THEN from_json(${cell}, '["VARCHAR"]')
    ELSE try_cast(${cell} AS VARCHAR[]) END`;
  const filled = `list_filter(list_transform(${items}, lambda item: trim(item)), lambda item: item <> '')`;
  const joined = `CASE WHEN len(${filled}) = 0 THEN '' ELSE coalesce(array_to_string(${filled}[:${MAX_LIST_ITEMS}], ', '), ${cell}) END`;
  return `list_transform([${joined}], lambda whole: CASE
    WHEN length(whole) > ${MAX_VALUE_LENGTH} THEN regexp_replace(left(whole, ${MAX_VALUE_LENGTH}), '[\\s,;]+\\S*$', '') || '…'
    ELSE nullif(whole, '') END)[1]`;
}
