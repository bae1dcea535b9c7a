import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import which from 'which';
import { ColloquyError, messageOf } from '../core/errors.ts';
import { replaceFile } from '../core/storage/folder/durable-file.ts';
import { withLock } from '../core/storage/folder/lock.ts';
import { findConda } from './conda.ts';
import { downloadFromCondaForge, downloadRelease, PINNED_TEMPORAL, RELEASE_URL } from './temporal-download.ts';
import { userCachePath } from './user-cache.ts';

/** Where the Temporal CLI is looked for, kept and downloaded from. */
interface Locations {
  searchPath: string | undefined;
  cacheFolder: string;
  releaseUrl: string;
}

/**
 * Returns the path of the Temporal CLI. One on PATH is used if it is new enough. Otherwise the pinned release is used,
 * and is installed into the user's cache folder the first time.
 */
export async function temporalBinary(
  onNotice: (notice: string) => void,
  locations: Locations = { searchPath: process.env.PATH, cacheFolder: userCachePath(), releaseUrl: RELEASE_URL },
): Promise<string> {
  const onPath = await which('temporal', { path: locations.searchPath, nothrow: true });
  if (onPath) {
    const problem = await versionProblem(onPath);
    if (!problem) return onPath;
    onNotice(
      `${onPath} ${problem}. Colloquy needs Temporal CLI ${PINNED_TEMPORAL.cli} (server ${PINNED_TEMPORAL.server}) ` +
        'or later, so it will use its own copy.',
    );
  }

  const cached = join(locations.cacheFolder, `temporal-${PINNED_TEMPORAL.cli}`);
  if (existsSync(cached)) return cached;
  await mkdir(locations.cacheFolder, { recursive: true });
  await withLock(join(locations.cacheFolder, 'install.lock'), async () => {
    if (existsSync(cached)) return;
    onNotice(`Installing Temporal CLI ${PINNED_TEMPORAL.cli} into ${locations.cacheFolder} (once).`);
    await install(cached, locations);
  });
  return cached;
}

/**
 * Compares the version of the built-in server, because the server is what must understand Colloquy's settings, and
 * because some builds, such as conda-forge's, give the CLI's own version as "0.0.0-DEV".
 */
async function versionProblem(binary: string): Promise<string | undefined> {
  const output = await promisify(execFile)(binary, ['--version'], { timeout: 30_000 }).catch(() => undefined);
  const [, cli, server] = /version (\S+) \(server (\d+\.\d+\.\d+)/i.exec(output?.stdout ?? '') ?? [];
  if (!server) return 'does not report a Temporal version';
  const isTooOld = server.localeCompare(PINNED_TEMPORAL.server, 'en', { numeric: true }) < 0;
  return isTooOld ? `is too old: it is version ${cli} (server ${server})` : undefined;
}

async function install(target: string, { searchPath, cacheFolder, releaseUrl }: Locations): Promise<void> {
  const scratch = join(cacheFolder, 'installing');
  const removeScratch = (): Promise<void> => rm(scratch, { recursive: true, force: true });
  // A conda client goes first, because it may be set up with a mirror on a machine that cannot reach GitHub.
  const conda = await findConda(searchPath);
  const downloads = [
    ...(conda ? [() => downloadFromCondaForge(conda, scratch)] : []),
    () => downloadRelease(releaseUrl, scratch),
  ];
  const failures = [];
  // An installation that was killed leaves its files behind.
  await removeScratch();
  for (const download of downloads) {
    try {
      const binary = await download();
      return await replaceFile(target, (draft) => copyFile(binary, draft));
    } catch (error) {
      failures.push(messageOf(error).trim());
    } finally {
      await removeScratch();
    }
  }
  throw new ColloquyError(
    `Cannot install the Temporal CLI.\n${failures.join('\n')}\n` +
      `Put "temporal" ${PINNED_TEMPORAL.cli} or later on PATH (https://docs.temporal.io/cli), ` +
      'or set TEMPORAL_ADDRESS to use a cluster.',
  );
}
