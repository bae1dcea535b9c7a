import { homedir } from 'node:os';
import { join } from 'node:path';

/** A path in the folder where Colloquy keeps the programs that it installs. Every copy of Colloquy shares it. */
export function userCachePath(...parts: string[]): string {
  return join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'colloquy', ...parts);
}
