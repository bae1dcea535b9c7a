import { join } from 'node:path';
import { z } from 'zod';
import { InputError } from '../../errors.ts';
import { readStored } from '../folder/durable-file.ts';
import type { OutputFolder } from '../folder/output-folder.ts';
import { isPlainPath } from '../hub/hub-api.ts';
import { MANIFEST, type Manifest } from './manifest.ts';

/** The fields of a manifest that its readers rely on. A manifest without them is reported as damaged. */
export const MANIFEST_SHAPE = z.object({
  kind: z.enum(['generate', 'combine']),
  simulated: z.boolean(),
  sources: z.array(z.object({ name: z.string() })),
  files: z.array(z.object({ path: z.string().refine(isPlainPath), bytes: z.int(), sha256: z.hash('sha256') })),
});

/** Reads a folder's manifest. Throws an `InputError` if the folder has no release, or the manifest is damaged. */
export async function openManifest(folder: OutputFolder): Promise<Manifest> {
  const path = join(folder.release, MANIFEST);
  const damaged = new InputError(`${path} is damaged. Run "generate" or "combine" again to write the release afresh.`);
  const manifest = await readStored<Manifest>(path).catch((error: unknown) => {
    throw error instanceof SyntaxError ? damaged : error;
  });
  if (!manifest) {
    const { kind } = await folder.open();
    throw new InputError(`${folder.path} has no release yet. Run "colloquy ${kind}" to its end first.`);
  }
  if (!MANIFEST_SHAPE.safeParse(manifest).success) throw damaged;
  return manifest;
}

export interface Shard {
  source: string;
  split: string;
  path: string;
}

/** The Parquet files of a combined folder, in order. */
export async function combinedShards(folder: OutputFolder): Promise<Shard[]> {
  return (await openManifest(folder)).files.flatMap(({ path }) => {
    const [, source, split] = /^data\/([^/]+)\/([^/]+)-\d+-of-\d+\.parquet$/.exec(path) ?? [];
    return source && split ? [{ source, split, path: join(folder.release, path) }] : [];
  });
}
