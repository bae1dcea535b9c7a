import { execFile, spawn } from 'node:child_process';
import { closeSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { hasCode } from '../../core/errors.ts';
import { cleanEnv } from '../../test/support/cli.ts';

export interface Launch {
  command: string[];
  cwd: string;
  env?: Record<string, string>;
  /** Gets both stdout and stderr, appended. */
  log: string;
}

/** A program in a process group of its own, so that a kill takes its children too. */
export interface Running {
  pid: number;
  /** The exit status or the signal, once it has ended. */
  status?: number | string;
  ended: Promise<number | string>;
  kill(): Promise<void>;
}

/** Run when this process ends, even by Ctrl-C, which programs in other groups do not get. */
export const lastRites = new Set<() => void>();
let watchingExit = false;

function watchExit(): void {
  if (watchingExit) return;
  watchingExit = true;
  process.once('exit', () => lastRites.forEach((rite) => rite()));
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.once(signal, () => process.exit(130));
}

export function killGroup(pid: number): void {
  try {
    process.kill(-pid, 'SIGKILL');
  } catch (error) {
    if (!hasCode(error, 'ESRCH')) throw error;
  }
}

export function launch({ command: [program = '', ...args], cwd, env, log }: Launch): Running {
  watchExit();
  const output = openSync(log, 'a');
  const child = spawn(program, args, { cwd, env: cleanEnv(env), detached: true, stdio: ['ignore', output, output] });
  closeSync(output);
  const { pid } = child;
  if (pid === undefined) throw new Error(`Cannot start ${program}.`);
  const kill = (): void => killGroup(pid);
  lastRites.add(kill);
  const running: Running = {
    pid,
    ended: new Promise((resolve) =>
      child.once('exit', (code, signal) => {
        kill();
        lastRites.delete(kill);
        resolve((running.status = code ?? String(signal)));
      }),
    ),
    async kill() {
      if (running.status === undefined) kill();
      await running.ended;
    },
  };
  return running;
}

export const run = promisify(execFile);

/** Resident memory, or 0 for a process that is gone. */
export async function residentBytes(pid: number | undefined): Promise<number> {
  if (pid === undefined) return 0;
  const { stdout } = await run('ps', ['-o', 'rss=', '-p', String(pid)]).catch(() => ({ stdout: '' }));
  return Number(stdout) * 1024;
}

/** Whether `condition` came true in time. */
export async function until(condition: () => unknown, seconds: number, everyMs = 50): Promise<boolean> {
  const deadline = performance.now() + seconds * 1000;
  while (!(await condition())) {
    if (performance.now() > deadline) return false;
    await sleep(everyMs);
  }
  return true;
}

export function alsoKilling(running: Running, killOthers: () => unknown): Running {
  const kill = running.kill.bind(running);
  return Object.assign(running, {
    async kill() {
      await kill();
      await killOthers();
    },
  });
}
