import { FLAG_NAMES, FLAGS, WITHHELD } from '../../generate/quality/flags.ts';
import type { ScreenedDataset } from '../../generate/quality/screen-conversations.ts';
import { identifier, text } from '../../storage/tables/sql.ts';
import type { Table } from '../../storage/tables/table.ts';
import type { Pair } from './pair-figures.ts';

/** Something that the page can filter conversations by. */
export interface Mark {
  name: string;
  label: string;
  /** False for a mark that only describes a conversation, such as that it uses tools. */
  isProblem: boolean;
}

const problem = (name: string, label: string): Mark => ({ name, label, isProblem: true });

export const MARKS: readonly Mark[] = [
  problem('failed', 'Failed'),
  ...Object.entries(WITHHELD).map(([name, reason]) => problem(name, `Withheld: ${reason}`)),
  ...Object.entries(FLAGS).map(([name, label]) => problem(name, label)),
  problem('argument_errors', 'A tool call was asked for again'),
  { name: 'uses_tools', label: 'The assistant calls a tool', isProblem: false },
  { name: 'rival_won', label: "The rival's reply won a turn", isProblem: false },
  { name: 'order_flip', label: "The order flipped the judge's choice", isProblem: false },
];

/** A finished or failed conversation, without its text. */
export interface Marked {
  id: string;
  promptId: string;
  ordinal: number;
  messageCount: number;
  failureKind: string | null;
  duplicateOf: string | null;
  marks: string[];
  /** In the order of the job's criteria. Empty if the conversation has no verdict. */
  scores: number[];
}

export function markConversations(dataset: ScreenedDataset, pairs?: Table<Pair>): Promise<Table<Marked>> {
  const { db, outcomes, screened, run } = dataset;
  const hasPair = (outcome: Pair['outcome']): string =>
    pairs ? `id IN (SELECT id FROM ${pairs} WHERE outcome = '${outcome}')` : 'false';
  const conditions = Object.entries({
    ...Object.fromEntries(FLAG_NAMES.map((flag) => [flag, identifier(flag)])),
    argument_errors: 'argument_errors > 0',
    uses_tools: 'tool_calls > 0',
    rival_won: hasPair('rival'),
    order_flip: hasPair('flip'),
  }).map(([name, condition]) => `if(${condition}, '${name}', NULL)`);
  const scores = Object.keys(run.job.judge?.criteria ?? {}).map(
    (name) => `[s.score FOR s IN ${outcomes}.verdict.scores IF s.name = ${text(name)}][1]`,
  );
  return db.createTable(
    'report_marked',
    `SELECT id, promptId, ordinal, messageCount, failure.kind AS failureKind, duplicate_of AS duplicateOf,
       [mark FOR mark IN marks IF mark IS NOT NULL] AS marks, scores
     FROM (
       SELECT id, promptId, ${outcomes}.ordinal, messageCount, failure, duplicate_of,
         [if(status = 'failed', 'failed', withheld), ${conditions.join(', ')}] AS marks,
         if(status = 'done', [${scores.join(', ')}], [])::INTEGER[] AS scores
       FROM ${outcomes} LEFT JOIN ${screened} USING (promptId) WHERE status IN ('done', 'failed'))`,
  );
}
