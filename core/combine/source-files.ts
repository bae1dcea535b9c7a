import { glob, stat } from 'node:fs/promises';
import { join } from 'node:path';
import picomatch from 'picomatch';
import { InputError } from '../errors.ts';
import type { FileAccess } from '../storage/folder/file-access.ts';
import { GitHubApi } from '../storage/hub/github-api.ts';
import { hubSettings } from '../storage/hub/hub-settings.ts';
import { fetchHubSource, fetchRepository, type FetchOptions } from '../storage/hub/hub-source.ts';
import type { SourceRecord } from '../storage/release/manifest.ts';
import type { VersionedFile } from './convert-files.ts';
import type { Source } from './schema/source.ts';

export interface FoundFiles {
  files: VersionedFile[];
  /** How many files upstream has, if that is known. */
  upstreamFiles?: number;
  origin: Omit<SourceRecord, 'name'>;
}

function choose(source: Source, paths: string[], where: string): { paths: string[]; count?: number } {
  for (const files of [source.files, source.otherFiles]) {
    const isMatch = files && picomatch(files.glob);
    const matching = paths.filter((path) => isMatch?.(path));
    if (matching.length > 0) return { paths: matching.sort(), count: files?.count };
  }
  throw new InputError(
    `${where} has no file that matches ${source.files.glob}. Lay the files out as in ${source.repo}, and give them with --raw.`,
  );
}

/** The source's files in `raw/<name>/`. */
export async function localFiles(source: Source, raw: string, access: FileAccess): Promise<FoundFiles> {
  const folder = join(raw, source.name);
  const patterns = [source.files.glob, ...(source.otherFiles ? [source.otherFiles.glob] : [])];
  const { paths, count } = choose(
    source,
    await Array.fromAsync(glob(patterns, { cwd: access.resolve(folder) })),
    folder,
  );
  const files = [];
  for (const path of paths) {
    const localPath = access.resolve(join(folder, path));
    const info = await stat(localPath);
    if (info.isDirectory()) continue;
    const { size, mtimeMs, ctimeMs } = info;
    files.push({ path, localPath, bytes: size, version: `${size} ${mtimeMs} ${ctimeMs}` });
  }
  return { files, upstreamFiles: count, origin: { files: files.map(({ bytes }) => ({ bytes })) } };
}

/** Downloads into the Hugging Face cache or, from GitHub, into `gitHubCache`. */
export async function downloadFiles(
  source: Source,
  gitHubCache: string,
  env: NodeJS.ProcessEnv,
  options: FetchOptions,
): Promise<FoundFiles> {
  const { repo, revision: wanted = 'main' } = source;
  const settings = hubSettings(env);
  const fetching = { ...options, settings, select: (paths: string[]) => choose(source, paths, repo).paths };
  const { revision, files } =
    source.host === 'github'
      ? await fetchRepository(
          new GitHubApi(repo, env.COLLOQUY_GITHUB_URL, options.signal),
          { repo, revision: wanted, pattern: '' },
          { ...settings, cache: gitHubCache },
          fetching,
        )
      : await fetchHubSource(`hf://datasets/${repo}@${wanted}`, fetching);
  return {
    files: files.map((file) => ({ ...file, version: file.sha256 ?? revision })),
    upstreamFiles: files.length,
    origin: { repo, revision, files: files.map(({ path, bytes, sha256 }) => ({ path, bytes, sha256 })) },
  };
}
