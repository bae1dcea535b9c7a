import { constants } from 'node:fs';
import { copyFile } from 'node:fs/promises';
import type { Command } from 'commander';
import { hasCode, InputError, messageOf } from '../../core/errors.ts';
import { packagePath } from '../../core/package.ts';
import { print } from '../terminal.ts';

export function initCommand(program: Command): void {
  program
    .command('init')
    .description('write a commented job file')
    .argument('[file]', 'where to write it', 'job.yaml')
    .addHelpText('after', '\nExample:\n  colloquy init job.yaml')
    .action(async (file: string) => {
      await copyFile(packagePath('assets', 'job.yaml'), file, constants.COPYFILE_EXCL).catch((error: unknown) => {
        const cause = hasCode(error, 'EEXIST') ? 'it already exists' : messageOf(error);
        throw new InputError(`Cannot write ${file}: ${cause}. Name another file.`);
      });
      print(`Wrote ${file}. Set its model, and OPENAI_BASE_URL or OPENAI_API_KEY, then try: colloquy preview ${file}`);
    });
}
