import { realpathSync, lstatSync } from 'node:fs';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { InputError } from '../../errors.ts';

/** Turns the paths that a job names into paths on this machine. */
export interface FileAccess {
  /** The absolute path. Throws `InputError` for one that this process may not touch. */
  resolve(path: string): string;
}

/** For a user's own command: any path, relative to `base`. */
export function openAccess(base: string): FileAccess {
  return { resolve: (path) => resolve(base, path) };
}

/** For a worker that takes jobs from others: nothing outside `root`, by `..` or by a link. */
export function confinedAccess(root: string): FileAccess {
  const realRoot = realpathSync(root);
  return {
    resolve(path) {
      const full = resolve(realRoot, path);
      if (isInside(realRoot, followLinks(full))) return full;
      throw new InputError(`"${path}" leads outside the worker's --data folder. Use a path inside it.`);
    },
  };
}

export function isInside(folder: string, path: string): boolean {
  const steps = relative(folder, path);
  return steps.split(sep)[0] !== '..' && !isAbsolute(steps);
}

/** Like `realpath`, for a path whose last parts need not exist yet. */
export function followLinks(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    if (isLink(path)) throw new InputError(`${basename(path)} is a link that leads nowhere. Remove it or repair it.`);
    return join(followLinks(dirname(path)), basename(path));
  }
}

function isLink(path: string): boolean {
  try {
    return lstatSync(path).isSymbolicLink();
  } catch {
    return false;
  }
}
