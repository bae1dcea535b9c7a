import type { Command } from 'commander';
import { counted, formatBytes, formatCount } from '../../core/format.ts';
import { interruptible } from '../interrupt.ts';
import { note, print } from '../terminal.ts';

interface Flags {
  in: string[];
  out: string;
  prompts?: string;
  personas?: string;
}

const PROGRESS_INTERVAL_MS = 3000;

export function enrichCommand(program: Command): void {
  program
    .command('enrich')
    .description("restore a release's prompts, briefs or logs and its personas, for local use")
    .requiredOption('--in <path...>', "the release's Parquet file or files, or its folder")
    .requiredOption('--out <file>', 'the Parquet file to write')
    .option('--prompts <source>', 'a file, glob, folder or hf://datasets/ path (default: as the release records)')
    .option('--personas <source>', 'the same, for the personas')
    .addHelpText(
      'after',
      '\nExample:\n  colloquy enrich --in runs/support --out enriched.parquet --prompts questions.csv',
    )
    .action(async (flags: Flags) => {
      const { enrich } = await import('../../core/outputs/enrich/enrich.ts');
      let shownAt = Date.now();
      const progress = (line: string): void => {
        if (Date.now() - shownAt < PROGRESS_INTERVAL_MS) return;
        shownAt = Date.now();
        note(line);
      };
      const { rows } = await interruptible('Nothing was written.', (signal) =>
        enrich({
          ...flags,
          signal,
          onWarning: note,
          onProgress: ({ file, bytes, total }) => progress(`${file}: ${formatBytes(bytes)} of ${formatBytes(total)}`),
          onRows: ({ written, total }) => progress(`${formatCount(written)} of ${counted(total, 'conversation')}`),
        }),
      );
      print(`Wrote ${counted(rows, 'conversation')} to ${flags.out}`);
      note("It holds the sources' text, under their own licences. Use it locally; do not redistribute it.");
    });
}
