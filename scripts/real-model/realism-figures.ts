import { screenConversations } from '../../core/generate/quality/screen-conversations.ts';
import { asksForSomething } from '../../core/generate/replies/requests.ts';
import { openDataset, type Conversation } from '../../core/generate/run/conversation-tables.ts';
import { reportFolder } from '../../core/outputs/report/report-folder.ts';
import { OutputFolder } from '../../core/storage/folder/output-folder.ts';
import { Database } from '../../core/storage/tables/database.ts';

type Row = Pick<Conversation, 'status' | 'endReason' | 'failure' | 'turns'> & { assistant_like: boolean | null };

const ROLE_SWAP_FAULTS = ['role_drift', 'both_sides'];

/** Measures the simulated user of a generated folder, which may be of any version, against a combined folder. */
export async function realismFigures(output: string, people: string): Promise<Record<string, string | number>> {
  const { realism: [realism] = [] } = await reportFolder(output, { compare: [people] });
  const rows = await Database.with({}, async (db) => {
    const { conversations, screened } = await screenConversations(await openDataset(db, new OutputFolder(output)));
    return db.all<Row>(`
      SELECT c.status, c.endReason, c.failure, c.turns, s.assistant_like
      FROM ${conversations} AS c LEFT JOIN ${screened} AS s USING (promptId)`);
  });
  const count = (test: (row: Row) => unknown) => rows.filter(test).length;
  const followUps = ({ turns }: Row) => turns.filter(({ role }) => role === 'user');
  const endsOnRequest = ({ turns }: Row) =>
    turns.at(-1)?.role === 'user' && asksForSomething(turns.at(-1)?.content ?? '');
  const faults = rows.flatMap(followUps).flatMap((turn) => turn.faults ?? []);
  return {
    'Finished conversations': count(({ status }) => status === 'done'),
    'Failed conversations': count(({ status }) => status === 'failed'),
    'Follow-ups compared': realism?.turns.ours ?? 0,
    AUC: realism?.auc?.toFixed(2) ?? 'too few',
    'Its 95% range': realism?.range?.map((end) => end.toFixed(2)).join(' to ') ?? '',
    'Quit on the first turn': count((row) => row.endReason === 'resolved' && followUps(row)[0]?.done !== false),
    Resolved: count(({ endReason }) => endReason === 'resolved'),
    'Resolved on an unanswered request': count((row) => row.endReason === 'resolved' && endsOnRequest(row)),
    'Role swaps flagged': count((row) => row.assistant_like),
    'Role swaps rejected and retried': faults.filter((fault) => ROLE_SWAP_FAULTS.includes(fault)).length,
    'Failed by role swaps': count(({ failure }) => failure && ROLE_SWAP_FAULTS.includes(failure.kind)),
  };
}
