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
  /** What was left out of raw rows that were otherwise kept, such as a later turn or an unreadable time, by reason. */
  droppedParts?: Record<string, number>;
  /** Rows of the result. More than `written` where one raw row gives several. */
  rows: number;
  /** The first few. */
  problems: Problem[];
}

export const MAX_PROBLEMS = 10;

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

function addCounts(all: Record<string, number>[]): Record<string, number> {
  const reasons = [...new Set(all.flatMap((counts) => Object.keys(counts)))].sort();
  return Object.fromEntries(reasons.map((reason) => [reason, sum(all.map((counts) => counts[reason] ?? 0))]));
}

export function addTallies(tallies: Tally[]): Tally {
  const total = (field: 'raw' | 'written' | 'merged' | 'rows') => sum(tallies.map((tally) => tally[field]));
  const droppedParts = addCounts(tallies.map((tally) => tally.droppedParts ?? {}));
  return {
    raw: total('raw'),
    written: total('written'),
    merged: total('merged'),
    dropped: addCounts(tallies.map((tally) => tally.dropped)),
    ...(Object.keys(droppedParts).length > 0 && { droppedParts }),
    rows: total('rows'),
    problems: tallies.flatMap((tally) => tally.problems).slice(0, MAX_PROBLEMS),
  };
}
