import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { InputError } from '../../core/errors.ts';
import { confinedAccess } from '../../core/storage/folder/file-access.ts';
import { DEFAULT_STORE, filesQueue, STORE_NAME, TASK_QUEUE } from '../../temporal-config/names.ts';
import { EXIT } from '../exit-status.ts';
import { interruptSignal } from '../interrupt.ts';
import { note } from '../terminal.ts';

const USUAL_ADDRESS = '127.0.0.1:7233';

export function workerCommand(program: Command): void {
  program
    .command('worker')
    .description(`serve task queue "${TASK_QUEUE}" until interrupted`)
    .option('--data <folder>', 'also read inputs and write outputs, inside this folder only')
    .option('--store <name>', `the store that --data holds (default: "${DEFAULT_STORE}")`)
    .option('--metrics <host:port>', 'serve Prometheus metrics, such as on 127.0.0.1:9464')
    .addHelpText('after', '\nExample:\n  colloquy worker --data /srv/datasets')
    .action(async ({ data, store, metrics }: { data?: string; store?: string; metrics?: string }) => {
      if (store !== undefined && data === undefined)
        throw new InputError('--store needs --data, the folder that the store holds.');
      if (store !== undefined && !STORE_NAME.test(store))
        throw new InputError('--store takes up to 64 letters, digits, "_" and "-".');
      if (data !== undefined && !statSync(data, { throwIfNoEntry: false })?.isDirectory()) {
        throw new InputError(`--data ${data} is not a folder. Create it, or name another.`);
      }
      if (metrics !== undefined && !/^([\d.]+|\[[\da-f:]+\]):\d+$/i.test(metrics)) {
        throw new InputError('--metrics takes an IP address and a port, such as 127.0.0.1:9464.');
      }
      const [{ Session }, { configuredCluster, isTemporalAt }] = await Promise.all([
        import('../session.ts'),
        import('../../worker/cluster.ts'),
      ]);
      // Where the `temporal` CLI would send `workflow start`.
      const useUsual = !configuredCluster(process.env) && (await isTemporalAt(USUAL_ADDRESS));
      const env = useUsual ? { ...process.env, TEMPORAL_ADDRESS: USUAL_ADDRESS } : process.env;
      if (useUsual) note(`Temporal server: ${USUAL_ADDRESS}`);

      const files = data === undefined ? undefined : { name: store ?? DEFAULT_STORE, access: confinedAccess(data) };
      await Session.with(
        join(data ?? '.', '.colloquy-server'),
        { env, signal: interruptSignal(), onNotice: note },
        async (session) => {
          await session.serve(files, metrics);
          note(`Serving ${[TASK_QUEUE, ...(files ? [filesQueue(files.name)] : [])].join(' and ')}. Ctrl-C stops.`);
          await session.untilInterrupted();
        },
      );
      process.exitCode = EXIT.interrupted;
    });
}
