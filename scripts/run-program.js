import { execFileSync } from 'node:child_process';

/** Runs a program to its end, and throws if it fails. Its output goes to stderr, because stdout is kept for results. */
export function runProgram(program, ...args) {
  execFileSync(program, args, { stdio: ['ignore', 2, 2] });
}
