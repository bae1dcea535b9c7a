import { CancellationScope, workflowInfo } from '@temporalio/workflow';
import type { PlannedCall } from '../core/generate/run/budget-gate.ts';
import type { Step } from '../core/generate/self-play/conversation.ts';
import { endReasonOf, nextSteps, roleOfStep } from '../core/generate/self-play/next-step.ts';
import { jsonBytes, sizeFailure } from '../core/generate/self-play/size-limits.ts';
import { stepRequest } from '../core/generate/self-play/step-request.ts';
import { fixedCap } from '../core/generate/self-play/token-caps.ts';
import { fileActivities, localActivities } from './activities.ts';
import type { State } from './conversation-state.ts';

/** With no budget, a report only feeds the progress display, which is not worth an extra activity for every call. */
const REPORT_EVERY_MS = 20_000;

/** Ends a conversation that has grown too large. Then tells its run what it has spent, and asks whether it may go on. */
export async function doneCheck(state: State): Promise<void> {
  const { ticket, spend, unreported } = state;
  if (!endReasonOf(state)) state.failure ??= sizeFailure(state, ticket ? 0 : workflowInfo().historySize);
  const steps = nextSteps(state);
  const next = ticket?.budgeted ? steps.flatMap((step) => plannedCall(state, step) ?? []) : [];
  const report = { spend, replies: unreported, next };

  let clearance = await CancellationScope.nonCancellable(() => localActivities.doneCheck(ticket, report));
  if (ticket && clearance?.undecided) {
    // A conversation that is over reports by saving itself.
    if (steps.length === 0 || (!ticket.budgeted && Date.now() - state.reportedAt < REPORT_EVERY_MS)) return;
    clearance = await fileActivities(ticket.store).awaitBudget(ticket, report);
  }
  Object.assign(state, {
    isPaused: clearance?.pause,
    allowedTokens: clearance?.allowedTokens,
    unreported: [],
    reportedAt: Date.now(),
  });
}

/** Undefined for the call of a real tool, which no budget counts. */
function plannedCall(state: State, step: Step): PlannedCall | undefined {
  const request = stepRequest(state, step);
  const { settings } = request;
  return (
    settings && {
      role: roleOfStep(step),
      model: settings.model,
      inputBytes: jsonBytes(request),
      maxTokens: fixedCap(request),
    }
  );
}
