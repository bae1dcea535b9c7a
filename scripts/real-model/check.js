// Runs `colloquy generate` against a small open model behind llama.cpp's server, and prints what came out, to be read.
import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import getPort from 'get-port';
import which from 'which';
import { note, print } from '../../dist/client/terminal.js';
import { packagePath } from '../../dist/core/package.js';
import { Database } from '../../dist/core/storage/tables/database.js';
import { readParquet } from '../../dist/core/storage/tables/sql.js';

const flags = new Command('npm run check:real-model --')
  .option('--prompts <source>', 'the opening prompts', packagePath('examples', 'prompts.jsonl'))
  .option('--personas <source>', 'the personas', packagePath('examples', 'personas.jsonl'))
  .option('--model <name>', 'a SmolLM2 model on the Hub, or any GGUF file', 'HuggingFaceTB/SmolLM2-360M-Instruct')
  .option('--limit <count>', 'how many prompts', Number, 12)
  .option('--max-messages <count>', 'the longest conversation', Number, 6)
  .option('--max-tokens <count>', 'the longest reply', Number, 400)
  .option('--threads <count>', "the model server's threads", '1')
  .parse()
  .opts();

const SLOTS = 4;
const cache = packagePath('.cache', 'real-model');
const run = (program, ...args) => execFileSync(program, args, { stdio: ['ignore', 2, 2] });
// npm runs scripts in the package's folder, wherever it was called from.
const locate = (source) => (source.startsWith('hf://') ? source : resolve(process.env.INIT_CWD ?? '.', source));

function findServer() {
  const installed = join(cache, 'llama', 'bin', 'llama-server');
  const found = which.sync('llama-server', { nothrow: true }) ?? (existsSync(installed) && installed);
  if (found) return found;
  const conda = ['micromamba', 'mamba', 'conda'].find((name) => which.sync(name, { nothrow: true }));
  if (!conda) throw new Error("Put llama.cpp's llama-server on PATH, or install micromamba and run this again.");
  run(conda, 'create', '-y', '-q', '-p', join(cache, 'llama'), '--override-channels', '-c', 'conda-forge', 'llama.cpp');
  return installed;
}

function findModel() {
  if (flags.model.endsWith('.gguf')) return locate(flags.model);
  const path = join(cache, `${basename(flags.model)}.gguf`);
  if (existsSync(path)) return path;
  const python = join(cache, 'python', 'bin', 'python');
  run('python3', '-m', 'venv', join(cache, 'python'));
  run(python, '-m', 'pip', 'install', '-q', 'gguf', 'huggingface_hub', 'safetensors');
  run(python, packagePath('scripts', 'real-model', 'to-gguf.py'), flags.model, path);
  return path;
}

async function withServer(logPath, work) {
  const port = await getPort({ host: '127.0.0.1' });
  const options = { model: findModel(), host: '127.0.0.1', port, threads: flags.threads, parallel: SLOTS };
  const args = Object.entries({ ...options, 'ctx-size': SLOTS * 4096 }).flatMap(([name, value]) => [
    `--${name}`,
    `${value}`,
  ]);
  const log = openSync(logPath, 'w');
  const server = spawn(findServer(), args, { stdio: ['ignore', log, log] });
  try {
    while (!(await fetch(`http://127.0.0.1:${port}/health`).catch(() => undefined))?.ok) {
      if (server.exitCode !== null || server.signalCode) throw new Error(`llama-server stopped. See ${logPath}.`);
      await sleep(200);
    }
    return await work(`http://127.0.0.1:${port}/v1`);
  } finally {
    server.kill();
  }
}

function colloquy(args, env = {}) {
  const cli = packagePath('dist', 'client', 'cli.js');
  return spawnSync(process.execPath, [cli, ...args], { stdio: 'inherit', env: { ...process.env, ...env } }).status;
}

/** Returns how many conversations were released. */
async function showResults(folder, job) {
  const enriched = join(folder, 'enriched.parquet');
  const sources = ['--prompts', job.prompts.source, '--personas', job.personas.source];
  if (colloquy(['enrich', '--in', job.output, '--out', enriched, ...sources]) !== 0) throw new Error('enrich failed.');
  const rows = await Database.with({}, (db) => db.all(`FROM ${readParquet(enriched)}`));
  for (const row of rows) {
    print(`\n=== ${row.prompt_id} (${row.end_reason})\n[persona] ${row.persona}`);
    for (const { role, content } of row.messages) print(`[${role}] ${content}`);
  }
  const failures = join(job.output, 'private', 'failures.jsonl');
  if (existsSync(failures)) print(`\n=== Failures\n${readFileSync(failures, 'utf8') || 'None'}`);
  return rows.length;
}

async function check() {
  for (const folder of [cache, packagePath('runs')]) mkdirSync(folder, { recursive: true });
  const folder = mkdtempSync(packagePath('runs', 'real-model-'));
  const role = { maxTokens: flags.maxTokens };
  const job = {
    output: join(folder, 'out'),
    model: basename(flags.model, '.gguf'),
    prompts: { source: locate(flags.prompts), limit: flags.limit },
    personas: { source: locate(flags.personas) },
    maxMessages: flags.maxMessages,
    concurrency: SLOTS,
    // A small model runs on, and a reply cut off at the cap fails.
    roles: { assistant: { ...role, system: 'Answer in at most three sentences.' }, persona: role },
  };
  writeFileSync(join(folder, 'job.json'), JSON.stringify(job, null, 2));
  const status = await withServer(join(folder, 'llama-server.log'), (url) =>
    colloquy(['generate', join(folder, 'job.json')], { OPENAI_BASE_URL: url, OPENAI_API_KEY: '' }),
  );
  // 3 is a release with failures, which a small model earns.
  if (status !== 0 && status !== 3) throw new Error(`generate ended with status ${status}.`);
  if ((await showResults(folder, job)) === 0) throw new Error('No conversation was released.');
  note(`Everything is in ${folder}.`);
}

await check().catch((error) => {
  note(error.message);
  process.exitCode = 1;
});
