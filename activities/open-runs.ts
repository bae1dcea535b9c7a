import { LedgerWriter } from '../core/generate/ledger/writer.ts';
import { toRecord, type RunRef, type Transcript } from '../core/generate/run/assignment.ts';
import { LiveRun } from '../core/generate/run/live-run.ts';
import { readRun } from '../core/generate/run/run-record.ts';
import { OutputFolder } from '../core/storage/folder/output-folder.ts';
import type { StoreDependencies } from './dependencies.ts';

interface OpenRun {
  folder: OutputFolder;
  writer: LedgerWriter;
  live?: LiveRun;
}

const MOST_KEPT = 16;

/** The runs that this worker is serving. Nothing here is needed after a crash: it is all rebuilt from the folder. */
export class OpenRuns {
  private readonly runs = new Map<string, OpenRun>();
  private readonly dependencies: StoreDependencies;

  constructor(dependencies: StoreDependencies) {
    this.dependencies = dependencies;
  }

  /** The folder that a job's `output` names. What Colloquy writes inside it may not be a link to elsewhere either. */
  folder(output: string): OutputFolder {
    const { access } = this.dependencies.store;
    const folder = new OutputFolder(access.resolve(output));
    for (const path of [
      folder.release,
      ...['', 'ledger', 'plans', 'drafts', 'quality'].map((name) => folder.private(name)),
    ]) {
      access.resolve(path);
    }
    return folder;
  }

  /** Undefined once a later run has been planned. */
  async live(ref: RunRef): Promise<LiveRun | undefined> {
    const open = this.open(ref);
    if (open.live) return open.live;
    const run = await readRun(open.folder);
    if (run?.run !== ref.run) return undefined;
    return (open.live ??= new LiveRun(open.folder, run, ref, open.writer, this.dependencies.models));
  }

  async save(transcript: Transcript, execution: string): Promise<void> {
    const open = this.open(transcript.ticket);
    try {
      await open.writer.append(toRecord(transcript, execution));
      open.live?.saved();
    } catch (error) {
      open.live?.saved(error);
      throw error;
    }
  }

  private open({ store, output, folderId, run }: RunRef): OpenRun {
    const key = JSON.stringify([store, output, folderId, run]);
    let open = this.runs.get(key);
    if (!open) {
      const folder = this.folder(output);
      open = { folder, writer: new LedgerWriter(folder, run, folderId) };
    }
    this.runs.delete(key);
    this.runs.set(key, open);
    for (const oldest of this.runs.keys()) if (this.runs.size > MOST_KEPT) this.runs.delete(oldest);
    return open;
  }
}
