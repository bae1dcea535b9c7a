import { existsSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { InputError } from '../../errors.ts';
import { followLinks } from '../../storage/folder/file-access.ts';
import { MANIFEST } from '../../storage/release/manifest.ts';
import { FILE_TYPES, type FileType, type FormatName } from './formats.ts';

export interface Destination {
  fileType: FileType;
  path: string;
  holdoutPath: string;
}

/** Where an export goes. Refuses a name that hides its format, and a place where it would do harm. */
export function destinationOf(out: string, format: FormatName): Destination {
  const fileTypes = FILE_TYPES[format];
  const fileType = fileTypes.find((extension) => out.toLowerCase().endsWith(extension));
  if (!fileType) {
    throw new InputError(`Cannot write ${format} to "${out}". End the file's name with ${fileTypes.join(' or ')}.`);
  }
  const path = resolve(out);
  if (existsSync(path) && !statSync(path).isFile())
    throw new InputError(`${path} is not a file. Give --out a file's name.`);
  for (let place = followLinks(dirname(path)); place !== dirname(place); place = dirname(place)) {
    const isOutputFolder = existsSync(join(dirname(place), 'private', 'folder.json'));
    if (basename(place) === 'release' && (isOutputFolder || existsSync(join(place, MANIFEST)))) {
      throw new InputError(`An export holds source text, and ${place} is made to be published. Put --out elsewhere.`);
    }
    if (basename(place) === 'private' && isOutputFolder) {
      throw new InputError(`${place} holds a run's own records, which an export could damage. Put --out elsewhere.`);
    }
  }
  const stem = path.slice(0, -fileType.length);
  return { fileType, path, holdoutPath: `${stem}.holdout${path.slice(stem.length)}` };
}
