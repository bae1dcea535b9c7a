import { createHash, randomUUID } from 'node:crypto';
import { glob, mkdir, readFile, readlink, rename, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { z } from 'zod';
import { FORMAT, readStored, replaceFile, writeJson } from '../folder/durable-file.ts';
import { sizeOf } from './download.ts';
import { COMMIT, isPlainPath, type ListedFile } from './hub-api.ts';

/** Git's id of a small file, or the SHA-256 of a large one. */
const CHECKSUM = /^[0-9a-f]{40}([0-9a-f]{24})?$/;

/** The list of a commit's files that Python's `snapshot_download` saves. */
const PYTHON_TREE = z.object({
  format_version: z.literal(1),
  files: z.record(
    z.string().refine(isPlainPath),
    z.object({ size: z.int(), blob_id: z.string().regex(COMMIT), lfs_sha256: z.hash('sha256').optional() }),
  ),
});

/** One dataset in the standard Hugging Face cache: `refs/`, `blobs/`, and `snapshots/` of links into `blobs/`. */
export class HubCache {
  private readonly folder: string;
  private readonly root: string;

  constructor(root: string, repo: string) {
    this.root = root;
    this.folder = join(root, `datasets--${repo.replace('/', '--')}`);
  }

  blob(file: ListedFile): string {
    return join(this.folder, 'blobs', file.checksum);
  }

  lock(file: ListedFile): string {
    return join(this.root, '.locks', basename(this.folder), `${file.checksum}.colloquy.lock`);
  }

  snapshot(commit: string, path: string): string {
    return join(this.folder, 'snapshots', commit, path);
  }

  async link(commit: string, file: ListedFile): Promise<void> {
    const path = this.snapshot(commit, file.path);
    await mkdir(dirname(path), { recursive: true });
    const draft = join(this.folder, `${randomUUID()}.tmp`);
    await symlink(relative(dirname(path), this.blob(file)), draft);
    await rename(draft, path);
  }

  /** A file that any client has cached, for when there is no listing. */
  async describe(commit: string, path: string): Promise<ListedFile | undefined> {
    const snapshot = this.snapshot(commit, path);
    // Only the first link names the checksum. Python links that blob on to one named by its Xet hash.
    const checksum = basename(await readlink(snapshot).catch(() => ''));
    const bytes = await sizeOf(snapshot);
    return CHECKSUM.test(checksum) && bytes !== undefined ? { path, checksum, bytes } : undefined;
  }

  /**
   * The shards that a pattern such as `data/train-*.parquet` names, if their numbers show that all are cached.
   * Python's `load_dataset` and `hf_hub_download` can leave such files without a listing.
   */
  async completeShards(commit: string, pattern: string): Promise<ListedFile[] | undefined> {
    if (!/^[\w/.-]+-\*(\.\w+)*$/.test(pattern)) return undefined;
    const paths = (await Array.fromAsync(glob(pattern, { cwd: this.snapshot(commit, '') }))).sort();
    const total = String(paths.length).padStart(5, '0');
    const files = [];
    for (const [index, path] of paths.entries()) {
      const file = await this.describe(commit, path);
      if (!file || !path.startsWith(`${pattern.split('*')[0]}${String(index).padStart(5, '0')}-of-${total}`))
        return undefined;
      files.push(file);
    }
    return files.length > 0 ? files : undefined;
  }

  async commitOf(revision: string): Promise<string | undefined> {
    const commit = (await readFile(join(this.folder, 'refs', revision), 'utf8').catch(() => '')).trim();
    return COMMIT.test(commit) ? commit : undefined;
  }

  async saveCommit(revision: string, commit: string): Promise<void> {
    if ((await this.commitOf(revision)) === commit) return;
    const path = join(this.folder, 'refs', revision);
    await mkdir(dirname(path), { recursive: true });
    await replaceFile(path, (draft) => writeFile(draft, commit));
  }

  /** What the Hub listed below a folder. The snapshot is no substitute, because it holds only what was downloaded. */
  async listing(commit: string, folder: string): Promise<ListedFile[] | undefined> {
    const own = await readStored<{ format: number; files: ListedFile[] }>(this.listingPath(commit, folder));
    return own?.files ?? this.pythonListing(commit);
  }

  private async pythonListing(commit: string): Promise<ListedFile[] | undefined> {
    const tree = await readFile(join(this.folder, 'trees', `${commit}.json`), 'utf8')
      .then((json) => PYTHON_TREE.parse(JSON.parse(json)))
      .catch(() => undefined);
    if (!tree) return undefined;
    return Object.entries(tree.files).map(([path, file]) => ({
      path,
      bytes: file.size,
      checksum: file.lfs_sha256 ?? file.blob_id,
    }));
  }

  async saveListing(commit: string, folder: string, files: ListedFile[]): Promise<void> {
    const path = this.listingPath(commit, folder);
    await mkdir(dirname(path), { recursive: true });
    await writeJson(path, { format: FORMAT, files });
  }

  private listingPath(commit: string, folder: string): string {
    return join(this.folder, '.colloquy', `${commit}-${createHash('sha1').update(folder).digest('hex')}.json`);
  }
}
