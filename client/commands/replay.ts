import type { Command } from 'commander';
import { counted } from '../../core/format.ts';
import { print } from '../terminal.ts';

export function replayCommand(program: Command): void {
  program
    .command('replay')
    .description('replay a workflow history against the current code, with no model call')
    .argument('<history>', "a history's JSON file; or, with --out, a workflow id or a prompt id")
    .option('--out <folder>', 'the output folder whose server has the workflow')
    .addHelpText('after', '\nExample:\n  colloquy replay PROMPT_ID --out runs/support')
    .action(async (history: string, { out }: { out?: string }) => {
      const { replayFile, replayWorkflow } = await import('../replay.ts');
      const { workflowType, events } = await (out ? replayWorkflow(history, out) : replayFile(history));
      print(`Replayed ${counted(events, 'event')} of ${workflowType}: the current code makes the same decisions.`);
    });
}
