import { InputError } from '../../errors.ts';

/** One value wanted from each row. */
export interface Field {
  /** The columns that may hold it, best first. */
  names: string[];
  /** Whether a list of messages in the column stands for its first user turn. */
  opening?: boolean;
}

/** The first is the one that every row is about. */
export type Fields<T extends Field = Field> = readonly [T, ...T[]];

/** The column that holds whole conversations, which a CSV file can only give as JSON text. */
export const MESSAGES = 'messages';

/** `Prompt ID`, `promptId` and `prompt_id` are one column. */
export function columnKey(name: string): string {
  return name.toLowerCase().replace(/[\s_-]+/g, '');
}

/** Where in `header` the field is; -1 if it is absent. */
export function findColumn(header: readonly string[], field: Field): number {
  const keys = header.map(columnKey);
  for (const name of field.names) {
    const matches = header.filter((_, index) => keys[index] === columnKey(name));
    if (matches.length === 1) return keys.indexOf(columnKey(name));
    if (matches.filter((match) => match === name).length === 1) return header.indexOf(name);
    if (matches.length > 1) throw new InputError(`the columns ${excerpts(matches)} have one name. Rename one`);
  }
  return -1;
}

export function excerpts(names: Iterable<string>): string {
  const shown = [...names].slice(0, 40).map((name) => excerpt(name));
  return shown.length > 0 ? shown.join(', ') : '(none)';
}

/** A user's value, quoted and short enough for a message. */
export function excerpt(value: string): string {
  return JSON.stringify(value.length > 60 ? `${value.slice(0, 60).toWellFormed()}…` : value);
}
