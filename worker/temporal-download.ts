import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { glob, mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../core/errors.ts';
import { condaCreateArguments } from './conda.ts';

/** The release of the Temporal CLI that Colloquy installs, and the version of the server that is built into it. */
export const PINNED_TEMPORAL = { cli: '1.7.0', server: '1.31.0' };

export const RELEASE_URL = `https://github.com/temporalio/cli/releases/download/v${PINNED_TEMPORAL.cli}`;

const PLATFORM = `${process.platform}_${process.arch === 'x64' ? 'amd64' : process.arch}`;

/** conda-forge's packages of the pinned release. On other platforms, only the checksum in conda-forge's index applies. */
const CONDA_PACKAGES: Record<string, { build: string; sha256: string } | undefined> = {
  linux_amd64: { build: 'h643be8f_0', sha256: 'e9f74c86435a94c29c3dd4118c68743d0e6ab871fb58a1413899a79a3b97eb72' },
};

const run = promisify(execFile);

/** Installs conda-forge's build into a new folder, and returns the program's path. */
export async function downloadFromCondaForge(conda: string, folder: string): Promise<string> {
  const pinned = CONDA_PACKAGES[PLATFORM];
  const requirement = `temporalio-cli==${PINNED_TEMPORAL.cli}${pinned ? `=${pinned.build}` : ''}`;
  await run(conda, condaCreateArguments(folder, requirement));
  if (pinned) {
    // The client has checked the package against the checksum that it records here.
    const [record = ''] = await Array.fromAsync(glob('temporalio-cli-*.json', { cwd: join(folder, 'conda-meta') }));
    const { sha256 } = JSON.parse(await readFile(join(folder, 'conda-meta', record), 'utf8')) as { sha256: string };
    assertChecksum("conda-forge's package", sha256, pinned.sha256);
  }
  return join(folder, 'bin', 'temporal');
}

/** Unpacks Temporal's own release into a new folder, and returns the program's path. */
export async function downloadRelease(releaseUrl: string, folder: string): Promise<string> {
  const name = `temporal_cli_${PINNED_TEMPORAL.cli}_${PLATFORM}.tar.gz`;
  const checksums = (await download(`${releaseUrl}/checksums.txt`)).toString().split('\n');
  const [expected] = checksums.map((line) => line.trim().split(/\s+/)).find(([, file]) => file === name) ?? [];
  if (!expected) throw new Error(`Temporal's release has no ${name}.`);
  const archive = await download(`${releaseUrl}/${name}`);
  assertChecksum(name, createHash('sha256').update(archive).digest('hex'), expected);
  await mkdir(folder, { recursive: true });
  await writeFile(join(folder, name), archive);
  await run('tar', ['-xzf', name, 'temporal'], { cwd: folder });
  return join(folder, 'temporal');
}

async function download(url: string): Promise<Buffer> {
  // Loaded here because it is needed once per machine, and every command would otherwise wait for it.
  const { EnvHttpProxyAgent, fetch } = await import('undici');
  const dispatcher = new EnvHttpProxyAgent({ headersTimeout: 60_000, bodyTimeout: 60_000 });
  try {
    const response = await fetch(url, { dispatcher });
    if (!response.ok) throw new Error(`status ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    // `fetch` says only "fetch failed", and puts the reason in `cause`.
    const reason = error instanceof Error ? (error.cause ?? error) : error;
    throw new Error(`Cannot download ${url}: ${messageOf(reason)}.`, { cause: error });
  } finally {
    await dispatcher.destroy();
  }
}

function assertChecksum(name: string, actual: string, expected: string): void {
  if (actual !== expected) throw new Error(`The SHA-256 checksum of ${name} is ${actual}, but should be ${expected}.`);
}
