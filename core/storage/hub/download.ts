import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { mkdir, open, rename, rm, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { withLock } from '../folder/lock.ts';
import { get, overNetwork, persist, TransferError, type Remote } from './http.ts';

export interface Download {
  url: string;
  bytes: number;
  /** A SHA-256 of the content, or the 40-digit id that git gives it. */
  checksum: string;
  /** Appears only once it is whole and verified. */
  to: string;
  lock: string;
  onBytes?: (bytes: number) => void;
}

export async function sizeOf(path: string): Promise<number | undefined> {
  return (await stat(path).catch(() => undefined))?.size;
}

/** Fetches a file unless it is there, resuming what a broken connection or a killed process left. */
export async function download(file: Download, remote: Remote): Promise<void> {
  const isThere = async () => (await sizeOf(file.to)) === file.bytes;
  if (await isThere()) return;
  for (const path of [file.to, file.lock]) await mkdir(dirname(path), { recursive: true });
  // Python's lock does not exclude ours, so sharing its `.incomplete` file could mix two downloads.
  const partial = `${file.to}.colloquy.incomplete`;
  let reached = 0;
  const attempt = async () => {
    if (await isThere()) return;
    await fill(partial, file, remote, (bytes) => file.onBytes?.((reached = bytes)));
    if ((await checksumOf(partial, file)) === file.checksum) return rename(partial, file.to);
    await rm(partial);
    throw new TransferError(`${file.url} does not match its checksum. Check any proxy or mirror, and run again.`);
  };
  await withLock(file.lock, () => persist(remote, attempt, () => reached), remote.signal);
}

async function fill(partial: string, file: Download, remote: Remote, onBytes: (bytes: number) => void): Promise<void> {
  const handle = await open(partial, 'a');
  try {
    let { size } = await handle.stat();
    if (size < file.bytes) {
      const range = size > 0 ? { range: `bytes=${size}-` } : undefined;
      const response = await get(file.url, remote, { 'accept-encoding': 'identity', ...range });
      if (response.status !== 206) await handle.truncate((size = 0));
      const reader = (response.body as ReadableStream<Uint8Array> | null)?.getReader();
      try {
        while (reader && size <= file.bytes) {
          const { value } = await overNetwork(file.url, remote, () => reader.read());
          if (!value) break;
          await handle.appendFile(value);
          onBytes((size += value.length));
        }
      } finally {
        await reader?.cancel().catch(() => undefined);
      }
    }
    if (size < file.bytes) throw new TransferError(`${file.url} ended early. Check the network and run again.`);
    await handle.sync();
  } finally {
    await handle.close();
  }
}

export async function checksumOf(
  path: string,
  { checksum, bytes }: Pick<Download, 'checksum' | 'bytes'>,
): Promise<string> {
  const hash = checksum.length === 64 ? createHash('sha256') : createHash('sha1').update(`blob ${bytes}\0`);
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) hash.update(chunk as Buffer);
  return hash.digest('hex');
}
