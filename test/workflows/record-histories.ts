// Records a history of each workflow type. Add the new files beside the old: users' open workflows must still replay.
import { writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { packagePath } from '../../core/package.ts';
import { FORMAT } from '../../core/storage/folder/durable-file.ts';
import { LONG, midway, project, until } from '../support/project.ts';
import { jsonLines, scratch } from '../support/scratch.ts';
import { listWorkflows, stockServer, temporal } from '../support/temporal.ts';

const server = await stockServer();
const job = {
  store: 'default',
  concurrency: 2,
  maxMessages: 6,
  judge: true,
  roles: { rival: { model: 'r' } },
  budget: { tokens: 1e8 },
};
const made = await project({ simulator: { ...LONG.simulator, variesByModel: true }, prompts: 3, job });
const raw = scratch({
  'raw/dolly_15k/databricks-dolly-15k.jsonl': jsonLines([
    { instruction: 'Name a knot.', context: '', response: 'The bowline.' },
  ]),
});
try {
  for (const name of ['ColloquyPromptId', 'ColloquyPersona', 'ColloquyOutcome']) {
    await temporal(server.address, ['operator', 'search-attribute', 'create', '--type=Keyword', `--name=${name}`]);
  }
  made.start(['worker', '--data', '.'], server.env);
  made.start(['worker', '--data', raw, '--store', 'raw'], server.env);

  // An amended job interrupts its conversations and plans again, which takes the workflows down most of their paths.
  const first = await midway(made, 4, server.env);
  made.setJob({ concurrency: 3 });
  const second = made.start(undefined, server.env);
  await until(async () => (await made.status()).state === 'stopping');
  first.release();
  await Promise.all([first.ended, second.ended]);
  const request = { output: 'combined', sources: ['dolly_15k', 'hc3'], raw: 'raw', store: 'raw' };
  await server.client.workflow.execute('combineDatasets', {
    taskQueue: 'colloquy',
    workflowId: 'combine',
    args: [request],
  });

  await until(async () => (await listWorkflows(server.client, 'ExecutionStatus = "Running"')).length === 0);
  const kinds = new Map(
    (await listWorkflows(server.client)).map((workflow) => [
      `${workflow.type}-${workflow.status.name.toLowerCase()}`,
      workflow,
    ]),
  );
  for (const [kind, { workflowId, runId }] of kinds) {
    const json = await temporal(server.address, ['workflow', 'show', '-w', workflowId, '-r', runId, '-o', 'json']);
    const history = JSON.parse(json.replaceAll(`@${hostname()}`, '@worker'), (key, value) =>
      key === 'stackTrace' ? undefined : value,
    );
    writeFileSync(
      packagePath('test', 'workflows', 'histories', `format-${FORMAT}-${kind}.json`),
      `${JSON.stringify(history)}\n`,
    );
  }
} finally {
  await made.close();
  await server.close();
}
