import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { ApplicationFailure, Context } from '@temporalio/activity';
import { rootCause } from '@temporalio/common';
import { NativeConnection, Worker } from '@temporalio/worker';
import { after, before, beforeEach, describe, it } from 'mocha';
import { loneScript } from '../../core/generate/self-play/script.ts';
import { filesQueue, TASK_QUEUE } from '../../temporal-config/names.ts';
import { installRuntime } from '../../worker/runtime.ts';
import { UnguardedWorker, workflowBundle } from '../../worker/start-worker.ts';
import { conversation, generateDataset } from '../../workflows/index.ts';
import { amend, stop } from '../../workflows/orders.ts';
import { until } from '../support/project.ts';
import { stockServer } from '../support/temporal.ts';

const JOB = { output: 'out', model: 'm' };
const REF = { store: 'default', output: 'out', run: 1, searchable: false };
const SPEND = [{ model: 'm', calls: 1, input: 1, cachedInput: 0, output: 7 }];
const said = (role, content, done = false) => ({ turn: { role, content, done, endpoint: 'default' }, spend: SPEND });

async function untilCancelled() {
  const context = Context.current();
  using _ = setInterval(() => context.heartbeat(), 100);
  await context.cancelled;
}

const DEFAULTS = {
  assistantTurn: () => said('assistant', 'Glue it.'),
  personaTurn: () => said('user', 'Right.', true),
  doneCheck: () => ({}),
  awaitBudget: () => ({}),
  saveConversation: () => true,
  planRun: () => ({ ...REF, folderId: randomUUID() }),
  checkAmendment: () => {},
  admitConversations: untilCancelled,
  watchRun: untilCancelled,
  writeRelease: (_, stopReason) => ({ stopReason }),
};

