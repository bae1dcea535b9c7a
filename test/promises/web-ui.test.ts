import assert from 'node:assert/strict';
import { existsSync } from 'node:fs';
import { describe, it } from 'mocha';
import { assertWhole, LONG, midway, turnsIn, until, withProject } from '../support/project.ts';
import { clientAt, listWorkflows, temporal } from '../support/temporal.ts';

/** Runs `test` midway through a job, with a client of the folder's own server. */
const whileRunning = (options, test) =>
  withProject({ ...LONG, ...options }, async (project) => {
    const running = await midway(project, options.job?.concurrency);
    const address = `127.0.0.1:${project.server().port}`;
    const client = clientAt(address);
    const { id, owner } = JSON.parse(project.read('out/private/folder.json'));
    const [parent, conversation] = [owner.workflowId, `${id}/p1`].map((name) => client.workflow.getHandle(name));
    await test({ project, running, address, client, parent, conversation }).finally(() => client.connection.close());
  });

describe('what a person can do in the Web UI', () => {
  it(
    'cancelling the run is a stop',
    whileRunning({ job: { concurrency: 2 } }, async ({ project, running, parent }) => {
      await parent.cancel();
      await until(async () => (await project.status()).state === 'stopping');
      running.release();
      const { status, stdout } = await running.ended;
      assert.equal(status, 3);
      assert.match(stdout, /Released 2 of 6/);
    }),
  );

  it(
    'terminating the run releases nothing, and running again repeats nothing',
    whileRunning({}, async ({ project, running, parent }) => {
      await parent.terminate();
      running.release();
      const { status, stderr } = await running.ended;
      assert.deepEqual([status, existsSync(project.path('out/release'))], [1, false]);
      assert.match(stderr, /was terminated/);
      await assertWhole(project, await project.run());
    }),
  );

  it(
    'terminating a conversation lists it as failed, and loses only its call in flight',
    whileRunning({}, async ({ project, running, conversation }) => {
      await conversation.terminate();
      running.release();
      assert.equal((await running.ended).status, 3);
      assert.deepEqual(
        project.failures().map(({ prompt_id, kind, turns_kept }) => [prompt_id, kind, turns_kept]),
        [['p1', 'terminated', 2]],
      );
      assert.equal((await project.run()).status, 0);
      assert.equal(project.endpoint.books().served, turnsIn(await project.rows()) + 1);
    }),
  );

  it(
    'resetting a conversation, or the run, leaves one row a prompt',
    whileRunning({}, async ({ project, running, address, parent, conversation }) => {
      for (const { workflowId } of [conversation, parent]) {
        await temporal(address, ['workflow', 'reset', '-w', workflowId, '--type=FirstWorkflowTask', '--reason=test']);
      }
      running.release();
      const { status, stderr } = await running.ended;
      assert.equal(status, 0, stderr);
      assert.deepEqual(
        (await project.rows()).map((row) => row.prompt_id),
        ['p0', 'p1', 'p2', 'p3', 'p4', 'p5'],
      );
    }),
  );

  it(
    'finds conversations after the run by prompt, persona and outcome, and replays them',
    withProject({ job: { maxMessages: 4 } }, async (project) => {
      await project.run();
      const rows = await project.rows();
      const ui = project.start(['ui', 'out']);
      await until(() => ui.output.stdout.includes('\n'));
      assert.equal((await fetch(ui.output.stdout.trim())).status, 200);
      const client = clientAt(`127.0.0.1:${project.server().port}`);
      for (const [query, wanted] of [
        ['ColloquyPromptId = "p3"', (row) => row.prompt_id === 'p3'],
        ['ColloquyPersona = "b"', (row) => row.persona_uuid === 'b'],
        ['ColloquyOutcome = "max_turns"', (row) => row.end_reason === 'max_turns'],
      ]) {
        const expected = rows
          .filter(wanted)
          .map((row) => row.prompt_id)
          .join();
        assert.ok(expected);
        const found = async () =>
          (await listWorkflows(client, query)).map(({ workflowId }) => workflowId.split('/')[1]);
        await until(async () => (await found()).toSorted((a, b) => a.localeCompare(b)).join() === expected, query);
      }
      await client.connection.close();
      const calls = project.endpoint.books().requests;
      assert.match(
        (await project.run(['replay', 'p3', '--out', 'out'])).stdout,
        /^Replayed \d+ events of conversation/,
      );
      assert.equal(project.endpoint.books().requests, calls);
    }),
  );
});
