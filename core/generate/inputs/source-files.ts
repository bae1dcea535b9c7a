import { hash } from 'node:crypto';
import { existsSync, readFileSync, statSync } from 'node:fs';
import { glob, readFile } from 'node:fs/promises';
import { dirname, join, normalize, relative, resolve, sep } from 'node:path';
import picomatch from 'picomatch';
import { CATALOG } from '../../combine/catalog.ts';
import { isTrainingSplit } from '../../combine/schema/splits.ts';
import { InputError, messageOf } from '../../errors.ts';
import type { FileAccess } from '../../storage/folder/file-access.ts';
import { fetchHubSource, parseHubSpec } from '../../storage/hub/hub-source.ts';
import { MANIFEST, sha256OfFile, type SourceRecord } from '../../storage/release/manifest.ts';
import { CHUNK_BYTES, type LocalFile } from '../../storage/text/text-stream.ts';
import { chooseFiles, EXTENSIONS, formatOf } from './choose-files.ts';
import { pauseNowAndThen, type InputContext } from './input-context.ts';
import type { FileFormat } from './reading.ts';

export interface SourceRequest {
  /** What messages and the release call the source, such as `prompts`. */
  name: string;
  /** A file, a glob, a folder or an `hf://` path. */
  spec: string;
  /** Whether a folder also gives its test and validation splits. */
  allSplits?: boolean;
  /** Reading stops after this many rows. */
  maxRows?: number;
}

export interface SourceFile extends LocalFile {
  format: FileFormat;
}

export interface FoundSource {
  /** In the order in which they are read. */
  files: SourceFile[];
  record: SourceRecord;
  /** Sentences about files that were passed over. */
  notes: string[];
}

export function findSource(request: SourceRequest, context: InputContext): Promise<FoundSource> {
  return request.spec.startsWith('hf://') ? findOnHub(request, context) : findLocally(request, context);
}

async function findOnHub(request: SourceRequest, { onProgress, signal }: InputContext): Promise<FoundSource> {
  const { pattern } = parseHubSpec(request.spec);
  const { isGlob } = picomatch.scan(pattern);
  const notes: string[] = [];
  const select = (paths: string[]): string[] => {
    if (paths.includes(pattern)) return paths;
    const folder = isGlob || !pattern ? '' : `${pattern}/`;
    const inside = paths.map((path) => path.slice(folder.length));
    const chosen = chooseFiles(inside, { ...request, allSplits: isGlob || request.allSplits }, notes);
    return chosen.map((path) => folder + path);
  };
  const { repo, revision, files } = await fetchHubSource(request.spec, { onProgress, signal, select });
  return {
    files: files.map((file) => describe(file.localPath, file.path, file.bytes)),
    record: {
      name: request.name,
      repo,
      revision,
      files: files.map(({ path, bytes, sha256 }) => ({ path, bytes, sha256 })),
    },
    notes,
  };
}

async function findLocally(request: SourceRequest, { access, signal }: InputContext): Promise<FoundSource> {
  const { name, spec } = request;
  const found: FoundSource = { files: [], record: { name, files: [] }, notes: [] };
  const named = access.resolve(spec);
  const guarded = withoutFileNames(access, spec);
  try {
    const { root, rootLabel, paths } = await expand(request, named, guarded, found.notes);
    for (const [index, path] of paths.entries()) {
      await pauseNowAndThen(index, signal);
      const info = statSync(guarded.resolve(path));
      const label = join(rootLabel, relative(root, path));
      if (!info.isFile()) throw new InputError(`${label} is not a regular file. Save the ${name} to a file.`);
      found.files.push(describe(path, label, info.size));
      // Opening a stream costs far more than hashing a small file, and a source may have thousands of them.
      const sha256 = info.size <= CHUNK_BYTES ? hash('sha256', readFileSync(path)) : await sha256OfFile(path);
      found.record.files.push({ bytes: info.size, sha256 });
    }
  } catch (error) {
    if (error instanceof InputError || signal?.aborted) throw error;
    throw new InputError(`Cannot read the ${name} in "${spec}": ${messageOf(error)}. Repair it, or name another.`);
  }
  return found;
}

