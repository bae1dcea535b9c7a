import {
  CancellationScope,
  condition,
  isCancellation,
  ParentClosePolicy,
  rootCause,
  setCurrentDetails,
  setHandler,
  startChild,
  workflowInfo,
  type ChildWorkflowHandle,
} from '@temporalio/workflow';
import type { RunRef } from '../core/generate/run/assignment.ts';
import type { QueueEnd } from '../core/generate/run/live-run.ts';
import { fileActivities } from './activities.ts';
import type { Orders } from './orders.ts';
import { drain, partition, sliceTaken, type Slice } from './partition.ts';

/** The parent continues as new at about this length of history, which is once in some 400,000 conversations. */
const MAX_EVENTS = 10_000;

/** Why the partitions were ended before the queue was. */
type Interruption =
  { why: 'amended' } | { why: 'stopped' } | { why: 'partitionFailed'; cause: string; hadProgress: boolean };

export type RunEnd = Interruption | { why: QueueEnd } | { why: 'historyFull'; resume: Slice };

/** Runs partitions until all have closed, in three phases: starting them, waiting for them, and winding down if interrupted. */
export async function runPartitions(start: Slice, orders: Orders): Promise<RunEnd> {
  const { ref } = start;
  const partitions = new Partitions(start, () => orders.requestStop());
  const interruption = (): Interruption | undefined => {
    if (orders.isAmended) return { why: 'amended' };
    if (orders.stop) return { why: 'stopped' };
    const { failure: cause, next } = partitions;
    return cause === undefined ? undefined : { why: 'partitionFailed', cause, hadProgress: next > start.from };
  };
  let watch = watchRun(ref, false);

  // Starting: each partition begins when the one before it has started its last conversation.
  while (!partitions.queueEnd && !interruption() && workflowInfo().historyLength < MAX_EVENTS) {
    const from = partitions.next;
    setCurrentDetails(
      `Run ${ref.run}: past conversation ${from} of its queue. The pending watchRun activity shows live progress.`,
    );
    await partitions.startNext();
    await condition(
      () => partitions.next !== from || partitions.queueEnd !== undefined || interruption() !== undefined,
    );
  }

  // Waiting: the open partitions finish their conversations.
  await condition(() => partitions.open === 0 || interruption() !== undefined);

  // Winding down: a plain stop lets the open conversations end, as long as they can. Anything else interrupts them.
  if (partitions.open > 0) {
    await partitions.drain();
    watch.scope.cancel();
    watch = watchRun(ref, true);
    const mayFinish = (): boolean =>
      orders.stop !== 'now' && !orders.isAmended && partitions.failure === undefined && !watch.sawTrouble;
    await condition(() => partitions.open === 0 || !mayFinish());
    await partitions.interrupt();
  }
  watch.scope.cancel();

  const { queueEnd, next } = partitions;
  return interruption() ?? (queueEnd ? { why: queueEnd } : { why: 'historyFull', resume: { ref, from: next } });
}

/** The partitions of one run, and how far they have taken its queue. */
class Partitions {
  /** The first slot that no partition has taken. */
  next: number;
  /** Set once a partition has found that no more conversations will start. */
  queueEnd?: QueueEnd;
  open = 0;
  /** The cause, if a partition has failed or could not be started. */
  failure?: string;
  private newest?: ChildWorkflowHandle<typeof partition>;
  private readonly scope = new CancellationScope();
  private readonly ref: RunRef;
  private readonly onCancelledByUser: () => void;

  constructor({ ref, from }: Slice, onCancelledByUser: () => void) {
    this.ref = ref;
    this.next = from;
    this.onCancelledByUser = onCancelledByUser;
    setHandler(sliceTaken, (slice) => {
      // A partition that was reset reports again.
      if (slice.ref.run === ref.run && slice.from === this.next) [this.next, this.queueEnd] = [slice.next, slice.end];
    });
  }

  async startNext(): Promise<void> {
    const { ref, next: from } = this;
    const workflowId = `${ref.folderId}:run-${ref.run}:from-${from}`;
    this.newest = await this.scope
      .run(() =>
        startChild(partition, {
          workflowId,
          args: [{ ref, from }],
          parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
        }),
      )
      .catch((error: unknown) => this.fail(error));
    if (!this.newest) return;
    this.open++;
    void this.newest
      .result()
      .catch((error: unknown) => {
        if (!isCancellation(error)) this.fail(error);
        else if (!this.scope.consideredCancelled) this.onCancelledByUser();
      })
      .finally(() => this.open--);
  }

  /** Tells the newest partition, which is the only one that can still start conversations, to start no more. */
  async drain(): Promise<void> {
    await this.newest?.signal(drain).catch(() => {});
  }

  /** This loses nothing: each conversation finishes the call that it is in, and saves its turns. */
  async interrupt(): Promise<void> {
    this.scope.cancel();
    await condition(() => this.open === 0);
  }

  private fail(error: unknown): undefined {
    this.failure = rootCause(error) ?? String(error);
  }
}

/** `sawTrouble` is set when a stopping run's conversations cannot end by themselves, as when the endpoint is down. */
function watchRun(ref: RunRef, stopping: boolean): { scope: CancellationScope; sawTrouble: boolean } {
  const watch = { scope: new CancellationScope(), sawTrouble: false };
  void watch.scope
    .run(() => fileActivities(ref.store, { heartbeatTimeout: '6s' }).watchRun(ref, stopping))
    .then(
      () => (watch.sawTrouble = true),
      () => {},
    );
  return watch;
}
