import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, stat, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { ColloquyError, InputError, messageOf } from '../../errors.ts';
import { FORMAT, readStored, writeJson } from './durable-file.ts';
import type { FileAccess } from './file-access.ts';
import { withLock } from './lock.ts';

export type FolderKind = 'generate' | 'combine';

/** The workflow execution that may write a folder's release. */
export interface Owner {
  workflowId: string;
  runId: string;
  /** The Temporal cluster and namespace that it runs on. */
  cluster: string;
}

/** `private/folder.json`. */
export interface FolderRecord {
  format: number;
  kind: FolderKind;
  /** Starts the id of each of the folder's workflows. */
  id: string;
  /** Rises with every claim. Work that carries an older number may not release. */
  run: number;
  owner?: Owner;
  /** Identifies `private/` on its file system. A move keeps that, and a copy does not. Absent in format 1. */
  inode?: string;
  /** The id of the folder that this one is a copy of, under which the conversations that were open then are known. */
  copiedFrom?: string;
}

/** Thrown at work from a run that a later run has replaced. */
export class SupersededError extends ColloquyError {
  override name = 'SupersededError';
}

/** Thrown when the folder that some work belongs to is no longer where it was. */
export class FolderGoneError extends ColloquyError {
  override name = 'FolderGoneError';
}

/** The folders under `private/` that Colloquy writes in. */
const PRIVATE_FOLDERS = ['', 'ledger', 'plans', 'drafts', 'quality', 'downloads', 'sources'];

/** An output folder: `release/` to publish, and `private/` for everything else. */
export class OutputFolder {
  readonly path: string;
  readonly release: string;

  constructor(path: string) {
    this.path = resolve(path);
    this.release = join(this.path, 'release');
  }

  /**
   * The folder that a job's `output` names, for a worker that may touch only what `access` allows. A link inside the
   * folder could lead elsewhere too, so each place that is written to is checked, with `alsoPrivate` under `private/`.
   */
  static within(access: FileAccess, output: string, alsoPrivate: readonly string[] = []): OutputFolder {
    const folder = new OutputFolder(access.resolve(output));
    access.resolve(folder.release);
    for (const name of [...PRIVATE_FOLDERS, ...alsoPrivate]) access.resolve(folder.private(name));
    return folder;
  }

  private(...parts: string[]): string {
    return join(this.path, 'private', ...parts);
  }

  record(): Promise<FolderRecord | undefined> {
    return readStored<FolderRecord>(this.private('folder.json'));
  }

  /** The record of a folder that must already exist. */
  async open(): Promise<FolderRecord> {
    const record = await this.record();
    if (record) return record;
    throw new InputError(
      `${this.path} is not a Colloquy output folder. Give the folder that a job's "output" or combine's --out names.`,
    );
  }

  /** The record of the folder with this id. A run must never go on in another folder, or in a new one with a fresh budget. */
  async expect(id: string): Promise<FolderRecord> {
    const record = await this.record();
    if (record?.id === id) return record;
    throw new FolderGoneError(
      `${this.path} was moved, removed or replaced during the run, so the run has stopped. If it was moved, set "output" to its new place.`,
    );
  }

  /** Refuses, without writing, a folder that a job of this kind would damage. */
  async check(kind: FolderKind): Promise<FolderRecord | undefined> {
    const record = await this.record();
    if (record && record.kind !== kind) {
      throw new InputError(`${this.path} holds the output of "${record.kind}". Choose another folder for "${kind}".`);
    }
    // Asked again, because another command may have been creating the folder meanwhile.
    if (!record && existsSync(this.release) && !(await this.record())) {
      throw new InputError(
        `${this.release} has no private/folder.json beside it and would be replaced. Choose another output folder.`,
      );
    }
    return record;
  }

  async create(kind: FolderKind): Promise<FolderRecord> {
    await this.check(kind);
    await mkdir(this.private(), { recursive: true, mode: 0o700 }).catch((error: unknown) => {
      throw new InputError(`Cannot create the output folder: ${messageOf(error)}. Choose a folder you can write to.`);
    });
    return this.locked(async () => {
      const existing = await this.check(kind);
      if (existing) return existing;
      const record = { format: FORMAT, kind, id: newId(), run: 0, inode: await this.inode() };
      await writeFile(this.private('.gitignore'), '*\n');
      await writeJson(this.private('folder.json'), record);
      return record;
    });
  }

  /**
   * Gives a copied folder an id of its own, so that on a shared cluster its workflows are never its original's.
   * `isOriginal` is asked only if the folder's inode is not the one that it recorded.
   */
  separateIfCopy(isOriginal: (record: FolderRecord) => Promise<boolean>): Promise<FolderRecord> {
    return this.locked(async () => {
      const [before, inode] = [await this.open(), await this.inode()];
      if (before.inode === inode) return before;
      const record = (await isOriginal(before))
        ? { ...before, inode: before.inode ?? inode }
        : { ...before, inode, id: newId(), copiedFrom: before.id, owner: undefined };
      await writeJson(this.private('folder.json'), record);
      return record;
    });
  }

  /**
   * Makes `owner` the folder's one writer under a new run number, unless another owner is still open.
   * `prepare` runs under the lock, and the claim counts only if it succeeds.
   */
  claim(
    owner: Owner,
    isOpen: (other: Owner) => Promise<boolean>,
    prepare?: () => Promise<void>,
  ): Promise<FolderRecord> {
    return this.locked(async () => {
      const before = await this.open();
      const other = before.owner;
      if (other && other.runId !== owner.runId && (await isOpen(other))) {
        throw new InputError(
          `${this.path} is in use by workflow ${other.workflowId}. Wait for it, or stop it with "colloquy stop".`,
        );
      }
      const record = { ...before, format: FORMAT, run: before.run + 1, owner };
      await prepare?.();
      await writeJson(this.private('folder.json'), record);
      return record;
    });
  }

  /** Runs `work` under the lock, only if `run` is still the folder's latest. */
  asRun<T>(run: number, work: () => Promise<T>): Promise<T> {
    return this.locked(async () => {
      const latest = (await this.open()).run;
      if (latest !== run) throw new SupersededError(`Run ${run} of ${this.path} was replaced by run ${latest}.`);
      return work();
    });
  }

  private async inode(): Promise<string> {
    return String((await stat(this.private(), { bigint: true })).ino);
  }

  private locked<T>(work: () => Promise<T>): Promise<T> {
    return withLock(this.private('folder.lock'), work);
  }
}

function newId(): string {
  return randomBytes(6).toString('hex');
}
