import type { FileAccess } from '../../storage/folder/file-access.ts';
import type { ReadOptions } from '../../storage/text/text-stream.ts';

/** What reading a source needs from its caller. */
export interface InputContext extends ReadOptions {
  access: FileAccess;
}
