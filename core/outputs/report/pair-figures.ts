import { formatCount, formatShare } from '../../format.ts';
import type { Dataset } from '../../generate/run/conversation-tables.ts';
import type { Comparison } from '../../generate/self-play/turn.ts';
import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';

/** One turn that both the assistant and the rival answered. */
export interface Pair {
  /** The conversation's ledger record. */
  id: string;
  outcome: Comparison['outcome'];
  /** By how many characters the reply that was kept is longer than the other. */
  lead: number;
}

/** The pairs of all finished conversations. This reads the whole ledger, so a job with no rival skips it. */
export async function openPairs({ db, run, conversations }: Dataset): Promise<Table<Pair> | undefined> {
  if (!run.job.roles.rival) return undefined;
  const lengthOf = (reply: string): string =>
    `(length(${reply}.content) + coalesce(list_sum([length(c.arguments) FOR c IN ${reply}.toolCalls]), 0))`;
  return db.createTable(
    'report_pairs',
    `SELECT id, unnest([{outcome: t.comparison.outcome, lead: ${lengthOf('t')} - ${lengthOf('t.comparison.other')}}
       FOR t IN turns IF t.comparison IS NOT NULL], recursive := true)
     FROM ${conversations} WHERE status = 'done'`,
  );
}

/** Win rates and the judge's two common biases, as a header and rows. */
export async function pairsTable(db: Database, pairs: Table<Pair>): Promise<string[][]> {
  const decided = `outcome IN ('assistant', 'rival')`;
  const measures = [
    ["The assistant's reply won in both orders", `outcome = 'assistant'`, 'true'],
    ["The rival's reply won in both orders", `outcome = 'rival'`, 'true'],
    ['Tie', `outcome = 'tie'`, 'true'],
    ["The order flipped the judge's choice", `outcome = 'flip'`, 'true'],
    ['The longer reply won, of decided pairs that differ in length', 'lead > 0', `${decided} AND lead <> 0`],
  ] as const;
  const rows = [['Outcome', 'Share', 'Pairs']];
  for (const [label, condition, among] of measures) {
    const { part, whole } = await db.one<{ part: number; whole: number }>(
      `SELECT count(*) FILTER (${condition})::DOUBLE AS part, count(*)::DOUBLE AS whole FROM ${pairs} WHERE ${among}`,
    );
    rows.push([label, whole === 0 ? 'n/a' : formatShare(part, whole), `${formatCount(part)} of ${formatCount(whole)}`]);
  }
  return rows;
}
