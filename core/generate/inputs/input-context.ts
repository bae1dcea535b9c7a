import { setImmediate } from 'node:timers/promises';
import type { FileAccess } from '../../storage/folder/file-access.ts';
import type { ReadOptions } from '../../storage/text/text-stream.ts';

/** What reading a source needs from its caller. */
export interface InputContext extends ReadOptions {
  access: FileAccess;
}

/** Small files are read synchronously, so a loop over thousands of them must let heartbeats and cancellation through. */
export async function pauseNowAndThen(fileIndex: number, signal?: AbortSignal): Promise<void> {
  if (fileIndex % 100 === 99) await setImmediate();
  signal?.throwIfAborted();
}
