import { basename } from 'node:path';
import { conversationWorkflowId } from '../../../temporal-config/names.ts';
import { CATALOG } from '../../combine/catalog.ts';
import { message, stableUuid, unixTime, user } from '../../combine/schema/mapping.ts';
import { unifiedSelect } from '../../combine/schema/unified-columns.ts';
import { modelOf } from '../../generate/job/schema.ts';
import { COUNT_NAMES, FLAG_NAMES } from '../../generate/quality/flags.ts';
import { screenConversations } from '../../generate/quality/screen-conversations.ts';
import { promptOrigins } from '../../generate/release/prompt-origins.ts';
import { openDataset } from '../../generate/run/conversation-tables.ts';
import { sortedFiles } from '../../generate/run/sorted-files.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { combinedShards } from '../../storage/release/read-release.ts';
import type { Database } from '../../storage/tables/database.ts';
import { readParquet, text } from '../../storage/tables/sql.ts';

/** One Parquet file of rows to choose from. */
export interface Part {
  /** A query of the 16 columns, `split`, and `_row`, the row's place in the file. A generated part has more. */
  rows: string;
  generated: boolean;
  folder: string;
  source: string;
  split: string;
  benchmark: boolean;
  commercial: boolean;
  /** On a folder's first part: how many conversations the simulator wrote, and the prompts with no row, by reason. */
  simulated: number;
  absent: Record<string, number>;
}

/** The columns that only a generated part has, with their types. */
export const GENERATED_COLUMNS = {
  prompt_id: 'VARCHAR',
  persona_uuid: 'VARCHAR',
  persona: 'VARCHAR',
  status: 'VARCHAR',
  end_reason: 'VARCHAR',
  withheld: 'VARCHAR',
  simulated: 'BOOLEAN',
};

export const MEASURE_COLUMNS = {
  ...Object.fromEntries(FLAG_NAMES.map((name) => [name, 'BOOLEAN'])),
  ...Object.fromEntries(COUNT_NAMES.map((name) => [name, 'INTEGER'])),
  duplicate_of: 'VARCHAR',
};

/** SQL for a row's opening prompt. */
export const PROMPT = `[m.content FOR m IN messages IF m.role = 'user'][1]`;

/** A part has fewer rows than this, so that one number places a row among all parts. */
export const PART_SPAN = 2 ** 32;

function rowsOf(path: string, split: string): string {
  return `SELECT *, ${text(split)} AS split, file_row_number AS _row FROM ${readParquet(path)}`;
}

export async function combinedParts(folder: OutputFolder): Promise<Part[]> {
  return (await combinedShards(folder)).map(({ source, split, path }) => {
    const { benchmark = false, commercial = false } = CATALOG.find(({ name }) => name === source) ?? {};
    return {
      rows: rowsOf(path, split),
      generated: false,
      folder: folder.path,
      source,
      split,
      benchmark,
      commercial,
      simulated: 0,
      absent: {},
    };
  });
}

/** Writes the ledger's conversations to files in `scratch`, in input order. `everything` adds the unfinished, and detail. */
export async function generatedParts(
  db: Database,
  folder: OutputFolder,
  { scratch, everything, signal }: { scratch: string; everything: boolean; signal?: AbortSignal },
): Promise<Part[]> {
  const dataset = await screenConversations(await openDataset(db, folder), signal);
  const { run, conversations, outcomes, screened } = dataset;
  const { id } = await folder.open();
  const source = basename(folder.path);
  const [language, ...otherLanguages] = run.job.release.language ?? [];
  const workflowId = `${text(conversationWorkflowId(id, ''))} || promptId`;
  const unified = unifiedSelect({
    conversation_id: stableUuid(workflowId),
    source_dataset: text(source),
    messages: `if(assistantSystem <> '', [${message(`'system'`, 'assistantSystem')}], []) || [${user('prompt')}]
      || [${message('t.role', 't.content')} FOR t IN turns]`,
    model: `if(simulated, 'simulator', ${text(modelOf(run.job, 'assistant'))})`,
    language: language && otherLanguages.length === 0 ? text(language) : undefined,
    num_turns: `turnCount + if(assistantSystem <> '', 2, 1)`,
    created_at: unixTime('savedAt / 1000'),
  });
  const detail = `, sourceId AS source_id, ${workflowId} AS workflow_id, execution AS workflow_run_id, run, edition, failure,
    profile, personaSystem AS persona_system, spend,
    [{role: t.role, done: t.done, endpoint: t.endpoint, model: t.model, simulated: t.simulated,
      "at": ${unixTime('t."at" / 1000')}, ms: t.ms::BIGINT, attempts: t.attempts, input: t.input::BIGINT,
      cached_input: t.cachedInput::BIGINT, output: t.output::BIGINT, reasoning: t.reasoning::BIGINT} FOR t IN turns] AS calls`;
  const query = `
    SELECT ordinal, ${unified}, promptId AS prompt_id, personaId AS persona_uuid, persona, status,
      endReason AS end_reason, withheld, simulated, ${Object.keys(MEASURE_COLUMNS).join(', ')} ${everything ? detail : ''}
    FROM ${conversations} LEFT JOIN ${screened} USING (promptId) WHERE ${everything} OR status = 'done'`;
  const paths = await sortedFiles(dataset, query, scratch);

  const missing = await db.all<{ reason: string; count: number }>(`
    SELECT if(status = 'failed', 'failed', 'not reached') AS reason, count(*)::DOUBLE AS count FROM ${outcomes}
    WHERE status IS NULL OR (status <> 'done' AND NOT ${everything}) GROUP BY reason ORDER BY reason`);
  const { simulated } = await db.one<Pick<Part, 'simulated'>>(
    `SELECT count(*)::DOUBLE AS simulated FROM ${screened} WHERE ${screened}.simulated`,
  );
  const origins = await promptOrigins(folder, run);
  return paths.map((path, index) => ({
    rows: rowsOf(path, 'train'),
    generated: true,
    folder: folder.path,
    source,
    split: 'train',
    benchmark: origins.length > 0 && origins.every((origin) => origin.benchmark),
    commercial: origins.every((origin) => origin.commercial),
    simulated: index === 0 ? simulated : 0,
    absent: index === 0 ? Object.fromEntries(missing.map(({ reason, count }) => [reason, count])) : {},
  }));
}
