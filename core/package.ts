import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

// Sources sit one level below the package's root, and their compiled copies two.
const above = fileURLToPath(new URL('..', import.meta.url));
const root = existsSync(join(above, 'package.json')) ? above : join(above, '..');

/** The path of a file that ships with Colloquy. */
export function packagePath(...parts: string[]): string {
  return join(root, ...parts);
}

export const VERSION = (JSON.parse(readFileSync(packagePath('package.json'), 'utf8')) as { version: string }).version;
