/** A row whose role, winner or layout is not known. */
export interface Problem {
  file: string;
  /** From 1, not counting a header or blank lines. */
  row: number;
  problem: string;
}

/** Where a source's raw rows went: `raw = written + merged + the sum of dropped`. */
export interface Tally {
  raw: number;
  /** Raw rows that began a row of the result. */
  written: number;
  /** Raw rows whose content is in a row that another began. */
  merged: number;
  /** By reason. */
  dropped: Record<string, number>;
  /** Rows of the result. More than `written` where one raw row gives several. */
  rows: number;
  /** The first few. */
  problems: Problem[];
}

export const PROBLEMS_KEPT = 10;

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

export function addTallies(tallies: Tally[]): Tally {
  const total = (field: 'raw' | 'written' | 'merged' | 'rows') => sum(tallies.map((tally) => tally[field]));
  const reasons = [...new Set(tallies.flatMap((tally) => Object.keys(tally.dropped)))].sort();
  return {
    raw: total('raw'),
    written: total('written'),
    merged: total('merged'),
    dropped: Object.fromEntries(reasons.map((reason) => [reason, sum(tallies.map((t) => t.dropped[reason] ?? 0))])),
    rows: total('rows'),
    problems: tallies.flatMap((tally) => tally.problems).slice(0, PROBLEMS_KEPT),
  };
}
