// Runs one job with two versions of Colloquy against a small open model, and compares their simulated users.
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { Command } from 'commander';
import { note } from '../../client/terminal.ts';
import { messageOf } from '../../core/errors.ts';
import { packagePath } from '../../core/package.ts';
import { realismFigures } from './realism-figures.ts';
import { humanOpenings, writeRealismJob } from './realism-job.ts';
import { generateWith, THIS_CLI, userPath } from './run-colloquy.ts';
import { SERVER_DEFAULTS, startModelServer } from './server.ts';

const flags = new Command('node scripts/real-model/compare-realism.ts')
  .requiredOption('--people <folder>', 'a combined folder of one source, which also gives the openings', userPath)
  .requiredOption('--old <path>', 'the CLI of the version to compare with', userPath)
  .option('--out <folder>', 'where both runs go; a finished one is kept', userPath, packagePath('runs', 'realism'))
  .option('--limit <count>', 'the number of conversations in each run', Number, 60)
  .option('--skip <count>', 'openings to pass over, so as to tune on other ones than you report', Number, 0)
  .option('--threads <count>', 'the number of CPU threads', Number, SERVER_DEFAULTS.threads)
  .addHelpText(
    'after',
    '\nExample:\n  node scripts/real-model/compare-realism.ts --people runs/people --old ../old/dist/client/cli.js',
  )
  .parse()
  .opts();

/** Returns the run's output folder. */
async function generate(name: string, cli: string, openings: string[]): Promise<string> {
  const folder = join(flags.out, name);
  const output = join(folder, 'out');
  if (existsSync(join(output, 'release'))) return output;
  const { model, slots } = SERVER_DEFAULTS;
  const jobFile = writeRealismJob(folder, openings, basename(model), slots);
  await using server = await startModelServer({ logFile: join(folder, 'llama-server.log'), threads: flags.threads });
  generateWith(cli, jobFile, server);
  return output;
}

try {
  const openings = (await humanOpenings(flags.people)).slice(flags.skip, flags.skip + flags.limit);
  if (openings.length < flags.limit) throw new Error(`Only ${openings.length} openings are left. Lower --limit.`);
  const old = await realismFigures(await generate('old', flags.old, openings), flags.people);
  const current = await realismFigures(await generate('new', THIS_CLI, openings), flags.people);
  console.table(Object.fromEntries(Object.keys(old).map((name) => [name, { old: old[name], new: current[name] }])));
  note(`Read the conversations in old/out/private/report.html and new/out/private/report.html, under ${flags.out}.`);
} catch (error) {
  note(messageOf(error));
  process.exitCode = 1;
}
