import type { ToolCall } from '../../model/chat-request.ts';
import { checkToolCalls } from '../tools/check-calls.ts';
import type { McpServers } from '../tools/mcp-servers.ts';
import { askModel, type ModelContext } from './ask-model.ts';
import { assistantCall } from './assistant-call.ts';
import type { StepOutput } from './conversation.ts';
import { comparisonCall, verdictCall } from './judge-calls.ts';
import type { ModelCall } from './model-call.ts';
import { personaCall } from './persona-call.ts';
import type { StepRequest } from './step-request.ts';
import { playedToolCall, toolResult } from './tool-call.ts';
import type { Turn } from './turn.ts';

export interface StepContext extends ModelContext {
  mcpServers: McpServers;
}

/** Takes one step of a conversation: one paid call of a model, or one call of a tool. */
export async function takeStep(request: StepRequest, context: StepContext): Promise<StepOutput> {
  const { step, settings, tools, callKey = '' } = request;
  if (step.kind === 'tool') {
    const startedAt = Date.now();
    const refusal = await reasonNotToRun(request, step.index);
    if (refusal) return { turn: unpaidResult(request, JSON.stringify({ error: `Not run: ${refusal}` }), startedAt) };
    if (tools?.mcp) {
      const text = await context.mcpServers.call(tools.mcp, toolCallOf(request), callKey);
      return { turn: unpaidResult(request, text, startedAt) };
    }
  }
  if (!settings) throw new Error(`The script has no role for the step "${step.kind}"`);
  return askModel({ ...request, settings }, modelCallFor(request), context);
}

async function reasonNotToRun(request: StepRequest, index: number): Promise<string | undefined> {
  // A model's calls have been checked already, but a log may end with any call at all.
  const badCall = await checkToolCalls([toolCallOf(request)], request.tools?.definitions ?? []);
  if (badCall) return badCall.fault === 'unknown_tool' ? 'this tool is not available.' : badCall.detail;
  return index < (request.callsLeft ?? 0) ? undefined : 'too many tool calls in this turn. Answer with what you have.';
}

/** A tool's result that no model wrote. */
function unpaidResult(request: StepRequest, text: string, startedAt: number): Turn {
  const at = Date.now();
  const origin = { endpoint: request.tools?.mcp ?? '', model: '', simulated: false, at, ms: at - startedAt };
  const tokens = { input: 0, cachedInput: 0, output: 0, reasoning: 0 };
  return { ...toolResult(request, toolCallOf(request), text), done: false, attempts: 1, ...origin, ...tokens };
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
      return playedToolCall(request, toolCallOf(request));
    case 'compare':
      return comparisonCall(request, step.first);
    case 'judge':
      return verdictCall(request);
  }
}

function toolCallOf({ call }: StepRequest): ToolCall {
  if (!call) throw new Error('The step has no tool call to answer');
  return call;
}
