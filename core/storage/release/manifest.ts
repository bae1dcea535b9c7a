import { createHash } from 'node:crypto';
import { createReadStream } from 'node:fs';
import type { FolderKind } from '../folder/output-folder.ts';

export interface ReleaseFile {
  /** Relative to the release, with `/` between parts. */
  path: string;
  bytes: number;
  sha256: string;
}

/** Where an input came from. It is published, so it never holds a local path or a local file's name. */
export interface SourceRecord {
  /** `prompts`, `personas`, or a combined source's config name. */
  name: string;
  /** The Hub or GitHub repository; absent for the user's own files. */
  repo?: string;
  revision?: string;
  files: { path?: string; bytes: number; sha256?: string }[];
  /** Combined sources only: whether the source's terms let others pass its rows on. */
  redistributable?: boolean;
}

/** `release/manifest.json`. It lists every other file of the release. */
export interface Manifest {
  format: number;
  kind: FolderKind;
  /** Whether any of the text came from the built-in simulator. */
  simulated: boolean;
  sources: SourceRecord[];
  files: ReleaseFile[];
}

export const MANIFEST = 'manifest.json';

export async function sha256OfFile(path: string): Promise<string> {
  const hash = createHash('sha256');
  for await (const chunk of createReadStream(path, { highWaterMark: 1 << 20 })) hash.update(chunk as Buffer);
  return hash.digest('hex');
}
