import { randomBytes } from 'node:crypto';
import { mkdir, open, type FileHandle } from 'node:fs/promises';
import { syncPath } from '../../storage/folder/durable-file.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { NO_TEXT, type LedgerRecord } from './record.ts';
import { segmentPrefix } from './segments.ts';

const SEGMENT_BYTES = 256 << 20;
const IDLE_MS = 10_000;

interface Pending {
  line: string;
  resolve: () => void;
  reject: (error: unknown) => void;
}

/** Appends one run's records to segments of its own. Records that arrive during a write share the next fsync. */
export class LedgerWriter {
  private pending: Pending[] = [];
  private flushing = false;
  private segment?: { path: string; bytes: number };
  private handle?: FileHandle;
  private idle?: NodeJS.Timeout;
  private readonly folder: OutputFolder;
  private readonly run: number;
  private readonly folderId: string;

  constructor(folder: OutputFolder, run: number, folderId: string) {
    this.folder = folder;
    this.run = run;
    this.folderId = folderId;
  }

  /** Resolves once the record is on the disk. */
  append(record: LedgerRecord): Promise<void> {
    // What `LedgerTail` reads comes first, so that it need not parse the text.
    const { format, run, slot, status, spend, demand, accepted, promptId, ...rest } = record.judgedRecord
      ? { ...record, ...NO_TEXT }
      : record;
    const line = `${JSON.stringify({ format, run, slot, status, spend, demand, accepted, promptId, ...rest }, wellFormed)}\n`;
    return new Promise((resolve, reject) => {
      this.pending.push({ line, resolve, reject });
      if (!this.flushing) void this.flush();
    });
  }

  private async flush(): Promise<void> {
    this.flushing = true;
    clearTimeout(this.idle);
    while (this.pending.length > 0) {
      const group = this.pending.splice(0, 256);
      try {
        await this.write(Buffer.from(group.map(({ line }) => line).join('')));
        for (const { resolve } of group) resolve();
      } catch (error) {
        // The segment may now end in half a line, and whatever followed that would be lost with it.
        this.closeFile();
        this.segment = undefined;
        for (const { reject } of group) reject(error);
      }
    }
    this.flushing = false;
    this.idle = setTimeout(() => this.closeFile(), IDLE_MS).unref();
  }

  private async write(bytes: Buffer): Promise<void> {
    // A conversation can outlive its folder, and must not land in a new dataset made in the same place.
    await this.folder.expect(this.folderId);
    if (!this.segment || this.segment.bytes > SEGMENT_BYTES) {
      this.closeFile();
      this.segment = { path: await this.createSegment(), bytes: 0 };
    }
    this.handle ??= await open(this.segment.path, 'a');
    await this.handle.appendFile(bytes);
    await this.handle.datasync();
    this.segment.bytes += bytes.length;
  }

  private async createSegment(): Promise<string> {
    if (await mkdir(this.folder.private('ledger'), { recursive: true })) await syncPath(this.folder.private());
    const path = this.folder.private('ledger', `${segmentPrefix(this.run)}${randomBytes(6).toString('hex')}.jsonl`);
    this.handle = await open(path, 'ax');
    await syncPath(this.folder.private('ledger'));
    return path;
  }

  private closeFile(): void {
    // Everything acknowledged was synced, so a failure to close loses nothing.
    this.handle?.close().catch(() => {});
    this.handle = undefined;
  }
}

/** DuckDB's JSON reader rejects half a surrogate pair, and with it the whole line. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? value.toWellFormed() : value;
}
