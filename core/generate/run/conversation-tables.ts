import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import type { Database } from '../../storage/tables/database.ts';
import { readParquet } from '../../storage/tables/sql.ts';
import type { Table } from '../../storage/tables/table.ts';
import { openLedger, type Ledger } from '../ledger/ledger-tables.ts';
import { promptStates, type PromptState } from '../ledger/prompt-states.ts';
import { MESSAGE_TYPE, type LedgerRecord } from '../ledger/record.ts';
import type { Message } from '../self-play/turn.ts';
import { openRun, planFile, planPath, type RunRecord } from './run-record.ts';

interface Planned {
  /** The conversation's place in the release, from 0. */
  ordinal: number;
  promptId: string;
  /** The id of its row in the source, which has no suffix for a repeat. */
  sourceId: string;
}

/** A planned conversation. The fields of its state are null if the ledger has nothing on it yet. */
export type Outcome = Planned & Partial<PromptState>;

export interface Conversation extends Planned, LedgerRecord {
  /** The messages that came from the source, which `turns` follow: one opening, none for a brief, or a whole log. */
  sourceMessages: Message[];
  messageCount: number;
}

/** A generated folder, opened in a database. */
export interface Dataset {
  db: Database;
  folder: OutputFolder;
  run: RunRecord;
  ledger: Ledger;
  /** Every planned conversation once, without its text. */
  outcomes: Table<Outcome>;
  /** The planned conversations that the ledger has, whole and in no order. Each query of it reads the ledger again. */
  conversations: Table<Conversation>;
  /** Each source row's values of the job's `prompts.keep`, in that order. Absent if the job keeps none. */
  keptColumns?: Table<{ sourceId: string; kept: string[] }>;
}

/** Opens a generated folder as its latest run planned it, or as `run` does. */
export async function openDataset(db: Database, folder: OutputFolder, run?: RunRecord): Promise<Dataset> {
  run ??= await openRun(folder);
  const ledger = await openLedger(db, folder);
  const states = await promptStates(db, ledger, { purpose: 'release', rubric: run.rubric });
  const outcomes = await db.createTable<Outcome>(
    'outcomes',
    `FROM (SELECT ordinal, promptId, sourceId FROM ${readParquet(planPath(folder, run.run))}) LEFT JOIN ${states} USING (promptId)`,
  );
  const conversations = await db.createView<Conversation>(
    'conversations',
    `FROM (
       SELECT * EXCLUDE (status, failure, verdict),
         coalesce(history, [{role: 'user', content: prompt}::${MESSAGE_TYPE}]) AS sourceMessages
       FROM ${ledger.lines})
     JOIN (SELECT id, ordinal, sourceId, status, failure, verdict, messageCount FROM ${outcomes}) USING (id)`,
  );
  const { keep } = run.job.prompts;
  const rows = readParquet(planFile(folder, run.run, 'prompts.parquet'));
  const keptColumns: Dataset['keptColumns'] =
    keep.length === 0
      ? undefined
      : await db.createView(
          'kept_columns',
          `SELECT promptId AS sourceId, extras[:${keep.length}] AS kept FROM ${rows}`,
        );
  return { db, folder, run, ledger, outcomes, conversations, keptColumns };
}
