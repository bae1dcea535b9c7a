import { spawnSync } from 'node:child_process';
import which from 'which';

export const IS_ROOT = process.getuid?.() === 0;

/** Installs a package with apt-get, through sudo if need be. Returns false if that fails, or there is no apt-get. */
export function installDebianPackage(name: string): boolean {
  if (!which.sync('apt-get', { nothrow: true })) return false;
  console.error(`Installing ${name} with ${IS_ROOT ? '' : 'sudo '}apt-get (once).`);
  const [program, ...prefix] = [
    ...(IS_ROOT ? [] : ['sudo']),
    'env',
    'DEBIAN_FRONTEND=noninteractive',
    'apt-get',
    '-qq',
  ];
  const aptGet = (...args: string[]) =>
    spawnSync(program, [...prefix, ...args], { stdio: ['ignore', 'ignore', 2] }).status === 0;
  // One unreachable package source fails the update, although the package may come from another.
  aptGet('update');
  return aptGet('install', '--yes', '--no-install-recommends', name);
}
