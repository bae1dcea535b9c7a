// Starts a folder's Temporal dev server. Callers of these functions must hold the folder's `control` lock.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { open, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';
import { ColloquyError } from '../core/errors.ts';
import { FORMAT, readStored, writeJson } from '../core/storage/folder/durable-file.ts';
import { isLocked, tryFileLock } from '../core/storage/folder/lock.ts';
import { DEV_SERVER_ENV, DEV_SERVER_HOST, devServerArguments } from '../temporal-config/dev-server.ts';
import { serverLocks, stopServer } from './dev-server-locks.ts';
import { temporalBinary } from './temporal-binary.ts';

export interface ServerPorts {
  port: number;
  uiPort: number;
}

/** The contents of `server.json`. They describe a running server only while its `alive` lock is held. */
interface ServerRecord extends ServerPorts {
  format: number;
  pid: number;
}

const START_TIMEOUT_MS = 60_000;
const MAX_START_ATTEMPTS = 3;

/**
 * The shell becomes the server, with the same process id, only once it has been sent a line. If the command is killed
 * before it has recorded that id, the shell ends instead, so there is never a server that nobody can find.
 */
const START_WHEN_TOLD = 'read -r line && exec "$@"';

export function readServerRecord(folder: string): Promise<ServerRecord | undefined> {
  return readStored<ServerRecord>(join(folder, 'server.json'));
}

export async function runningServer(folder: string): Promise<ServerRecord | undefined> {
  return (await isLocked(serverLocks(folder).alive)) ? readServerRecord(folder) : undefined;
}

/** Returns once the folder's server is ready. If it has to be started, it is given `ports`, or else free ones. */
export async function ensureServerRunning(
  folder: string,
  ports: ServerPorts | undefined,
  onNotice: (notice: string) => void,
): Promise<ServerPorts> {
  const log = join(folder, 'server.log');
  for (let attempt = 0; attempt < MAX_START_ATTEMPTS; attempt++) {
    let record = await runningServer(folder);
    // A server that Colloquy 0.1 started has its process id only in `server.json`, where `stopServer` does not look.
    if (record?.format === 1) await writeFile(serverLocks(folder).alive, `${record.pid}`);
    record ??= await startServer(folder, await temporalBinary(onNotice), ports ?? (await freePorts(attempt)));
    if (await waitUntilReady(folder, record, log)) return record;
  }
  const logTail = (await readFile(log, 'utf8')).trim().slice(-500);
  throw new ColloquyError(
    `The Temporal server did not start: ${logTail}\nIf its database is damaged, delete ${folder}: saved conversations are not in it.`,
  );
}

/** Another program can take a free port before the server binds it, so only the first attempt prefers the usual ones. */
async function freePorts(attempt: number): Promise<ServerPorts> {
  const free = (usual: number): Promise<number> =>
    getPort({ host: DEV_SERVER_HOST, port: attempt === 0 ? usual : undefined });
  return { port: await free(7233), uiPort: await free(8233) };
}

async function startServer(folder: string, binary: string, { port, uiPort }: ServerPorts): Promise<ServerRecord> {
  const alivePath = serverLocks(folder).alive;
  await using alive = await tryFileLock(alivePath);
  if (!alive) {
    throw new ColloquyError(
      `A Temporal server that left no address is using ${folder}. End that process, and run again.`,
    );
  }
  await using log = await open(join(folder, 'server.log'), 'w');
  const command = [binary, ...devServerArguments({ database: 'temporal.db', port, uiPort })];
  const server = spawn('/bin/sh', ['-c', START_WHEN_TOLD, 'sh', ...command], {
    cwd: folder,
    env: { ...DEV_SERVER_ENV, ...process.env },
    // In its own process group, the server is not reached by Ctrl-C while calls are still being recorded.
    detached: true,
    // The server inherits the lock with the descriptor, and the kernel releases it when the server ends.
    stdio: ['pipe', log.fd, log.fd, alive.fd],
  });
  await once(server, 'spawn');
  server.unref();
  // A shell that was killed shows up as a server that did not become ready.
  server.stdin?.on('error', () => {});
  try {
    const record = { format: FORMAT, pid: server.pid ?? 0, port, uiPort };
    await writeFile(alivePath, `${record.pid}`);
    await writeJson(join(folder, 'server.json'), record);
    server.stdin?.write('\n');
    return record;
  } finally {
    server.stdin?.end();
  }
}

/** Reads the server's own log instead of connecting, because another folder's server might answer on the port. */
async function waitUntilReady(folder: string, { uiPort }: ServerPorts, log: string): Promise<boolean> {
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (await runningServer(folder)) {
    await using file = await open(log);
    const head = (await file.read({ length: 16_000 })).buffer.toString();
    if (head.includes(`:${uiPort}`) && /UI: +http/.test(head)) return true;
    if (Date.now() > deadline) break;
    await sleep(20);
  }
  await stopServer(serverLocks(folder));
  return false;
}
