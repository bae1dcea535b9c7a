import type { Job } from '../job/schema.ts';
import { structureOf, textOf } from './cells.ts';
import { findColumn, isIdentifier, isOneOf } from './columns.ts';
import { inColumn, type Field, type RowPlan, type RowShape } from './row-shape.ts';

/** A profile is sent with every persona turn, so each of its lists and details is cut to this length. */
export const MAX_VALUE_LENGTH = 300;

const AGE: Field = { as: 'age', names: ['age'] };
const FACTS: Field[] = [
  { as: 'sex', names: ['sex'] },
  { as: 'occupation', names: ['occupation'] },
  { as: 'education', names: ['education_level', 'education'] },
  { as: 'city', names: ['city'] },
  { as: 'state', names: ['state'] },
];
const LISTS: Field[] = [
  { as: 'hobbies', names: ['hobbies_and_interests_list', 'hobbies', 'interests', 'hobbies_and_interests'] },
  { as: 'skills', names: ['skills_and_expertise_list', 'skills', 'skills_and_expertise'] },
];
const KNOWN_COLUMNS = [AGE, ...FACTS, ...LISTS].flatMap((field) => field.names);
/** A file with one of these is about people, even if no column describes them in words. */
const ATTRIBUTE_COLUMNS = [...KNOWN_COLUMNS, 'gender', 'job', 'profession', 'language', 'country'];
/** Marks Nemotron's files, whose many other columns are long and say much the same as `persona`. */
const NEMOTRON_COLUMN = 'professional_persona';

export function personaShape({ column, match }: Job['personas'], withLists: boolean): RowShape {
  const body = {
    names: [column ?? 'persona'],
    ifMissing: 'Set personas.column to the one that describes each person.',
  };
  const otherHeaderNames = column ? [] : ATTRIBUTE_COLUMNS;
  const matchFields = match.map((name, index) => ({
    as: `match${index}`,
    names: [name],
    ifMissing: 'Correct personas.match, or add the column.',
  }));
  const unread = (field: Field): Field => ({ ...field, names: [] });

  const plan = (header: readonly string[]): RowPlan => {
    const bodyAt = findColumn(header, body.names);
    const others = header.filter((name, at) => at !== bodyAt && !isIdentifier(name));
    if (bodyAt < 0 && others.some((name) => isOneOf(name, otherHeaderNames))) {
      const describe = labelledLines(header, others, Infinity);
      return {
        fields: [
          { as: 'id', names: ['uuid', 'persona_id', 'id'] },
          AGE,
          ...[...FACTS, ...LISTS].map(unread),
          ...matchFields,
        ],
        inputs: { body: others, attributes: others },
        derive: (cells) => [describe(cells), null],
      };
    }
    const isNemotron = header.includes(NEMOTRON_COLUMN);
    const details = isNemotron ? [] : others.filter((name) => !isOneOf(name, KNOWN_COLUMNS));
    const describe = labelledLines(header, details, MAX_VALUE_LENGTH);
    // Without ids, the lists help to tell rows apart, so they cannot be skipped.
    const lists = withLists || findColumn(header, ['uuid']) < 0 ? LISTS : LISTS.map(unread);
    return {
      fields: [{ as: 'id', names: ['uuid'] }, AGE, ...FACTS, ...lists, ...matchFields],
      inputs: { body: header.filter((_, at) => at === bodyAt), details },
      derive: (cells) => [inColumn(header[bodyAt], () => textOf(cells[bodyAt])), describe(cells)],
      deriveInSql: (columns) => {
        const text = columns[bodyAt];
        return text && details.length === 0 ? { when: 'true', values: { body: text.text } } : undefined;
      },
    };
  };
  return { textColumn: column ?? 'persona', body, otherHeaderNames, derived: ['body', 'details'], plan };
}

/** Returns a function that writes a row's cells of `columns` as lines such as `Home town: Leeds`. */
function labelledLines(
  header: readonly string[],
  columns: string[],
  maxLength: number,
): (cells: readonly unknown[]) => string | null {
  const labelled = columns.map((name) => ({
    name,
    at: header.indexOf(name),
    label: name
      .toLowerCase()
      .replaceAll('_', ' ')
      .replace(/^./, (first) => first.toUpperCase()),
  }));
  return (cells) => {
    const lines = labelled.flatMap(({ name, at, label }) => {
      const structure = structureOf(cells[at]);
      const whole = inColumn(name, () =>
        Array.isArray(structure) ? structure.map(textOf).join(', ') : textOf(cells[at]),
      );
      // pandas writes whole numbers with ".0" once one of them is missing.
      const value = whole
        ?.replace(/\s+/g, ' ')
        .trim()
        .replace(/^(\d+)\.0$/, '$1');
      if (!value || /^(nan|null|#?n\/a)$/i.test(value)) return [];
      return `${label}: ${value.length > maxLength ? `${value.slice(0, maxLength)}…` : value}`;
    });
    return lines.join('\n') || null;
  };
}
