import { join } from 'node:path';
import { ColloquyError, InputError } from '../../errors.ts';
import { counted, formatBytes } from '../../format.ts';
import { OutputFolder } from '../../storage/folder/output-folder.ts';
import { checksumOf } from '../../storage/hub/download.ts';
import { hubSettings, type HubSettings } from '../../storage/hub/hub-settings.ts';
import { MANIFEST, sha256OfFile } from '../../storage/release/manifest.ts';
import { MANIFEST_SHAPE } from '../../storage/release/read-release.ts';
import { checkRelease } from './check-release.ts';
import { HubRepository } from './hub-repository.ts';

export interface PublishOptions {
  public?: boolean;
  /** From the environment by default. */
  hub?: HubSettings;
  onProgress?: (line: string) => void;
  signal?: AbortSignal;
}

export interface Published {
  url: string;
  public: boolean;
  /** Files that the Hub did not have yet, and files of an earlier release that this one lacks. */
  uploaded: string[];
  removed: string[];
}

/** What the Hub's own form puts in a new dataset. */
const STARTER_FILES = ['.gitattributes', 'README.md'];

/** Makes the Hub dataset `name` hold the folder's release. Calling it again finishes an interrupted upload. */
export async function publishRelease(path: string, name: string, options: PublishOptions = {}): Promise<Published> {
  const { public: isPublic = false, onProgress = () => {} } = options;
  const folder = new OutputFolder(path);
  const local = (file: string): string => join(folder.release, file);
  const files = await checkRelease(folder, isPublic);
  const repository = new HubRepository(options.hub ?? hubSettings(), name, options.signal);
  const manifestSum = files.at(-1)?.sha256 ?? '';
  const title = `Release ${manifestSum.slice(0, 12)}`;

  const visibility = await repository.visibility();
  if (visibility === 'public' && !isPublic) {
    throw new InputError(`${repository.url} is public. Add --public to publish there, or give another name.`);
  }
  if (
    visibility === 'private' &&
    isPublic &&
    (await repository.commitTitles()).slice(0, -1).some((other) => other !== title)
  ) {
    throw new InputError(
      `${repository.url} is private, and making it public would also show its earlier commits. ` +
        'Give a new name, or make it public on its settings page first.',
    );
  }
  if (!visibility) await repository.createPrivate();

  const head = await repository.head();
  const remote = new Map(head.files.map((file) => [file.path, file]));
  const earlier = remote.has(MANIFEST)
    ? MANIFEST_SHAPE.safeParse(await repository.readJson(head.commit, MANIFEST)).data
    : undefined;
  if (!earlier && head.files.some((file) => !STARTER_FILES.includes(file.path))) {
    throw new InputError(`${repository.url} holds files that Colloquy did not publish. Give another name.`);
  }
  // A shard left from an earlier release would still match the card's patterns, and double its rows.
  const removed = (earlier?.files ?? [])
    .map((file) => file.path)
    .filter((old) => remote.has(old) && !files.some((file) => file.path === old));
  const changed = [];
  for (const file of files) {
    const there = remote.get(file.path);
    const isThere =
      there?.bytes === file.bytes &&
      (there.checksum === file.sha256 || there.checksum === (await checksumOf(local(file.path), there)));
    if (!isThere) changed.push(file);
  }

  if (changed.length + removed.length > 0) {
    const bytes = changed.reduce((sum, file) => sum + file.bytes, 0);
    onProgress(`Uploading ${counted(changed.length, 'file')}, ${formatBytes(bytes)}.`);
    await repository.commit({
      title,
      parent: head.commit,
      upload: changed.map((file) => ({ path: file.path, localPath: local(file.path) })),
      remove: removed,
      onUploaded: (file) => onProgress(`  ${file}`),
      async beforeCommit() {
        if ((await sha256OfFile(local(MANIFEST))) === manifestSum) return;
        throw new ColloquyError(
          'The release was replaced during the upload, so nothing was published. Run publish again.',
        );
      },
    });
  }
  // Last, so that a public dataset is never seen empty.
  if (isPublic && visibility !== 'public') await repository.makePublic();
  return { url: repository.url, public: isPublic, uploaded: changed.map((file) => file.path), removed };
}
