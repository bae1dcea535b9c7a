// Lints the project's Python files and checks their formatting. With --write, it formats them instead.
import { spawnSync } from 'node:child_process';
import { packagePath } from '../core/package.ts';
import { pythonEnvironment } from './python-environment.ts';

const python = await pythonEnvironment(packagePath('.cache', 'ruff'), ['ruff==0.17.8']);

for (const args of process.argv.includes('--write') ? [['format']] : [['check'], ['format', '--check']]) {
  const { status } = spawnSync(python, ['-m', 'ruff', ...args, '--quiet'], { cwd: packagePath(), stdio: 'inherit' });
  if (status !== 0) process.exitCode = 1;
}
