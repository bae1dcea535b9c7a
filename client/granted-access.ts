import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { InputError } from '../core/errors.ts';
import { FORMAT, writeJson } from '../core/storage/folder/durable-file.ts';
import { isInside, type FileAccess } from '../core/storage/folder/file-access.ts';
import type { OutputFolder } from '../core/storage/folder/output-folder.ts';

// A command's worker takes tasks from whoever can reach Temporal. So it touches its own folder, and beyond that only
// the paths that the latest command on that folder has named.

interface Grants {
  format: number;
  paths: string[];
}

/** Sets what commands on the folder may read. A grant of a folder covers everything in it. */
export function grant(folder: OutputFolder, paths: Iterable<string>): Promise<void> {
  return writeJson(folder.private('grants.json'), { format: FORMAT, paths: [...paths] } satisfies Grants);
}

/** Relative paths start at the folder itself, so a workflow that says `.` still finds it after a move. */
export function grantedAccess(folder: OutputFolder): FileAccess {
  let granted = new Set<string>();
  const allows = (path: string): boolean => granted.has(path) || [...granted].some((root) => isInside(root, path));
  return {
    resolve(path) {
      const full = resolve(folder.path, path);
      if (isInside(folder.path, full) || allows(full)) return full;
      granted = new Set((JSON.parse(readFileSync(folder.private('grants.json'), 'utf8')) as Grants).paths);
      if (allows(full)) return full;
      throw new InputError(`"${path}" was not named by a command on this folder, so its worker will not read it.`);
    },
  };
}
