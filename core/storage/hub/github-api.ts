import type { Response } from 'undici';
import { z } from 'zod';
import { ColloquyError } from '../../errors.ts';
import { getJson } from './http.ts';
import { COMMIT, encodePath, isPlainPath, type ListedFile, type Repository } from './hub-api.ts';

const HEAD = z.object({ sha: z.string().regex(COMMIT) });
const TREE = z.object({
  truncated: z.literal(false).optional(),
  tree: z.array(
    z.object({ type: z.string(), path: z.string().refine(isPlainPath), sha: HEAD.shape.sha, size: z.int().default(0) }),
  ),
});

/** A public GitHub repository. A `mirror` serves both its API and its raw files. */
export class GitHubApi implements Repository {
  private readonly repo: string;
  private readonly mirror: string | undefined;
  readonly signal?: AbortSignal;

  constructor(repo: string, mirror: string | undefined, signal?: AbortSignal) {
    this.repo = repo;
    this.mirror = mirror;
    this.signal = signal;
  }

  async commitOf(revision: string): Promise<string> {
    return (await this.ask(HEAD, `commits/${encodeURIComponent(revision)}`)).sha;
  }

  async list(commit: string): Promise<ListedFile[]> {
    const { tree } = await this.ask(TREE, `git/trees/${commit}?recursive=1`);
    return tree
      .filter(({ type }) => type === 'blob')
      .map(({ path, size, sha }) => ({ path, bytes: size, checksum: sha }));
  }

  fileUrl(commit: string, path: string): string {
    return `${this.mirror?.replace(/\/+$/, '') || 'https://raw.githubusercontent.com'}/${this.repo}/${commit}/${encodePath(path)}`;
  }

  explain({ status }: Response): Error {
    return new ColloquyError(
      `GitHub answered ${status} about ${this.repo}. Try again later, or clone it and use --raw.`,
    );
  }

  private async ask<T>(schema: z.ZodType<T>, path: string): Promise<T> {
    const { body } = await getJson(
      `${this.mirror?.replace(/\/+$/, '') || 'https://api.github.com'}/repos/${this.repo}/${path}`,
      this,
    );
    const { data } = schema.safeParse(body);
    if (data) return data;
    throw new ColloquyError(`GitHub's answer about ${this.repo} is malformed or unsafe. Clone it and use --raw.`);
  }
}
