import { execFileSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../core/package.ts';

export const PYTHON_FOLDER = packagePath('.cache', 'python');

/** A Python with `datasets`, pyarrow and pandas. `npm test` installs it before any test runs. */
export function python() {
  const path = join(PYTHON_FOLDER, 'bin', 'python');
  if (!existsSync(path)) throw new Error('Python is missing. Run "npm run pretest" to install it.');
  return path;
}

/** Runs a Python program, offline, and parses the JSON that it prints. */
export function runPython(program, args = [], env = {}) {
  const offline = { HF_HUB_OFFLINE: '1', HF_DATASETS_OFFLINE: '1', HF_HUB_DISABLE_TELEMETRY: '1' };
  const options = { env: { ...process.env, ...offline, ...env }, stdio: 'pipe', maxBuffer: 1 << 28 };
  return JSON.parse(execFileSync(python(), ['-c', program, ...args], options).toString());
}
