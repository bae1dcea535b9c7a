import { Option, type Command } from 'commander';
import { counted } from '../../core/format.ts';
import type { ExportRequest } from '../../core/outputs/export/export-dataset.ts';
import { interruptible } from '../interrupt.ts';
import { note, print } from '../terminal.ts';

/** Keeps every value of a repeated option. Commander would silently keep only the last. */
function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

const EXAMPLES = `
Examples:
  colloquy export runs/support --format sft --out train.jsonl --holdout 5%
  colloquy export runs/support runs/public --format sft --out train.jsonl \\
    --mix support=70%,oasst2=30% --decontaminate evals.jsonl --system none`;

export function exportCommand(program: Command): void {
  program
    .command('export')
    .description('write a file for training or analysis from generated folders, combined folders and your own chats')
    .argument('<input...>', 'output folders, and chat files of your own')
    .addOption(
      new Option('--format <format>', 'what to write')
        .choices(['sft', 'dpo', 'unified', 'arrow', 'debug'])
        .makeOptionMandatory(),
    )
    .requiredOption('--out <file>', 'a .jsonl, .jsonl.gz, .parquet or .arrow file')
    .option(
      '--where <condition>',
      'keep rows that meet an SQL condition, such as "helpful = 5 AND num_turns > 2"',
      collect,
    )
    .option('--commercial', 'keep only rows whose terms are known to allow commercial use')
    .option('--split <name>', 'take this split of combined sources instead of train')
    .option(
      '--mix <shares>',
      'draw from each input or source in these shares, such as a=70%,b=30%, and shuffle',
      collect,
    )
    .option('--rows <number>', 'draw this many rows, and shuffle them')
    .option('--decontaminate <file...>', 'leave out rows that overlap the evaluation prompts in these files')
    .option('--system <none|file>', 'drop the system prompt, or replace it by the text of a file')
    .option('--reasoning <key|think>', "include the assistant's reasoning under this key, or inline in think tags")
    .option('--holdout <share>', 'put this share of the prompts, such as 5%, in a second file')
    .option('--seed <number>', 'decides the holdout, the rows that are drawn and their order (default: 0)')
    .addHelpText('after', EXAMPLES)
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
