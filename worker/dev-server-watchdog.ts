// Stops a dev server whose last user was killed, and so could not stop it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { open } from 'node:fs/promises';
import type { Socket } from 'node:net';
import { extname, join } from 'node:path';
import type { ServerLocks } from './dev-server-locks.ts';

/**
 * While the command runs, the watchdog is only a shell that waits on a pipe. A line on the pipe dismisses it. If the
 * pipe closes without one, the command has died, and the shell runs `STOP_PROGRAM` after the grace period.
 */
const WATCHDOG_SCRIPT = 'read -r line && exit; sleep "$1"; exec "$2" "$3"';

const STOP_PROGRAM = join(import.meta.dirname, `stop-abandoned-server${extname(import.meta.filename)}`);

export interface Watchdog {
  /** Ends the watchdog, because the command has left the server in good order. */
  dismiss(): void;
  /** Makes the watchdog act as if the command had died. */
  trigger(): void;
}

export async function startWatchdog(locks: ServerLocks, graceSeconds: number): Promise<Watchdog> {
  await using control = await open(locks.control, 'a+');
  await using users = await open(locks.users, 'a+');
  await using alive = await open(locks.alive, 'a+');
  const args = [`${graceSeconds}`, process.execPath, STOP_PROGRAM];
  const shell = spawn('/bin/sh', ['-c', WATCHDOG_SCRIPT, 'colloquy-watchdog', ...args], {
    cwd: '/',
    env: { PATH: process.env.PATH },
    // In its own session, it survives Ctrl-C, a closed terminal and a signal to the command's process group.
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore', control.fd, users.fd, alive.fd],
  });
  await once(shell, 'spawn');
  const pipe = shell.stdin as Socket;
  // Writing fails only if the shell has already been killed, and then there is nothing to dismiss.
  pipe.on('error', () => {});
  pipe.unref();
  shell.unref();
  return { dismiss: () => pipe.end('\n'), trigger: () => pipe.destroy() };
}
