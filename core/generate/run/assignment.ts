import { randomBytes } from 'node:crypto';
import type { Demand } from '../../model/demand.ts';
import { sumSpend } from '../../model/spend.ts';
import { FORMAT } from '../../storage/folder/durable-file.ts';
import type { LedgerRecord } from '../ledger/record.ts';
import type { Conversation } from '../self-play/conversation.ts';
import { endReasonOf, nextSteps } from '../self-play/next-step.ts';

/** Names one run of one folder, for activities on its store's queue. */
export interface RunRef {
  store: string;
  /** The job's `output`, as the store's workers resolve it. */
  output: string;
  folderId: string;
  run: number;
  /** Whether the cluster has Colloquy's search attributes. */
  searchable: boolean;
  /** Whether every paid call needs the budget's permission first. */
  budgeted?: boolean;
}

/** Says where a conversation's result belongs. */
export interface Ticket extends RunRef {
  /** Its place in the run's queue. */
  slot: number;
  promptId: string;
  edition: number;
  personaId: string;
  /** The persona's own description is this much of the start of the profile. */
  personaLength: number;
  /** If the text is finished and only needs a verdict, the id of the ledger record that holds it. */
  judgedRecord?: string;
}

/** The input of a `conversation` that a run starts. It includes whatever an earlier run already paid for. */
export interface Assignment extends Pick<Conversation, 'script' | 'turns' | 'pending' | 'endReason'> {
  ticket: Ticket;
  /** Set when the workflow continues as new: what its earlier executions spent, which the ledger does not have yet. */
  spend?: Conversation['spend'];
}

/** A conversation's state when its workflow closes, whether it is over or was interrupted. */
export interface Transcript extends Conversation {
  ticket: Ticket;
  demand: Demand[];
}

/** The ledger record of a conversation, with all of its text. */
export function toRecord(
  transcript: Omit<Transcript, 'ticket'> & { ticket: Omit<Ticket, 'store' | 'output' | 'folderId' | 'searchable'> },
  execution: string,
): LedgerRecord {
  const { script, turns, ticket, pending, verdict, failure, spend, demand } = transcript;
  return {
    format: FORMAT,
    run: ticket.run,
    slot: ticket.slot,
    status: failure ? 'failed' : nextSteps(transcript).length === 0 ? 'done' : 'open',
    spend: sumSpend(spend),
    demand: [...new Map(demand.map((entry) => [entry.worker, entry])).values()],
    promptId: ticket.promptId,
    id: randomBytes(9).toString('base64url'),
    edition: ticket.edition,
    execution,
    savedAt: Date.now(),
    endReason: endReasonOf(transcript) ?? null,
    failure: failure ?? null,
    prompt: script.prompt,
    history: script.history,
    historyCount: script.history?.length,
    personaId: ticket.personaId,
    persona: script.profile.slice(0, ticket.personaLength),
    profile: script.profile,
    assistantSystem: script.roles.assistant.system ?? null,
    personaSystem: script.roles.persona.system ?? null,
    tools: script.tools && JSON.stringify(script.tools.definitions),
    turns,
    turnCount: turns.length,
    droppedReasoning: turns.filter((turn) => turn.reasoningDropped).length || undefined,
    pending: pending && JSON.stringify(pending),
    verdict,
    judgedRecord: ticket.judgedRecord,
  };
}
