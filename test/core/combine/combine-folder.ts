import { join } from 'node:path';
import { writeCombinedRelease } from '../../../core/combine/combined-release.ts';
import { convertSource } from '../../../core/combine/converted-source.ts';
import { openAccess } from '../../../core/storage/folder/file-access.ts';
import { OutputFolder } from '../../../core/storage/folder/output-folder.ts';
import { Database } from '../../../core/storage/tables/database.ts';
import { text } from '../../../core/storage/tables/sql.ts';
import { scratch } from '../../support/scratch.ts';

/** Converts and releases sources with no workflow around it. */
export async function combineInto(names, raw, { path = scratch(), access = openAccess('.') } = {}) {
  const folder = new OutputFolder(path);
  const { run } = await folder.create('combine');
  const converted = await Promise.all(names.map((name) => convertSource(name, { folder, run, access, raw })));
  return { folder, converted, stats: await writeCombinedRelease(folder, run) };
}

export const query = (sql) => Database.with({}, (db) => db.all(sql));
export const releasedRows = (release, name, split = 'train') =>
  query(`FROM read_parquet(${text(join(release, 'data', name, `${split}-*`))})`);
