import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { sourceNamed } from '../../core/combine/catalog.ts';
import { UNIFIED_COLUMNS } from '../../core/combine/schema/unified-columns.ts';
import { OutputFolder } from '../../core/storage/folder/output-folder.ts';
import { installRelease } from '../../core/storage/release/install-release.ts';
import { Database } from '../../core/storage/tables/database.ts';
import { fileList, text } from '../../core/storage/tables/sql.ts';
import { jsonLines, scratch } from './scratch.ts';

/** Messages from texts, the user's first and then alternating. A whole message passes through. */
export const chat = (...texts) =>
  texts.map((content, at) =>
    typeof content === 'string' ? { role: at % 2 ? 'assistant' : 'user', content } : content,
  );

/** A combined folder from rows of the combined schema, by file: `{ 'wildchat/train': rows, 'wildchat/train-00001': rows }`. */
export async function combinedFolder(rowsByFile, { path = join(scratch(), 'combined') } = {}) {
  const folder = new OutputFolder(path);
  const { run } = await folder.create('combine');
  const columns = UNIFIED_COLUMNS.map(({ name, type }) => `${name}: ${text(type)}`).join(', ');
  await installRelease(folder, run, async (draft) => {
    const names = new Set();
    for (const [file, rows] of Object.entries(rowsByFile)) {
      const [, name, split, shard = '00000'] = /^(\w+)\/(\w+)(?:-(\d+))?$/.exec(file);
      names.add(name);
      const whole = rows.map((row, at) => ({
        conversation_id: `${file}/${at}`,
        source_dataset: name,
        num_turns: row.messages.length,
        ...row,
      }));
      const lines = join(scratch({ 'rows.jsonl': jsonLines(whole) }), 'rows.jsonl');
      const target = join(draft, 'data', name, `${split}-${shard}-of-00009.parquet`);
      mkdirSync(dirname(target), { recursive: true });
      await Database.with({}, (db) =>
        db.run(
          `COPY (FROM read_json(${fileList([lines])}, columns = {${columns}})) TO ${text(target)} (FORMAT parquet)`,
        ),
      );
    }
    const sources = [...names].map((name) => ({ name, files: [], redistributable: sourceNamed(name).redistributable }));
    return { manifest: { kind: 'combine', simulated: false, sources }, result: undefined };
  });
  return folder;
}
