import {
  ActivityCancellationType,
  proxyActivities,
  proxyLocalActivities,
  type ActivityOptions,
} from '@temporalio/workflow';
import type { FileActivities, LocalActivities, TurnActivities } from '../activities/index.ts';
import { DEFAULT_STORE, filesQueue, STORE_NAME, TURN_HEARTBEAT_MS } from '../temporal-config/names.ts';

// Activities end by themselves or not at all: they report what cannot succeed as a result or a non-retryable failure.
// So the heartbeat is the only timeout that matters, and retries have no limit.
const PATIENT = {
  startToCloseTimeout: '30 days',
  retry: { initialInterval: '500ms', maximumInterval: '5s' },
} satisfies ActivityOptions;

/** Paid turns are ordinary activities: a local one is repeated whenever its workflow task is. */
export function turnActivities(summary: string): TurnActivities {
  return proxyActivities<TurnActivities>({
    ...PATIENT,
    heartbeatTimeout: TURN_HEARTBEAT_MS,
    // A call that has left is paid for, so even a cancelled conversation waits for its reply.
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    summary,
  });
}

export function fileActivities(store: string, options: Partial<ActivityOptions> = {}): FileActivities {
  return proxyActivities<FileActivities>({
    ...PATIENT,
    heartbeatTimeout: '20s',
    taskQueue: filesQueue(store),
    ...options,
  });
}

export const localActivities = proxyLocalActivities<LocalActivities>({ startToCloseTimeout: '1m' });

/** The store that an unchecked input names. A bad name goes to the default store, whose check says what is wrong. */
export function storeOf(input: { store?: unknown } | undefined): string {
  const store = input?.store;
  return typeof store === 'string' && STORE_NAME.test(store) ? store : DEFAULT_STORE;
}
