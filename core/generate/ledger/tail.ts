import { createReadStream } from 'node:fs';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import type { LedgerRecord } from './record.ts';
import { listSegments } from './segments.ts';

export type RecordHead = Pick<LedgerRecord, 'slot' | 'status' | 'spend' | 'demand' | 'accepted'>;

const END_OF_HEAD = Buffer.from(',"promptId":');

/** Follows one run's records as any process appends them. */
export class LedgerTail {
  private readonly offsets = new Map<string, number>();
  private reading: Promise<void> = Promise.resolve();
  private readonly folder: OutputFolder;
  private readonly run: number;
  private readonly onRecord: (head: RecordHead) => void;

  constructor(folder: OutputFolder, run: number, onRecord: (head: RecordHead) => void) {
    this.folder = folder;
    this.run = run;
    this.onRecord = onRecord;
  }

  catchUp(): Promise<void> {
    const read = (): Promise<void> => this.read();
    return (this.reading = this.reading.then(read, read));
  }

  private async read(): Promise<void> {
    for (const { path, bytes } of await listSegments(this.folder, this.run)) {
      let offset = this.offsets.get(path) ?? 0;
      if (offset >= bytes) continue;
      let rest: Buffer = Buffer.alloc(0);
      for await (const chunk of createReadStream(path, { start: offset, end: bytes - 1, highWaterMark: 1 << 20 })) {
        rest = rest.length > 0 ? Buffer.concat([rest, chunk as Buffer]) : (chunk as Buffer);
        for (let end; (end = rest.indexOf(10)) >= 0; rest = rest.subarray(end + 1)) {
          const head = parseHead(rest.subarray(0, end));
          if (head) this.onRecord(head);
          this.offsets.set(path, (offset += end + 1));
        }
      }
    }
  }
}

/** A damaged line is passed over here; `openLedger` counts it. */
function parseHead(line: Buffer): RecordHead | undefined {
  try {
    return JSON.parse(`${line.toString('utf8', 0, line.indexOf(END_OF_HEAD))}}`) as RecordHead;
  } catch {
    return undefined;
  }
}
