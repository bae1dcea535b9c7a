import type { ToolCall } from '../../model/chat-request.ts';
import type { Fault } from '../replies/faults.ts';
import type { Contender, Conversation, Step } from './conversation.ts';
import { isSpoken, messagesOf, openCalls, roleOfStep, stepName } from './next-step.ts';
import type { RoleSettings, Script } from './script.ts';
import { MAX_REPLY_BYTES } from './size-limits.ts';
import type { Message, Turn } from './turn.ts';

// Workflow code imports this file, so it must stay deterministic and import nothing of Node's.

/** A message as a step is given it. Only inside the step's own tool loop does it keep its reasoning and original. */
export type SentMessage = Message & Pick<Turn, 'original'>;

/** The input of a step's activity. Temporal stores each one, so it holds only what that step needs. */
export interface StepRequest extends Partial<
  Pick<Script, 'profile' | 'style' | 'tools' | 'criteria' | 'rubric' | 'instructions'>
> {
  step: Step;
  /** Absent for the call of a real tool. */
  settings?: RoleSettings;
  messages: SentMessage[];
  /** What only the persona is told: the situation that its opening comes from. */
  brief?: string;
  /** For the judge and for a model that plays the tools. */
  assistantSystem?: string;
  /** The two replies to compare, in the order in which they are shown. */
  replies?: Message[];
  /** The tool calls that the assistant may still make before it has to answer, not counting those of its latest message. */
  callsLeft?: number;
  /** The call that a tool step answers. */
  call?: ToolCall;
  /** The same for every attempt at one tool call, also in a later run, and different for every other call. */
  callKey?: string;
  /** Why earlier replies to this step were rejected. */
  faults?: Fault[];
  /** The replica whose prefix cache holds the conversation, and the input tokens of this role's previous call. */
  replica?: string;
  earlierInput?: number;
  /** A share of `MAX_REPLY_BYTES`, if other replies arrive beside this one. */
  maxBytes?: number;
  /** The most output that the budget has room for. */
  allowedTokens?: number;
}

/** `conversationKey` tells this conversation from all others, and stays the same when a later run goes on with it. */
export function stepRequest(conversation: Conversation, step: Step, conversationKey = ''): StepRequest {
  const { script, turns, faults } = conversation;
  // A log may end with a call although its job has no tools. Any worker that serves the assistant can refuse that call.
  const settings = script.roles[step.kind === 'tool' && !script.tools ? 'assistant' : roleOfStep(step)];
  return {
    step,
    settings,
    faults: faults?.[stepName(step)],
    replica: turns.findLast(({ endpoint }) => endpoint.startsWith(`${settings?.endpoint}#`))?.endpoint,
    callKey: step.kind === 'tool' ? `${conversationKey}/${turns.length}/${step.index}` : undefined,
    ...contextFor(conversation, step),
  };
}

function contextFor(conversation: Conversation, step: Step): Omit<StepRequest, 'step'> {
  const { script, turns, pending } = conversation;
  const { tools, instructions } = script;
  const messages = messagesOf(conversation);
  const loop = messages.slice(messages.findLastIndex(isSpoken) + 1);
  const callsLeft = tools && tools.maxCalls - loop.filter(({ role }) => role === 'tool').length;
  const observed = () => ({
    messages: messages.map(asObserved),
    assistantSystem: script.roles.assistant.system,
    tools,
  });

  switch (step.kind) {
    case 'persona':
      return {
        messages: messages
          .filter(({ role, content }) => role !== 'tool' && content)
          .map(({ role, content }) => ({ role, content })),
        brief: script.history?.length === 0 ? script.prompt : undefined,
        profile: script.profile,
        style: script.style,
        instructions: { persona: instructions?.persona },
        earlierInput: turns.findLast(({ role }) => role === 'user')?.input,
      };
    case 'assistant':
    case 'rival':
      return {
        messages: messages.map((message) => {
          const { original, reasoningText, comparison } = message as Turn;
          const isOwn = original && authorOf(comparison) === step.kind;
          return isOwn ? { ...withoutReasoning(message), original, reasoningText } : withoutReasoning(message);
        }),
        tools,
        callsLeft,
        maxBytes: script.roles.rival && MAX_REPLY_BYTES / 2,
        // Reasoning that was sent back in a tool loop, or another model's count, would make this call's look short.
        earlierInput:
          tools || script.roles.rival ? undefined : turns.findLast(({ role }) => role === 'assistant')?.input,
      };
    case 'tool': {
      const calls = openCalls(conversation);
      const callsRun = Math.max(Math.min(calls.length, callsLeft ?? 0), 1);
      const limits = { call: calls[step.index], callsLeft, maxBytes: MAX_REPLY_BYTES / callsRun };
      const isPlayed = !tools?.mcp && step.index < (callsLeft ?? 0);
      if (isPlayed) return { ...observed(), ...limits, instructions: { tool: instructions?.tool } };
      const definitions = tools?.definitions.filter((tool) => tool.function.name === limits.call?.name) ?? [];
      return { messages: [], tools: tools && { ...tools, definitions }, ...limits };
    }
    case 'compare': {
      const order = step.first === 'assistant' ? (['assistant', 'rival'] as const) : (['rival', 'assistant'] as const);
      const replies = order.flatMap((contender) => pending?.replies?.[contender] ?? []).map(asObserved);
      return { ...observed(), replies, criteria: script.criteria, instructions: { compare: instructions?.compare } };
    }
    case 'judge':
      return {
        ...observed(),
        criteria: script.criteria,
        rubric: script.rubric,
        instructions: { judge: instructions?.judge },
      };
  }
}

function authorOf(comparison: Turn['comparison']): Contender {
  return comparison?.outcome === 'rival' ? 'rival' : 'assistant';
}

/** A model that looks at the conversation from outside is not shown the ids of calls. */
function asObserved({ role, content, toolCalls, name }: Message): Message {
  return { role, content, toolCalls, name };
}

function withoutReasoning({ role, content, toolCalls, toolCallId, name }: Message): Message {
  return { role, content, toolCalls, toolCallId, name };
}
