import type { RowSink } from './row-sink.ts';

export async function readArrow(bytes: AsyncIterable<Uint8Array>, sink: RowSink): Promise<void> {
  const { RecordBatchReader } = await import('apache-arrow');
  let row = 0;
  for await (const batch of await RecordBatchReader.from(bytes)) {
    const header = batch.schema.fields.map((field) => field.name);
    const wanted = sink.setHeader(header);
    const columns = header.map((_, place) => (wanted.includes(place) ? batch.getChildAt(place) : null));
    for (let index = 0; index < batch.numRows; index++) {
      sink.addCells(
        columns.map((column): unknown => column?.get(index)),
        ++row,
      );
    }
  }
}
