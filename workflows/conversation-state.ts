import {
  ApplicationFailure,
  CancellationScope,
  continueAsNew,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { Assignment, Ticket, Transcript } from '../core/generate/run/assignment.ts';
import type { SpendReport } from '../core/generate/run/budget-gate.ts';
import type { Step } from '../core/generate/self-play/conversation.ts';
import { endReasonOf, messagesOf, nextSteps, roleOfStep, stepName } from '../core/generate/self-play/next-step.ts';
import { recordResult } from '../core/generate/self-play/record-result.ts';
import type { LoneConversation } from '../core/generate/self-play/script.ts';
import { MAX_HISTORY_BYTES } from '../core/generate/self-play/size-limits.ts';
import { stepRequest } from '../core/generate/self-play/step-request.ts';
import type { EndReason } from '../core/generate/self-play/turn.ts';
import { CONVERSATION_FAILED, filesQueue, SEARCH_ATTRIBUTES } from '../temporal-config/names.ts';
import { fileActivities, localActivities, stepActivity } from './activities.ts';

export interface State extends Omit<Transcript, 'ticket'> {
  /** A conversation that was started by hand has no ticket, and is saved nowhere. */
  ticket?: Ticket;
  /** Set when the run needs no more of it for now, as when the budget is spent. */
  isPaused?: boolean;
  /** The most output that the budget allows each of the next steps. */
  allowedTokens?: number[];
  /** The replies that the run has not been told of, and when it was last told. */
  unreported: SpendReport['replies'];
  reportedAt: number;
  /** Set once a worker has declined a step. From then on, steps go to the job's own workers. */
  ownQueue?: string;
}

export interface ConversationResult {
  turns: number;
  endReason: EndReason | 'paused';
  /** Only when started by hand. A run's conversations return counts, which keeps their parent's history small. */
  messages?: { role: string; content: string }[];
}

export async function begin(input: Assignment | LoneConversation): Promise<State> {
  const isAssigned = typeof input === 'object' && input !== null && 'ticket' in input;
  const start = isAssigned ? input : { script: await localActivities.writeScript(input), turns: [] };
  return { spend: [], ...start, demand: [], unreported: [], reportedAt: Date.now() };
}

/** Takes steps side by side. Even if one is cancelled, it waits for the others, whose replies are paid for. */
export async function takeSteps(state: State, steps: Step[]): Promise<void> {
  const results = await Promise.allSettled(
    steps.map((step, index) => takeStep(state, step, state.allowedTokens?.[index])),
  );
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}

async function takeStep(state: State, step: Step, allowedTokens?: number): Promise<void> {
  const { ticket, ownQueue: taskQueue } = state;
  const request = stepRequest(state, step, ticket ? `${ticket.folderId}/${ticket.promptId}/${ticket.edition}` : '');
  const summary = `message ${messagesOf(state).length + 1}: ${stepName(step)}`;
  const canRedirect = ticket !== undefined && taskQueue === undefined;
  const result = await stepActivity(step, { summary, taskQueue })({ ...request, allowedTokens, canRedirect });

  recordResult(state, step, result);
  if (result.demand) state.demand.push(result.demand);
  if (result.declined && ticket) state.ownQueue = filesQueue(ticket.store);
  for (const { model, output } of result.spend) state.unreported.push({ role: roleOfStep(step), model, output });
}

/** Whether a run's conversation must go on in a new execution, because each step adds its whole input to the history. */
export function hasFullHistory({ ticket }: State): boolean {
  // A cancellation would not reach the new execution.
  return (
    ticket !== undefined &&
    !CancellationScope.current().consideredCancelled &&
    workflowInfo().historySize > MAX_HISTORY_BYTES
  );
}

export function continueInNewHistory({ script, turns, pending, endReason, spend, ticket }: State): Promise<never> {
  return continueAsNew({ script, turns, pending, endReason, spend, ticket });
}

/** Saves in this worker if it holds the files, which spares a round trip, and otherwise on the store's queue. */
export async function save(state: State): Promise<void> {
  const { script, turns, pending, endReason, verdict, failure, spend, demand, ticket } = state;
  if (!ticket) return;
  const transcript = { script, turns, pending, endReason, verdict, failure, spend, demand, ticket };
  if (!(await localActivities.saveConversation(transcript)))
    await fileActivities(ticket.store).saveConversation(transcript);
  if (ticket.searchable) {
    const outcome = failure ? 'failed' : (finalReason(state) ?? 'interrupted');
    upsertSearchAttributes([{ key: { name: SEARCH_ATTRIBUTES.outcome, type: 'KEYWORD' }, value: outcome }]);
  }
}

export function conclude(state: State): ConversationResult {
  const { failure, ticket } = state;
  if (failure) throw ApplicationFailure.nonRetryable(`${failure.kind}: ${failure.cause}`, CONVERSATION_FAILED);
  const messages = messagesOf(state).map(({ role, content }) => ({ role, content }));
  return { turns: messages.length, endReason: finalReason(state) ?? 'paused', ...(ticket ? {} : { messages }) };
}

function finalReason(state: State): EndReason | undefined {
  return nextSteps(state).length === 0 ? endReasonOf(state) : undefined;
}
