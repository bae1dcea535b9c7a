import { setTimeout as sleep } from 'node:timers/promises';
import type { Client, WorkflowExecutionDescription } from '@temporalio/client';
import { defaultPayloadConverter, fromPayloadsAtIndex } from '@temporalio/common';
import type { Assignment, Ticket, Transcript } from '../core/generate/run/assignment.ts';
import type { StepResult } from '../core/generate/self-play/conversation.ts';
import { nextSteps } from '../core/generate/self-play/next-step.ts';
import { recordResult } from '../core/generate/self-play/record-result.ts';
import { conversationWorkflowId } from '../temporal-config/names.ts';
import type { OpenRuns } from './open-runs.ts';
import { describe } from './ownership.ts';

const TERMINATED = { kind: 'terminated', cause: 'its workflow was terminated; running again continues it' };

interface Context {
  client: Client;
  runs: OpenRuns;
}

/** A conversation, and the run of the folder that it is to be saved in. */
type Place = Pick<Ticket, 'store' | 'output' | 'folderId' | 'run' | 'promptId'>;

/**
 * Waits for a conversation's workflow to close. If it could not save itself, saves the turns in its history, so that
 * none is paid for again. False if Temporal does not know the workflow.
 */
export async function settleConversation(
  context: Context,
  place: Place,
  options: { interrupt: boolean; signal: AbortSignal },
): Promise<boolean> {
  const { client } = context;
  const workflowId = conversationWorkflowId(place.folderId, place.promptId);
  let description = await describe(client, workflowId);
  if (options.interrupt && description?.status.name === 'RUNNING') await client.workflow.getHandle(workflowId).cancel();
  for (let wait = 100; description?.status.name === 'RUNNING'; wait = Math.min(2 * wait, 2000)) {
    await sleep(wait, undefined, { signal: options.signal });
    description = await describe(client, workflowId);
  }
  // A workflow that completes or is cancelled has saved itself. One that fails may have failed to.
  if (description && !['COMPLETED', 'CANCELLED'].includes(description.status.name))
    await saveFromHistory(context, place, description);
  return description !== undefined;
}

/** Gives a copied folder the turns of a conversation that was open when it was copied. The original is not disturbed. */
export async function recoverFromOriginal(context: Context, place: Place, originalId: string): Promise<void> {
  const description = await describe(context.client, conversationWorkflowId(originalId, place.promptId));
  if (description) await saveFromHistory(context, place, description);
}

async function saveFromHistory(
  { client, runs }: Context,
  place: Place,
  { workflowId, runId, status }: WorkflowExecutionDescription,
): Promise<void> {
  const events = (await client.workflow.getHandle(workflowId, runId).fetchHistory()).events ?? [];
  const input = events[0]?.workflowExecutionStartedEventAttributes?.input?.payloads;
  const assignment = fromPayloadsAtIndex<Assignment>(defaultPayloadConverter, 0, input);
  // The original may have gone on to other settings since it was copied.
  if (assignment.ticket.folderId !== place.folderId && assignment.ticket.run !== place.run) return;

  const ticket = { ...assignment.ticket, store: place.store, output: place.output, folderId: place.folderId };
  const transcript: Transcript = { ...assignment, ticket, spend: assignment.spend ?? [], demand: [] };
  for (const event of events) {
    const payloads = event.activityTaskCompletedEventAttributes?.result?.payloads;
    const result = fromPayloadsAtIndex<Partial<StepResult> | undefined>(defaultPayloadConverter, 0, payloads);
    if (!result?.spend) continue;
    // A result in format 1 does not name its step, but then there was only ever one to take.
    const [step] = result.step ? [result.step] : nextSteps(transcript);
    if (step) recordResult(transcript, step, { ...result, spend: result.spend });
  }
  const wasTerminated = status.name === 'TERMINATED' || status.name === 'TIMED_OUT';
  if (wasTerminated && nextSteps(transcript).length > 0) transcript.failure = TERMINATED;
  await runs.save(transcript, runId);
}
