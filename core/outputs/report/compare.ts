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
import { measureRows, type Comparison } from './write-report.ts';

/** Enough to place any share within a point. */
export const COMPARED_ROWS = 20_000;

const NEEDS_A_PERSONA: string[] = [FLAGS.names_persona, FLAGS.recites_profile];

/**
 * The measures of other datasets. Each of `paths` is a generated folder, a combined folder (every source in it),
 * or one source of a combined folder, as `OUT/release/data/NAME`.
 */
export async function compareWith(paths: readonly string[], signal?: AbortSignal): Promise<Comparison[]> {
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
    const measure = record.kind === 'generate' ? ofGenerated : ofCombined;
    comparisons.push(
      ...(await Database.with({ spillIn: folder.private() }, (db) => measure(db, folder, signal, source))),
    );
  }
  return comparisons;
}

async function ofGenerated(db: Database, folder: OutputFolder, signal?: AbortSignal): Promise<Comparison[]> {
  const { quality } = await screenConversations(await openDataset(db, folder), signal);
  return [{ name: basename(folder.path), rows: measureRows(quality) }];
}

async function ofCombined(
  db: Database,
  folder: OutputFolder,
  signal?: AbortSignal,
  only?: string,
): Promise<Comparison[]> {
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
      `SELECT max(id) AS last FROM (SELECT conversation_id AS id FROM ${all} ORDER BY id LIMIT ${COMPARED_ROWS})`,
    );
    const rows = `SELECT *, hash(conversation_id) >> 16 AS ordinal FROM ${all} WHERE conversation_id <= ${text(last ?? '')}`;
    const totals = await measureUnified(db, rows, 'compared', signal);
    comparisons.push({ name, rows: measureRows(totals).filter(([label]) => !NEEDS_A_PERSONA.includes(label)) });
  }
  return comparisons;
}
