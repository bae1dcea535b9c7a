import { spawnSync } from 'node:child_process';
import { resolve } from 'node:path';
import { EXIT } from '../../client/exit-status.ts';
import { packagePath } from '../../core/package.ts';
import type { ModelServer } from './server.ts';

export const THIS_CLI = packagePath('dist', 'client', 'cli.js');

/** npm runs scripts in the package's folder, and keeps the folder that it was called from in INIT_CWD. */
export const userPath = (path: string) => resolve(process.env.INIT_CWD ?? '.', path);

export function runColloquy(cli: string, args: string[], env = {}): number | null {
  return spawnSync(process.execPath, [cli, ...args], { stdio: 'inherit', env: { ...process.env, ...env } }).status;
}

export function generateWith(cli: string, jobFile: string, server: ModelServer): void {
  const status = runColloquy(cli, ['generate', jobFile], { OPENAI_BASE_URL: server.url, OPENAI_API_KEY: '' });
  // With a model this small, it is normal for some conversations to fail.
  if (status !== EXIT.done && status !== EXIT.partial) throw new Error(`generate ended with status ${status}.`);
}
