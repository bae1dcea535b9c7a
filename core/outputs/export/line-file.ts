import { closeSync, createReadStream, openSync, readSync } from 'node:fs';

const NEWLINE = 0x0a;
const BATCH_BYTES = 1 << 20;

/** Where each line of a file starts, followed by where the last one ends. Every line must end in a newline. */
export async function lineOffsets(path: string, signal?: AbortSignal): Promise<number[]> {
  const offsets = [0];
  let position = 0;
  for await (const chunk of createReadStream(path, { highWaterMark: BATCH_BYTES, signal }) as AsyncIterable<Buffer>) {
    for (let at = chunk.indexOf(NEWLINE); at >= 0; at = chunk.indexOf(NEWLINE, at + 1)) offsets.push(position + at + 1);
    position += chunk.length;
  }
  return offsets;
}

/** The bytes of a file's lines, in batches, in the order of the line numbers in `order`. */
export function* linesInOrder(path: string, offsets: readonly number[], order: readonly number[]): Generator<Buffer> {
  const file = openSync(path, 'r');
  try {
    let batch = Buffer.alloc(0);
    let used = 0;
    for (const line of order) {
      const start = offsets[line] as number;
      const length = (offsets[line + 1] as number) - start;
      if (used + length > batch.length) {
        if (used > 0) yield batch.subarray(0, used);
        batch = Buffer.allocUnsafe(Math.max(BATCH_BYTES, length));
        used = 0;
      }
      // An asynchronous read of each line would cost several times as much as the read itself.
      if (readSync(file, batch, used, length, start) < length) throw new Error(`${path} changed while it was read.`);
      used += length;
    }
    yield batch.subarray(0, used);
  } finally {
    closeSync(file);
  }
}
