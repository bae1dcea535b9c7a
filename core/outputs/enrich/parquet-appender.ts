import { open, type FileHandle } from 'node:fs/promises';
import { asyncBufferFromFile, parquetMetadataAsync, type ColumnChunk, type FileMetaData } from 'hyparquet';
import { ByteWriter } from 'hyparquet-writer';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';

const MAGIC = Buffer.from('PAR1');
/** A footer ends with its length and the magic bytes. */
const TRAILER_BYTES = 8;

/** Makes one Parquet file of several with the same schema, copying their pages without decoding them. */
export class ParquetAppender {
  private footer?: FileMetaData;
  private size = MAGIC.length;
  private readonly buffer = Buffer.allocUnsafe(1 << 22);
  private readonly output: FileHandle;

  private constructor(output: FileHandle) {
    this.output = output;
  }

  static async with(path: string, fill: (appender: ParquetAppender) => Promise<void>): Promise<void> {
    const output = await open(path, 'w');
    try {
      const appender = new ParquetAppender(output);
      await output.appendFile(MAGIC);
      await fill(appender);
      await appender.finish();
    } finally {
      await output.close();
    }
  }

  async append(path: string): Promise<void> {
    const file = await asyncBufferFromFile(path);
    const part = await parquetMetadataAsync(file);
    const end = file.byteLength - TRAILER_BYTES - part.metadata_length;
    const input = await open(path);
    try {
      for (let at = MAGIC.length; at < end;) {
        const { bytesRead } = await input.read(this.buffer, 0, Math.min(this.buffer.length, end - at), at);
        await this.output.appendFile(this.buffer.subarray(0, bytesRead));
        at += bytesRead;
      }
    } finally {
      await input.close();
    }

    const shift = BigInt(this.size - MAGIC.length);
    this.size += end - MAGIC.length;
    this.footer ??= { ...part, num_rows: 0n, row_groups: [] };
    this.footer.num_rows += part.num_rows;
    for (const { num_rows, total_byte_size, columns } of part.row_groups) {
      this.footer.row_groups.push({ num_rows, total_byte_size, columns: columns.map((chunk) => moved(chunk, shift)) });
    }
  }

  private async finish(): Promise<void> {
    if (!this.footer) throw new Error('A Parquet file needs at least one part, for its schema.');
    const writer = new ByteWriter();
    // The writer has its own, older copy of the reader's types, which lacks only logical types that we never write.
    writeMetadata(writer, this.footer as Parameters<typeof writeMetadata>[1]);
    await this.output.appendFile(Buffer.concat([Buffer.from(writer.getBuffer()), MAGIC]));
  }
}

/** Keeps only what a reader needs, so that no optional index can point at its old place. */
function moved({ meta_data: column }: ColumnChunk, shift: bigint): ColumnChunk {
  return {
    file_offset: 0n,
    meta_data: column && {
      type: column.type,
      encodings: column.encodings,
      path_in_schema: column.path_in_schema,
      codec: column.codec,
      num_values: column.num_values,
      total_uncompressed_size: column.total_uncompressed_size,
      total_compressed_size: column.total_compressed_size,
      data_page_offset: column.data_page_offset + shift,
      dictionary_page_offset: column.dictionary_page_offset ? column.dictionary_page_offset + shift : undefined,
    },
  };
}
