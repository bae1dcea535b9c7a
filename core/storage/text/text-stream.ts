import { createReadStream, readFileSync } from 'node:fs';
import { pipeline } from 'node:stream';
import { createGunzip } from 'node:zlib';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { hasCode, InputError } from '../../errors.ts';
import { formatBytes } from '../../format.ts';

/** A file on this machine that may be gzipped. */
export interface LocalFile {
  path: string;
  /** What messages call the file. */
  label: string;
  bytes: number;
  gzipped: boolean;
}

export interface ReadOptions {
  /** Called while a file downloads, and again while it is read. */
  onProgress?: (progress: { file: string; bytes: number; total: number }) => void;
  signal?: AbortSignal;
}

export interface TextOptions extends ReadOptions {
  /** Called once with the file's encoding, such as `utf-8`. */
  onEncoding?: (encoding: string) => void;
}

/** How much of a file is read at a time. */
export const CHUNK_BYTES = 1 << 18;

/** This is far above any real row. It keeps a file with no line breaks, or an unclosed quote, from filling the memory. */
export const MAX_ROW_LENGTH = 64e6;

/** A file's bytes, unzipped. */
export async function* readBytes(file: LocalFile, { onProgress, signal }: ReadOptions): AsyncGenerator<Buffer> {
  // A stream costs more than a small file does. A size of 0 may only mean that it is unknown, as it is for a pipe.
  if (!file.gzipped && file.bytes > 0 && file.bytes <= CHUNK_BYTES) {
    onProgress?.({ file: file.label, bytes: file.bytes, total: file.bytes });
    yield readFileSync(file.path);
    return;
  }
  const raw = createReadStream(file.path, { highWaterMark: CHUNK_BYTES, signal });
  // A failure of either stream surfaces in the loop.
  const bytes = file.gzipped ? pipeline(raw, createGunzip({ chunkSize: CHUNK_BYTES }), () => {}) : raw;
  for await (const chunk of bytes) {
    onProgress?.({ file: file.label, bytes: raw.bytesRead, total: file.bytes });
    yield chunk as Buffer;
  }
}

/** A file's text, in pieces, with every line break as `\n`. */
export async function* readText(file: LocalFile, options: TextOptions): AsyncGenerator<string> {
  const notText = (): Error => new InputError('it is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, "CSV UTF-8")');
  let decoder;
  let endedInReturn = false;
  try {
    for await (const bytes of readBytes(file, options)) {
      if (!decoder) {
        decoder = new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true });
        options.onEncoding?.(decoder.encoding);
      }
      const piece = decoder.decode(bytes, { stream: true });
      if (piece.includes('\0')) {
        throw new InputError('it holds a NUL character, so it is not UTF-8 text. Remove that, or save it as UTF-8');
      }
      yield (endedInReturn && piece.startsWith('\n') ? piece.slice(1) : piece).replace(/\r\n?/g, '\n');
      endedInReturn = piece.endsWith('\r');
    }
    decoder?.decode();
  } catch (error) {
    throw hasCode(error, 'ERR_ENCODING_INVALID_ENCODED_DATA') ? notText() : error;
  }
}

/** Hands each line that is not blank to `take`, trimmed, with its number. */
export async function eachLine(
  pieces: AsyncIterable<string>,
  take: (line: string, number: number, isIndented: boolean) => void,
): Promise<void> {
  let number = 0;
  let open = '';
  const close = (line: string): void => {
    number += 1;
    const trimmed = line.trim();
    if (trimmed) take(trimmed, number, line[0] !== trimmed[0]);
  };
  for await (const piece of pieces) {
    const lines = piece.split('\n');
    lines[0] = open + lines[0];
    open = lines.pop() ?? '';
    for (const line of lines) close(line);
    if (open.length > MAX_ROW_LENGTH) {
      throw new InputError(
        `line ${number + 1} is over the limit of ${formatBytes(MAX_ROW_LENGTH)}. Put each row on its own line`,
      );
    }
  }
  close(open);
}
