import { NestedCell, textOf } from './cells.ts';
import type { RowSink } from './row-sink.ts';

export async function readArrow(bytes: AsyncIterable<Uint8Array>, sink: RowSink): Promise<void> {
  const { RecordBatchReader } = await import('apache-arrow');
  let row = 0;
  for await (const batch of await RecordBatchReader.from(bytes)) {
    const { header } = sink.setHeader(batch.schema.fields.map((field) => field.name));
    const columns = header.map((name, position) => (sink.uses(name) ? batch.getChildAt(position) : null));
    for (let index = 0; index < batch.numRows; index++) {
      sink.addCells(
        columns.map((column) => cellOf(column?.get(index))),
        ++row,
      );
    }
  }
}

function cellOf(value: unknown): unknown {
  if (value instanceof Uint8Array) return new TextDecoder().decode(value);
  return typeof value === 'object' && value !== null ? new NestedCell(textOf(value) ?? 'null') : value;
}
