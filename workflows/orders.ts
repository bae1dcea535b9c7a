import { CancellationScope, defineSignal, setHandler } from '@temporalio/workflow';
import type { PlanRequest } from '../activities/planning.ts';

/** Starts nothing new, and releases once the open conversations end. With `now`, they are interrupted instead. */
export const stop = defineSignal<[{ now?: boolean }?]>('stop');
/** Hands an open run a job again. It undoes a stop, and plans afresh if anything differs. */
export const amend = defineSignal<[PlanRequest]>('amend');

/** What people have asked of a run, by signal or by cancelling it. */
export interface Orders {
  request: PlanRequest;
  amended: boolean;
  stopping: boolean;
  stoppingNow: boolean;
}

export function takeOrders(request: PlanRequest): Orders {
  const orders = { request, amended: false, stopping: request.releaseOnly === true, stoppingNow: false };
  setHandler(stop, (options) => {
    orders.stopping = true;
    orders.stoppingNow ||= options?.now === true;
  });
  setHandler(amend, (next) => {
    orders.amended ||= orders.stopping || JSON.stringify(next) !== JSON.stringify(orders.request);
    Object.assign(orders, { request: next, stopping: false, stoppingNow: false });
  });
  CancellationScope.current().cancelRequested.catch(() => (orders.stopping = true));
  return orders;
}
