import { InputError } from '../../errors.ts';

/** `Prompt ID`, `promptId` and `prompt_id` are one column. */
export function columnKey(name: string): string {
  return name.toLowerCase().replace(/[\s_-]+/g, '');
}

/** The position in `header` of the first of `names` that it has, or -1. */
export function findColumn(header: readonly string[], names: readonly string[]): number {
  const keys = header.map(columnKey);
  for (const name of names) {
    const matches = header.filter((_, index) => keys[index] === columnKey(name));
    if (matches.length === 1) return keys.indexOf(columnKey(name));
    if (matches.filter((match) => match === name).length === 1) return header.indexOf(name);
    if (matches.length > 1) throw new InputError(`the columns ${excerpts(matches)} have one name. Rename one`);
  }
  return -1;
}

export function isOneOf(column: string | undefined, names: readonly string[]): boolean {
  return column !== undefined && names.some((name) => columnKey(name) === columnKey(column));
}

/** Whether a column only numbers or identifies its rows, as `id`, `ticketId` and pandas' `Unnamed: 0` do. */
export function isIdentifier(column: string): boolean {
  return (
    /^(|#|no\.?|idx|index|unnamed: \d+|__index_level_\d+__)$|(^|[\s_-])(uu)?id$/i.test(column) ||
    /[a-z]I[dD]$/.test(column)
  );
}

export function excerpts(names: Iterable<string>, limit = 40): string {
  const all = [...names];
  const shown = all.slice(0, limit).map((name) => excerpt(name));
  return (shown.join(', ') || '(none)') + (all.length > limit ? ` and ${all.length - limit} more` : '');
}

/** A user's value, quoted and short enough for a message. */
export function excerpt(value: string): string {
  return JSON.stringify(value.length > 60 ? `${value.slice(0, 60).toWellFormed()}…` : value);
}
