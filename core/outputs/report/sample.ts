import type { Dataset } from '../../generate/run/conversation-tables.ts';
import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';
import type { Marked } from './marks.ts';

export const SAMPLE_LIMITS = { conversations: 2000, messages: 20_000, bytes: 12e6, messageCharacters: 12_000 };

/** A conversation whose text is on the page. */
export interface Sampled {
  id: string;
  ordinal: number;
  /** The conversation as the page's scripts read it. DuckDB writes it, so JavaScript never builds the objects. */
  json: string;
}

/** For each draw from a mark, this many conversations with no mark are drawn. */
const UNMARKED_PER_ROUND = 4;

/** Every finished or failed conversation if they fit `SAMPLE_LIMITS`, and otherwise as many as do. */
export async function sampleConversations(dataset: Dataset, marked: Table<Marked>): Promise<Table<Sampled>> {
  const { db, conversations, keptColumns } = dataset;
  const drawn = await draw(db, marked);
  const texts = ['prompt', 'profile', 'assistantSystem', 'personaSystem', 'tools'];
  const comparison = `if(m.comparison IS NULL, NULL,
    struct_update(m.comparison, other := struct_update(m.comparison.other, ${shortenedFields('m.comparison.other')})))`;
  const shortened = await db.createTable(
    'report_shortened',
    `SELECT place, id, ordinal, sourceId, promptId, execution, marks, scores, verdict.reason AS reason,
       verdict.model AS judge, endReason, failure, duplicateOf, personaId,
       ${texts.map((column) => `${shorten(column)} AS ${column}`).join(', ')},
       [${withoutNulls(`struct_update(m, ${shortenedFields('m')})`)} FOR m IN sourceMessages] AS sourceMessages,
       [${withoutNulls(`struct_update(m, ${shortenedFields('m')}, original := NULL, comparison := ${comparison})`)}
         FOR m IN turns] AS turns
     FROM ${conversations} JOIN ${drawn} USING (id)`,
  );
  const rows = keptColumns
    ? `SELECT ${shortened}.*, [${shorten('value')} FOR value IN kept] AS kept
       FROM ${keptColumns} RIGHT JOIN ${shortened} USING (sourceId)`
    : `FROM ${shortened}`;
  const sampled = await db.createTable<Sampled>(
    'report_sampled',
    `SELECT id, ordinal, json FROM (SELECT place, id, ordinal, to_json(whole)::VARCHAR AS json FROM (${rows}) AS whole)
     QUALIFY place = 1 OR sum(strlen(json)) OVER (ORDER BY place) <= ${SAMPLE_LIMITS.bytes}`,
  );
  await db.run(`DROP TABLE ${shortened}`);
  return sampled;
}

/**
 * Draws in rounds, each of which takes one conversation from every mark, kind of failure and lowest score. A rare
 * problem is therefore shown in full. The order is by a hash of the id, so it is the same every time.
 */
function draw(db: Database, marked: Table<Marked>): Promise<Table<Marked & { place: number }>> {
  return db.createTable(
    'report_drawn',
    `WITH queued AS (
       SELECT id, lot, row_number() OVER (PARTITION BY mark, failureKind, lowest ORDER BY lot)
         / if(mark = '', ${UNMARKED_PER_ROUND}, 1) AS round
       FROM (SELECT id, md5_number(promptId) AS lot, failureKind, list_min(scores) AS lowest,
         unnest(if(len(marks) = 0, [''], marks)) AS mark FROM ${marked})),
     first_drawn AS (
       SELECT id, lot, min(round) AS round FROM queued WHERE round <= ${SAMPLE_LIMITS.conversations}
       GROUP BY id, lot ORDER BY round, lot LIMIT ${SAMPLE_LIMITS.conversations})
     SELECT id, marks, scores, duplicateOf, row_number() OVER draw AS place FROM ${marked} JOIN first_drawn USING (id)
     WINDOW draw AS (ORDER BY round, lot)
     QUALIFY place = 1 OR sum(messageCount) OVER draw <= ${SAMPLE_LIMITS.messages}`,
  );
}

function shorten(value: string): string {
  const limit = SAMPLE_LIMITS.messageCharacters;
  return `if(length(${value}) > ${limit}, left(${value}, ${limit}) || ' [… cut for this page]', ${value})`;
}

function shortenedFields(message: string): string {
  return `content := ${shorten(`${message}.content`)}, reasoningText := ${shorten(`${message}.reasoningText`)},
    toolCalls := [struct_update(c, arguments := ${shorten('c.arguments')}) FOR c IN ${message}.toolCalls]`;
}

/** Most fields of most messages are null, and would take up room that text can use. A JSON merge patch drops them. */
function withoutNulls(struct: string): string {
  return `json_merge_patch('{}', to_json(${struct}))`;
}
