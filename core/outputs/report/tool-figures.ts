import { counted, formatCount, formatShare } from '../../format.ts';
import type { ScreenedDataset } from '../../generate/quality/screen-conversations.ts';

const MAX_TOOLS = 30;

/** How the assistant used its tools in all finished conversations. A job with no tools skips this read of the ledger. */
export async function toolFigures(dataset: ScreenedDataset): Promise<{ note: string; table: string[][] } | undefined> {
  const { db, run, screened, conversations } = dataset;
  if (!run.job.tools) return undefined;
  const { finished, using, calls, errors } = await db.one<Record<'finished' | 'using' | 'calls' | 'errors', number>>(`
    SELECT count(*)::DOUBLE AS finished, count(*) FILTER (tool_calls > 0)::DOUBLE AS "using",
      coalesce(sum(tool_calls), 0)::DOUBLE AS calls, coalesce(sum(argument_errors), 0)::DOUBLE AS errors
    FROM ${screened}`);
  const tools = await db.all<{ name: string; calls: number; conversations: number }>(`
    SELECT name, count(*)::DOUBLE AS calls, count(DISTINCT id)::DOUBLE AS conversations
    FROM (SELECT id, unnest(flatten([[c.name FOR c IN t.toolCalls] FOR t IN turns IF t.toolCalls IS NOT NULL])) AS name
      FROM ${conversations} WHERE status = 'done')
    GROUP BY name ORDER BY calls DESC, name LIMIT ${MAX_TOOLS}`);
  return {
    note:
      `${counted(calls, 'call')}, in ${formatShare(using, finished)} of the finished conversations. ` +
      `${counted(errors, 'attempt')} had broken arguments or an unknown tool, and had to be made again.` +
      (tools.length === MAX_TOOLS ? ` These are the ${MAX_TOOLS} tools that were called most.` : ''),
    table: [
      ['Tool', 'Calls', 'Conversations'],
      ...tools.map((tool) => [tool.name, formatCount(tool.calls), formatCount(tool.conversations)]),
    ],
  };
}
