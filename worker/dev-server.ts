import { spawn } from 'node:child_process';
import { mkdir, open, readFile, type FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';
import { ColloquyError, messageOf } from '../core/errors.ts';
import { FORMAT, readStored, writeJson } from '../core/storage/folder/durable-file.ts';
import { isLocked, tryFileLock, withLock } from '../core/storage/folder/lock.ts';
import { DEV_SERVER_ENV, devServerArguments } from '../temporal-config/dev-server.ts';
import { temporalBinary } from './temporal-binary.ts';

/** `server.json`. It counts only while `alive.lock` is held, and the server's own process holds that. */
interface ServerRecord {
  format: number;
  pid: number;
  port: number;
  uiPort: number;
}

const HOST = '127.0.0.1';
const START_MS = 60_000;

/**
 * One command's use of a folder's Temporal dev server. The first user starts it, any user restarts it if it dies, and
 * the last stops it. It has its own process group, so Ctrl-C does not reach it while calls are still being recorded.
 */
export class DevServer {
  private readonly leaving = new AbortController();
  private readonly watching: Promise<void>;
  private readonly folder: string;
  private readonly ports: Pick<ServerRecord, 'port' | 'uiPort'>;
  private readonly membership: FileHandle | undefined;
  private readonly onNotice: (notice: string) => void;

  private constructor(
    folder: string,
    ports: Pick<ServerRecord, 'port' | 'uiPort'>,
    membership: FileHandle | undefined,
    onNotice: (notice: string) => void,
  ) {
    this.folder = folder;
    this.ports = ports;
    this.membership = membership;
    this.onNotice = onNotice;
    this.watching = this.keepAlive();
  }

  static async join(folder: string, onNotice: (notice: string) => void): Promise<DevServer> {
    await mkdir(folder, { recursive: true, mode: 0o700 });
    return withLock(join(folder, 'server.lock'), async () => {
      // Commands that lost the server are still waiting for it at its old address.
      const others = (await isLocked(join(folder, 'users.lock'))) ? await readRecord(folder) : undefined;
      const record = await ensureRunning(folder, others, onNotice);
      return new DevServer(folder, record, await tryFileLock(join(folder, 'users.lock'), { shared: true }), onNotice);
    });
  }

  get address(): string {
    return `${HOST}:${this.ports.port}`;
  }

  get uiUrl(): string {
    return `http://${HOST}:${this.ports.uiPort}`;
  }

  async leave(): Promise<void> {
    this.leaving.abort();
    await this.watching;
    await withLock(join(this.folder, 'server.lock'), async () => {
      await this.membership?.close();
      const record = await running(this.folder);
      if (record && !(await isLocked(join(this.folder, 'users.lock')))) await stop(this.folder, record.pid);
    });
  }

  private async keepAlive(): Promise<void> {
    while (await sleep(500, true, { signal: this.leaving.signal }).catch(() => false)) {
      await withLock(join(this.folder, 'server.lock'), async () => {
        if (await running(this.folder)) return;
        this.onNotice('The Temporal server stopped. Starting it again.');
        await ensureRunning(this.folder, this.ports, this.onNotice);
      }).catch((error: unknown) => this.onNotice(messageOf(error)));
    }
  }
}

function readRecord(folder: string): Promise<ServerRecord | undefined> {
  return readStored<ServerRecord>(join(folder, 'server.json'));
}

async function running(folder: string): Promise<ServerRecord | undefined> {
  return (await isLocked(join(folder, 'alive.lock'))) ? readRecord(folder) : undefined;
}

async function ensureRunning(
  folder: string,
  ports: Pick<ServerRecord, 'port' | 'uiPort'> | undefined,
  onNotice: (notice: string) => void,
): Promise<ServerRecord> {
  const log = join(folder, 'server.log');
  // Another program can take a free port before the server binds it, so later tries use random ones.
  for (let attempt = 0; attempt < 3; attempt++) {
    const free = (usual: number): Promise<number> => getPort({ host: HOST, port: attempt === 0 ? usual : undefined });
    const record =
      (await running(folder)) ??
      (await start(
        folder,
        await temporalBinary(onNotice),
        ports ?? { port: await free(7233), uiPort: await free(8233) },
      ));
    if (await becomesReady(folder, record, log)) return record;
  }
  const lastWords = (await readFile(log, 'utf8')).trim().slice(-500);
  throw new ColloquyError(
    `The Temporal server did not start: ${lastWords}\nIf its database is damaged, delete ${folder}: saved conversations are not in it.`,
  );
}

async function start(
  folder: string,
  binary: string,
  { port, uiPort }: Pick<ServerRecord, 'port' | 'uiPort'>,
): Promise<ServerRecord> {
  const alive = await tryFileLock(join(folder, 'alive.lock'));
  if (!alive)
    throw new ColloquyError(
      `A Temporal server that left no address is using ${folder}. End that process, and run again.`,
    );
  const log = await open(join(folder, 'server.log'), 'w');
  try {
    // The lock passes to the server with the descriptor, and the kernel frees it when the server ends.
    const server = spawn(binary, devServerArguments({ database: 'temporal.db', port, uiPort }), {
      cwd: folder,
      env: { ...DEV_SERVER_ENV, ...process.env },
      detached: true,
      stdio: ['ignore', log.fd, log.fd, alive.fd],
    });
    await new Promise((resolve, reject) => server.once('spawn', resolve).once('error', reject));
    server.unref();
    const record = { format: FORMAT, pid: server.pid ?? 0, port, uiPort };
    await writeJson(join(folder, 'server.json'), record).catch((error: unknown) => {
      server.kill('SIGKILL');
      throw error;
    });
    return record;
  } finally {
    await Promise.all([alive.close(), log.close()]);
  }
}

/** Goes by the server's own log: another folder's server might be what answers on the port. */
async function becomesReady(folder: string, { pid, uiPort }: ServerRecord, log: string): Promise<boolean> {
  for (const deadline = Date.now() + START_MS; await running(folder); await sleep(20)) {
    const head = await open(log).then((file) => file.read({ length: 16_000 }).finally(() => file.close()));
    if (head.buffer.includes(`:${uiPort}`) && /UI: +http/.test(head.buffer.toString())) return true;
    if (Date.now() > deadline) await stop(folder, pid);
  }
  return false;
}

async function stop(folder: string, pid: number): Promise<void> {
  // Every acknowledged write is already in SQLite's log, and a polite stop spends seconds draining idle connections.
  process.kill(pid, 'SIGKILL');
  while (await running(folder)) await sleep(10);
}
