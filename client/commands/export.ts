import { InvalidArgumentError, Option, type Command } from 'commander';
import { counted } from '../../core/format.ts';
import type { ExportRequest } from '../../core/outputs/export/export-dataset.ts';
import { interruptible } from '../interrupt.ts';
import { note, print } from '../terminal.ts';

function share(value: string): number {
  const number = value.endsWith('%') ? Number(value.slice(0, -1)) / 100 : Number(value);
  if (number > 0 && number < 1) return number;
  throw new InvalidArgumentError('Give a share between 0 and 1, such as 0.05 or 5%.');
}

function wholeNumber(value: string): number {
  if (/^-?\d{1,15}$/.test(value)) return Number(value);
  throw new InvalidArgumentError('Give a whole number.');
}

/** Each further --where narrows the rows, where Commander would silently keep only the last. */
function alsoWhere(condition: string, earlier: string[] = []): string[] {
  return [...earlier, condition];
}

export function exportCommand(program: Command): void {
  program
    .command('export')
    .description('write a file for training or analysis from generated and combined folders')
    .argument('<out...>', 'output folders')
    .addOption(
      new Option('--format <format>', 'what to write')
        .choices(['sft', 'dpo', 'unified', 'arrow', 'debug'])
        .makeOptionMandatory(),
    )
    .requiredOption('--out <file>', 'a .jsonl, .jsonl.gz, .parquet or .arrow file')
    .option(
      '--where <condition>',
      `an SQL condition on columns and flags, such as "num_turns > 2 AND NOT refusal"`,
      alsoWhere,
    )
    .option('--commercial', 'only sources known to allow commercial use')
    .option('--split <name>', 'take this split of combined sources instead of train')
    .option('--holdout <share>', 'put this share of the prompts, such as 5%, in a second file', share)
    .option('--seed <number>', 'picks the prompts to hold out (default: 0)', wholeNumber)
    .action(async (folders: string[], options: Omit<ExportRequest, 'folders'>) => {
      const { exportDataset, leftOutLines } = await import('../../core/outputs/export/export-dataset.ts');
      const { files, leftOut, warnings } = await interruptible('Nothing was written.', (signal) =>
        exportDataset({ ...options, folders, signal }),
      );
      for (const { path, rows } of files) print(`Wrote ${counted(rows, 'row')} to ${path}`);
      for (const line of leftOutLines(leftOut)) print(line);
      for (const warning of warnings) note(warning);
    });
}
