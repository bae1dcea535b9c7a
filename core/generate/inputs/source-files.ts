import { existsSync, statSync } from 'node:fs';
import { readFile, stat } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { glob, isDynamicPattern } from 'tinyglobby';
import { CATALOG } from '../../combine/catalog.ts';
import { InputError, messageOf } from '../../errors.ts';
import { isInside, type FileAccess } from '../../storage/folder/file-access.ts';
import { fetchHubSource, parseHubSpec } from '../../storage/hub/hub-source.ts';
import { MANIFEST, sha256OfFile, type SourceRecord } from '../../storage/release/manifest.ts';
import type { LocalFile } from '../../storage/text/text-stream.ts';
import type { InputContext } from './input-context.ts';

const FORMATS = {
  parquet: 'parquet',
  arrow: 'arrow',
  jsonl: 'jsonl',
  ndjson: 'jsonl',
  json: 'json',
  csv: 'table',
  tsv: 'table',
  txt: 'text',
} as const;

export type Format = (typeof FORMATS)[keyof typeof FORMATS];

export interface SourceFile extends LocalFile {
  format: Format;
}

/** What `datasets`, `combine` and licences leave beside the data. */
const NOT_DATA = /(^|\/)(readme|licen[cs]e|notice|dataset_infos?|dataset_dict|state|cache-\w+)\.\w+$|(^|\/)~\$/i;
const SHARD = /(?:^|\/)([^/]+?)-\d{5}-of-\d{5}[^/]*$/;

/** The files that a job's `source` names, in the order they are read, and the record of them that a release shows. */
export async function findSource(
  name: string,
  spec: string,
  { access, onProgress, signal }: InputContext,
): Promise<{ files: SourceFile[]; record: SourceRecord }> {
  if (spec.startsWith('hf://')) {
    const { pattern } = parseHubSpec(spec);
    const isWanted = isDynamicPattern(pattern) ? isData : isTrainingData;
    const select = (paths: string[]): string[] =>
      paths.includes(pattern) ? paths : some(paths.filter(isWanted), name, spec);
    const { repo, revision, files } = await fetchHubSource(spec, { onProgress, signal, select });
    return {
      files: files.map((file) => describe(file.localPath, file.path, file.bytes)),
      record: { name, repo, revision, files: files.map(({ path, bytes, sha256 }) => ({ path, bytes, sha256 })) },
    };
  }
  const base = access.resolve('.');
  const expanded = hidingNames(access, spec);
  const files = [];
  const sums = [];
  try {
    for (const path of some(await expand(name, spec, access.resolve(spec), expanded), name, spec)) {
      signal?.throwIfAborted();
      const info = await stat(expanded.resolve(path));
      const label = isInside(base, path) ? relative(base, path) : path;
      if (!info.isFile()) throw new InputError(`${label} is not a regular file. Save the ${name} to a file.`);
      files.push(describe(path, label, info.size));
      sums.push({ bytes: info.size, sha256: await sha256OfFile(path) });
    }
  } catch (error) {
    if (error instanceof InputError || signal?.aborted) throw error;
    throw new InputError(`Cannot read the ${name} in "${spec}": ${messageOf(error)}. Repair it, or name another.`);
  }
  return { files, record: { name, files: sums } };
}

/** A refusal must not tell a job's author the names of files that the job may not read. */
function hidingNames(access: FileAccess, spec: string): FileAccess {
  return {
    resolve(path) {
      try {
        return access.resolve(path);
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        throw new InputError(error.message.replace(`"${path}"`, () => `A file of "${spec}"`));
      }
    },
  };
}

async function expand(name: string, spec: string, path: string, access: FileAccess): Promise<string[]> {
  if (existsSync(path)) return statSync(path).isDirectory() ? filesOfFolder(path, access) : [path];
  if (!isDynamicPattern(spec)) {
    throw new InputError(
      `There are no ${name} at "${spec}": ${path} does not exist. Give a file, a glob, a folder or an hf://datasets/… path.`,
    );
  }
  const matches = await glob(spec, { cwd: access.resolve('.'), absolute: true, expandDirectories: false });
  return matches.filter(isData).sort();
}

async function filesOfFolder(folder: string, access: FileAccess): Promise<string[]> {
  const inside = (...parts: string[]): string => access.resolve(join(folder, ...parts));
  const has = (...parts: string[]): boolean => existsSync(inside(...parts));
  const json = async <T>(name: string): Promise<T> => JSON.parse(await readFile(inside(name), 'utf8')) as T;

  if (has('release', MANIFEST)) return filesOfFolder(inside('release'), access);
  if (has(MANIFEST) && has('data')) {
    const benchmarks = CATALOG.filter((source) => source.benchmark).map((source) => join(folder, 'data', source.name));
    return (await filesOfFolder(inside('data'), access)).filter((path) => !benchmarks.includes(dirname(path)));
  }
  if (has('dataset_dict.json')) {
    const splits = (await json<{ splits: string[] }>('dataset_dict.json')).splits.filter(isTraining);
    return (await Promise.all(splits.map((split) => filesOfFolder(inside(split), access)))).flat();
  }
  if (has('state.json') && has('dataset_info.json')) {
    const state = await json<Record<'_data_files', { filename: string }[]>>('state.json');
    return state['_data_files'].map((file) => inside(file.filename));
  }
  return (await glob('**/*', { cwd: folder }))
    .filter(isTrainingData)
    .sort()
    .map((path) => join(folder, path));
}

function isTraining(split: string): boolean {
  return !/(^|[_.-])(test|testing|val|valid|validation|dev|eval|evaluation)($|[_.-])/i.test(split);
}

function some<T>(files: T[], name: string, spec: string): T[] {
  if (files.length > 0) return files;
  throw new InputError(
    `"${spec}" has no file of ${name}. Colloquy reads ${extensions()}, and a folder gives only its training splits.`,
  );
}

function formatOf(path: string): Format | undefined {
  const extension = /\.(\w+)$/.exec(path.toLowerCase().replace(/\.gz$/, ''))?.[1] ?? '';
  return Object.hasOwn(FORMATS, extension) ? FORMATS[extension as keyof typeof FORMATS] : undefined;
}

function isData(path: string): boolean {
  return formatOf(path) !== undefined && !NOT_DATA.test(path);
}

function isTrainingData(path: string): boolean {
  return isData(path) && isTraining(SHARD.exec(path)?.[1] ?? '');
}

function extensions(): string {
  return Object.keys(FORMATS)
    .map((extension) => `.${extension}`)
    .join(', ');
}

function describe(path: string, label: string, bytes: number): SourceFile {
  const format = formatOf(label);
  if (format) return { path, label, bytes, format, gzipped: /\.gz$/i.test(label) };
  throw new InputError(
    `Cannot tell the format of ${label} from its name. Colloquy reads ${extensions()}; save a spreadsheet as "CSV UTF-8".`,
  );
}
