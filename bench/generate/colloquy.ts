import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import { packagePath, VERSION } from '../../core/package.ts';
import { TASK_QUEUE } from '../../temporal-config/names.ts';
import { cleanEnv } from '../../test/support/cli.ts';
import { CLI, EmbeddedRun } from './embedded-run.ts';
import { writeJob } from './inputs.ts';
import { alsoKilling, launch, run, type Running } from './processes.ts';
import { onStockServer } from './stock-server.ts';
import type { Tool, Trial } from './tool.ts';

const LIBRARY_PROGRAM = `
  import { readFileSync } from 'node:fs';
  import { generate } from ${JSON.stringify(import.meta.resolve('../../dist/client/index.js'))};
  await generate(JSON.parse(readFileSync('job.json', 'utf8')));`;

async function onEmbeddedServer(trial: Trial, start: (embedded: EmbeddedRun) => Running): Promise<Running> {
  await writeJob(trial.folder, trial.inputs);
  const embedded = new EmbeddedRun(trial.folder, trial.url, trial.log);
  return alsoKilling(start(embedded), embedded.killServer);
}

async function throughTemporalCli(trial: Trial): Promise<Running> {
  const { folder, inputs, log, url } = trial;
  for (const name of ['prompts.parquet', 'personas.parquet']) await cp(join(inputs.folder, name), join(folder, name));
  const job = await writeJob(folder, { ...inputs, folder: '.' });
  return onStockServer(trial, async (address, temporal) => {
    const env = { TEMPORAL_ADDRESS: address, OPENAI_BASE_URL: url };
    const flags = [`--task-queue=${TASK_QUEUE}`, '--type=generateDataset', `--input-file=${job}`];
    const afterAKill = ['--workflow-id=bench', '--id-conflict-policy=UseExisting'];
    await run(temporal, ['workflow', 'start', ...flags, ...afterAKill], { env: cleanEnv(env) });
    return launch({ command: [...CLI, 'worker', '--data', '.'], cwd: folder, log, env });
  });
}

const prepare = async (): Promise<string> => VERSION;

export const COLLOQUY_TOOLS: Record<string, Tool> = {
  colloquy: { prepare, start: (trial) => onEmbeddedServer(trial, (embedded) => embedded.generate()) },
  'colloquy-library': {
    prepare,
    start: (trial) =>
      onEmbeddedServer(trial, (embedded) =>
        embedded.launch([process.execPath, '--input-type=module', '-e', LIBRARY_PROGRAM]),
      ),
  },
  'colloquy-stock-server': { prepare, start: throughTemporalCli },
};

/** Seconds that `npm start` takes, into a new folder. */
export async function timeDemo(home: string): Promise<number> {
  const log = join(home, 'demo.log');
  const startedAt = performance.now();
  const status = await launch({ command: ['npm', 'start', '--', '--out', join(home, 'demo')], cwd: packagePath(), log })
    .ended;
  if (status !== 0) throw new Error(`npm start ended with status ${status}: see ${log}`);
  return (performance.now() - startedAt) / 1000;
}
