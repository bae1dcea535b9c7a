import type { Command } from 'commander';
import { InputError } from '../../core/errors.ts';
import { EXIT } from '../exit-status.ts';
import { interruptSignal } from '../interrupt.ts';
import { note, print } from '../terminal.ts';

interface Flags {
  all?: boolean;
  list?: boolean;
  out?: string;
  raw?: string;
  remove?: string[];
}

export function combineCommand(program: Command): void {
  program
    .command('combine')
    .description('convert public chat datasets to one schema; run again, it continues')
    .argument('[configs...]', 'the sources, as --list names them')
    .option('--all', 'every source')
    .option('--list', 'show the sources, their files and their terms')
    .option('--out <folder>', 'the output folder; it keeps the sources that it has')
    .option('--raw <folder>', 'read <folder>/<config>/, laid out as upstream, instead of downloading')
    .option('--remove <config>', 'take a source out; may be repeated', (name, names?: string[]) => [
      ...(names ?? []),
      name,
    ])
    .addHelpText('after', '\nExample:\n  colloquy combine oasst2 hh_rlhf --out runs/public')
    .action(async (configs: string[], { all, list, out, raw, remove }: Flags) => {
      const { catalogText, releasedText, troubleText } = await import('../combine-text.ts');
      if (list) return print(catalogText());
      if (!out) throw new InputError('Name an output folder with --out, or see the sources with --list.');
      if (all && configs.length > 0) throw new InputError('Give either configs or --all, not both.');
      const { combine } = await import('../combine.ts');
      const request = { output: out, sources: all ? ('all' as const) : configs, raw, remove };
      const result = await combine(request, { signal: interruptSignal(), onNotice: note });
      print(releasedText(result));
      const trouble = troubleText(result);
      if (trouble) note(trouble);
      process.exitCode = trouble ? EXIT.partial : EXIT.done;
    });
}