describe('the workflows, with mocked activities', () => {
  let server, connection, workers, running, mocks, calls;
  const inputsOf = (name) => calls.filter((call) => call.name === name).map(({ args }) => args[0]);
  const start = (workflow, ...args) =>
    server.client.workflow.start(workflow, { taskQueue: TASK_QUEUE, workflowId: randomUUID(), args });
  const converse = async (ticket = {}) => {
    const assignment = {
      script: loneScript({ model: 'm', prompt: 'It wobbles.' }),
      turns: [],
      ticket: { ...REF, slot: 0, ...ticket },
    };
    return (await start(conversation, assignment)).result();
  };

  before(async () => {
    installRuntime(() => {});
    server = await stockServer();
    connection = await NativeConnection.connect({ address: server.address });
    const mocked =
      (name) =>
      async (...args) => {
        const { taskQueue: queue, workflowExecution } = Context.current().info;
        calls.push({ name, args, queue, execution: workflowExecution.runId });
        return (mocks[name] ?? DEFAULTS[name])(...args);
      };
    const common = {
      connection,
      activities: Object.fromEntries(Object.keys(DEFAULTS).map((name) => [name, mocked(name)])),
    };
    const code = readFileSync(workflowBundle.codePath, 'utf8').replace(
      /MAX_HISTORY_BYTES = 40[\d_]+/,
      'MAX_HISTORY_BYTES = 100_000',
    );
    workers = [
      await UnguardedWorker.create({
        ...common,
        taskQueue: TASK_QUEUE,
        workflowBundle: { code },
        isolateExecutionTimeout: '1ms',
      }),
      await Worker.create({ ...common, taskQueue: filesQueue('default'), maxHeartbeatThrottleInterval: '100ms' }),
    ];
    running = Promise.all(workers.map((worker) => worker.run()));
  });
  beforeEach(() => void ([mocks, calls] = [{}, []]));
  after(async () => {
    for (const worker of workers) worker.shutdown();
    await running;
    await connection.close();
    await server.close();
  });

  it("run without the SDK's timeout on workflow code, which would stop an ordinary worker from even starting", async () => {
    await assert.rejects(
      Worker.create({ connection, taskQueue: 'guarded', workflowBundle, isolateExecutionTimeout: '1ms' }),
      /timed out/,
    );
    assert.deepEqual(await converse(), { turns: 3, endReason: 'resolved' });
  });

  it('take a rejected reply again as an activity of its own, with a done check after each, and save once', async () => {
    mocks.assistantTurn = ({ faults }) => (faults ? DEFAULTS.assistantTurn() : { fault: 'blank', spend: SPEND });
    await converse();
    const steps = ['assistantTurn', 'assistantTurn', 'personaTurn'];
    assert.deepEqual(
      calls.map(({ name }) => name),
      [...steps.flatMap((name) => [name, 'doneCheck']), 'saveConversation'],
    );
    assert.equal(inputsOf('saveConversation')[0].spend.length, 3);
  });

  it('ask the budget before every call, wait for it on the store, and keep their turns when paused', async () => {
    mocks.doneCheck = () => ({ undecided: true });
    mocks.awaitBudget = (_, { spend }) => (spend.length === 0 ? { allowedTokens: [900] } : { pause: true });
    assert.deepEqual(await converse({ budgeted: true }), { turns: 2, endReason: 'paused' });
    assert.deepEqual(
      inputsOf('assistantTurn').map(({ allowedTokens }) => allowedTokens),
      [900],
    );
    assert.deepEqual([inputsOf('personaTurn'), inputsOf('saveConversation')[0].turns.length], [[], 1]);
  });

  it('go on in a new execution when the history is full, and save all turns and spend once', async () => {
    mocks.assistantTurn = () => said('assistant', 'Glue it. '.repeat(3000));
    mocks.personaTurn = ({ messages }) => said('user', 'And then?', messages.length === 6);
    assert.deepEqual(await converse(), { turns: 7, endReason: 'resolved' });
    assert.ok(new Set(calls.map(({ execution }) => execution)).size > 1);
    assert.deepEqual(
      inputsOf('saveConversation').map(({ turns, spend }) => [turns.length, spend.length]),
      [[6, 6]],
    );
  });

  it("go to the job's own workers once another has declined a step", async () => {
    mocks.assistantTurn = ({ canRedirect }) => (canRedirect ? { declined: true, spend: [] } : DEFAULTS.assistantTurn());
    await converse();
    assert.deepEqual(
      calls.filter(({ name }) => name.endsWith('Turn')).map(({ queue }) => queue),
      [TASK_QUEUE, filesQueue('default'), filesQueue('default')],
    );
  });

  it('refuse an amendment that cannot be planned without disturbing the run, plan again for a good one, and stop', async () => {
    mocks.checkAmendment = ({ job }) => {
      if (job.seed) throw ApplicationFailure.nonRetryable('seed was 0');
    };
    const run = await start(generateDataset, JOB);
    await until(() => inputsOf('admitConversations').length > 0);
    const refusal = (job) =>
      run.executeUpdate(amend, { args: [{ job }] }).then(
        () => 'accepted',
        (error) => rootCause(error.cause),
      );
    assert.match(await refusal({ ...JOB, seed: 1 }), /seed was 0/);
    assert.match(await refusal({ ...JOB, output: 'elsewhere' }), /cannot be moved/);
    assert.equal(await refusal(JOB), 'accepted');
    assert.equal(await refusal({ ...JOB, concurrency: 2 }), 'accepted');
    await until(() => inputsOf('admitConversations').length > 1);
    await run.signal(stop);
    assert.deepEqual(await run.result(), { stopReason: 'stopped' });
    assert.deepEqual(
      inputsOf('planRun').map(({ job }) => job.concurrency),
      [undefined, 2],
    );
  });

  it('give up, with the cause, on partitions that keep failing', async () => {
    mocks.admitConversations = () => Promise.reject(ApplicationFailure.nonRetryable('the queue is damaged'));
    await assert.rejects((await start(generateDataset, JOB)).result(), ({ cause }) =>
      /keep failing: the queue is damaged/.test(cause.message),
    );
    assert.equal(inputsOf('planRun').length, 5);
  });
});
