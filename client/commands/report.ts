import type { Command } from 'commander';
import { interruptible } from '../interrupt.ts';
import { print } from '../terminal.ts';

export function reportCommand(program: Command): void {
  program
    .command('report')
    .description('write one offline HTML page about a generated dataset')
    .argument('<out>', 'the output folder')
    .option('--compare <folder...>', 'set the measures beside those of a combined or another generated folder')
    .action(async (out: string, { compare }: { compare?: string[] }) => {
      const { reportFolder } = await import('../../core/outputs/report/report-folder.ts');
      const { path } = await interruptible('The report was not written.', (signal) =>
        reportFolder(out, { compare, signal }),
      );
      print(path);
    });
}
