import { buffer } from 'node:stream/consumers';
import { excerpt, excerpts } from './columns.ts';
import type { RowSink } from './row-sink.ts';
import { filledCells, findHeader, isDataRow, MAX_HEADER_ROW, widestRow } from './table-rows.ts';

/** Reads the first sheet of a workbook that has a header with a known column. */
export async function readExcel(bytes: AsyncIterable<Uint8Array>, sink: RowSink): Promise<void> {
  const { default: readWorkbook } = await import('read-excel-file/node');
  const sheets = (await readWorkbook(await buffer(bytes))).map(({ sheet: name, data }, index) => {
    const top = data.slice(0, MAX_HEADER_ROW).map((cells, at) => ({ row: at + 1, cells: cells.map(cellText) }));
    const candidates = top.filter((candidate) => filledCells(candidate) > 0);
    return { name, index, data, candidates, header: findHeader(candidates, sink.shape) };
  });
  const chosen = sheets.find((sheet) => sheet.header);
  if (!chosen?.header) {
    sink.setHeader(widestRow(sheets.flatMap((sheet) => sheet.candidates)));
    return;
  }
  const { header } = chosen;
  Object.assign(sink.layout, { sheet: chosen.index, headerRow: header.row });
  sink.setHeader(header.cells);
  for (const [index, values] of chosen.data.entries()) {
    const cells = values.map(cellText);
    if (index >= header.row && isDataRow(cells, header.cells)) sink.addCells(cells, index + 1);
  }
  const others = sheets.filter((sheet) => sheet !== chosen && sheet.candidates.length > 0).map((sheet) => sheet.name);
  if (others.length > 0) {
    sink.notes.push(
      `is read from its sheet ${excerpt(chosen.name)} only. To use ${excerpts(others, 5)}, save each as its own file.`,
    );
  }
}

function cellText(cell: unknown): string {
  if (cell instanceof Date) return cell.toISOString().replace(/(T00:00:00)?\.\d+Z$/, '');
  if (typeof cell === 'string') return cell.replace(/\r\n?/g, '\n').trim();
  return cell === null || cell === undefined ? '' : JSON.stringify(cell);
}
