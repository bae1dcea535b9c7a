import type { Demand } from '../../model/demand.ts';
import type { Failure } from '../../model/outcome.ts';
import type { Spend } from '../../model/spend.ts';
import type { EndReason, Message, Turn, Verdict } from '../self-play/turn.ts';

/** One line of the ledger: the result of one execution of a conversation. Format 1 has none of the optional fields. */
export interface LedgerRecord {
  format: number;
  /** The run that started it, and its place in that run's queue. */
  run: number;
  slot: number;
  /** `open` means that it was interrupted, or is listed by `--redo`. The next run goes on from its turns. */
  status: 'done' | 'failed' | 'open';
  /** This execution's calls only. Turns that it took over from an earlier record were counted there. */
  spend: Spend[];
  demand: Demand[];
  /** Whether it passed every check for the release. Only a job with a `target` works that out as it saves. */
  accepted?: boolean;
  promptId: string;
  /** Unique to this line. */
  id: string;
  /** Rises with each `--redo` of the prompt. */
  edition: number;
  /** Temporal's run id. An execution that is saved twice is counted once. */
  execution: string;
  savedAt: number;
  /** Set once the text is finished, even if the judge then failed or was interrupted. */
  endReason: EndReason | null;
  failure: Failure | null;
  /** The row's text: the opening, the brief, or the first user message of a log. */
  prompt: string;
  /** The messages that came from the source: none for a brief, and all of a log. Absent if that is just the prompt. */
  history?: Message[];
  /** The length of `history`, so that counting messages need not read it. */
  historyCount?: number;
  personaId: string;
  /** The persona's own description, and the compact profile that the model saw. */
  persona: string;
  profile: string;
  /** The system prompts, with their columns filled in. */
  assistantSystem: string | null;
  personaSystem: string | null;
  /** The definitions of the tools that the assistant was offered, as a JSON list in OpenAI's form. */
  tools?: string;
  /** Every generated message. */
  turns: Turn[];
  /** The length of `turns`, so that choosing between records need not read them. */
  turnCount: number;
  /** How many of `turns` lost their reasoning to the size limit, if any did. */
  droppedReasoning?: number;
  /** Replies that were paid for and are not turns yet, as JSON: a rival's, say, that the judge has not compared. */
  pending?: string;
  verdict?: Verdict;
  /** Set if this execution only judged an earlier record: that record's `id`. The text is not stored again. */
  judgedRecord?: string;
}

/** The text fields of a record that holds no text: one that opens a new edition, or adds a verdict to another. */
export const NO_TEXT = {
  prompt: '',
  history: undefined,
  personaId: '',
  persona: '',
  profile: '',
  assistantSystem: null,
  personaSystem: null,
  tools: undefined,
  turns: [],
  turnCount: 0,
} satisfies Partial<LedgerRecord>;

const SPEND = `STRUCT(model VARCHAR, calls DOUBLE, input DOUBLE, "cachedInput" DOUBLE, output DOUBLE,
  "cacheWriteInput" DOUBLE, "billedUsd" DOUBLE, tier VARCHAR, estimated BOOLEAN)`;
const REPLY_FIELDS = `content VARCHAR, "toolCalls" STRUCT(id VARCHAR, name VARCHAR, arguments VARCHAR)[], "reasoningText" VARCHAR`;
const MESSAGE_FIELDS = `role VARCHAR, ${REPLY_FIELDS}, "toolCallId" VARCHAR, name VARCHAR`;

/** The DuckDB type of a `Message`. */
export const MESSAGE_TYPE = `STRUCT(${MESSAGE_FIELDS})`;

const TURN = `STRUCT(${MESSAGE_FIELDS}, done BOOLEAN, "needsAnswer" BOOLEAN, "reasoningDropped" BOOLEAN,
  endpoint VARCHAR, model VARCHAR, simulated BOOLEAN,
  "at" DOUBLE, ms DOUBLE, attempts INTEGER, faults VARCHAR[], input DOUBLE, "cachedInput" DOUBLE, output DOUBLE,
  reasoning DOUBLE, original VARCHAR,
  comparison STRUCT(outcome VARCHAR, reasons VARCHAR[], other STRUCT(${REPLY_FIELDS}, model VARCHAR)))`;

/** The record's fields as DuckDB columns. Large numbers are DOUBLE so that they reach JavaScript as numbers. */
export const RECORD_COLUMNS: Record<keyof LedgerRecord, string> = {
  format: 'INTEGER',
  run: 'INTEGER',
  slot: 'INTEGER',
  status: 'VARCHAR',
  spend: `${SPEND}[]`,
  demand: 'STRUCT(worker VARCHAR, conversations INTEGER, "at" DOUBLE)[]',
  accepted: 'BOOLEAN',
  promptId: 'VARCHAR',
  id: 'VARCHAR',
  edition: 'INTEGER',
  execution: 'VARCHAR',
  savedAt: 'DOUBLE',
  endReason: 'VARCHAR',
  failure: 'STRUCT(kind VARCHAR, cause VARCHAR)',
  prompt: 'VARCHAR',
  history: `${MESSAGE_TYPE}[]`,
  historyCount: 'INTEGER',
  personaId: 'VARCHAR',
  persona: 'VARCHAR',
  profile: 'VARCHAR',
  assistantSystem: 'VARCHAR',
  personaSystem: 'VARCHAR',
  tools: 'VARCHAR',
  turns: `${TURN}[]`,
  turnCount: 'INTEGER',
  droppedReasoning: 'INTEGER',
  pending: 'VARCHAR',
  verdict: `STRUCT(rubric VARCHAR, model VARCHAR, simulated BOOLEAN, reason VARCHAR,
    scores STRUCT(name VARCHAR, score INTEGER)[])`,
  judgedRecord: 'VARCHAR',
};
