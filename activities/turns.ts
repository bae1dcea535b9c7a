import { Context } from '@temporalio/activity';
import { InputError } from '../core/errors.ts';
import type { TurnRequest, TurnResult } from '../core/generate/self-play/conversation.ts';
import { takeTurn, type TurnState } from '../core/generate/self-play/take-turn.ts';
import { TokenCaps } from '../core/generate/self-play/token-caps.ts';
import { EndpointHeldError } from '../core/model/models.ts';
import type { WorkerDependencies } from './dependencies.ts';
import { tryAgain, withHeartbeat } from './heartbeat.ts';
import { TurnMemo } from './turn-memo.ts';

export type TurnActivities = Record<'assistantTurn' | 'personaTurn', (request: TurnRequest) => Promise<TurnResult>>;

export function createTurnActivities(dependencies: WorkerDependencies): TurnActivities {
  const { models } = dependencies;
  const caps = new TokenCaps();
  const memo = new TurnMemo();

  async function turn(role: 'assistant' | 'persona', request: TurnRequest): Promise<TurnResult> {
    const context = Context.current();
    const { workflowExecution, activityId, attempt, heartbeatDetails } = context.info;
    const key = `${workflowExecution?.runId}/${activityId}`;
    const remembered = memo.get(key);
    if (!remembered && attempt > 1 && dependencies.justRecovered()) {
      throw tryAgain('Passing this on: after an outage, another worker may hold its reply.', 'PassedOn');
    }
    const state = remembered?.state ?? (heartbeatDetails as TurnState | undefined) ?? { faults: [], spend: [] };
    try {
      return await withHeartbeat(
        dependencies,
        async (signal) =>
          remembered?.result ?? memo.remember(key, state, takeTurn(role, request, { models, caps, state, signal })),
        () => (state.spend.length > 0 ? state : undefined),
      );
    } catch (error) {
      // Cancelled before it had a turn. What it spent on the way must still be counted.
      if (context.cancellationDetails?.cancelRequested) return { spend: state.spend, demand: models.demand };
      if (error instanceof EndpointHeldError) throw tryAgain(error.message, 'EndpointHeld');
      // This worker lacks the endpoint. The one that planned the run has it.
      throw error instanceof InputError ? tryAgain(error.message, 'NoEndpointHere') : error;
    }
  }

  return {
    assistantTurn: (request) => turn('assistant', request),
    personaTurn: (request) => turn('persona', request),
  };
}
