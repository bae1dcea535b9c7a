import { randomBytes } from 'node:crypto';
import type { Demand } from '../../model/demand.ts';
import { sumSpend, type Spend } from '../../model/spend.ts';
import { FORMAT } from '../../storage/folder/durable-file.ts';
import type { LedgerRecord } from '../ledger/record.ts';
import type { Ending, Script } from '../self-play/conversation.ts';
import type { Turn } from '../self-play/turn.ts';

/** Names one run of one folder, for activities on its store's queue. */
export interface RunRef {
  store: string;
  /** The job's `output`, as the store's workers resolve it. */
  output: string;
  folderId: string;
  run: number;
  /** Whether the cluster has Colloquy's search attributes. */
  searchable: boolean;
}

/** Where a conversation's outcome belongs. */
export interface Ticket extends RunRef {
  slot: number;
  promptId: string;
  edition: number;
  personaId: string;
  /** The persona's narrative is this much of the start of the profile. */
  personaLength: number;
}

/** The input of a `conversation` that a run starts. `turns` are those that an earlier run already paid for. */
export interface Assignment {
  script: Script;
  turns: Turn[];
  ticket: Ticket;
}

/** A conversation's state when it closes. With no `ending` it was interrupted. */
export interface Transcript extends Assignment {
  ending?: Ending;
  spend: Spend[];
  demand: Demand[];
}

export function toRecord(
  { script, turns, ticket, ending, spend, demand }: Transcript,
  execution: string,
): LedgerRecord {
  return {
    format: FORMAT,
    run: ticket.run,
    slot: ticket.slot,
    status: ending?.endReason ? 'done' : ending ? 'failed' : 'open',
    spend: sumSpend(spend),
    demand: [...new Map(demand.map((entry) => [entry.worker, entry])).values()],
    promptId: ticket.promptId,
    id: randomBytes(9).toString('base64url'),
    edition: ticket.edition,
    execution,
    savedAt: Date.now(),
    endReason: ending?.endReason ?? null,
    failure: ending?.failure ?? null,
    prompt: script.prompt,
    personaId: ticket.personaId,
    persona: script.profile.slice(0, ticket.personaLength),
    profile: script.profile,
    assistantSystem: script.roles.assistant.system ?? null,
    personaSystem: script.roles.persona.system ?? null,
    turns,
    turnCount: turns.length,
  };
}
