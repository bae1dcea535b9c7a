import {
  ActivityCancellationType,
  proxyActivities,
  proxyLocalActivities,
  type ActivityOptions,
} from '@temporalio/workflow';
import type { FileActivities, LocalActivities, StepActivities } from '../activities/index.ts';
import type { Step } from '../core/generate/self-play/conversation.ts';
import { DEFAULT_STORE, filesQueue, STORE_NAME, TURN_HEARTBEAT_MS } from '../temporal-config/names.ts';

// Each activity reports what cannot succeed as a result or as a non-retryable failure, and waits out everything else.
// So the heartbeat is the only timeout that matters, and retries have no limit.
const NO_DEADLINE = {
  startToCloseTimeout: '30 days',
  retry: { initialInterval: '500ms', maximumInterval: '5s' },
} satisfies ActivityOptions;

const STEP_ACTIVITIES = {
  persona: 'personaTurn',
  assistant: 'assistantTurn',
  rival: 'rivalTurn',
  tool: 'toolCall',
  compare: 'compareReplies',
  judge: 'judgeConversation',
} as const;

/** Paid steps are ordinary activities, because a local one is repeated whenever its workflow task is. */
export function stepActivity(
  { kind }: Step,
  options: Pick<ActivityOptions, 'summary' | 'taskQueue'>,
): StepActivities[keyof StepActivities] {
  return proxyActivities<StepActivities>({
    ...NO_DEADLINE,
    heartbeatTimeout: TURN_HEARTBEAT_MS,
    // A call that has been sent is paid for, so even a cancelled conversation waits for its reply.
    cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
    ...options,
  })[STEP_ACTIVITIES[kind]];
}

export function fileActivities(store: string, options: Partial<ActivityOptions> = {}): FileActivities {
  return proxyActivities<FileActivities>({
    ...NO_DEADLINE,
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
