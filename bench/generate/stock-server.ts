import { join } from 'node:path';
import getPort from 'get-port';
import { note } from '../../client/terminal.ts';
import { cleanEnv } from '../../test/support/cli.ts';
import { temporalBinary } from '../../worker/temporal-binary.ts';
import { alsoKilling, launch, run, type Running, until } from './processes.ts';
import type { Trial } from './tool.ts';

/** Starts `temporal server start-dev` on a database file, with no tuning, and then a program that uses it. */
export async function onStockServer(
  { folder, log }: Trial,
  start: (address: string, temporal: string) => Promise<Running>,
): Promise<Running> {
  const temporal = await temporalBinary(note);
  const port = await getPort({ host: '127.0.0.1' });
  const address = `127.0.0.1:${port}`;
  const flags = ['--headless', '--ip=127.0.0.1', `--port=${port}`, `--db-filename=${join(folder, 'temporal.db')}`];
  const server = launch({ command: [temporal, 'server', 'start-dev', ...flags], cwd: folder, log });
  const ask = ['operator', 'namespace', 'describe', '--namespace=default', `--address=${address}`];
  const isUp = () => run(temporal, ask, { env: cleanEnv() }).catch(() => false);
  try {
    if (!(await until(isUp, 60, 200))) throw new Error(`The Temporal server did not start: see ${log}`);
    return alsoKilling(await start(address, temporal), () => server.kill());
  } catch (error) {
    await server.kill();
    throw error;
  }
}
