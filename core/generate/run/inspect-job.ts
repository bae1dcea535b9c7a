import { readFile } from 'node:fs/promises';
import { InputError, messageOf } from '../../errors.ts';
import { formatCount } from '../../format.ts';
import { endpointSettings, type Environment } from '../../model/endpoints.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import type { Database } from '../../storage/tables/database.ts';
import type { InputContext } from '../inputs/input-context.ts';
import { loadInputs } from '../inputs/load-inputs.ts';
import { rolesOf, type Job } from '../job/schema.ts';
import { openLedger } from '../ledger/ledger-tables.ts';
import { roleSettings } from '../self-play/conversation.ts';
import { loadRedo } from './redo.ts';
import { readRun, type Fingerprint } from './run-record.ts';
import { changedKeys } from './same-dataset.ts';

const MOST_CONVERSATIONS = 100_000_000;

/** What a job's inputs hold. */
export interface Inspection {
  /** Conversations to make: prompts within the limit, times `repeat`. */
  planned: number;
  sources: SourceRecord[];
  prompts: Fingerprint;
  personas: Fingerprint;
  leftOut: { blankPrompts: number; repeatedPrompts: number; youngPersonas: number };
  licenseText?: string;
  redoDigest?: string;
}

export function checkEndpoints(job: Job, env: Environment): void {
  for (const name of rolesOf(job)) endpointSettings(roleSettings(job, name).endpoint, env);
}

/**
 * Reads and checks all that a job names, and writes nothing. Leaves tables `prompts`, `personas` and `redo`, and
 * `plan(ordinal, promptId, sourceId, sourceRow)`.
 */
export async function inspectJob(
  db: Database,
  job: Job,
  context: InputContext,
  redoFile?: string,
): Promise<Inspection> {
  const licenseText = job.release.licenseFile && (await readLicense(context.access.resolve(job.release.licenseFile)));
  const { prompts, personas } = await loadInputs(db, job, context);

  const { repeat, limit = prompts.count } = job.prompts;
  const planned = Math.min(limit, prompts.count) * repeat;
  if (planned > MOST_CONVERSATIONS) {
    throw new InputError(
      `The job plans ${formatCount(planned)} conversations, and the limit is ${formatCount(MOST_CONVERSATIONS)}. Set prompts.limit.`,
    );
  }
  await db.run(`
    CREATE OR REPLACE TABLE plan AS
      SELECT (ordinal * ${repeat} + copy)::INTEGER AS ordinal, promptId AS sourceId, ordinal AS sourceRow,
        ${repeat > 1 ? `promptId || '-r' || (copy + 1)` : 'promptId'} AS promptId
      FROM prompts, range(${repeat}) AS copies(copy) WHERE ordinal < ${limit}`);
  return {
    planned,
    sources: [prompts.source, personas.source],
    prompts: await fingerprint(db, 'prompts', prompts.count),
    personas: await fingerprint(db, 'personas', personas.count),
    leftOut: { blankPrompts: prompts.blank, repeatedPrompts: prompts.repeated, youngPersonas: personas.tooYoung },
    licenseText,
    redoDigest: await loadRedo(db, redoFile && context.access.resolve(redoFile)),
  };
}

/** Refuses a job that is not the one the folder was begun with. A folder with no text in it yet takes any job. */
export async function checkSameDataset(db: Database, folder: OutputFolder, job: Job, found: Inspection): Promise<void> {
  await folder.check('generate');
  const before = await readRun(folder);
  if (!before) return;
  const changes = changedKeys(before.job, job);
  const kept =
    found.prompts.count === before.prompts.count
      ? found.prompts
      : await fingerprint(db, 'prompts', before.prompts.count);
  if (kept.digest !== before.prompts.digest) {
    changes.push('prompts.source: prompts may only be appended, but earlier rows, ids or columns are different');
  }
  if (found.personas.digest !== before.personas.digest) changes.push('personas.source: the personas are different');
  if (changes.length === 0) return;

  await openLedger(db, folder);
  const { texts } = await db.one<{ texts: number }>(
    'SELECT count(*)::DOUBLE AS texts FROM executions WHERE turnCount > 0',
  );
  if (texts === 0) return;
  throw new InputError(
    `"${job.output === '.' ? folder.path : job.output}" holds a dataset made with other settings:\n${changes.map((change) => `  ${change}.\n`).join('')}` +
      'Change them back to continue it, or set another "output".',
  );
}

async function fingerprint(db: Database, table: 'prompts' | 'personas', count: number): Promise<Fingerprint> {
  // The columns are named, because stored digests must outlive any change to the tables.
  const columns =
    table === 'prompts'
      ? 'promptId, md5(prompt), to_json(vars)'
      : 'to_json([personaId, persona, age::VARCHAR, sex, occupation, education, city, state, hobbies, skills])';
  const { digest } = await db.one<{ digest: string }>(
    `SELECT bit_xor(md5_number(concat_ws('|', ordinal, ${columns})))::VARCHAR AS digest FROM ${table} WHERE ordinal < ${count}`,
  );
  return { count, digest };
}

async function readLicense(path: string): Promise<string> {
  return readFile(path, 'utf8').catch((error: unknown) => {
    throw new InputError(
      `Cannot read release.licenseFile: ${messageOf(error)}. Correct the path, or leave the key out.`,
    );
  });
}
