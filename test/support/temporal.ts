import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { promisify } from 'node:util';
import { Client, Connection } from '@temporalio/client';
import getPort from 'get-port';
import { temporalBinary } from '../../worker/temporal-binary.ts';
import { cleanEnv } from './cli.ts';
import { until } from './project.ts';

/** Runs the `temporal` CLI against the server at `address`, and gives what it prints. */
export async function temporal(address, args, cwd = undefined) {
  const options = { cwd, env: cleanEnv({ TEMPORAL_ADDRESS: address }), maxBuffer: 1 << 28 };
  return (await promisify(execFile)(await temporalBinary(() => {}), args, options)).stdout;
}

export const clientAt = (address) => new Client({ connection: Connection.lazy({ address }) });

/** `temporal server start-dev` as it comes: no tuning, and none of Colloquy's search attributes. */
export async function stockServer(database = '') {
  const port = await getPort({ host: '127.0.0.1' });
  const address = `127.0.0.1:${port}`;
  const flags = ['--headless', '--ip=127.0.0.1', `--port=${port}`, ...(database ? [`--db-filename=${database}`] : [])];
  let child;
  const server = {
    address,
    client: clientAt(address),
    env: { TEMPORAL_ADDRESS: address },
    async start() {
      child = spawn(await temporalBinary(() => {}), ['server', 'start-dev', ...flags], { stdio: 'ignore' });
      await until(() => temporal(address, ['workflow', 'count']).catch(() => false), 'the stock server');
    },
    async kill() {
      if (child.kill('SIGKILL')) await once(child, 'exit');
    },
    async close() {
      await server.client.connection.close();
      await server.kill();
    },
  };
  await server.start();
  return server;
}

export async function listWorkflows(client, query = undefined) {
  const found = [];
  for await (const workflow of client.workflow.list({ query })) found.push(workflow);
  return found;
}
