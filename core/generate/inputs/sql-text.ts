// SQL expressions over the text columns of a source's rows.

const SPACE = String.raw`[\s\p{Z}\x{0b}\x{200b}\x{feff}]`;
const PADDING = [' ', '\t', '\n', '\r', '\u00a0'];

export function isBlank(cell: string): string {
  return `regexp_full_match(coalesce(${cell}, ''), '${SPACE}*')`;
}

/** A cell without the space around it, or null if nothing is left. */
export function trimmed(cell: string): string {
  // A `trim` of several characters is slow, and few cells need it.
  const isPadded = PADDING.map((space) => `prefix(${cell}, '${space}') OR suffix(${cell}, '${space}')`).join(' OR ');
  return `nullif(CASE WHEN ${isPadded} THEN trim(${cell}, '${PADDING.join('')}') ELSE ${cell} END, '')`;
}

/** Joins values with a control character that no text uses, so that different lists never give one result. */
export function joined(values: string[]): string {
  return `concat_ws(chr(31), ${values.map((value) => `coalesce(${value}, '')`).join(', ')})`;
}

/** The value on which a prompt and a persona must agree, from the columns `match0`, `match1` and so on. */
export function matchKeyOf(match: string[]): string {
  if (match.length === 0) return 'NULL::VARCHAR';
  return joined(match.map((_, index) => `lower(nfc_normalize(${trimmed(`match${index}`)}))`));
}
