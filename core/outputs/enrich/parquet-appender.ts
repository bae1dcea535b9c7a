import { open, type FileHandle } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { asyncBufferFromFile, parquetMetadataAsync, type ColumnChunk, type SchemaElement } from 'hyparquet';
import { ByteWriter } from 'hyparquet-writer';
import { writeMetadata } from 'hyparquet-writer/src/metadata.js';

/** The writer depends on an older version of the reader, so it has its own, slightly narrower types. */
type Footer = Parameters<typeof writeMetadata>[1];
type FooterChunk = Footer['row_groups'][number]['columns'][number];

const MAGIC = Buffer.from('PAR1');
/** A Parquet file ends with its footer's length and the magic bytes. */
const TRAILER_BYTES = 8;

/** Joins Parquet files that have the same schema into one, by copying their pages without decoding them. */
export class ParquetAppender {
  private footer?: Footer;
  private size = MAGIC.length;
  private readonly buffer = Buffer.allocUnsafe(1 << 22);
  private readonly output: FileHandle;

  private constructor(output: FileHandle) {
    this.output = output;
  }

  static async with(path: string, fill: (appender: ParquetAppender) => Promise<void>): Promise<void> {
    await using output = await open(path, 'w');
    const appender = new ParquetAppender(output);
    await output.appendFile(MAGIC);
    await fill(appender);
    await appender.finish();
  }

  async append(path: string): Promise<void> {
    const file = await asyncBufferFromFile(path);
    const part = await parquetMetadataAsync(file);
    const end = file.byteLength - TRAILER_BYTES - part.metadata_length;
    await using input = await open(path);
    for (let at = MAGIC.length; at < end;) {
      const { bytesRead } = await input.read(this.buffer, 0, Math.min(this.buffer.length, end - at), at);
      await this.output.appendFile(this.buffer.subarray(0, bytesRead));
      at += bytesRead;
    }

    const shift = BigInt(this.size - MAGIC.length);
    this.size += end - MAGIC.length;
    const schema = part.schema.map(writableElement);
    this.footer ??= { ...part, schema, num_rows: 0n, row_groups: [] };
    // DuckDB marks a column as required when it can prove that it has no nulls, which changes how its pages are laid out.
    if (!isDeepStrictEqual(schema, this.footer.schema))
      throw new Error('The parts of a Parquet file differ in schema.');
    this.footer.num_rows += part.num_rows;
    for (const { num_rows, total_byte_size, columns } of part.row_groups) {
      const moved = columns.map((chunk) => movedChunk(chunk, shift));
      this.footer.row_groups.push({ num_rows, total_byte_size, columns: moved });
    }
  }

  private async finish(): Promise<void> {
    if (!this.footer) throw new Error('A Parquet file needs at least one part, for its schema.');
    const writer = new ByteWriter();
    writeMetadata(writer, this.footer);
    await this.output.appendFile(Buffer.concat([Buffer.from(writer.getBuffer()), MAGIC]));
  }
}

/** The writer does not know the annotation `FILE`. Without it, such a column is read as the plain struct that it is. */
function writableElement({ logical_type: type, ...element }: SchemaElement): Footer['schema'][number] {
  return { ...element, logical_type: type?.type === 'FILE' ? undefined : type };
}

/** Keeps only what a reader needs, so that no optional index can point at the chunk's old place. */
function movedChunk({ meta_data: column }: ColumnChunk, shift: bigint): FooterChunk {
  return {
    file_offset: 0n,
    meta_data: column && {
      type: column.type,
      // The writer does not know this encoding. The list is only a summary: each page names its own.
      encodings: column.encodings.filter((encoding) => encoding !== 'ALP'),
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
