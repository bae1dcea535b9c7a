import { CancellationScope, workflowInfo } from '@temporalio/workflow';
import type { Assignment } from '../core/generate/run/assignment.ts';
import type { LoneConversation } from '../core/generate/self-play/conversation.ts';
import { localActivities, turnActivities } from './activities.ts';
import {
  begin,
  conclude,
  record,
  save,
  turnRequest,
  type ConversationResult,
  type State,
} from './conversation-state.ts';

/** One conversation: the assistant and the persona take turns until it ends. */
export async function conversation(input: Assignment | LoneConversation): Promise<ConversationResult> {
  const state = await begin(input);
  try {
    // An earlier run may have paid for some turns already.
    if (state.turns.length > 0) await doneCheck(state);

    while (!state.ending) {
      const role = state.turns.length % 2 === 0 ? 'assistant' : 'persona';
      const { assistantTurn, personaTurn } = turnActivities(`message ${state.turns.length + 2}: ${role}`);
      const takeTurn = role === 'assistant' ? assistantTurn : personaTurn;

      record(state, await takeTurn(turnRequest(state, role)));
      await doneCheck(state);
    }
  } finally {
    // Also when it is cancelled: the next run goes on from the turns saved here.
    await CancellationScope.nonCancellable(() => save(state));
  }
  return conclude(state, state.ending);
}

async function doneCheck(state: State): Promise<void> {
  const soFar = { script: state.script, turns: state.turns, historyBytes: workflowInfo().historySize };
  state.ending ??= await CancellationScope.nonCancellable(() => localActivities.doneCheck(soFar));
}
