// Runs `colloquy generate` against a small open model, and prints the conversations for a person to read.
import { existsSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { Command, Option } from 'commander';
import { note, print } from '../../client/terminal.ts';
import { messageOf } from '../../core/errors.ts';
import { readJobFile } from '../../core/generate/job/job-file.ts';
import { packagePath } from '../../core/package.ts';
import { Database } from '../../core/storage/tables/database.ts';
import { readParquet } from '../../core/storage/tables/sql.ts';
import { generateWith, runColloquy, THIS_CLI, userPath } from './run-colloquy.ts';
import { SERVER_DEFAULTS, startModelServer } from './server.ts';

const besideThis = (name: string) => join(import.meta.dirname, name);
const locate = (base: string, source: string) => (source.startsWith('hf://') ? source : resolve(base, source));
const userSource = (source: string) => locate(userPath('.'), source);
const userModel = (model: string) => (model.endsWith('.gguf') ? userPath(model) : model);

const flags = new Command('npm run check:real-model --')
  .optionsGroup('The job:')
  .option('--prompts <source>', 'the opening prompts', userSource, packagePath('examples', 'prompts.jsonl'))
  .option('--personas <source>', 'the personas', userSource, packagePath('examples', 'personas.jsonl'))
  .option('--limit <count>', 'the number of conversations', Number, 12)
  .option('--max-messages <count>', 'the most messages in a conversation', Number, 6)
  .option('--max-tokens <count>', 'the most tokens in a reply', Number, 400)
  .addOption(
    new Option('--tools', 'give the assistant a played tool, with prompts and a chat template to suit').implies({
      prompts: besideThis('tool-prompts.txt'),
      chatTemplateFile: besideThis('tool-template.jinja'),
    }),
  )
  .option('--judge', 'score each conversation, and compare each reply with that of a rival')
  .addOption(
    new Option('--job <file>', 'run this job file instead, into its own output folder')
      .argParser(userPath)
      .conflicts(['prompts', 'personas', 'limit', 'maxMessages', 'maxTokens', 'tools', 'judge']),
  )
  .option('--colloquy <path>', 'the CLI to run', userPath, THIS_CLI)
  .optionsGroup('The model server:')
  .option('--model <name>', 'a SmolLM2 model on the Hub, or any GGUF file', userModel, SERVER_DEFAULTS.model)
  .option('--threads <count>', 'the number of CPU threads', Number, SERVER_DEFAULTS.threads)
  .option('--slots <count>', 'the number of requests served at once', Number, SERVER_DEFAULTS.slots)
  .option('--context <tokens>', 'the context length of each slot', Number, SERVER_DEFAULTS.context)
  .option('--chat-template-file <file>', "a Jinja template to use in place of the model's own", userPath)
  .addHelpText('after', '\nExample:\n  npm run check:real-model -- --limit 2 --max-messages 4')
  .parse()
  .opts();

function writeDefaultJob(folder: string): string {
  const role = { maxTokens: flags.maxTokens };
  const job = {
    output: join(folder, 'out'),
    model: basename(flags.model, '.gguf'),
    prompts: { source: flags.prompts, limit: flags.limit },
    personas: { source: flags.personas },
    maxMessages: flags.maxMessages,
    concurrency: flags.slots,
    // A small model tends to ramble, and a reply that is cut off at the token limit fails.
    roles: {
      assistant: { ...role, system: 'Answer in at most three sentences.' },
      persona: role,
      ...(flags.tools && { tool: role }),
      ...(flags.judge && { judge: role, rival: { system: 'Answer in one sentence.' } }),
    },
    ...(flags.tools && { tools: { source: besideThis('tools.json'), maxCalls: 2 } }),
    // This model's scores mean nothing, so none of them withholds a conversation.
    ...(flags.judge && { judge: { minScore: 1 } }),
  };
  const path = join(folder, 'job.json');
  writeFileSync(path, JSON.stringify(job, null, 2));
  return path;
}

async function generate(jobFile: string, folder: string): Promise<void> {
  const { model, threads, slots, context, chatTemplateFile } = flags;
  const logFile = join(folder, 'llama-server.log');
  await using server = await startModelServer({ logFile, model, threads, slots, context, chatTemplateFile });
  generateWith(flags.colloquy, jobFile, server);
}

/** A release leaves out the prompts and personas by default, so `enrich` has to put them back first. */
async function printConversations(jobFile: string, folder: string): Promise<void> {
  const { job, base } = await readJobFile(jobFile);
  const output = resolve(base, job.output);
  const failures = join(output, 'private', 'failures.jsonl');
  if (existsSync(failures)) print(`\n=== Failures\n${readFileSync(failures, 'utf8') || 'None'}`);

  const enriched = join(folder, 'enriched.parquet');
  const sources = ['--prompts', locate(base, job.prompts.source), '--personas', locate(base, job.personas.source)];
  if (runColloquy(flags.colloquy, ['enrich', '--in', output, '--out', enriched, ...sources]) !== 0)
    throw new Error('enrich failed.');
  const rows = await Database.with({}, (db) => db.all(`FROM ${readParquet(enriched)}`));
  if (rows.length === 0) throw new Error('No conversation was released.');
  for (const row of rows) {
    print(`\n=== ${row.prompt_id} (${row.end_reason})\n[persona] ${row.persona}`);
    for (const { role, content, tool_calls: calls } of row.messages) {
      print(`[${role}] ${content ?? ''}${calls?.length ? JSON.stringify(calls) : ''}`);
    }
  }
  if (flags.tools && !rows.some(({ messages }) => messages.some(({ role }: { role: string }) => role === 'tool'))) {
    throw new Error('No released conversation has a tool result.');
  }
}

try {
  mkdirSync(packagePath('runs'), { recursive: true });
  const folder = mkdtempSync(packagePath('runs', 'real-model-'));
  const jobFile = flags.job ?? writeDefaultJob(folder);
  // A mistake in the job should be reported before the first run spends minutes on a build.
  await readJobFile(jobFile);
  await generate(jobFile, folder);
  await printConversations(jobFile, folder);
  note(`The server's log and the enriched conversations are in ${folder}.`);
} catch (error) {
  note(messageOf(error));
  process.exitCode = 1;
}
