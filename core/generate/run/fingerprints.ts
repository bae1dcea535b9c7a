import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';
import type { Persona } from '../inputs/profile.ts';
import type { PromptRow } from '../inputs/prompts.ts';
import type { Fingerprint } from './run-record.ts';

// Stored digests must outlive any change to the tables. So the columns are named, and a later column changes a digest
// only where it is not null.

export function promptsFingerprint(db: Database, table: Table<PromptRow>, count: number): Promise<Fingerprint> {
  return fingerprint(
    db,
    table,
    count,
    'promptId, md5(prompt), to_json(vars), md5(system), md5(history), md5(tools), matchKey',
  );
}

export function personasFingerprint(db: Database, table: Table<Persona>, count: number): Promise<Fingerprint> {
  const columns =
    'to_json([personaId, persona, age::VARCHAR, sex, occupation, education, city, state, hobbies, skills])';
  return fingerprint(db, table, count, `${columns}, details, matchKey`);
}

async function fingerprint(db: Database, table: Table<unknown>, count: number, columns: string): Promise<Fingerprint> {
  const { digest } = await db.one<{ digest: string }>(
    `SELECT bit_xor(md5_number(concat_ws('|', ordinal, ${columns})))::VARCHAR AS digest FROM ${table} WHERE ordinal < ${count}`,
  );
  return { count, digest };
}
