import { open, type FileHandle } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLock } from 'fs-native-extensions';

// These are the kernel's locks: they end with their process, so `kill -9` leaves nothing stale to time out.

/** Takes the lock if it is free. Closing the handle releases it. */
export async function tryFileLock(path: string, options = { shared: false }): Promise<FileHandle | undefined> {
  const handle = await open(path, 'a+');
  if (tryLock(handle.fd, options)) return handle;
  await handle.close();
  return undefined;
}

export async function isLocked(path: string): Promise<boolean> {
  const handle = await tryFileLock(path);
  await handle?.close();
  return handle === undefined;
}

/** Runs `work` while no other process, and no other call in this one, holds the lock. */
export async function withLock<T>(path: string, work: () => Promise<T>, signal?: AbortSignal): Promise<T> {
  let handle;
  // Polled, because a blocking wait would hold one of the few threads that the holder's own I/O needs.
  while (!(handle = await tryFileLock(path))) await sleep(25, undefined, { signal });
  try {
    return await work();
  } finally {
    await handle.close();
  }
}
