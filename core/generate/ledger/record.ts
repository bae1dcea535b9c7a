import type { Demand } from '../../model/demand.ts';
import type { Failure } from '../../model/outcome.ts';
import type { Spend } from '../../model/spend.ts';
import type { EndReason, Turn } from '../self-play/turn.ts';

/** One line of the ledger: what one execution of a conversation came to. */
export interface LedgerRecord {
  format: number;
  /** The run that started it, and its place in that run's queue. */
  run: number;
  slot: number;
  /** `open` is a conversation that was interrupted, or voided by `--redo`: the next run goes on from its turns. */
  status: 'done' | 'failed' | 'open';
  /** This execution's calls only; turns taken over from an earlier record were counted there. */
  spend: Spend[];
  demand: Demand[];
  promptId: string;
  /** Unique to this line. */
  id: string;
  /** Rises with each `--redo`. Only the highest edition of a prompt counts. */
  edition: number;
  /** Temporal's run id. An execution that is saved twice is counted once. */
  execution: string;
  savedAt: number;
  endReason: EndReason | null;
  failure: Failure | null;
  prompt: string;
  personaId: string;
  /** The persona source's `persona` column, and the compact profile that the model saw. */
  persona: string;
  profile: string;
  /** The job's system prompts, with their columns filled in. */
  assistantSystem: string | null;
  personaSystem: string | null;
  /** Every message after the prompt, so the first is the assistant's. */
  turns: Turn[];
  /** The length of `turns`, so that choosing between records need not read them. */
  turnCount: number;
}

const SPEND = 'STRUCT(model VARCHAR, calls DOUBLE, input DOUBLE, "cachedInput" DOUBLE, output DOUBLE)';
const TURN = `STRUCT(role VARCHAR, content VARCHAR, done BOOLEAN, endpoint VARCHAR, model VARCHAR, simulated BOOLEAN,
  "at" DOUBLE, ms DOUBLE, attempts INTEGER, input DOUBLE, "cachedInput" DOUBLE, output DOUBLE, reasoning DOUBLE)`;

/** The record's fields as DuckDB columns. Large numbers are DOUBLE so that they reach JavaScript as numbers. */
export const RECORD_COLUMNS: Record<keyof LedgerRecord, string> = {
  format: 'INTEGER',
  run: 'INTEGER',
  slot: 'INTEGER',
  status: 'VARCHAR',
  spend: `${SPEND}[]`,
  demand: 'STRUCT(worker VARCHAR, conversations INTEGER, "at" DOUBLE)[]',
  promptId: 'VARCHAR',
  id: 'VARCHAR',
  edition: 'INTEGER',
  execution: 'VARCHAR',
  savedAt: 'DOUBLE',
  endReason: 'VARCHAR',
  failure: 'STRUCT(kind VARCHAR, cause VARCHAR)',
  prompt: 'VARCHAR',
  personaId: 'VARCHAR',
  persona: 'VARCHAR',
  profile: 'VARCHAR',
  assistantSystem: 'VARCHAR',
  personaSystem: 'VARCHAR',
  turns: `${TURN}[]`,
  turnCount: 'INTEGER',
};
