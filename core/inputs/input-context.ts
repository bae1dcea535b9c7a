import type { FileAccess } from '../folder/file-access.ts';

/** What reading a source needs from its caller. */
export interface InputContext {
  access: FileAccess;
  /** Called while a file downloads, and again while it is read. */
  onProgress?: (progress: { file: string; bytes: number; total: number }) => void;
  signal?: AbortSignal;
}
