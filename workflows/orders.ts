import {
  allHandlersFinished,
  ApplicationFailure,
  CancellationScope,
  condition,
  defineSignal,
  defineUpdate,
  setHandler,
} from '@temporalio/workflow';
import type { PlanRequest } from '../activities/planning.ts';
import { fileActivities } from './activities.ts';

/** Starts nothing new, and releases once the open conversations end. With `now`, they are interrupted instead. */
export const stop = defineSignal<[{ now?: boolean }?]>('stop');
/**
 * Hands an open run its job again. That undoes a stop, and plans afresh if anything differs. A job that could not be
 * planned is refused, and the run goes on undisturbed.
 */
export const amend = defineUpdate<void, [PlanRequest]>('amend');

/** What people have asked of a run, by a signal, by an update or by cancelling it. */
export class Orders {
  request: PlanRequest;
  /** Whether the run has to be planned again. */
  isAmended = false;
  stop?: 'whenConversationsEnd' | 'now';

  constructor(request: PlanRequest, store: string) {
    this.request = request;
    if (request.releaseOnly) this.stop = 'whenConversationsEnd';
    setHandler(stop, (options) => this.requestStop(options?.now));
    CancellationScope.current().cancelRequested.catch(() => this.requestStop());
    setHandler(
      amend,
      async (next) => {
        // A command that read the inputs itself has made the same checks.
        if (!next.inputs && this.differsFrom(next)) await fileActivities(store).checkAmendment(next);
        this.accept(next);
      },
      { validator: (next) => this.refuseAnotherFolder(next) },
    );
    // Histories in format 1 have it as a signal.
    setHandler(defineSignal<[PlanRequest]>('amend'), (next) => this.accept(next));
  }

  requestStop(now = false): void {
    if (this.stop !== 'now') this.stop = now ? 'now' : 'whenConversationsEnd';
  }

  /** Waits for an amendment that is being checked, which would be lost if the workflow closed. */
  async settle(): Promise<void> {
    if (!allHandlersFinished()) await condition(allHandlersFinished);
  }

  private refuseAnotherFolder(next: PlanRequest | undefined): void {
    const { output, store } = this.request.job;
    if (next?.job?.output === output && next.job.store === store) return;
    throw ApplicationFailure.nonRetryable(
      `This run writes to "${output}", and cannot be moved. Keep the job's "output" and "store".`,
      'InputError',
    );
  }

  private differsFrom(next: PlanRequest): boolean {
    return JSON.stringify(next) !== JSON.stringify(this.request);
  }

  private accept(next: PlanRequest): void {
    this.isAmended ||= this.stop !== undefined || this.differsFrom(next);
    this.request = next;
    this.stop = undefined;
  }
}
