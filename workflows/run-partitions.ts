import {
  CancellationScope,
  condition,
  isCancellation,
  ParentClosePolicy,
  setCurrentDetails,
  setHandler,
  startChild,
  workflowInfo,
  type ChildWorkflowHandle,
} from '@temporalio/workflow';
import type { QueueEnd } from '../core/generate/run/live-run.ts';
import { fileActivities } from './activities.ts';
import type { Orders } from './orders.ts';
import { drain, partition, sliceTaken, type Slice } from './partition.ts';

/** The parent's history is renewed at about this length, once in some 400,000 conversations. */
const MOST_EVENTS = 10_000;

export type RunEnd = { why: QueueEnd | 'stopped' | 'replan' } | { why: 'history'; resume: Slice };

/** Runs partitions, each beginning as the one before starts its last conversation, until all have closed. */
export async function runPartitions(start: Slice, orders: Orders): Promise<RunEnd> {
  const { ref } = start;
  const partitions = new CancellationScope();
  const state: { from: number; end?: QueueEnd; open: number; lost: boolean } = {
    from: start.from,
    open: 0,
    lost: false,
  };
  const halted = (): boolean => orders.stopping || orders.amended || state.lost;
  let watch = watchRun(start, false);

  setHandler(sliceTaken, (slice) => {
    // A partition that was reset reports again.
    if (slice.ref.run === ref.run && slice.from === state.from)
      Object.assign(state, { from: slice.next, end: slice.end });
  });
  let newest: ChildWorkflowHandle<typeof partition> | undefined;
  while (!state.end && !halted() && workflowInfo().historyLength < MOST_EVENTS) {
    const { from } = state;
    setCurrentDetails(
      `Run ${ref.run}: past conversation ${from} of its queue. The pending watchRun activity shows live progress.`,
    );
    newest = await partitions
      .run(() =>
        startChild(partition, {
          workflowId: `${ref.folderId}:run-${ref.run}:from-${from}`,
          args: [{ ref, from }],
          parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
        }),
      )
      .catch(() => undefined);
    if (!newest) state.lost = true;
    else state.open++;
    void newest
      ?.result()
      .catch((error: unknown) => {
        if (!isCancellation(error)) state.lost = true;
        else if (!partitions.consideredCancelled) orders.stopping = true;
      })
      .finally(() => state.open--);
    await condition(() => state.from !== from || state.end !== undefined || halted());
  }

  await condition(() => state.open === 0 || halted());
  if (state.open > 0) {
    await newest?.signal(drain).catch(() => {});
    watch.scope.cancel();
    watch = watchRun(start, true);
    await condition(() => state.open === 0 || orders.stoppingNow || orders.amended || state.lost || watch.sawTrouble);
    // Interrupting loses nothing: each conversation finishes the call it is in, and saves its turns.
    partitions.cancel();
    await condition(() => state.open === 0);
  }
  watch.scope.cancel();

  if (orders.amended) return { why: 'replan' };
  if (orders.stopping) return { why: 'stopped' };
  if (state.lost) return { why: 'replan' };
  return state.end ? { why: state.end } : { why: 'history', resume: { ref, from: state.from } };
}

function watchRun({ ref }: Slice, stopping: boolean): { scope: CancellationScope; sawTrouble: boolean } {
  const watch = { scope: new CancellationScope(), sawTrouble: false };
  void watch.scope
    .run(() => fileActivities(ref.store, { heartbeatTimeout: '6s' }).watchRun(ref, stopping))
    .then(
      () => (watch.sawTrouble = true),
      () => {},
    );
  return watch;
}
