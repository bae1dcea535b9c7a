#!/usr/bin/env node
import { enableCompileCache } from 'node:module';
import { Command, CommanderError } from 'commander';
import { messageOf } from '../core/errors.ts';
import { VERSION } from '../core/package.ts';
import { userCachePath } from '../worker/user-cache.ts';
import { calibrateCommand } from './commands/calibrate.ts';
import { combineCommand } from './commands/combine.ts';
import { demoCommand } from './commands/demo.ts';
import { enrichCommand } from './commands/enrich.ts';
import { exportCommand } from './commands/export.ts';
import { generateCommand } from './commands/generate.ts';
import { initCommand } from './commands/init.ts';
import { previewCommand } from './commands/preview.ts';
import { publishCommand } from './commands/publish.ts';
import { replayCommand } from './commands/replay.ts';
import { reportCommand } from './commands/report.ts';
import { statusCommand } from './commands/status.ts';
import { stopCommand } from './commands/stop.ts';
import { uiCommand } from './commands/ui.ts';
import { workerCommand } from './commands/worker.ts';
import { EXIT, exitStatusOf } from './exit-status.ts';
import { note } from './terminal.ts';

// Each command's file declares its flags, and imports what is heavy inside its action: `--help` loads none of it.
const COMMANDS: ((program: Command) => void)[] = [
  demoCommand,
  initCommand,
  previewCommand,
  calibrateCommand,
  generateCommand,
  statusCommand,
  stopCommand,
  uiCommand,
  replayCommand,
  workerCommand,
  enrichCommand,
  combineCommand,
  exportCommand,
  reportCommand,
  publishCommand,
];

// Compiling the Temporal SDK and the other libraries afresh would take about a second of every run's start.
const { directory } = enableCompileCache(userCachePath('compiled'));
// The thread that runs workflows finds the cache through the environment.
if (directory) process.env.NODE_COMPILE_CACHE ??= userCachePath('compiled');

const program = new Command('colloquy')
  .description('Builds chat datasets on Temporal.')
  .version(VERSION)
  .showHelpAfterError('Add --help for usage.')
  .exitOverride();
for (const register of COMMANDS) register(program);

// A closed terminal or pipe must not end the process while calls are still being recorded.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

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
