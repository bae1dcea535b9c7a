// Where a generated dataset's prompts and personas came from, and what their terms allow. Unknown terms allow nothing.
import { existsSync } from 'node:fs';
import { dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { CATALOG, type CatalogEntry } from '../../combine/catalog.ts';
import { readStored } from '../../storage/folder/durable-file.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { parseHubSpec } from '../../storage/hub/hub-source.ts';
import { MANIFEST, type Manifest } from '../../storage/release/manifest.ts';
import { NEMOTRON, ULTRACHAT, type Job } from '../job/schema.ts';
import type { RunRecord } from '../run/run-record.ts';

type InputName = 'prompts' | 'personas';
type Use = 'commercial' | 'redistributable';

interface Origin {
  /** The catalog's sources that the input holds, or appears from its path to hold. Their limits apply either way. */
  entries: CatalogEntry[];
  /** Whether all of the input is shown to come from datasets whose terms Colloquy knows. */
  isKnown: boolean;
  /** Absent for local files. */
  repo?: string;
}

/** The default inputs are under MIT and CC BY 4.0, which allow both uses. */
const DEFAULT_REPOS = [ULTRACHAT, NEMOTRON].map((spec) => parseHubSpec(spec).repo);
const USE_NAMES = { commercial: 'commercial use', redistributable: 'redistribution' };

/** Where a local input is now. A job's paths share one base, so the path from its output still holds after a move. */
export function sourcePath(folder: OutputFolder, job: Job, name: InputName): string {
  const { source } = job[name];
  return isAbsolute(source) ? source : resolve(folder.path, relative(job.output, source));
}

/** Whether the job says that its publisher has the right to use and publish an input. */
export function isDeclaredOwned(job: Job, name: InputName): boolean {
  const { owned, source } = job[name];
  // Publishing one's own files unredacted says as much. Someone else's Hub dataset needs the explicit key.
  return owned ?? (name === 'prompts' && !job.release.redact && !source.startsWith('hf://'));
}

/** The catalog's sources that the prompts came from, either straight from the Hub or through `combine`. */
export async function promptOrigins(folder: OutputFolder, run: RunRecord): Promise<CatalogEntry[]> {
  return (await originOf(folder, run, 'prompts')).entries;
}

/** Why the dataset's inputs are not known to allow commercial use, and what to set. Undefined if they allow it. */
export async function commercialObstacle(folder: OutputFolder, run: RunRecord): Promise<string | undefined> {
  const obstacles = [
    await obstacleTo('commercial', folder, run, 'prompts'),
    await obstacleTo('commercial', folder, run, 'personas'),
  ];
  return obstacles.filter(Boolean).join(' ') || undefined;
}

/** Why the release may not be made public. The only source text that a release can hold is unredacted prompts. */
export async function redistributionObstacle(folder: OutputFolder, run: RunRecord): Promise<string | undefined> {
  return run.job.release.redact ? undefined : obstacleTo('redistributable', folder, run, 'prompts');
}

async function obstacleTo(use: Use, folder: OutputFolder, run: RunRecord, name: InputName) {
  const { entries, isKnown, repo } = await originOf(folder, run, name);
  const restricted = entries.filter((entry) => !entry[use]).map((entry) => entry.name);
  if (restricted.length > 0) return `The terms of ${restricted.join(', ')} are not known to allow ${USE_NAMES[use]}.`;
  if (isKnown || isDeclaredOwned(run.job, name)) return undefined;
  return (
    `The ${name} came from ${repo ?? 'local files'}, whose terms are not known to allow ${USE_NAMES[use]}. ` +
    `If you have the right to use and publish them, set "${name}.owned: true" in the job and run "colloquy generate" again.`
  );
}

async function originOf(folder: OutputFolder, { job, sources }: RunRecord, name: InputName): Promise<Origin> {
  const { repo, files = [] } = sources.find((source) => source.name === name) ?? {};
  const isRepo = (other: string): boolean => other.toLowerCase() === repo?.toLowerCase();
  const combined = repo ? undefined : await combinedReleaseAround(sourcePath(folder, job, name));
  const pathsByChecksum = new Map(combined?.files.map(({ sha256, path }) => [sha256, path]));
  const combinedPaths = files.map(({ sha256 }) => pathsByChecksum.get(sha256 ?? ''));
  const paths = [job[name].source, ...files.map(({ path }) => path), ...combinedPaths];
  const entries = CATALOG.filter(
    (entry) => isRepo(entry.repo) || paths.some((path) => `/${path}/`.includes(`/data/${entry.name}/`)),
  );
  const isKnown = repo
    ? [...DEFAULT_REPOS, ...CATALOG.map((entry) => entry.repo)].some(isRepo)
    : files.length > 0 && combinedPaths.every(Boolean);
  return { entries, isKnown, repo };
}

/** The manifest of the nearest folder at or above `path` that `combine` wrote, or of a copy of its release. */
async function combinedReleaseAround(path: string): Promise<Manifest | undefined> {
  for (const release of [join(path, 'release'), path]) {
    if (!existsSync(join(release, 'data'))) continue;
    // Other tools write files of this name too.
    const manifest = await readStored<Manifest>(join(release, MANIFEST)).catch(() => undefined);
    if (manifest?.kind === 'combine') return manifest;
  }
  return dirname(path) === path ? undefined : combinedReleaseAround(dirname(path));
}
