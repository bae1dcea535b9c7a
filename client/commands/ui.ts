import type { Command } from 'commander';
import { OutputFolder } from '../../core/storage/folder/output-folder.ts';
import { interruptSignal } from '../interrupt.ts';
import { note, print } from '../terminal.ts';

export function uiCommand(program: Command): void {
  program
    .command('ui')
    .description('open the Temporal Web UI on a run, finished or not')
    .argument('<out>', 'the output folder')
    .option('--no-open', 'print the address without opening a browser')
    .addHelpText('after', '\nExample:\n  colloquy ui runs/support')
    .action(async (out: string, options: { open: boolean }) => {
      const folder = new OutputFolder(out);
      const { id, owner } = await folder.open();
      const { Session } = await import('../session.ts');
      await Session.onFolder(folder, { signal: interruptSignal() }, async (session) => {
        const query = `WorkflowId STARTS_WITH "${id}"`;
        if (!session.server)
          return print(`The run is workflow ${owner?.workflowId}. In your cluster's Web UI, filter by: ${query}`);
        const url = `${session.server.uiUrl}/namespaces/default/workflows?query=${encodeURIComponent(query)}`;
        print(url);
        note('Ctrl-C closes it.');
        if (options.open && process.stdout.isTTY) await (await import('open')).default(url).catch(() => {});
        await session.untilInterrupted();
      });
    });
}
