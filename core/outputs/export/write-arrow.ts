import { open } from 'node:fs/promises';
import { AsyncByteQueue, makeBuilder, RecordBatch, RecordBatchStreamWriter, Struct } from 'apache-arrow';
import { UNIFIED_SCHEMA } from '../../combine/schema/unified-schema.ts';

/** Holds the writer's bytes until they are taken. The writer's own queue would grow without limit. */
class ByteCollector extends AsyncByteQueue {
  parts: Uint8Array[] = [];

  override write(part: Uint8Array): void {
    this.parts.push(part);
  }
}

/** Writes rows of the combined schema in Arrow's streaming format, which is what `datasets` keeps on disk. */
export async function writeArrow(chunks: AsyncIterable<object[]>, path: string, signal?: AbortSignal): Promise<void> {
  const builder = makeBuilder({ type: new Struct(UNIFIED_SCHEMA.fields), nullValues: [null] });
  const pending = new ByteCollector();
  const writer = new RecordBatchStreamWriter().reset(pending, UNIFIED_SCHEMA);
  const file = await open(path, 'w');
  const drain = async (): Promise<void> => {
    for (const part of pending.parts.splice(0)) await file.writeFile(part);
  };
  try {
    for await (const rows of chunks) {
      signal?.throwIfAborted();
      for (const row of rows) builder.append(row as never);
      writer.write(new RecordBatch(UNIFIED_SCHEMA, builder.flush()));
      await drain();
    }
    writer.finish();
    await drain();
  } finally {
    await file.close();
  }
}
