import { lstat, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { InputError } from '../../errors.ts';
import { promptOrigins } from '../../generate/release/prompt-origins.ts';
import { readRun } from '../../generate/run/run-record.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { MANIFEST, sha256OfFile, type Manifest, type ReleaseFile } from '../../storage/release/manifest.ts';
import { openManifest } from '../../storage/release/read-release.ts';

/**
 * The files to upload, the manifest last, if the release may be published and is as it was written.
 * It contacts nobody.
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
    // A link could lead into private/.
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
  const refuse = (sources: { name: string; redistributable?: boolean }[], remedy: string): void => {
    const names = sources.filter((source) => !source.redistributable).map(({ name }) => name);
    if (names.length === 0) return;
    throw new InputError(
      `The terms of ${names.join(', ')} are not known to allow redistribution. Publish without --public, or ${remedy}.`,
    );
  };
  if (manifest.kind === 'combine') return refuse(manifest.sources, 'take each out with "colloquy combine --remove"');
  const run = await readRun(folder);
  if (run && !run.job.release.redact) {
    refuse(await promptOrigins(folder, run), 'take "redact: false" out of the job and run "colloquy generate" again');
  }
}
