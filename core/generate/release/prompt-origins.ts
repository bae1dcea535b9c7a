import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { CATALOG, type CatalogEntry } from '../../combine/catalog.ts';
import { readStored } from '../../storage/folder/durable-file.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { MANIFEST, type Manifest } from '../../storage/release/manifest.ts';
import type { Job } from '../job/schema.ts';
import type { RunRecord } from '../run/run-record.ts';

/** A job's paths share one base, so the way from its output to a local source holds wherever that base is. */
export function sourcePath(folder: OutputFolder, job: Job, name: 'prompts' | 'personas'): string {
  const { source } = job[name];
  return isAbsolute(source) ? source : resolve(folder.path, relative(job.output, source));
}

/** The catalog's sources that a generated dataset's prompts came from: straight from the Hub, or by way of `combine`. */
export async function promptOrigins(folder: OutputFolder, { job, sources }: RunRecord): Promise<CatalogEntry[]> {
  const record = sources.find(({ name }) => name === 'prompts');
  const paths = [job.prompts.source, ...(record?.files.flatMap(({ path }) => path ?? []) ?? [])];
  if (!record?.repo) {
    const source = sourcePath(folder, job, 'prompts');
    const sums = new Set(record?.files.map(({ sha256 }) => sha256));
    for (const file of (await manifestAround(source))?.files ?? []) if (sums.has(file.sha256)) paths.push(file.path);
  }
  return CATALOG.filter(
    ({ name, repo }) =>
      repo.toLowerCase() === record?.repo?.toLowerCase() ||
      paths.some((path) => `/${path}/`.includes(`/data/${name}/`)),
  );
}

async function manifestAround(path: string): Promise<Manifest | undefined> {
  const file = join(path, 'release', MANIFEST);
  if (existsSync(file) && existsSync(join(path, 'release', 'data'))) return readStored<Manifest>(file);
  return dirname(path) === path ? undefined : manifestAround(dirname(path));
}
