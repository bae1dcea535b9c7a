import type { Response } from 'undici';
import { z } from 'zod';
import { ColloquyError, InputError } from '../../errors.ts';
import { getJson, type Remote } from './http.ts';
import type { HubSettings } from './hub-settings.ts';

/** A file as the Hub lists it. */
export interface ListedFile {
  path: string;
  bytes: number;
  /** The SHA-256 of a large file, or git's id of a small one. It names the blob in the cache. */
  checksum: string;
}

/** A server's view of one repository. */
export interface Repository extends Remote {
  commitOf(revision: string): Promise<string>;
  /** At least every file below `folder`, which is '' for the top. */
  list(commit: string, folder: string): Promise<ListedFile[]>;
  fileUrl(commit: string, path: string): string;
}

export const COMMIT = /^[0-9a-f]{40}$/;

/** Whether a path stays below whatever folder it is joined to. */
export function isPlainPath(path: string): boolean {
  return !/[\\\0]/.test(path) && path.split('/').every((part) => !['', '.', '..'].includes(part));
}

const REVISION = z.object({ sha: z.string().regex(COMMIT) });
const TREE = z.array(
  z.union([
    z.object({ type: z.literal('directory') }),
    z.object({
      type: z.literal('file'),
      path: z.string().refine(isPlainPath),
      size: z.int().nonnegative(),
      oid: z.string().regex(COMMIT),
      lfs: z.object({ oid: z.hash('sha256') }).nullish(),
    }),
  ]),
);

/** To an account without access, the Hub lists a gated dataset's files with asterisks in place of their hashes. */
const masked = z.object({ oid: z.string().regex(/^\*+$/) });
const MASKED_ENTRY = z.union([masked, z.object({ lfs: masked })]);
const MASKED_TREE = z
  .array(z.unknown())
  .refine((entries) => entries.some((entry) => MASKED_ENTRY.safeParse(entry).success));

export const encodePath = (path: string): string => path.split('/').map(encodeURIComponent).join('/');

/** Thrown when the repository and revision exist, but not the path. */
class NoEntryError extends InputError {}

/** One dataset on the Hub. `@huggingface/hub` is not used here: its errors drop the headers that give the cause. */
export class HubApi implements Repository {
  readonly credentials: Remote['credentials'];
  private readonly settings: HubSettings;
  private readonly repo: string;
  readonly signal?: AbortSignal;

  constructor(settings: HubSettings, repo: string, signal?: AbortSignal) {
    this.settings = settings;
    this.repo = repo;
    this.signal = signal;
    this.credentials = settings.token
      ? { origin: new URL(settings.endpoint).origin, token: settings.token }
      : undefined;
  }

  async commitOf(revision: string): Promise<string> {
    const { body } = await getJson(this.api(`revision/${encodeURIComponent(revision)}`), this);
    return this.parse(REVISION, body).sha;
  }

  async list(commit: string, folder: string): Promise<ListedFile[]> {
    const files: ListedFile[] = [];
    const seen = new Set<string>();
    let url: string | undefined = this.api(`tree/${commit}${folder && `/${encodePath(folder)}`}?recursive=true`);
    try {
      while (url && !seen.has(url)) {
        seen.add(url);
        const { body, next } = await getJson(url, this);
        if (MASKED_TREE.safeParse(body).success) throw this.gated();
        for (const entry of this.parse(TREE, body)) {
          if (entry.type !== 'file') continue;
          files.push({ path: entry.path, bytes: entry.size, checksum: entry.lfs?.oid ?? entry.oid });
        }
        // A mirror's links point at the real Hub, so only their query is used, and the mirror is asked again.
        url = next && new URL(new URL(next).search, url).href;
      }
    } catch (error) {
      if (error instanceof NoEntryError && seen.size === 1) return [];
      throw error;
    }
    if (url) throw new ColloquyError(`The Hub's list of the files of ${this.repo} never ends. Check HF_ENDPOINT.`);
    return files;
  }

  fileUrl(commit: string, path: string): string {
    return `${this.settings.endpoint}/datasets/${this.repo}/resolve/${commit}/${encodePath(path)}`;
  }

  explain({ status, headers }: Response): Error {
    const { repo } = this;
    const page = `${this.settings.endpoint}/datasets/${repo}`;
    const code = headers.get('x-error-code');
    if (code === 'RevisionNotFound') return new InputError(`${repo} has no such revision. See ${page} for its own.`);
    if (code === 'EntryNotFound') return new NoEntryError(`${repo} lacks a file. See ${page} for what it holds.`);
    if (this.credentials && /invalid credentials/i.test(headers.get('x-error-message') ?? '')) {
      return new InputError('The Hub refused the token. Set HF_TOKEN to a valid one, or log in again.');
    }
    if (code === 'GatedRepo' || status === 403) return this.gated();
    if (status === 401 || status === 404) {
      return new InputError(
        `The Hub shows no dataset ${repo}. Check the name; if it is private or gated, set HF_TOKEN to a token that can read it.`,
      );
    }
    return new ColloquyError(`The Hub answered ${status} about ${repo}. Check HF_ENDPOINT, and try again.`);
  }

  private gated(): InputError {
    const page = `${this.settings.endpoint}/datasets/${this.repo}`;
    return new InputError(
      `${this.repo} is gated. Accept its terms at ${page}, and set HF_TOKEN to that account's token.`,
    );
  }

  private api(path: string): string {
    return `${this.settings.endpoint}/api/datasets/${this.repo}/${path}`;
  }

  private parse<T>(schema: z.ZodType<T>, body: unknown): T {
    const { data } = schema.safeParse(body);
    if (data) return data;
    throw new ColloquyError(`The Hub's answer about ${this.repo} is malformed or unsafe. Check HF_ENDPOINT.`);
  }
}
