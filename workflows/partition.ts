import {
  ApplicationFailure,
  CancellationScope,
  ChildWorkflowFailure,
  condition,
  defineSignal,
  executeChild,
  getExternalWorkflowHandle,
  isCancellation,
  ParentClosePolicy,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Assignment, RunRef } from '../core/generate/run/assignment.ts';
import type { QueueEnd } from '../core/generate/run/live-run.ts';
import { CONVERSATION_FAILED, conversationWorkflowId, SEARCH_ATTRIBUTES } from '../temporal-config/names.ts';
import { fileActivities } from './activities.ts';
import { conversation } from './conversation.ts';

// Far below Temporal's 2,000 pending children and 50 MB of history, and quick to replay after a crash.
export const MAX_CHILDREN = 400;
const MAX_HISTORY_BYTES = 10_000_000;
const MAX_AT_ONCE = 64;

export interface Slice {
  ref: RunRef;
  from: number;
}

/** Tells the parent that a partition has started its last conversation, so that the next partition may begin. */
export const sliceTaken = defineSignal<[Slice & { next: number; end?: QueueEnd }]>('sliceTaken');
/** Tells a partition to start no more conversations. */
export const drain = defineSignal('drain');

/** Runs a finite slice of the queue as `conversation` children, starting each when the run's window has room. */
export async function partition({ ref, from }: Slice): Promise<{ conversations: number }> {
  const { admitConversations } = fileActivities(ref.store, { heartbeatTimeout: '4s' });
  const admitting = new CancellationScope();
  setHandler(drain, () => admitting.cancel());
  let [next, started, closed] = [from, 0, 0];
  let end: QueueEnd | undefined;

  try {
    while (!end && next < from + MAX_CHILDREN && workflowInfo().historySize < MAX_HISTORY_BYTES) {
      const most = Math.min(MAX_AT_ONCE, from + MAX_CHILDREN - next);
      const admission = await admitting.run(() => admitConversations(ref, next, most));
      ({ next, end } = admission);
      started += admission.assignments.length;
      for (const assignment of admission.assignments) void runConversation(assignment).then(() => closed++);
    }
    const { parent } = workflowInfo();
    // A parent that was terminated cannot be told. Its close policy cancels this partition.
    if (parent)
      await getExternalWorkflowHandle(parent.workflowId)
        .signal(sliceTaken, { ref, from, next, end })
        .catch(() => {});
  } catch (error) {
    if (!isCancellation(error)) throw error;
  }
  await CancellationScope.nonCancellable(() => condition(() => closed === started));
  if (CancellationScope.current().consideredCancelled) await CancellationScope.current().cancelRequested;
  return { conversations: started };
}

/** However the child ends, its slot is freed: it saves itself, or it is saved from its history. */
async function runConversation(assignment: Assignment): Promise<void> {
  const { ticket } = assignment;
  const keyword = (name: string, value: string) => ({ key: { name, type: 'KEYWORD' as const }, value });
  try {
    await executeChild(conversation, {
      workflowId: conversationWorkflowId(ticket.folderId, ticket.promptId),
      args: [assignment],
      // Not terminated with its parent, because it must save the turns that were paid for.
      parentClosePolicy: ParentClosePolicy.REQUEST_CANCEL,
      typedSearchAttributes: ticket.searchable
        ? [keyword(SEARCH_ATTRIBUTES.promptId, ticket.promptId), keyword(SEARCH_ATTRIBUTES.persona, ticket.personaId)]
        : [],
    });
  } catch (error) {
    const cause = error instanceof ChildWorkflowFailure ? error.cause : undefined;
    if (isCancellation(error) || (cause instanceof ApplicationFailure && cause.type === CONVERSATION_FAILED)) return;
    // If this is cancelled, the next plan recovers the conversation instead.
    await fileActivities(ticket.store)
      .recoverConversation(assignment)
      .catch(() => {});
  }
}
