import { ApplicationFailure, upsertSearchAttributes } from '@temporalio/workflow';
import type { Assignment, Ticket, Transcript } from '../core/generate/run/assignment.ts';
import type { Ending, LoneConversation, TurnRequest, TurnResult } from '../core/generate/self-play/conversation.ts';
import type { EndReason } from '../core/generate/self-play/turn.ts';
import { CONVERSATION_FAILED, SEARCH_ATTRIBUTES } from '../temporal-config/names.ts';
import { fileActivities, localActivities } from './activities.ts';

/** A conversation that was started by hand has no ticket, and is saved nowhere. */
export type State = Omit<Transcript, 'ticket'> & { ticket?: Ticket };

export interface ConversationResult {
  turns: number;
  endReason: EndReason;
  /** Only when started by hand. A run's conversations return counts, which keeps their parent's history small. */
  messages?: { role: string; content: string }[];
}

export async function begin(input: Assignment | LoneConversation): Promise<State> {
  const isAssigned = typeof input === 'object' && input !== null && 'ticket' in input;
  const start = isAssigned ? input : { script: await localActivities.writeScript(input), turns: [] };
  return { ...start, spend: [], demand: [] };
}

export function turnRequest({ script, turns }: State, role: 'assistant' | 'persona'): TurnRequest {
  return {
    settings: script.roles[role],
    ...(role === 'persona' ? { profile: script.profile, style: script.style } : {}),
    prompt: script.prompt,
    earlier: turns.map(({ content, endpoint, input }) => ({ content, endpoint, input })),
  };
}

export function record(state: State, { turn, ending, spend, demand }: TurnResult): void {
  if (turn) state.turns.push(turn);
  state.ending = ending;
  state.spend.push(...spend);
  state.demand.push(demand);
}

/** Saves in this worker if it holds the files, which spares a round trip; otherwise on the store's queue. */
export async function save({ ticket, ...state }: State): Promise<void> {
  if (!ticket) return;
  const transcript = { ...state, ticket };
  if (!(await localActivities.saveConversation(transcript)))
    await fileActivities(ticket.store).saveConversation(transcript);
  if (ticket.searchable) {
    const outcome = state.ending?.endReason ?? (state.ending ? 'failed' : 'interrupted');
    upsertSearchAttributes([{ key: { name: SEARCH_ATTRIBUTES.outcome, type: 'KEYWORD' }, value: outcome }]);
  }
}

export function conclude({ script, turns, ticket }: State, { endReason, failure }: Ending): ConversationResult {
  if (failure) throw ApplicationFailure.nonRetryable(`${failure.kind}: ${failure.cause}`, CONVERSATION_FAILED);
  const counts = { turns: turns.length + 1, endReason };
  if (ticket) return counts;
  return {
    ...counts,
    messages: [{ role: 'user', content: script.prompt }, ...turns.map(({ role, content }) => ({ role, content }))],
  };
}
