import { existsSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode } from '../core/errors.ts';
import { isLocked } from '../core/storage/folder/lock.ts';

/** The paths of the lock files through which commands share one dev server. */
export interface ServerLocks {
  /** Held by whoever is starting, joining or stopping the server. */
  control: string;
  /** Every command that is using the server holds a shared lock on this. */
  users: string;
  /** Held by the server's own process for as long as it lives. The file contains that process's id. */
  alive: string;
}

/** The server inherits its hold on `alive` as this file descriptor, the first after stderr. */
const ALIVE_DESCRIPTOR = 3;

export function serverLocks(folder: string): ServerLocks {
  return { control: join(folder, 'server.lock'), users: join(folder, 'users.lock'), alive: join(folder, 'alive.lock') };
}

/** The caller must hold the `control` lock. */
export async function stopServerIfUnused(locks: ServerLocks): Promise<void> {
  if (!(await isLocked(locks.users))) await stopServer(locks);
}

/** Ends the server, if it is running, and waits until it is gone. The caller must hold the `control` lock. */
export async function stopServer(locks: ServerLocks): Promise<void> {
  // The id of a server that has ended may belong to another program by now.
  if (!(await isLocked(locks.alive))) return;
  const pid = Number(await readFile(locks.alive, 'utf8'));
  if (!(await isServerProcess(pid, locks))) return;
  try {
    // Every write that the server acknowledged is already in SQLite's log, and a graceful shutdown would spend seconds
    // on idle connections. The whole process group is ended, in case `temporal` is a wrapper script.
    process.kill(-pid, 'SIGKILL');
  } catch (error) {
    if (hasCode(error, 'ESRCH')) return;
    throw error;
  }
  while (await isLocked(locks.alive)) await sleep(10);
}

/** On Linux, the lock's holder can be in another container, and its id then means a different process here. */
async function isServerProcess(pid: number, locks: ServerLocks): Promise<boolean> {
  if (!(pid > 1)) return false;
  if (!existsSync('/proc/self/fd')) return true;
  const held = await stat(`/proc/${pid}/fd/${ALIVE_DESCRIPTOR}`).catch(() => undefined);
  const alive = await stat(locks.alive);
  return held?.ino === alive.ino && held.dev === alive.dev;
}
