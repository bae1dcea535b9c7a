import type { LedgerRecord } from '../../generate/ledger/record.ts';
import { listSegments } from '../../generate/ledger/segments.ts';
import type { Dataset } from '../../generate/run/conversation-tables.ts';
import type { Verdict } from '../../generate/self-play/turn.ts';
import type { Database } from '../../storage/tables/database.ts';
import { fileList } from '../../storage/tables/sql.ts';
import type { Table } from '../../storage/tables/table.ts';
import type { Marked } from './marks.ts';

export const SAMPLE_LIMITS = { conversations: 2000, messages: 20_000, bytes: 12e6, messageCharacters: 12_000 };

/** The conversations whose text is on the page. */
export interface Sample {
  ids: Table<{ id: string }>;
  /** A JSON list of them in input order, as the page's scripts read it. */
  json: string;
}

interface Drawn extends Pick<Marked, 'id' | 'marks' | 'scores' | 'duplicateOf'> {
  /** Its place in the draw, from 1. If the page has no room for them all, the last places are left out. */
  place: number;
}

/** A later record may have judged the text, so the verdict and the failure are not taken from its own line. */
interface DrawnLine extends Drawn, Pick<LedgerRecord, 'failure'> {
  ordinal: number;
  verdict: Verdict | null;
  kept?: string[];
  line: string;
}

/** For each draw from a mark, this many conversations with no mark are drawn. */
const UNMARKED_PER_ROUND = 4;
/** Lines get smaller when their long texts are cut, so more is read than the page can hold. */
const MAX_LINE_BYTES_READ = 3 * SAMPLE_LIMITS.bytes;

/** Every finished or failed conversation if they fit `SAMPLE_LIMITS`, and otherwise as many as do. */
export async function sampleConversations(dataset: Dataset, marked: Table<Marked>): Promise<Sample> {
  const { db } = dataset;
  const drawn = await draw(db, marked);
  const shown = [];
  let bytes = 0;
  let lastPlace = 0;
  for (const row of await readLines(dataset, drawn)) {
    const json = pageJson(row);
    bytes += Buffer.byteLength(json);
    if (bytes > SAMPLE_LIMITS.bytes && shown.length > 0) break;
    shown.push({ ordinal: row.ordinal, json });
    lastPlace = row.place;
  }
  const inInputOrder = shown.toSorted((a, b) => a.ordinal - b.ordinal).map(({ json }) => json);
  return {
    ids: await db.createView('report_sample', `SELECT id FROM ${drawn} WHERE place <= ${lastPlace}`),
    json: `[${inInputOrder.join(',')}]`,
  };
}

/**
 * Draws in rounds, each of which takes one conversation from every mark, kind of failure and lowest score. A rare
 * problem is therefore shown in full. The order is by a hash of the id, so it is the same every time.
 */
function draw(db: Database, marked: Table<Marked>): Promise<Table<Drawn>> {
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
     SELECT id, marks, scores, duplicateOf, (row_number() OVER draw)::INTEGER AS place FROM ${marked} JOIN first_drawn USING (id)
     WINDOW draw AS (ORDER BY round, lot)
     QUALIFY place = 1 OR sum(messageCount) OVER draw <= ${SAMPLE_LIMITS.messages}`,
  );
}

/** Reads the ledger as plain lines. Its typed view would convert every conversation's turns, and takes much longer. */
async function readLines({ db, folder, outcomes, keptColumns }: Dataset, drawn: Table<Drawn>): Promise<DrawnLine[]> {
  const paths = (await listSegments(folder)).filter(({ bytes }) => bytes > 0).map(({ path }) => path);
  if (paths.length === 0) return [];
  const lines = `read_ndjson_objects(${fileList(paths)}, ignore_errors = true, hive_partitioning = false)`;
  const withOutcomes = `SELECT ${drawn}.*, ordinal, sourceId, verdict, failure FROM ${outcomes} JOIN ${drawn} USING (id)`;
  const about = keptColumns ? `FROM ${keptColumns} RIGHT JOIN (${withOutcomes}) USING (sourceId)` : withOutcomes;
  return db.all(`
    FROM (SELECT json ->> 'id' AS id, json::VARCHAR AS line FROM ${lines}) JOIN (${about}) USING (id)
    QUALIFY place = 1 OR sum(strlen(line)) OVER (ORDER BY place) <= ${MAX_LINE_BYTES_READ} ORDER BY place`);
}

function pageJson({ line, marks, scores, duplicateOf, failure, verdict, kept }: DrawnLine): string {
  const record = JSON.parse(line) as LedgerRecord;
  const { promptId, execution, endReason, prompt, personaId, profile, assistantSystem, personaSystem, tools } = record;
  const conversation = {
    promptId,
    execution,
    endReason,
    prompt,
    personaId,
    profile,
    assistantSystem,
    personaSystem,
    tools,
    marks,
    scores,
    duplicateOf,
    failure,
    kept,
    reason: verdict?.reason,
    judge: verdict?.model,
    sourceMessages: record.history ?? [{ role: 'user', content: prompt }],
    turns: record.turns.map((turn) => ({ ...turn, original: undefined })),
  };
  return JSON.stringify(conversation, line.length > SAMPLE_LIMITS.messageCharacters ? shorten : undefined);
}

function shorten(_key: string, value: unknown): unknown {
  const limit = SAMPLE_LIMITS.messageCharacters;
  return typeof value === 'string' && value.length > limit
    ? `${value.slice(0, limit).toWellFormed()} [… cut for this page]`
    : value;
}
