import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { NativeConnection, Worker, type WorkflowBundleOption } from '@temporalio/worker';
import { Session } from '../../client/session.ts';
import { note } from '../../client/terminal.ts';
import type { RunRef } from '../../core/generate/run/assignment.ts';
import type { Admission } from '../../core/generate/run/live-run.ts';
import { DEFAULT_STORE, filesQueue, TASK_QUEUE } from '../../temporal-config/names.ts';
import { installRuntime } from '../../worker/runtime.ts';
import { workflowBundle } from '../../worker/start-worker.ts';
import { MAX_CHILDREN } from '../../workflows/partition.ts';

export interface ParentRun {
  plans: number;
  releases: number;
  /** Where each partition began, in order. */
  slices: number[];
  /** One for each execution of the parent. */
  histories: { events: number; bytes: number }[];
}

/**
 * Takes the real `generateDataset` and `partition` through a queue of `prompts`, on the embedded server. Each slice is
 * reported as already done, so no conversation runs. The parent cannot tell: it sees only partitions.
 */
export function runParent(
  serverFolder: string,
  prompts: number,
  bundle: WorkflowBundleOption = workflowBundle,
): Promise<ParentRun> {
  const seen: ParentRun = { plans: 0, releases: 0, slices: [], histories: [] };
  const ref: RunRef = { store: DEFAULT_STORE, output: 'out', folderId: 'parent', run: 1, searchable: false };
  const activities = {
    planRun: async () => (seen.plans++, ref),
    async admitConversations(_: RunRef, from: number): Promise<Admission> {
      seen.slices.push(from);
      const next = Math.min(from + MAX_CHILDREN, prompts);
      return { assignments: [], next, end: next === prompts ? 'exhausted' : undefined };
    },
    async watchRun() {
      const context = Context.current();
      while (await sleep(500, true, { signal: context.cancellationSignal }).catch(() => false)) context.heartbeat();
      await context.cancelled;
    },
    writeRelease: async () => (seen.releases++, {}),
  };

  return Session.with(serverFolder, { builtInServer: true }, async (session) => {
    const { workflow } = session.client;
    installRuntime(note);
    const connection = await NativeConnection.connect({ address: session.server?.address });
    const files = await Worker.create({ connection, taskQueue: filesQueue(DEFAULT_STORE), activities });
    const workflows = await Worker.create({ connection, taskQueue: TASK_QUEUE, workflowBundle: bundle });
    const parent = await workflow.start('generateDataset', { taskQueue: TASK_QUEUE, workflowId: 'parent', args: [{}] });
    await files.runUntil(workflows.runUntil(parent.result())).finally(() => connection.close());

    for (let runId: string | undefined = parent.firstExecutionRunId; runId;) {
      const execution = workflow.getHandle(parent.workflowId, runId);
      const [{ historyLength, historySize = 0 }, { events }] = [
        await execution.describe(),
        await execution.fetchHistory(),
      ];
      seen.histories.push({ events: historyLength, bytes: historySize });
      runId = events?.at(-1)?.workflowExecutionContinuedAsNewEventAttributes?.newExecutionRunId ?? undefined;
    }
    return seen;
  });
}
