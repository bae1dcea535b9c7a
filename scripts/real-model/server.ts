import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { open } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';
import { DEFAULT_MODEL, llamaProgram, modelFile } from './install.ts';

export interface ModelServerOptions {
  /** Where the server writes its log. */
  logFile: string;
  /** A SmolLM2 model on the Hugging Face Hub, or the path of any GGUF file. */
  model?: string;
  threads?: number;
  /** How many requests the server works on at once. */
  slots?: number;
  /** The context length of each slot, in tokens. */
  context?: number;
  /** A Jinja template to use in place of the model's own. SmolLM2's own template leaves out `tools`. */
  chatTemplateFile?: string;
}

export interface ModelServer extends AsyncDisposable {
  /** The value for `OPENAI_BASE_URL`. The server answers to any model name. */
  url: string;
}

export const SERVER_DEFAULTS = { model: DEFAULT_MODEL, threads: availableParallelism(), slots: 4, context: 4096 };

/**
 * Starts llama.cpp's server with a real model, after installing both if need be.
 *
 * @example
 * await using server = await startModelServer({ logFile: 'llama-server.log', slots: 2 });
 * await generate(job, { env: { OPENAI_BASE_URL: server.url } });
 */
export async function startModelServer(options: ModelServerOptions): Promise<ModelServer> {
  const { logFile, chatTemplateFile, model, threads, slots, context } = { ...SERVER_DEFAULTS, ...options };
  const program = await llamaProgram('llama-server');
  const file = await modelFile(model);
  const port = await getPort({ host: '127.0.0.1' });
  const settings = { model: file, host: '127.0.0.1', port, threads, parallel: slots, 'ctx-size': slots * context };
  const args = Object.entries(settings).flatMap(([name, value]) => [`--${name}`, `${value}`]);
  if (chatTemplateFile) args.push('--jinja', '--chat-template-file', chatTemplateFile);

  await using log = await open(logFile, 'w');
  const server = spawn(program, args, { stdio: ['ignore', log.fd, log.fd] });
  const exited = once(server, 'exit');
  const origin = `http://127.0.0.1:${port}`;
  while (!(await fetch(`${origin}/health`).catch(() => undefined))?.ok) {
    if (server.exitCode !== null || server.signalCode) throw new Error(`llama-server stopped. See ${logFile}.`);
    await sleep(200);
  }
  return {
    url: `${origin}/v1`,
    async [Symbol.asyncDispose]() {
      server.kill();
      await exited;
    },
  };
}
