import { basename } from 'node:path';
import { InputError } from '../../errors.ts';
import { FLAGS } from '../../generate/quality/flags.ts';
import { measureUnified } from '../../generate/quality/measure-unified.ts';
import { screenConversations } from '../../generate/quality/screen-conversations.ts';
import { openDataset } from '../../generate/run/conversation-tables.ts';
import { OutputFolder } from '../../storage/folder/output-folder.ts';
import { combinedShards } from '../../storage/release/read-release.ts';
import { Database } from '../../storage/tables/database.ts';
import { readParquet, text } from '../../storage/tables/sql.ts';
import { combinedFollowUps, generatedFollowUps, type FollowUp } from './follow-up-turns.ts';
import { measureRows, type MeasureColumn } from './measures-table.ts';

/** A dataset that was given to `--compare`. */
export interface ComparedDataset extends MeasureColumn {
  followUps: FollowUp[];
}

/** A sample of this size gives any share to within one percentage point. */
const MAX_COMPARED_ROWS = 20_000;

/** People's conversations have no persona, so these measures do not apply to them. */
const PERSONA_MEASURES: string[] = [FLAGS.names_persona, FLAGS.recites_profile];

/**
 * The measures of other datasets. Each of `paths` is a generated folder, a combined folder (every source in it),
 * or one source of a combined folder, as `OUT/release/data/NAME`.
 */
export async function compareWith(paths: readonly string[], signal?: AbortSignal): Promise<ComparedDataset[]> {
  const comparisons = [];
  for (const path of paths) {
    const [, root = path, source] = /^(.*)\/release\/data(?:\/([^/]+))?$/.exec(new OutputFolder(path).path) ?? [];
    const folder = new OutputFolder(root);
    const record = await folder.record();
    if (!record) {
      throw new InputError(
        `--compare needs an output folder, and ${path} is not one. For people's conversations, run ` +
          '"colloquy combine wildchat --out runs/human", and give runs/human.',
      );
    }
    const measure = record.kind === 'generate' ? measureGenerated : measureCombined;
    comparisons.push(
      ...(await Database.with({ spillIn: folder.private() }, (db) => measure(db, folder, signal, source))),
    );
  }
  return comparisons;
}

async function measureGenerated(db: Database, folder: OutputFolder, signal?: AbortSignal): Promise<ComparedDataset[]> {
  const dataset = await screenConversations(await openDataset(db, folder), signal);
  return [
    { name: basename(folder.path), rows: measureRows(dataset.quality), followUps: await generatedFollowUps(dataset) },
  ];
}

async function measureCombined(
  db: Database,
  folder: OutputFolder,
  signal?: AbortSignal,
  only?: string,
): Promise<ComparedDataset[]> {
  const shards = await combinedShards(folder);
  const names = [...new Set(shards.map(({ source }) => source))];
  if (only !== undefined && !names.includes(only)) {
    throw new InputError(`${folder.path} has no source "${only}". It has: ${names.join(', ')}.`);
  }
  const comparisons = [];
  for (const name of only === undefined ? names : [only]) {
    const all = readParquet(...shards.filter(({ source }) => source === name).map(({ path }) => path));
    // The ids are hashes, so the lowest are a fair sample, and the same one every time.
    const { last } = await db.one<{ last: string | null }>(
      `SELECT max(id) AS last FROM (SELECT conversation_id AS id FROM ${all} ORDER BY id LIMIT ${MAX_COMPARED_ROWS})`,
    );
    const sample = await db.createView(
      'compared_rows',
      `SELECT *, hash(conversation_id) >> 16 AS ordinal FROM ${all} WHERE conversation_id <= ${text(last ?? '')}`,
    );
    const totals = await measureUnified(db, `FROM ${sample}`, 'compared', signal);
    comparisons.push({
      name,
      rows: measureRows(totals).filter(([label]) => !PERSONA_MEASURES.includes(label)),
      followUps: await combinedFollowUps(db, sample),
    });
  }
  return comparisons;
}
