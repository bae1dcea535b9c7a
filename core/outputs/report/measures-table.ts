import { formatCount } from '../../format.ts';
import { qualityRows, type QualityTotals } from '../../generate/quality/screen-conversations.ts';

/** One dataset's column in the table of quality measures. */
export interface MeasureColumn {
  name: string;
  rows: [label: string, value: string][];
}

export function measureRows(totals: QualityTotals): MeasureColumn['rows'] {
  return [['Conversations measured', formatCount(totals.conversations)], ...qualityRows(totals)];
}

/** A header, then one row for each of our own measures, with a column for each dataset. */
export function measuresTable(own: MeasureColumn, others: readonly MeasureColumn[]): string[][] {
  const columns = [own, ...others];
  return [
    ['Measure', ...columns.map(({ name }) => name)],
    ...own.rows.map(([label]) => [label, ...columns.map(({ rows }) => new Map(rows).get(label) ?? 'n/a')]),
  ];
}
