import { posix } from 'node:path';
import picomatch from 'picomatch';
import { InputError } from '../../errors.ts';
import { download, sizeOf } from './download.ts';
import { COMMIT, HubApi, isPlainPath, type ListedFile, type Repository } from './hub-api.ts';
import { HubCache } from './hub-cache.ts';
import { hubSettings, type HubSettings } from './hub-settings.ts';

export interface FetchOptions {
  onProgress?: (progress: { file: string; bytes: number; total: number }) => void;
  signal?: AbortSignal;
  /** Narrows the matching paths before anything is downloaded. It may throw to refuse them. */
  select?: (paths: string[]) => string[];
  /** Read from the environment by default. */
  settings?: HubSettings;
}

export interface HubSource {
  repo: string;
  /** A commit. */
  revision: string;
  /** Sorted by path. The Hub states a SHA-256 only for files in large-file storage. */
  files: { path: string; localPath: string; bytes: number; sha256?: string }[];
}

export interface HubRequest {
  repo: string;
  revision: string;
  /** A file, a folder or a glob; '' for the whole repository. */
  pattern: string;
}

const SPEC = /^hf:\/\/datasets\/(\w[\w.-]*\/\w[\w.-]*)(?:@(refs\/(?:convert|pr)\/[\w.-]+|[^/]+))?(?:\/(.*?))?\/*$/;

export function parseHubSpec(spec: string): HubRequest {
  const [, repo, written = 'main', pattern = ''] = SPEC.exec(spec) ?? [];
  const revision = written.replace(/%2F/gi, '/').replace(/^~parquet$/, 'refs/convert/parquet');
  if (repo && isPlainPath(revision) && (pattern === '' || isPlainPath(pattern))) return { repo, revision, pattern };
  throw new InputError(`"${spec}" is not a Hub path. Write hf://datasets/OWNER/NAME[@REVISION]/FILE, FOLDER or GLOB.`);
}

/** Downloads the files that `hf://datasets/owner/name[@revision]/file-glob-or-folder` names into the cache. */
export async function fetchHubSource(spec: string, options: FetchOptions = {}): Promise<HubSource> {
  const request = parseHubSpec(spec);
  const settings = options.settings ?? hubSettings();
  return fetchRepository(new HubApi(settings, request.repo, options.signal), request, settings, options);
}

export async function fetchRepository(
  api: Repository,
  request: HubRequest,
  settings: Pick<HubSettings, 'cache' | 'offline'>,
  options: FetchOptions,
): Promise<HubSource> {
  const { repo, revision, pattern } = request;
  const cache = new HubCache(settings.cache, repo);
  const online = (missing: string): Repository => {
    if (!settings.offline) return api;
    throw new InputError(`HF_HUB_OFFLINE is set, and the cache lacks ${missing} of ${repo}. Run once without it.`);
  };

  let commit = COMMIT.test(revision) ? revision : undefined;
  if (settings.offline) commit ??= await cache.commitOf(revision);
  commit ??= await online(`revision ${revision}`).commitOf(revision);

  const { base, isGlob } = picomatch.scan(pattern);
  const folder = isGlob ? base : posix.dirname(pattern).replace(/^\.$/, '');
  const cached = await cache.describe(commit, pattern);
  let listing = (await cache.listing(commit, folder)) ?? (cached && [cached]);
  if (settings.offline) listing ??= await cache.completeShards(commit, pattern);
  if (!listing) {
    listing = await online('the list of the files').list(commit, folder);
    await cache.saveListing(commit, folder, listing);
  }

  const files = [];
  for (const file of choose(listing, request, options)) {
    const localPath = cache.snapshot(commit, file.path);
    if ((await sizeOf(localPath)) !== file.bytes) {
      const onBytes = (bytes: number) => options.onProgress?.({ file: file.path, bytes, total: file.bytes });
      const place = { url: api.fileUrl(commit, file.path), to: cache.blob(file), lock: cache.lock(file) };
      await download({ ...file, ...place, onBytes }, online(file.path));
      await cache.link(commit, file);
    }
    const sha256 = file.checksum.length === 64 ? { sha256: file.checksum } : undefined;
    files.push({ path: file.path, localPath, bytes: file.bytes, ...sha256 });
  }
  // The branch is saved last, so that an offline run never resolves it to a commit whose download was cut short.
  if (revision !== commit) await cache.saveCommit(revision, commit);
  return { repo, revision: commit, files };
}

function choose(listing: ListedFile[], { repo, pattern }: HubRequest, { select }: FetchOptions): ListedFile[] {
  const all = listing.map((file) => file.path).sort();
  const isMatch = picomatch(pattern ? [pattern, `${pattern}/**/*`] : '**');
  const matching = all.includes(pattern) ? [pattern] : all.filter((path) => isMatch(path));
  const chosen = new Set(matching.length > 0 && select ? select(matching) : matching);
  if (chosen.size > 0)
    return listing.filter((file) => chosen.has(file.path)).sort((a, b) => (a.path < b.path ? -1 : 1));
  const nearby = all.length > 0 ? ` Files there include ${all.slice(0, 5).join(', ')}.` : '';
  throw new InputError(`No file matches "${pattern}" in ${repo}. Check the path.${nearby}`);
}
