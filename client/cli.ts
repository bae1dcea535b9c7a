#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { messageOf } from '../core/errors.ts';
import { VERSION } from '../core/package.ts';
import { enrichCommand } from './commands/enrich.ts';
import { exportCommand } from './commands/export.ts';
import { publishCommand } from './commands/publish.ts';
import { reportCommand } from './commands/report.ts';
import { EXIT, exitStatusOf } from './exit-status.ts';
import { note } from './terminal.ts';

// Each command's file declares its flags, and imports what is heavy inside its action: `--help` loads none of it.
const COMMANDS: ((program: Command) => void)[] = [enrichCommand, exportCommand, reportCommand, publishCommand];

const program = new Command('colloquy')
  .description('Builds chat datasets on Temporal.')
  .version(VERSION)
  .showHelpAfterError('Add --help for usage.')
  .exitOverride();
for (const register of COMMANDS) register(program);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.badInput;
  } else {
    note(`colloquy: ${messageOf(error)}`);
    if (process.env.COLLOQUY_DEBUG) console.error(error);
    process.exitCode = exitStatusOf(error);
  }
}
