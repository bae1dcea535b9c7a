import { lstat, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { CATALOG } from '../../combine/catalog.ts';
import { InputError } from '../../errors.ts';
import { redistributionObstacle } from '../../generate/release/prompt-origins.ts';
import { readRun } from '../../generate/run/run-record.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { MANIFEST, sha256OfFile, type Manifest, type ReleaseFile } from '../../storage/release/manifest.ts';
import { openManifest } from '../../storage/release/read-release.ts';

/**
 * Checks, without using the network, that the release may be published and has not changed since it was written.
 * Returns the files to upload, with the manifest last.
 */
export async function checkRelease(folder: OutputFolder, isPublic: boolean): Promise<ReleaseFile[]> {
  const manifest = await openManifest(folder);
  if (manifest.simulated) {
    throw new InputError(
      'This release holds text from the built-in simulator, which is not a dataset. Generate it with a real model, into a new folder.',
    );
  }
  if (isPublic) await refuseRestricted(folder, manifest);

  const release = await realpath(folder.release);
  const found = async (path: string): Promise<ReleaseFile | undefined> => {
    const full = join(release, path);
    const info = await lstat(full).catch(() => undefined);
    // A symbolic link is refused, because it could point into private/.
    if (!info?.isFile() || (await realpath(full)) !== full) return undefined;
    return { path, bytes: info.size, sha256: await sha256OfFile(full) };
  };
  const changed = (path: string): InputError =>
    new InputError(
      `${join(folder.release, path)} is missing, or is not the file that the manifest lists. Nothing was uploaded. ` +
        `Run "colloquy ${manifest.kind}" again to write the release afresh.`,
    );
  const files = [];
  for (const { path, sha256 } of [...manifest.files, { path: MANIFEST, sha256: undefined }]) {
    const file = await found(path);
    if (!file || (sha256 && file.sha256 !== sha256)) throw changed(path);
    files.push(file);
  }
  return files;
}

async function refuseRestricted(folder: OutputFolder, manifest: Manifest): Promise<void> {
  if (manifest.kind === 'combine') {
    // The catalog decides, not the manifest: a source's terms may have been corrected since the release was written.
    const names = manifest.sources
      .map(({ name }) => name)
      .filter((name) => !CATALOG.some((entry) => entry.name === name && entry.redistributable));
    if (names.length === 0) return;
    throw new InputError(
      `The terms of ${names.join(', ')} are not known to allow redistribution. ` +
        'Publish without --public, or take each out with "colloquy combine --remove".',
    );
  }
  const run = await readRun(folder);
  // The latest run's job describes the release only if that run has released.
  if (!run?.summary) {
    throw new InputError(
      `The terms of this release's prompts cannot be checked, because ${folder.path} has no record of a finished run. ` +
        'Run "colloquy generate" to its end, or publish without --public.',
    );
  }
  const obstacle = await redistributionObstacle(folder, run);
  if (!obstacle) return;
  throw new InputError(
    `${obstacle} Publish without --public, or take "redact: false" out of the job and run "colloquy generate" again.`,
  );
}
