import { spawn } from 'node:child_process';
import { packagePath } from '../../core/package.ts';

/** The developer's own endpoints, cluster and Hub login must never reach a test. */
export function cleanEnv(env = {}) {
  const kept = Object.entries(process.env).filter(([name]) => !/^(OPENAI_|TEMPORAL_|COLLOQUY_|HF_)/.test(name));
  return { ...Object.fromEntries(kept), TEMPORAL_CONFIG_FILE: '/nonexistent', HF_TOKEN_PATH: '/dev/null', ...env };
}

/** Starts the built CLI. `output` grows while it runs; `ended` gives it with the exit status. */
export function startCli(args, { cwd = undefined, env = {} } = {}) {
  const child = spawn(process.execPath, [packagePath('dist', 'client', 'cli.js'), ...args], {
    cwd,
    env: cleanEnv(env),
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  const ended = new Promise((resolve) => child.once('close', (status) => resolve({ status, ...output })));
  return { child, output, ended };
}

export const runCli = (args, options = {}) => startCli(args, options).ended;