/** A refusal must not tell a job's author the names of files that the job may not read. */
function withoutFileNames(access: FileAccess, spec: string): FileAccess {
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

/** The absolute paths of a source's files. They lie in `root`, which the job calls `rootLabel`. */
async function expand(
  request: SourceRequest,
  named: string,
  access: FileAccess,
  notes: string[],
): Promise<{ root: string; rootLabel: string; paths: string[] }> {
  const { name, spec } = request;
  if (existsSync(named)) {
    const paths = statSync(named).isDirectory() ? await filesOfFolder(named, request, access, notes) : [named];
    return { root: named, rootLabel: spec, paths };
  }
  const steps = normalize(spec)
    .split(sep)
    .filter((step, index) => step || index === 0);
  const firstPattern = steps.findIndex((step) => /[*?[{]|[+@!]\(/.test(step));
  if (firstPattern < 0) {
    throw new InputError(
      `There are no ${name} at "${spec}": ${named} does not exist. Give a file, a glob, a folder or an hf://datasets/… path.`,
    );
  }
  // The glob's folder is not passed to `access`, which would take that as a request for everything in it.
  const pattern = steps.slice(firstPattern);
  const root = resolve(named, ...pattern.map(() => '..'));
  const matches = await filesMatching(root, pattern.join('/'));
  const paths = chooseFiles(matches, { ...request, allSplits: true }, notes).map((path) => join(root, path));
  return { root, rootLabel: steps.slice(0, firstPattern).join(sep), paths };
}

/** Sorted paths relative to `root`. Colloquy's own output is passed over, unless the pattern names a `release` folder. */
async function filesMatching(root: string, pattern: string): Promise<string[]> {
  const isOutput = new Map<string, boolean>([['.', false]]);
  const isInOutput = (folder: string): boolean =>
    isOutput.getOrInsertComputed(
      folder,
      () => isInOutput(dirname(folder)) || existsSync(join(root, folder, 'private', 'folder.json')),
    );
  const wantsOutput = pattern.split('/').includes('release');
  const paths = [];
  for await (const entry of glob(pattern, { cwd: root, withFileTypes: true, followSymlinks: true })) {
    const path = relative(root, resolve(root, entry.parentPath, entry.name));
    if (!entry.isDirectory() && (wantsOutput || !isInOutput(dirname(path)))) paths.push(path);
  }
  return paths.sort();
}

async function filesOfFolder(
  folder: string,
  request: SourceRequest,
  access: FileAccess,
  notes: string[],
): Promise<string[]> {
  const inside = (...parts: string[]): string => access.resolve(join(folder, ...parts));
  const has = (...parts: string[]): boolean => existsSync(inside(...parts));
  const json = async <T>(name: string): Promise<T> => JSON.parse(await readFile(inside(name), 'utf8')) as T;
  const filesOf = (child: string): Promise<string[]> => filesOfFolder(inside(child), request, access, notes);

  if (has('release', MANIFEST)) return filesOf('release');
  if (has(MANIFEST) && has('data')) {
    const benchmarks = CATALOG.filter((source) => source.benchmark).map((source) => join(folder, 'data', source.name));
    return (await filesOf('data')).filter((path) => request.allSplits || !benchmarks.includes(dirname(path)));
  }
  // The next two are what `save_to_disk` of the `datasets` library writes.
  if (has('dataset_dict.json')) {
    const { splits } = await json<{ splits: string[] }>('dataset_dict.json');
    return (
      await Promise.all(splits.filter((split) => request.allSplits || isTrainingSplit(split)).map(filesOf))
    ).flat();
  }
  if (has('state.json') && has('dataset_info.json')) {
    const state = await json<Record<'_data_files', { filename: string }[]>>('state.json');
    return state['_data_files'].map((file) => inside(file.filename));
  }
  return chooseFiles(await filesMatching(folder, '**/*'), request, notes).map((path) => join(folder, path));
}

function describe(path: string, label: string, bytes: number): SourceFile {
  const format = formatOf(label);
  if (format) return { path, label, bytes, format, gzipped: /\.gz$/i.test(label) };
  throw new InputError(
    `Cannot tell the format of ${label} from its name. Colloquy reads ${EXTENSIONS}; save it as one of these.`,
  );
}
