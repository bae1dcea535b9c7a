import { createHash, randomUUID } from 'node:crypto';
import { mkdir, readFile, realpath, rename, symlink, writeFile } from 'node:fs/promises';
import { basename, dirname, join, relative } from 'node:path';
import { FORMAT, readStored, replaceFile, writeJson } from '../folder/durable-file.ts';
import { sizeOf } from './download.ts';
import { COMMIT, type ListedFile } from './hub-api.ts';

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
    const blob = await realpath(this.snapshot(commit, path)).catch(() => '');
    const checksum = basename(blob);
    if (!/^[0-9a-f]{40}([0-9a-f]{24})?$/.test(checksum) || checksum === commit) return undefined;
    return { path, checksum, bytes: (await sizeOf(blob)) ?? 0 };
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

  /** What the Hub listed below a folder. A snapshot cannot tell: it holds only what was fetched. */
  async listing(commit: string, folder: string): Promise<ListedFile[] | undefined> {
    return (await readStored<{ format: number; files: ListedFile[] }>(this.listingPath(commit, folder)))?.files;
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
