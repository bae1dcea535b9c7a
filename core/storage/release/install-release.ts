import { existsSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm, stat, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { FORMAT, syncPath, toJson } from '../folder/durable-file.ts';
import type { OutputFolder } from '../folder/output-folder.ts';
import { MANIFEST, sha256OfFile, type Manifest, type ReleaseFile } from './manifest.ts';

export interface Draft<T> {
  manifest: Pick<Manifest, 'kind' | 'simulated' | 'sources'>;
  /** Checksums that the writer already has, by path within the release, so that large files are not read again. */
  knownSums?: ReadonlyMap<string, string>;
  /** Runs under the folder's lock, just after the release is in place. */
  installed?: () => Promise<void>;
  result: T;
}

/**
 * Calls `write` to fill a draft folder, adds the manifest, and flushes everything to disk. If `run` is still the folder's
 * latest run, the draft is then renamed to `release/`. A crash therefore never leaves a partly written release.
 */
export async function installRelease<T>(
  folder: OutputFolder,
  run: number,
  write: (draft: string) => Promise<Draft<T>>,
): Promise<T> {
  const drafts = folder.private('drafts');
  await mkdir(drafts, { recursive: true });
  const scratch = await mkdtemp(join(drafts, `${run}-`));
  try {
    const draft = join(scratch, 'release');
    await mkdir(draft);
    const { manifest, knownSums, installed, result } = await write(draft);
    const files = await syncAndList(draft, knownSums);
    await writeFile(join(draft, MANIFEST), toJson({ format: FORMAT, ...manifest, files } satisfies Manifest));
    await syncPath(join(draft, MANIFEST));
    await syncPath(draft);
    await folder.asRun(run, async () => {
      if (existsSync(folder.release)) await rename(folder.release, join(scratch, 'replaced'));
      await rename(draft, folder.release);
      await syncPath(folder.path);
      await installed?.();
      // Only the drafts of earlier runs are removed, because another attempt of this run may still be writing one.
      for (const name of await readdir(drafts)) {
        if (parseInt(name) < run) await rm(join(drafts, name), { recursive: true, force: true });
      }
    });
    return result;
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** Flushes each file of a draft to disk, and returns the manifest's entries for them. */
async function syncAndList(draft: string, knownSums?: ReadonlyMap<string, string>): Promise<ReleaseFile[]> {
  const files = [];
  for (const path of (await readdir(draft, { recursive: true })).sort()) {
    const full = join(draft, path);
    await syncPath(full);
    const info = await stat(full);
    if (!info.isFile()) continue;
    files.push({ path, bytes: info.size, sha256: knownSums?.get(path) ?? (await sha256OfFile(full)) });
  }
  return files;
}
