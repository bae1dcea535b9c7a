import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, rm } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { ColloquyError, messageOf } from '../core/errors.ts';
import { replaceFile } from '../core/storage/folder/durable-file.ts';
import { withLock } from '../core/storage/folder/lock.ts';

/** The `temporal` program: from PATH, else from a per-user cache that is filled once. */
export async function temporalBinary(onNotice: (notice: string) => void): Promise<string> {
  const onPath = await which('temporal', { nothrow: true });
  if (onPath) return onPath;
  const cache = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'colloquy');
  const cached = join(cache, 'temporal');
  if (existsSync(cached)) return cached;

  await mkdir(cache, { recursive: true });
  return withLock(join(cache, 'install.lock'), async () => {
    if (existsSync(cached)) return cached;
    onNotice(`Installing the Temporal CLI into ${cache} (once).`);
    const scratch = join(cache, 'installing');
    const failures = [];
    for (const fetchInto of [fromCondaForge, fromTemporal]) {
      try {
        const binary = await fetchInto(scratch);
        if (!binary) continue;
        await replaceFile(cached, (draft) => copyFile(binary, draft));
        return cached;
      } catch (error) {
        failures.push(messageOf(error).trim());
      } finally {
        await rm(scratch, { recursive: true, force: true });
      }
    }
    throw new ColloquyError(
      `Cannot install the Temporal CLI: ${failures.join('; ')}\n` +
        'Put "temporal" on PATH (https://docs.temporal.io/cli), or set TEMPORAL_ADDRESS to use a cluster.',
    );
  });
}

async function fromCondaForge(scratch: string): Promise<string | undefined> {
  for (const name of ['micromamba', 'mamba', 'conda']) {
    const conda = await which(name, { nothrow: true });
    if (!conda) continue;
    await promisify(execFile)(conda, [
      'create',
      '-qy',
      '-p',
      scratch,
      '--override-channels',
      '-c',
      'conda-forge',
      'temporalio-cli',
    ]);
    return join(scratch, 'bin', 'temporal');
  }
  return undefined;
}

/** The SDK downloads the CLI only as part of starting a test server. */
async function fromTemporal(scratch: string): Promise<string | undefined> {
  const { TestWorkflowEnvironment } = await import('@temporalio/testing');
  await mkdir(scratch, { recursive: true });
  const server = await TestWorkflowEnvironment.createLocal({
    server: { executable: { type: 'cached-download', downloadDir: scratch } },
  });
  await server.teardown();
  const name = (await readdir(scratch)).find((file) => file.startsWith('temporal'));
  return name && join(scratch, name);
}
