import { ApplicationFailure, Context } from '@temporalio/activity';
import { messageOf } from '../core/errors.ts';
import type { StepOutput, StepResult } from '../core/generate/self-play/conversation.ts';
import type { StepRequest } from '../core/generate/self-play/step-request.ts';
import { takeStep } from '../core/generate/self-play/take-step.ts';
import { TokenCaps } from '../core/generate/self-play/token-caps.ts';
import { McpServerDownError, mcpSettings } from '../core/generate/tools/mcp-servers.ts';
import { usesOpenAiFallback } from '../core/model/endpoints.ts';
import { sumSpend, type Spend } from '../core/model/spend.ts';
import { conversationWorkflowId } from '../temporal-config/names.ts';
import type { Store, WorkerDependencies } from './dependencies.ts';
import { upgradeRequest, type Format1TurnRequest } from './format-1.ts';
import { retryableFailure, withHeartbeat } from './heartbeat.ts';
import { HeldEndpoints } from './held-endpoints.ts';
import { StepMemo, type RememberedStep } from './step-memo.ts';

export interface StepInput extends StepRequest {
  /** Whether the conversation can take the step to its job's own workers, if this worker declines it. */
  canRedirect?: boolean;
}

/** One activity for each kind of step. They do the same, and have their own names so that a history reads as a story. */
export type StepActivities = Record<
  'assistantTurn' | 'personaTurn' | 'rivalTurn' | 'toolCall' | 'compareReplies' | 'judgeConversation',
  (input: StepInput) => Promise<StepResult>
>;

const MAX_MCP_RETRY_DELAY_MS = 60_000;

export function createStepActivities(dependencies: WorkerDependencies, store: Store | undefined): StepActivities {
  const { models, mcpServers, env } = dependencies;
  const caps = new TokenCaps();
  const held = new HeldEndpoints(models);
  const memo = new StepMemo();

  /** Why this worker must leave a step to another. */
  function reasonToDecline({ settings, tools }: StepRequest, workflowId: string): string | undefined {
    if (store?.folderId && !workflowId.startsWith(conversationWorkflowId(store.folderId, ''))) {
      return "This worker is part of another job's command, and calls its endpoint only for that job.";
    }
    try {
      if (settings) models.check(settings.endpoint);
      else mcpSettings(tools?.mcp ?? '', env);
    } catch (error) {
      return messageOf(error);
    }
    const wouldFallBack = settings?.needsUrl && usesOpenAiFallback(settings.endpoint, env);
    return wouldFallBack
      ? 'OPENAI_BASE_URL is not set on this worker, and the job was not started at OpenAI.'
      : undefined;
  }

  async function output(request: StepRequest, bill: RememberedStep['bill'], signal: AbortSignal): Promise<StepOutput> {
    const onSpend = (spend: Spend): void => void (bill.spend = sumSpend([...bill.spend, spend]));
    try {
      const endpoint = `${request.settings?.endpoint}/${request.settings?.model}`;
      return await held.unlessHeld(endpoint, () => takeStep(request, { models, mcpServers, caps, signal, onSpend }));
    } catch (error) {
      if (signal.aborted || error instanceof ApplicationFailure || error instanceof McpServerDownError) throw error;
      // Temporal would retry this for ever, and each attempt could pay for a reply.
      return {
        ending: {
          failure: {
            kind: 'internal_error',
            cause: `Colloquy could not use a reply: ${messageOf(error).slice(0, 300)}`,
          },
        },
      };
    }
  }

  async function run(input: StepInput | Format1TurnRequest): Promise<StepResult> {
    const request: StepInput = 'step' in input ? input : upgradeRequest(input);
    const context = Context.current();
    const {
      workflowExecution: { workflowId = '', runId = '' } = {},
      activityId,
      attempt,
      heartbeatDetails,
    } = context.info;
    const key = `${runId}/${activityId}`;
    const remembered = memo.get(key);
    const bill = remembered?.bill ?? (heartbeatDetails as RememberedStep['bill'] | undefined) ?? { spend: [] };
    const resultOf = (stepOutput: StepOutput): StepResult => ({
      step: request.step,
      ...stepOutput,
      spend: bill.spend,
      demand: models.demand,
    });

    const reason = reasonToDecline(request, workflowId);
    if (reason && request.canRedirect) return { step: request.step, declined: true, spend: bill.spend };
    if (reason) throw retryableFailure(reason, 'NoEndpointHere');
    if (!remembered && attempt > 1 && dependencies.justRecovered()) {
      throw retryableFailure('Passing this on: after an outage, another worker may hold its reply.', 'PassedOn');
    }
    try {
      return await withHeartbeat(
        dependencies,
        async (signal) => remembered?.result ?? memo.remember(key, bill, output(request, bill, signal).then(resultOf)),
        () => (bill.spend.length > 0 ? bill : undefined),
      );
    } catch (error) {
      // It was cancelled before it had a reply. What it spent on the way must still be counted.
      if (context.cancellationDetails?.cancelRequested) return resultOf({});
      if (!(error instanceof McpServerDownError)) throw error;
      throw retryableFailure(error.message, 'McpServerDown', Math.min(500 * attempt, MAX_MCP_RETRY_DELAY_MS));
    }
  }

  return {
    assistantTurn: run,
    personaTurn: run,
    rivalTurn: run,
    toolCall: run,
    compareReplies: run,
    judgeConversation: run,
  };
}
