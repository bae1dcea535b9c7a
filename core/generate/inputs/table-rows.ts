// What CSV files and spreadsheets share: a header somewhere near the top, and rows that are not data.
import { columnKey } from './columns.ts';
import type { RowShape } from './row-shape.ts';

/** How far down a table its header may be. */
export const MAX_HEADER_ROW = 20;
export const CODE_FENCE = /^```\w*$/;
const TOTALS = /^(grand )?(totals?|sum):?$/i;

export interface HeaderCandidate {
  /** Counted from 1, as a spreadsheet does. */
  row: number;
  cells: string[];
}

export function filledCells({ cells }: HeaderCandidate): number {
  return cells.filter(Boolean).length;
}

/** The header is the first row that names a known column. Later rows have no say, so appending rows changes nothing. */
export function findHeader<T extends HeaderCandidate>(candidates: T[], shape: RowShape): T | undefined {
  const naming = (names: string[]): T[] => {
    const keys = new Set(names.map(columnKey));
    return candidates.filter(({ cells }) => cells.some((cell) => keys.has(columnKey(cell))));
  };
  const withBody = naming(shape.body.names);
  const withOthers = naming(shape.otherHeaderNames ?? []).filter((candidate) => filledCells(candidate) > 1);
  const [first] = withBody;
  if (!first) return withOthers[0];
  if (filledCells(first) > 1) return first;
  // A title above the header may be the bare word "Persona".
  const nextRow = candidates.find(({ row }) => row > first.row)?.row;
  const looksLikeHeader = (other: T): boolean =>
    filledCells(other) > 1 && other.cells.every((cell) => cell.split(' ').length <= 3);
  return [...withBody, ...withOthers].find((other) => other.row === nextRow && looksLikeHeader(other)) ?? first;
}

/** The likeliest header of a table that names no known column. The error message lists its cells. */
export function widestRow(candidates: HeaderCandidate[]): string[] {
  return candidates.toSorted((a, b) => filledCells(b) - filledCells(a))[0]?.cells ?? [];
}

/** False for an empty row, a header that `cat` repeated, the fence around a pasted table, and a row of totals. */
export function isDataRow(cells: string[], header: string[]): boolean {
  const labelAt = cells.findIndex(Boolean);
  const label = cells[labelAt];
  if (label === undefined || header.every((name, index) => name === cells[index])) return false;
  if (CODE_FENCE.test(label)) return cells.slice(labelAt + 1).some(Boolean);
  return !(cells.length > 1 && TOTALS.test(label) && !cells.slice(labelAt + 1).some((cell) => /\p{L}/u.test(cell)));
}
