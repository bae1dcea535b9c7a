import type { Contender, Conversation, Pending, Step, StepResult } from './conversation.ts';
import { isSpoken, openCalls, stepName } from './next-step.ts';
import { dropReasoningToFit } from './size-limits.ts';
import type { Comparison, Turn } from './turn.ts';

// Workflow code imports this file, so it must stay deterministic and import nothing of Node's.

/** Advances a conversation by the result of one of its steps. */
export function recordResult(
  conversation: Conversation,
  step: Step,
  result: Omit<StepResult, 'step' | 'demand'>,
): void {
  const { turn, preference, verdict, fault, ending } = result;
  const [name, faults] = [stepName(step), (conversation.faults ??= {})];
  conversation.spend.push(...result.spend);
  if (fault) faults[name] = [...(faults[name] ?? []), fault];
  else if (turn || preference) delete faults[name];
  conversation.endReason ??= ending?.endReason;
  conversation.failure ??= ending?.failure;
  conversation.verdict ??= verdict;

  const { pending } = conversation;
  if (step.kind === 'compare' && preference) {
    conversation.pending = { ...pending, preferences: { ...pending?.preferences, [step.first]: preference } };
    chooseReply(conversation, conversation.pending);
  } else if (step.kind === 'tool' && turn) {
    conversation.pending = { toolResults: { ...pending?.toolResults, [step.index]: turn } };
    const results = Object.values(conversation.pending.toolResults ?? {});
    if (results.length === openCalls(conversation).length) append(conversation, results);
  } else if (step.kind !== 'persona' && conversation.script.roles.rival && turn) {
    conversation.pending = { replies: { ...pending?.replies, [step.kind]: turn } };
    chooseReply(conversation, conversation.pending);
  } else if (turn) {
    append(conversation, [turn]);
  }
}

/** Goes on with the winning reply, once both contenders have answered and the judge has seen both orders. */
function chooseReply(conversation: Conversation, { replies = {}, preferences = {} }: Pending): void {
  const { assistant, rival } = replies;
  if (!assistant || !rival) return;
  const judged = [preferences.assistant, preferences.rival].filter((preference) => preference !== undefined);
  // Equal replies are a tie, and need no judge.
  if (judged.length < 2 && substanceOf(assistant) !== substanceOf(rival)) return;

  const outcome = outcomeOf(judged.map(({ better }) => better));
  const [chosen, { content, toolCalls, reasoningText, model }] =
    outcome === 'rival' ? [rival, assistant] : [assistant, rival];
  const reasons = judged.map(({ reason }) => reason);
  append(conversation, [
    {
      ...chosen,
      simulated: chosen.simulated || judged.some((preference) => preference.simulated),
      comparison: { outcome, reasons, other: { content, toolCalls, reasoningText, model } },
    },
  ]);
}

/** What the judge's choices in the two orders come to. */
export function outcomeOf([first = 'tie', second = 'tie']: (Contender | 'tie')[]): Comparison['outcome'] {
  if (first === 'tie' || second === 'tie') return 'tie';
  return first === second ? first : 'flip';
}

function substanceOf({ content, toolCalls = [] }: Turn): string {
  return JSON.stringify([content, toolCalls.map((call) => [call.name, call.arguments])]);
}

function append(conversation: Conversation, turns: Turn[]): void {
  conversation.turns.push(...turns);
  conversation.pending = undefined;
  // The tool loop is over, so no provider needs its own messages back any more.
  if (turns.some(isSpoken)) {
    conversation.turns = conversation.turns.map((turn) => (turn.original ? { ...turn, original: undefined } : turn));
  }
  dropReasoningToFit(conversation);
}
