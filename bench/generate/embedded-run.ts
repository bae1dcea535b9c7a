import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../core/package.ts';
import { OutputFolder } from '../../core/storage/folder/output-folder.ts';
import { killGroup, lastRites, launch, type Running } from './processes.ts';

export const CLI = [process.execPath, packagePath('dist', 'client', 'cli.js')];

/** The `job.json` in a folder, run by real processes on the server that Colloquy embeds. */
export class EmbeddedRun {
  readonly output: OutputFolder;
  readonly folder: string;
  readonly url: string;
  readonly log: string;

  constructor(folder: string, url: string, log = join(folder, 'colloquy.log')) {
    this.folder = folder;
    this.url = url;
    this.log = log;
    this.output = new OutputFolder(join(folder, 'out'));
    // The server is built to outlive a killed command.
    lastRites.add(this.killServer);
  }

  launch(command: string[], env: Record<string, string> = {}): Running {
    return launch({ command, cwd: this.folder, log: this.log, env: { OPENAI_BASE_URL: this.url, ...env } });
  }

  generate(): Running {
    return this.launch([...CLI, 'generate', 'job.json', '--yes']);
  }

  /** The folder's server, if it is alive. An old record's process id may since have gone to another program. */
  server(): { pid: number; address: string } | undefined {
    const path = this.output.private('server', 'server.json');
    if (!existsSync(path)) return undefined;
    const record = JSON.parse(readFileSync(path, 'utf8')) as { pid: number; port: number };
    const { stdout } = spawnSync('ps', ['-ww', '-o', 'args=', '-p', String(record.pid)], { encoding: 'utf8' });
    const isServer = stdout.includes('start-dev') && stdout.includes(`--port=${record.port}`);
    return isServer ? { pid: record.pid, address: `127.0.0.1:${record.port}` } : undefined;
  }

  readonly killServer = (): void => {
    const server = this.server();
    if (server) killGroup(server.pid);
  };
}
