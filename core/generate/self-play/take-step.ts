import type { ToolCall } from '../../model/chat-request.ts';
import type { McpServers } from '../tools/mcp-servers.ts';
import { askModel, type ModelContext } from './ask-model.ts';
import { assistantCall } from './assistant-call.ts';
import type { StepOutput } from './conversation.ts';
import { comparisonCall, verdictCall } from './judge-calls.ts';
import type { ModelCall } from './model-call.ts';
import { personaCall } from './persona-call.ts';
import type { StepRequest } from './step-request.ts';
import { playedToolCall, toolResult } from './tool-call.ts';

export interface StepContext extends ModelContext {
  mcpServers: McpServers;
}

const OVER_THE_LIMIT = '{"error": "Not run: too many tool calls in this turn. Answer with what you have."}';

/** Takes one step of a conversation: one paid call of a model, or one call of a tool. */
export async function takeStep(request: StepRequest, context: StepContext): Promise<StepOutput> {
  const { step, settings, tools, callsLeft = 0, callKey = '' } = request;
  if (step.kind === 'tool' && (!settings || step.index >= callsLeft)) {
    const [call, started, server] = [toolCallOf(request, step.index), Date.now(), tools?.mcp ?? ''];
    const text = step.index < callsLeft ? await context.mcpServers.call(server, call, callKey) : OVER_THE_LIMIT;
    const origin = {
      endpoint: server,
      model: '',
      simulated: false,
      at: Date.now(),
      ms: Date.now() - started,
      attempts: 1,
    };
    return {
      turn: {
        ...toolResult(request, call, text),
        done: false,
        ...origin,
        input: 0,
        cachedInput: 0,
        output: 0,
        reasoning: 0,
      },
    };
  }
  if (!settings) throw new Error(`The script has no role for the step "${step.kind}"`);
  return askModel({ ...request, settings }, modelCallFor(request), context);
}

function modelCallFor(request: StepRequest): ModelCall {
  const { step } = request;
  switch (step.kind) {
    case 'persona':
      return personaCall(request);
    case 'assistant':
    case 'rival':
      return assistantCall(request);
    case 'tool':
      return playedToolCall(request, toolCallOf(request, step.index));
    case 'compare':
      return comparisonCall(request, step.first);
    case 'judge':
      return verdictCall(request);
  }
}

function toolCallOf({ messages }: StepRequest, index: number): ToolCall {
  const call = messages.at(-1)?.toolCalls?.[index];
  if (!call) throw new Error(`The latest message has no tool call ${index + 1}`);
  return call;
}
