import assert from 'node:assert/strict';
import { existsSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import getPort from 'get-port';
import { afterEach, beforeEach, describe, it } from 'mocha';
import { assertWhole, holdCalls, until, withProject } from '../support/project.ts';
import { scratch } from '../support/scratch.ts';
import { listWorkflows, stockServer, temporal } from '../support/temporal.ts';

describe('on a stock Temporal server', () => {
  let server;
  beforeEach(async () => (server = await stockServer()));
  afterEach(() => server.close());

  async function worker(project, flags = ['--data', '.']) {
    const started = project.start(['worker', ...flags], server.env);
    await until(() => started.output.stderr.includes('Serving'));
    return started;
  }
  const execute = (type, input) =>
    server.client.workflow.execute(type, { taskQueue: 'colloquy', workflowId: crypto.randomUUID(), args: [input] });
  async function causeOf(job) {
    let error = await execute('generateDataset', job).then(
      () => assert.fail('it ran'),
      (failure) => failure,
    );
    while (error.cause) error = error.cause;
    return error.message;
  }

  it(
    '`temporal workflow start` makes the release that the CLI makes, and no key is stored anywhere',
    withProject(
      { simulator: { apiKey: 'sk-kept-secret' }, env: { OPENAI_API_KEY: 'sk-kept-secret' } },
      async (project) => {
        const metrics = `127.0.0.1:${await getPort()}`;
        const { output } = await worker(project, ['--data', '.', '--metrics', metrics]);
        const flags = [
          '--task-queue',
          'colloquy',
          '--type',
          'generateDataset',
          '--input-file',
          'job.json',
          '-o',
          'json',
        ];
        const { workflowId } = JSON.parse(await temporal(server.address, ['workflow', 'start', ...flags], project.dir));
        assert.equal((await server.client.workflow.getHandle(workflowId).result()).rows, 6);
        assert.match(await (await fetch(`http://${metrics}/metrics`)).text(), /temporal_workflow_completed/);

        project.setJob({ output: 'by-cli' });
        const byCli = await project.run();
        for (const name of readdirSync(project.path('out/release'))) {
          assert.equal(project.read('out/release', name), project.read('by-cli/release', name), name);
        }

        const texts = [output.stderr, byCli.stdout, byCli.stderr];
        for (const { workflowId: id } of await listWorkflows(server.client)) {
          const history = await server.client.workflow.getHandle(id).fetchHistory();
          texts.push(Buffer.from(history.constructor.encode(history).finish()).toString());
        }
        for (const name of readdirSync(project.dir, { recursive: true })) {
          if (statSync(project.path(name)).isFile()) texts.push(project.read(name));
        }
        assert.ok(texts[3].includes('colloquy'));
        assert.ok(!texts.some((text) => text.includes('kept-secret')));
      },
    ),
  );

  it(
    'a single conversation can be started, and bad input or a way out of --data fails the workflow',
    withProject({}, async (project) => {
      await worker(project);
      const { messages, endReason } = await execute('conversation', { model: 'm', prompt: 'Is chalk a rock?' });
      assert.deepEqual(
        [messages[0].content, messages[1].role, endReason],
        ['Is chalk a rock?', 'assistant', 'resolved'],
      );

      const job = JSON.parse(project.read('job.json'));
      project.setJob({ modle: 'm' });
      assert.match((await project.run()).stderr, /modle/);
      assert.match(await causeOf({ ...job, modle: 'm' }), /modle/);

      const outside = scratch({ 'prompts.jsonl': '{"prompt": "A secret?"}\n' });
      symlinkSync(outside, project.path('link'));
      for (const escape of [
        { output: '../escaped' },
        { output: 'link/out' },
        { prompts: { source: 'link/prompts.jsonl' } },
        { prompts: { source: join(outside, 'prompts.jsonl') } },
      ]) {
        assert.match(await causeOf({ ...job, ...escape }), /outside/);
      }
      assert.deepEqual(
        [readdirSync(outside), existsSync(project.path('out')), existsSync(project.path('../escaped'))],
        [['prompts.jsonl'], false, false],
      );
    }),
  );

  it(
    'three workers, two without the folder, finish a job while one of them is killed',
    withProject({ prompts: 30, job: { store: 'default' } }, async (project) => {
      const [, victim] = await Promise.all([worker(project), worker(project, []), worker(project, [])]);
      const hold = holdCalls(({ role }) => role === 'persona');
      project.endpoint.configure({ intercept: hold.intercept });
      const { ended } = project.start(undefined, { ...server.env, OPENAI_BASE_URL: '' });
      await until(() => hold.held >= 20);
      // A reply that is still on its way to Temporal would rightly be asked for again.
      await until(async () => {
        const { requests } = project.endpoint.books();
        await sleep(2000);
        return project.endpoint.books().requests === requests;
      }, 'every reply to be recorded');
      victim.child.kill('SIGKILL');
      await until(() => project.endpoint.books().abandoned > 0, 'calls to be lost with the worker');
      // The endpoint would count a call as served if it had not yet seen its connection close.
      await Promise.all([victim.ended, sleep(2000)]);
      hold.release();
      await assertWhole(project, await ended, 30);
    }),
  );
});
