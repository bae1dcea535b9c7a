import { mkdir, type FileHandle } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, hasCode } from '../core/errors.ts';
import { isLocked, tryFileLock, withLock } from '../core/storage/folder/lock.ts';
import { DEV_SERVER_HOST } from '../temporal-config/dev-server.ts';
import { serverLocks, stopServerIfUnused } from './dev-server-locks.ts';
import { ensureServerRunning, readServerRecord, runningServer, type ServerPorts } from './dev-server-process.ts';
import { startWatchdog, type Watchdog } from './dev-server-watchdog.ts';

/** How long the server outlives a command that was killed, so that a quick restart finds it still running. */
const GRACE_SECONDS = 30;
const HEALTH_CHECK_INTERVAL_MS = 500;

interface Membership {
  folder: string;
  ports: ServerPorts;
  /** This command's share of the `users` lock. */
  usersLock: FileHandle | undefined;
  watchdog: Watchdog;
}

/**
 * One command's use of a folder's Temporal dev server. The first command to join starts the server, any of them
 * restarts it if it dies, and the last to leave stops it. If that command is killed, its watchdog stops the server.
 */
export class DevServer {
  private readonly leaving = new AbortController();
  private readonly monitoring: Promise<void>;
  private readonly membership: Membership;

  private constructor(membership: Membership, onNotice: (notice: string) => void) {
    this.membership = membership;
    this.monitoring = this.restartWheneverStopped(onNotice);
  }

  static async join(
    folder: string,
    onNotice: (notice: string) => void,
    graceSeconds = GRACE_SECONDS,
  ): Promise<DevServer> {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    const locks = serverLocks(folder);
    // The watchdog comes first, because the command can be killed while the server is still starting.
    const watchdog = await startWatchdog(locks, graceSeconds);
    try {
      return await withLock(locks.control, async () => {
        // If the server died under other commands, they are still waiting for it at its old address.
        const portsInUse = (await isLocked(locks.users)) ? await readServerRecord(folder) : undefined;
        const ports = await ensureServerRunning(folder, portsInUse, onNotice);
        const usersLock = await tryFileLock(locks.users, { shared: true });
        return new DevServer({ folder, ports, usersLock, watchdog }, onNotice);
      });
    } catch (error) {
      watchdog.trigger();
      throw error;
    }
  }

  get address(): string {
    return `${DEV_SERVER_HOST}:${this.membership.ports.port}`;
  }

  get uiUrl(): string {
    return `http://${DEV_SERVER_HOST}:${this.membership.ports.uiPort}`;
  }

  async leave(): Promise<void> {
    const { folder, usersLock, watchdog } = this.membership;
    const locks = serverLocks(folder);
    this.leaving.abort();
    await this.monitoring;
    try {
      await withLock(locks.control, async () => {
        await usersLock?.close();
        await stopServerIfUnused(locks);
      });
      watchdog.dismiss();
    } catch (error) {
      // The watchdog can stop the server even if the folder has been moved or deleted.
      await usersLock?.close();
      watchdog.trigger();
      if (!hasCode(error, 'ENOENT')) throw error;
    }
  }

  private async restartWheneverStopped(onNotice: (notice: string) => void): Promise<void> {
    const { folder, ports } = this.membership;
    while (await sleep(HEALTH_CHECK_INTERVAL_MS, true, { signal: this.leaving.signal }).catch(() => false)) {
      await withLock(serverLocks(folder).control, async () => {
        if (await runningServer(folder)) return;
        onNotice('The Temporal server stopped. Starting it again.');
        await ensureServerRunning(folder, ports, onNotice);
      }).catch((error: unknown) => {
        // A folder that is gone is reported by the run itself.
        if (!hasCode(error, 'ENOENT')) onNotice(messageOf(error));
      });
    }
  }
}
