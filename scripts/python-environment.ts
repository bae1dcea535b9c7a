import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import which from 'which';
import { packagePath } from '../core/package.ts';
import { condaCreateArguments, findConda } from '../worker/conda.ts';
import { runProgram } from './run-program.js';
import { installDebianPackage } from './system-packages.ts';

const VERSION = readFileSync(packagePath('.python-version'), 'utf8').trim();

/**
 * Makes `folder` a Python environment with these packages, on the version in `.python-version`, and returns its
 * `python`. An environment that was made for the same version and packages is kept.
 */
export async function pythonEnvironment(folder: string, requirements: string[] = []): Promise<string> {
  const python = join(folder, 'bin', 'python');
  const marker = join(folder, 'installed');
  const wanted = [`Python ${VERSION}`, ...requirements].join(', ');
  if (existsSync(python) && existsSync(marker) && readFileSync(marker, 'utf8') === wanted) return python;

  console.error(`Installing ${wanted} into ${folder} (once).`);
  await createEnvironment(folder);
  if (requirements.length > 0) runProgram(python, '-m', 'pip', 'install', '--quiet', ...requirements);
  writeFileSync(marker, wanted);
  return python;
}

async function createEnvironment(folder: string): Promise<void> {
  const installed = findPython(`python${VERSION}`, '.');
  const uv = which.sync('uv', { nothrow: true });
  const conda = await findConda();
  const commands = [
    installed && [installed, '-m', 'venv', folder],
    uv && [uv, 'venv', '--seed', `--python=${VERSION}`, folder],
    conda && [conda, ...condaCreateArguments(folder, `python=${VERSION}`), 'pip'],
  ];
  for (const [program, ...args] of commands.filter((command) => Array.isArray(command))) {
    rmSync(folder, { recursive: true, force: true });
    if (spawnSync(program, args, { stdio: ['ignore', 2, 2] }).status === 0) return;
  }

  console.error(
    `Python ${VERSION} was not found, and neither uv nor conda could supply it, so python3 is used instead. ` +
      'The tests work on later versions too, but the peer in `npm run bench:combine` does not.',
  );
  // Outside the project, pyenv does not insist on the version in `.python-version`.
  const anyPython = () => findPython('python3', tmpdir());
  const python = anyPython() ?? (installDebianPackage('python3-venv') ? anyPython() : undefined);
  if (!python) throw new Error(`Install Python ${VERSION} or uv, and run this again.`);
  rmSync(folder, { recursive: true, force: true });
  runProgram(python, '-m', 'venv', folder);
}

/** Returns the interpreter that a command runs, if it can make environments. Debian's cannot without python3-venv. */
function findPython(command: string, cwd: string): string | undefined {
  const program = 'import ensurepip, sys; print(sys.executable)';
  const { status, stdout } = spawnSync(command, ['-c', program], { cwd, encoding: 'utf8' });
  return status === 0 ? stdout.trim() : undefined;
}
