import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { readBytes, readText } from '../../storage/text/text-stream.ts';
import type { RawFile, Reading } from './piece.ts';

/** The file itself or, if it is UTF-16 as PowerShell and Excel write, a copy in the UTF-8 that DuckDB reads. */
export async function asUtf8(file: RawFile, { scratch, signal }: Reading): Promise<RawFile> {
  const local = { path: file.localPath, label: file.path, bytes: file.bytes, gzipped: false };
  for await (const start of readBytes(local, { signal })) {
    if (!getBOMEncoding(start)?.startsWith('utf-16')) break;
    const localPath = join(scratch, randomUUID());
    await writeFile(localPath, readText(local, { signal }));
    return { ...file, localPath };
  }
  return file;
}
