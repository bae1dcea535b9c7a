import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, writeFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { ColloquyError, InputError, messageOf } from '../../errors.ts';
import { FORMAT, readStored, writeJson } from './durable-file.ts';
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
  /** Rises with every claim. Work that carries an older number is a zombie and may not release. */
  run: number;
  owner?: Owner;
}

/** Thrown at work from a run that a later run has replaced. */
export class SupersededError extends ColloquyError {
  override name = 'SupersededError';
}

/** An output folder: `release/` to publish, and `private/` for everything else. */
export class OutputFolder {
  readonly path: string;
  readonly release: string;

  constructor(path: string) {
    this.path = resolve(path);
    this.release = join(this.path, 'release');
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
      const record = { format: FORMAT, kind, id: randomBytes(6).toString('hex'), run: 0 };
      await writeFile(this.private('.gitignore'), '*\n');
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
      const record = { ...before, run: before.run + 1, owner };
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

  private locked<T>(work: () => Promise<T>): Promise<T> {
    return withLock(this.private('folder.lock'), work);
  }
}
