import { conversationWorkflowId } from '../../../temporal-config/names.ts';
import { FLAG_NAMES } from '../../generate/quality/flags.ts';
import type { ScreenedDataset } from '../../generate/quality/screen-conversations.ts';
import type { Turn } from '../../generate/self-play/turn.ts';
import type { Failure } from '../../model/outcome.ts';

export const SAMPLE_LIMITS = { conversations: 2000, messages: 20_000, bytes: 12e6, messageCharacters: 12_000 };

/** A conversation in the report's browser. */
export interface Sampled {
  promptId: string;
  workflowId: string;
  execution: string;
  /** Its flags, why it is withheld, or that it failed. */
  marks: string[];
  endReason: string | null;
  failure: Failure | null;
  duplicateOf: string | null;
  prompt: string;
  personaId: string;
  profile: string;
  assistantSystem: string | null;
  personaSystem: string | null;
  turns: Turn[];
}

/**
 * Every finished or failed conversation if they fit `SAMPLE_LIMITS`. If not, they are drawn in turn from each flag,
 * reason for withholding and kind of failure, and four at a time from the unmarked, so that rare trouble is all shown.
 */
export async function sampleConversations(dataset: ScreenedDataset): Promise<Sampled[]> {
  const { db, outcomes, screened } = dataset;
  const { id: folderId } = await dataset.folder.open();
  const { conversations, messages, bytes, messageCharacters } = SAMPLE_LIMITS;
  const flags = FLAG_NAMES.map((flag) => `if(${flag}, '${flag}', NULL)`).join(', ');
  await db.run(`
    CREATE OR REPLACE TABLE sampled AS
    WITH marked AS (
      SELECT id, turnCount, duplicate_of, md5_number(promptId) AS lot, failure.kind AS kind,
        [mark FOR mark IN [if(status = 'failed', 'failed', withheld), ${flags}] IF mark IS NOT NULL] AS marks
      FROM ${outcomes} LEFT JOIN ${screened} USING (promptId) WHERE status IN ('done', 'failed')),
    queued AS (
      SELECT id, row_number() OVER (PARTITION BY mark, kind ORDER BY lot) / if(mark = '', 4, 1) AS round
      FROM (SELECT id, lot, kind, unnest(if(len(marks) = 0, [''], marks)) AS mark FROM marked)),
    drawn AS (
      FROM marked JOIN (SELECT id, min(round) AS round FROM queued GROUP BY id) USING (id)
      ORDER BY round, lot LIMIT ${conversations})
    SELECT id, marks, duplicate_of, row_number() OVER draw AS place FROM drawn
    WINDOW draw AS (ORDER BY round, lot) QUALIFY sum(turnCount + 1) OVER draw <= ${messages}`);
  const cut = (column: string): string =>
    `if(length(${column}) > ${messageCharacters}, left(${column}, ${messageCharacters}) || ' [… cut for this page]', ${column})`;
  const texts = ['prompt', 'profile', 'assistantSystem', 'personaSystem'];
  const rows = await db.all<Omit<Sampled, 'workflowId'>>(`
    WITH whole AS (
      SELECT place, ordinal, promptId, execution, marks, endReason, failure, duplicate_of AS duplicateOf, personaId,
        ${texts.map((column) => `${cut(column)} AS ${column}`).join(', ')},
        [struct_update(t, content := ${cut('t.content')}) FOR t IN turns] AS turns
      FROM ${dataset.conversations} JOIN sampled USING (id))
    SELECT * EXCLUDE (place, ordinal) FROM whole
    QUALIFY place = 1 OR sum(strlen(to_json(whole))) OVER (ORDER BY place) <= ${bytes}
    ORDER BY ordinal`);
  await db.run('DROP TABLE sampled');
  return rows.map((row) => ({ ...row, workflowId: conversationWorkflowId(folderId, row.promptId) }));
}
