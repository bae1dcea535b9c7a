import { randomUUID } from 'node:crypto';
import { mkdir, readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isLocked, tryFileLock } from '../folder/lock.ts';

const NAME = /^colloquy-spill\.[\da-f-]+$/;

/**
 * A folder under `parent` for work that outgrows memory. It holds source text, so only its owner can read it, and the
 * ones that killed processes left are removed first. A lock beside each folder shows whether it is still in use.
 */
export async function createSpillFolder(parent: string): Promise<{ path: string } & AsyncDisposable> {
  for (const name of await readdir(parent)) {
    if (!NAME.test(name)) continue;
    // Another user's folder can be neither locked nor removed.
    const isAbandoned = !(await isLocked(join(parent, `${name}.lock`)).catch(() => true));
    if (isAbandoned) await remove(join(parent, name)).catch(() => {});
  }
  const path = join(parent, `colloquy-spill.${randomUUID()}`);
  const lock = await tryFileLock(`${path}.lock`);
  await mkdir(path, { mode: 0o700 });
  return { path, [Symbol.asyncDispose]: () => remove(path).finally(() => lock?.close()) };
}

async function remove(path: string): Promise<void> {
  await rm(path, { recursive: true, force: true });
  await rm(`${path}.lock`, { force: true });
}
