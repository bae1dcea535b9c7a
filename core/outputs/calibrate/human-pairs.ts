import { InputError } from '../../errors.ts';
import type { Message } from '../../generate/self-play/turn.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { combinedShards } from '../../storage/release/read-release.ts';
import { Database } from '../../storage/tables/database.ts';
import { readParquet } from '../../storage/tables/sql.ts';

/** Two replies to one conversation, of which a person preferred one. */
export interface HumanPair {
  /** A digest of the text, so that the same pair has the same id in any folder. */
  id: string;
  source: string;
  system?: string;
  context: Message[];
  chosen: string;
  rejected: string;
}

type Row = Omit<HumanPair, 'system' | 'context'> & { context: { role: string; content: string }[] };

/**
 * Up to `count` pairs from a combined folder. They are those with the lowest digests, so the sample is the same in
 * every run, and a larger sample contains each smaller one.
 */
export async function sampleHumanPairs(
  folder: OutputFolder,
  count: number,
  signal?: AbortSignal,
): Promise<HumanPair[]> {
  const { kind } = await folder.open();
  const paths = kind === 'combine' ? (await combinedShards(folder)).map(({ path }) => path) : [];
  const rows = paths.length > 0 ? await Database.with({ signal }, (db) => sampleRows(db, paths, count)) : [];
  if (rows.length === 0) {
    throw new InputError(
      `${folder.path} has no pairs of replies whose winner a person chose. ` +
        'Make a folder that has some, as with "colloquy combine hh_rlhf --out runs/public", and give that one.',
    );
  }
  return rows.map(({ context, ...pair }) => ({
    ...pair,
    system: context[0]?.role === 'system' ? context[0].content : undefined,
    context: context.filter((message): message is Message => message.role !== 'system'),
  }));
}

async function sampleRows(db: Database, paths: string[], count: number): Promise<Row[]> {
  // In a run the judge compares two replies to one conversation. A vote between chats that differ earlier is another task.
  const pairs = await db.createView<Row & { rowId: string }>(
    'human_pairs',
    `SELECT md5(to_json([to_json(context), to_json(list_sort([chosen, rejected]))])) AS id, *
     FROM (
       SELECT conversation_id AS rowId, source_dataset AS source, messages[:-2] AS context,
         if(winner = 'a', messages, messages_b)[-1].content AS chosen,
         if(winner = 'a', messages_b, messages)[-1].content AS rejected
       FROM ${readParquet(...paths)}
       WHERE judge_type = 'human' AND winner IN ('a', 'b') AND messages[:-2] = messages_b[:-2]
         AND messages[-2].role = 'user' AND messages[-1].role = 'assistant' AND messages_b[-1].role = 'assistant')
     WHERE trim(chosen) <> trim(rejected) AND trim(chosen) <> '' AND trim(rejected) <> ''`,
  );
  // Some sources contain others, so one pair can have several rows.
  const sample = await db.createTable<{ id: string; rowId: string }>(
    'sampled_pairs',
    `SELECT id, min(rowId) AS rowId FROM ${pairs} GROUP BY id ORDER BY id LIMIT ${count}`,
  );
  return db.all<Row>(
    `SELECT DISTINCT ON (id) * EXCLUDE (rowId) FROM ${pairs} SEMI JOIN ${sample} USING (rowId) ORDER BY id`,
  );
}
