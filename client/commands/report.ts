import type { Command } from 'commander';
import { interruptible } from '../interrupt.ts';
import { note, print } from '../terminal.ts';

export function reportCommand(program: Command): void {
  program
    .command('report')
    .description('write one offline HTML page about a generated dataset')
    .argument('<out>', 'the output folder')
    .option(
      '--compare <folder...>',
      'compare with a combined or another generated folder, and measure how well a classifier tells the user turns apart',
    )
    .addHelpText('after', '\nExample:\n  colloquy report runs/support --compare runs/human')
    .action(async (out: string, { compare }: { compare?: string[] }) => {
      const { reportFolder } = await import('../../core/outputs/report/report-folder.ts');
      const { realismText } = await import('../../core/outputs/report/detectability-text.ts');
      const { path, realism } = await interruptible('The report was not written.', (signal) =>
        reportFolder(out, { compare, signal }),
      );
      // Only the path goes to stdout, so that `open $(colloquy report OUT)` works.
      for (const { headline, notes, table } of realism.map(realismText)) {
        note([headline, ...[...notes, ...alignColumns(table)].map((line) => `  ${line}`), ''].join('\n'));
      }
      print(path);
    });
}

function alignColumns(rows: string[][]): string[] {
  const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
  return rows.map((row) =>
    row.map((cell, column) => (column === 0 ? cell.padEnd(width(0)) : cell.padStart(width(column)))).join('  '),
  );
}
