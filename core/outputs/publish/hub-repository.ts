import { pathToFileURL } from 'node:url';
import { commitIter, createRepo, datasetInfo, HubApiError, listCommits, type CommitOperation } from '@huggingface/hub';
import { EnvHttpProxyAgent, fetch as undiciFetch, type RequestInit } from 'undici';
import { ColloquyError, InputError } from '../../errors.ts';
import { getJson, overNetwork, persist, TransferError } from '../../storage/hub/http.ts';
import { HubApi, type ListedFile } from '../../storage/hub/hub-api.ts';
import type { HubSettings } from '../../storage/hub/hub-settings.ts';

export interface Commit {
  title: string;
  /** The commit that the changes were worked out from. The Hub refuses them if it has moved on. */
  parent: string;
  upload: { path: string; localPath: string }[];
  remove: string[];
  onUploaded: (path: string) => void;
  /** May throw to stop the commit, once the large files are up. */
  beforeCommit: () => Promise<void>;
}

/** A dataset on the Hub, for writing. Each call is repeated through passing trouble. */
export class HubRepository {
  readonly url: string;
  private readonly api: HubApi;
  private readonly access;
  private readonly name: string;
  private readonly signal?: AbortSignal;

  constructor(settings: HubSettings, name: string, signal?: AbortSignal) {
    this.name = name;
    this.signal = signal;
    if (!/^\w[\w.-]{0,95}\/\w[\w.-]{0,95}$/.test(name)) {
      throw new InputError(`"${name}" is not the name of a dataset. Give it as OWNER/NAME.`);
    }
    if (settings.offline) throw new InputError('HF_HUB_OFFLINE is set. Unset it to publish.');
    if (!settings.token?.startsWith('hf_')) {
      throw new InputError(
        'Publishing needs a Hugging Face token, which starts with "hf_". Set HF_TOKEN to one that can write.',
      );
    }
    this.url = `${settings.endpoint}/datasets/${name}`;
    this.api = new HubApi(settings, name, signal);
    const dispatcher = new EnvHttpProxyAgent();
    const send = (url: string, init?: RequestInit) =>
      overNetwork(url, this.api, () => undiciFetch(url, { signal, ...init, dispatcher }));
    this.access = {
      repo: { type: 'dataset', name } as const,
      hubUrl: settings.endpoint,
      accessToken: settings.token,
      fetch: send as unknown as typeof fetch,
    };
  }

  /** Undefined if there is no such dataset. */
  visibility(): Promise<'private' | 'public' | undefined> {
    return this.call(async () => {
      const info = await datasetInfo({ ...this.access, name: this.name, revision: 'main' }).catch((error: unknown) => {
        if (error instanceof HubApiError && error.statusCode === 404) return undefined;
        throw error;
      });
      return info && (info.private ? 'private' : 'public');
    });
  }

  async createPrivate(): Promise<void> {
    await this.call(() => createRepo({ ...this.access, private: true }));
  }

  async head(): Promise<{ commit: string; files: ListedFile[] }> {
    const commit = await this.api.commitOf('main');
    return { commit, files: await this.api.list(commit, '') };
  }

  async readJson(commit: string, path: string): Promise<unknown> {
    return (await getJson(this.api.fileUrl(commit, path), this.api)).body;
  }

  /** Newest first. */
  commitTitles(): Promise<string[]> {
    return this.call(async () => {
      const titles = [];
      for await (const { title } of listCommits(this.access)) titles.push(title);
      return titles;
    });
  }

  /** One commit, so that nobody sees half a release. The Hub keeps large files that arrived before an interruption. */
  commit({ title, parent, upload, remove, onUploaded, beforeCommit }: Commit): Promise<void> {
    const operations: CommitOperation[] = [
      ...upload.map(
        ({ path, localPath }) => ({ operation: 'addOrUpdate', path, content: pathToFileURL(localPath) }) as const,
      ),
      ...remove.map((path) => ({ operation: 'delete', path }) as const),
    ];
    const uploaded = new Set<string>();
    const attempt = async (): Promise<void> => {
      const options = {
        ...this.access,
        title,
        operations,
        parentCommit: parent,
        abortSignal: this.signal,
        useXet: false,
      };
      for await (const event of commitIter(options)) {
        if (event.event === 'phase' && event.phase === 'committing') await beforeCommit();
        if (event.event !== 'fileProgress' || event.state !== 'uploading' || event.progress < 1) continue;
        if (!uploaded.has(event.path)) onUploaded(event.path);
        uploaded.add(event.path);
      }
    };
    return this.call(attempt, () => uploaded.size);
  }

  makePublic(): Promise<void> {
    const { hubUrl, accessToken, fetch } = this.access;
    const url = `${hubUrl}/api/datasets/${this.name}/settings`;
    const headers = { authorization: `Bearer ${accessToken}`, 'content-type': 'application/json' };
    return this.call(async () => {
      const response = await fetch(url, { method: 'PUT', headers, body: JSON.stringify({ private: false }) });
      await response.body?.cancel();
      if (!response.ok) throw new HubApiError(url, response.status, undefined, 'It stays private');
    });
  }

  private call<T>(request: () => Promise<T>, progress?: () => number): Promise<T> {
    const attempt = (): Promise<T> =>
      request().catch((error: unknown) => {
        throw error instanceof HubApiError ? this.explain(error) : error;
      });
    return persist(this.api, attempt, progress);
  }

  private explain({ statusCode: status, message }: HubApiError): Error {
    // The address that the library appends can be a signed one, which is a credential.
    const said = `${status}: ${message.split('. URL: ')[0]}`;
    if (status >= 500 || status === 408 || status === 429) {
      return new TransferError(`The Hub is not taking the upload (${said}). Run publish again later to finish it.`);
    }
    if (status === 401 || status === 403) {
      return new InputError(`The Hub refused (${said}). Set HF_TOKEN to a token that can write to ${this.name}.`);
    }
    return new ColloquyError(`The Hub refused (${said}). Look at ${this.url}, and run publish again.`);
  }
}
