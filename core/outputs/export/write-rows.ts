import type { Database } from '../../storage/tables/database.ts';
import { text } from '../../storage/tables/sql.ts';
import type { Container, ExportFormat } from './formats.ts';
import { PART_SPAN, type Part } from './parts.ts';

const ROW_GROUP_BYTES = 32e6;

/** Writes one side of table `chosen`, in the order of `parts` and of their rows. Returns the number of rows. */
export async function writeRows(
  db: Database,
  parts: readonly Part[],
  {
    format,
    container,
    held,
    path,
    signal,
  }: { format: ExportFormat; container: Container; held: boolean; path: string; signal?: AbortSignal },
): Promise<number> {
  const side = `FROM chosen WHERE held = ${held}`;
  const counts = await db.all<{ part: number; rows: number; last: number; bytes: number }>(`
    SELECT (place // ${PART_SPAN})::INTEGER AS part, count(*)::DOUBLE AS rows, max(place % ${PART_SPAN})::DOUBLE AS last,
      avg(bytes) AS bytes ${side} GROUP BY part`);
  // A join would lose the order, and sorting gigabytes of text to regain it is slow. A filter on a bit mask keeps it.
  const selects = [];
  for (const [index, part] of parts.entries()) {
    const last = counts.find((count) => count.part === index)?.last;
    let wanted = 'false';
    if (last !== undefined) {
      const { mask } = await db.one<{
        mask: string;
      }>(`SELECT hex(bitstring_agg(place % ${PART_SPAN}, 0, ${last + 1})::BLOB) AS mask
        ${side} AND place // ${PART_SPAN} = ${index}`);
      // The cast to bytes pads in front.
      wanted = `get_bit(unhex('${mask}')::BIT, (least(_row, ${last + 1}) + ${4 * mask.length - last - 2})::INTEGER) = 1`;
    }
    selects.push(`SELECT ${format.columns} FROM (${format.prepare(`FROM (${part.rows}) WHERE ${wanted}`)})`);
  }
  const query = selects.join(' UNION ALL BY NAME ');

  if (container === '.arrow') {
    const { writeArrow } = await import('./write-arrow.ts');
    await writeArrow(db.chunks(query), path, signal);
  } else {
    const groupRows = Math.ceil(ROW_GROUP_BYTES / Math.max(300, ...counts.map(({ bytes }) => bytes)));
    const options = {
      '.jsonl': 'FORMAT json',
      '.jsonl.gz': 'FORMAT json, COMPRESSION gzip',
      '.parquet': `FORMAT parquet, COMPRESSION snappy, ROW_GROUP_SIZE ${groupRows}`,
    };
    await db.run(`COPY (${query}) TO ${text(path)} (${options[container]})`);
  }
  return counts.reduce((sum, { rows }) => sum + rows, 0);
}
