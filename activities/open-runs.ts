import { LedgerWriter } from '../core/generate/ledger/writer.ts';
import { withheldReason } from '../core/generate/quality/withheld-reason.ts';
import { toRecord, type RunRef, type Transcript } from '../core/generate/run/assignment.ts';
import { LiveRun } from '../core/generate/run/live-run.ts';
import { readRun } from '../core/generate/run/run-record.ts';
import type { Failure } from '../core/model/outcome.ts';
import { OutputFolder } from '../core/storage/folder/output-folder.ts';
import type { StoreDependencies } from './dependencies.ts';

interface OpenRun {
  folder: OutputFolder;
  writer: LedgerWriter;
  live?: LiveRun;
  failureKinds: Set<string>;
}

const MAX_KEPT = 16;

/** The runs that this worker is serving. Nothing here is needed after a crash: it is all rebuilt from the folder. */
export class OpenRuns {
  private readonly runs = new Map<string, OpenRun>();
  private readonly dependencies: StoreDependencies;

  constructor(dependencies: StoreDependencies) {
    this.dependencies = dependencies;
  }

  folder(output: string): OutputFolder {
    return OutputFolder.within(this.dependencies.store.access, output);
  }

  /** Undefined once a later run has been planned. Throws if the folder is gone. */
  async live({ store, output, folderId, run: number, searchable, budgeted }: RunRef): Promise<LiveRun | undefined> {
    const ref = { store, output, folderId, run: number, searchable, budgeted };
    const open = this.open(ref);
    if (open.live) return open.live;
    await open.folder.expect(folderId);
    const run = await readRun(open.folder);
    if (run?.run !== ref.run) return undefined;
    return (open.live ??= new LiveRun(open.folder, run, ref, open.writer, this.dependencies.models));
  }

  async save(transcript: Transcript, execution: string): Promise<void> {
    const open = this.open(transcript.ticket);
    try {
      const record = toRecord(transcript, execution);
      const job = (await this.live(transcript.ticket))?.run.job;
      if (job?.target && record.status === 'done') record.accepted = withheldReason(record, job) === null;
      await open.writer.append(record);
      if (record.failure) this.announce(open, record.promptId, record.failure);
      open.live?.saved();
    } catch (error) {
      open.live?.saved(error);
      throw error;
    }
  }

  /** Shows the first failure of each kind, so that nobody has to wait for the release to learn the cause. */
  private announce({ failureKinds }: OpenRun, promptId: string, { kind, cause }: Failure): void {
    if (!failureKinds.has(kind)) this.dependencies.onNotice(`Conversation ${promptId} failed: ${cause}`);
    failureKinds.add(kind);
  }

  private open({ store, output, folderId, run }: RunRef): OpenRun {
    const key = JSON.stringify([store, output, folderId, run]);
    let open = this.runs.get(key);
    if (!open) {
      const folder = this.folder(output);
      open = { folder, writer: new LedgerWriter(folder, run, folderId), failureKinds: new Set() };
    }
    this.runs.delete(key);
    this.runs.set(key, open);
    for (const oldest of this.runs.keys()) if (this.runs.size > MAX_KEPT) this.runs.delete(oldest);
    return open;
  }
}
