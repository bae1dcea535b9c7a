import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { defaultPayloadConverter, fromPayloadsAtIndex } from '@temporalio/common';
import type { Assignment, Transcript } from '../core/generate/run/assignment.ts';
import type { TurnResult } from '../core/generate/self-play/conversation.ts';
import type { OpenRuns } from './open-runs.ts';
import { describe } from './ownership.ts';

const TERMINATED = {
  failure: { kind: 'terminated', cause: 'its workflow was terminated; running again continues it' },
};

/**
 * Waits for a conversation's workflow to close. If it had no chance to save itself, saves the turns in its history,
 * so that none is paid for again.
 */
export async function settleConversation(
  { client, runs }: { client: Client; runs: OpenRuns },
  workflowId: string,
  options: { interrupt: boolean; signal: AbortSignal },
): Promise<void> {
  let description = await describe(client, workflowId);
  if (options.interrupt && description?.status.name === 'RUNNING') await client.workflow.getHandle(workflowId).cancel();
  for (let wait = 100; description?.status.name === 'RUNNING'; wait = Math.min(2 * wait, 2000)) {
    await sleep(wait, undefined, { signal: options.signal });
    description = await describe(client, workflowId);
  }
  if (description?.status.name !== 'TERMINATED' && description?.status.name !== 'TIMED_OUT') return;

  const events = (await client.workflow.getHandle(workflowId, description.runId).fetchHistory()).events ?? [];
  const input = events[0]?.workflowExecutionStartedEventAttributes?.input?.payloads;
  const assignment = fromPayloadsAtIndex<Assignment>(defaultPayloadConverter, 0, input);
  const results = events
    .map((event) => event.activityTaskCompletedEventAttributes?.result?.payloads)
    .map((payloads) => fromPayloadsAtIndex<TurnResult | undefined>(defaultPayloadConverter, 0, payloads));
  const transcript: Transcript = {
    ...assignment,
    turns: [...assignment.turns, ...results.flatMap((result) => result?.turn ?? [])],
    spend: results.flatMap((result) => result?.spend ?? []),
    demand: [],
    ending: TERMINATED,
  };
  await runs.save(transcript, description.runId);
}
