import { join } from 'node:path';
import { note } from '../../client/terminal.ts';
import { stockServer } from '../../test/support/temporal.ts';
import { temporalBinary } from '../../worker/temporal-binary.ts';
import { alsoKilling, type Running } from './processes.ts';
import type { Trial } from './tool.ts';

/** Starts `temporal server start-dev` on a database file, with no tuning, and then a program that uses it. */
export async function onStockServer(
  { folder }: Trial,
  start: (address: string, temporal: string) => Promise<Running>,
): Promise<Running> {
  const server = await stockServer(join(folder, 'temporal.db'));
  try {
    return alsoKilling(await start(server.address, await temporalBinary(note)), () => server.close());
  } catch (error) {
    await server.close();
    throw error;
  }
}
