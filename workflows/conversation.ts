import { CancellationScope } from '@temporalio/workflow';
import type { Assignment } from '../core/generate/run/assignment.ts';
import { nextSteps } from '../core/generate/self-play/next-step.ts';
import type { LoneConversation } from '../core/generate/self-play/script.ts';
import {
  begin,
  conclude,
  continueInNewHistory,
  hasFullHistory,
  save,
  takeSteps,
  type ConversationResult,
} from './conversation-state.ts';
import { doneCheck } from './done-check.ts';

/**
 * One conversation. `nextSteps` says who goes next: the persona and the assistant take turns, with any tool calls, rival
 * replies and verdict in between. Each of those is an activity, and a done check follows each.
 */
export async function conversation(input: Assignment | LoneConversation): Promise<ConversationResult> {
  const state = await begin(input);
  let isRenewing = false;
  try {
    // A resumed conversation may be too large to go on, and under a budget even the first call needs permission.
    if (state.turns.length > 0 || state.ticket?.budgeted) await doneCheck(state);

    for (let steps = nextSteps(state); steps.length > 0 && !state.isPaused; steps = nextSteps(state)) {
      isRenewing = hasFullHistory(state);
      if (isRenewing) return continueInNewHistory(state);
      // A personaTurn or an assistantTurn, or several steps side by side, such as parallel tool calls.
      await takeSteps(state, steps);
      await doneCheck(state);
    }
  } finally {
    // This also runs when the conversation is cancelled, so that the next run goes on from its turns.
    if (!isRenewing) await CancellationScope.nonCancellable(() => save(state));
  }
  return conclude(state);
}
