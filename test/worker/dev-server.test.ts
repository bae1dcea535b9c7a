import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, linkSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isLocked, tryFileLock } from '../../core/storage/folder/lock.ts';
import { isTemporalAt } from '../../worker/cluster.ts';
import { serverLocks, stopServer } from '../../worker/dev-server-locks.ts';
import { ensureServerRunning } from '../../worker/dev-server-process.ts';
import { DevServer } from '../../worker/dev-server.ts';
import { until } from '../support/project.ts';
import { scratch } from '../support/scratch.ts';

const USER_PROGRAM = `
  import { DevServer } from ${JSON.stringify(import.meta.resolve('../../worker/dev-server.ts'))};
  console.log((await DevServer.join(process.argv[1], () => {}, Number(process.argv[2]))).address);`;

const startUser = (folder, graceSeconds = 0) =>
  spawn(process.execPath, ['--input-type=module', '-e', USER_PROGRAM, folder, `${graceSeconds}`], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });

/** Starts a process that uses the folder's server until it is killed. */
async function joinedUser(folder, graceSeconds = 0) {
  const user = startUser(folder, graceSeconds);
  const [line] = await once(user.stdout, 'data');
  return { address: `${line}`.trim(), kill: () => kill(user) };
}

async function kill(child) {
  child.kill('SIGKILL');
  await once(child, 'exit');
}

const readRecord = (folder) => JSON.parse(readFileSync(join(folder, 'server.json'), 'utf8'));
const isRunning = (folder) => isLocked(serverLocks(folder).alive);
const untilStopped = (folder) => until(async () => !(await isRunning(folder)), 'the server to stop');

describe("a folder's Temporal dev server", () => {
  it('runs while any user is left, and stops by itself after the last one is killed', async () => {
    const folder = scratch();
    const [first, second] = await Promise.all([joinedUser(folder), joinedUser(folder)]);
    const { pid } = readRecord(folder);
    try {
      assert.equal(first.address, second.address);
      await first.kill();
      // Gives the first user's watchdog time to act.
      await sleep(1500);
      assert.equal(await isRunning(folder), true);
      assert.equal(readRecord(folder).pid, pid);
    } finally {
      await second.kill();
    }
    await untilStopped(folder);
  });

  it('is found again by a quick restart, and stops when that command leaves', async () => {
    const folder = scratch();
    await (await joinedUser(folder, 30)).kill();
    const { pid } = readRecord(folder);
    const server = await DevServer.join(folder, () => {});
    const joinedPid = readRecord(folder).pid;
    await server.leave();
    assert.equal(joinedPid, pid);
    assert.equal(await isRunning(folder), false);
  });

  it('stops if its user is killed while it is starting, and the folder is then moved', async () => {
    const parent = scratch();
    const [folder, moved] = [join(parent, 'before'), join(parent, 'after')];
    const user = startUser(folder, 1);
    await until(() => existsSync(join(folder, 'temporal.db')), 'the database');
    await kill(user);
    renameSync(folder, moved);
    await untilStopped(moved);
  });

  it('stops after its user is killed and the folder is deleted', async () => {
    const folder = scratch();
    const user = await joinedUser(folder, 1);
    // A second name for the lock file shows whether the server still holds it.
    const witness = join(scratch(), 'alive.lock');
    linkSync(serverLocks(folder).alive, witness);
    await user.kill();
    rmSync(folder, { recursive: true });
    await until(async () => !(await isLocked(witness)), 'the server to stop');
  });

  it('is joined and then stopped if Colloquy 0.1 left it running', async () => {
    const folder = scratch();
    const { port } = await ensureServerRunning(folder, undefined, () => {});
    writeFileSync(serverLocks(folder).alive, '');
    writeFileSync(join(folder, 'server.json'), JSON.stringify({ ...readRecord(folder), format: 1 }));
    const server = await DevServer.join(folder, () => {});
    const answered = await until(() => isTemporalAt(server.address)).finally(() => server.leave());
    assert.equal(answered && server.address, `127.0.0.1:${port}`);
    assert.equal(await isRunning(folder), false);
  });

  it('never signals a process that only has the id which the server once had', async () => {
    const bystander = spawn('sleep', ['60'], { detached: true });
    const locks = serverLocks(scratch({ 'alive.lock': `${bystander.pid}` }));
    await stopServer(locks);
    if (process.platform === 'linux') {
      // This is what a server in another container looks like: the lock is held, but not by the process with that id.
      await using _held = await tryFileLock(locks.alive);
      await stopServer(locks);
    }
    bystander.kill('SIGTERM');
    assert.deepEqual(await once(bystander, 'exit'), [null, 'SIGTERM']);
  });
});
