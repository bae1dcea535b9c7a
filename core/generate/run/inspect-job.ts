import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { isDeepStrictEqual } from 'node:util';
import { InputError, messageOf } from '../../errors.ts';
import { formatCount } from '../../format.ts';
import type { Environment } from '../../model/endpoints.ts';
import type { SourceRecord } from '../../storage/release/manifest.ts';
import type { Database } from '../../storage/tables/database.ts';
import type { Table } from '../../storage/tables/table.ts';
import type { InputContext } from '../inputs/input-context.ts';
import { loadInputs, type Inputs } from '../inputs/load-inputs.ts';
import type { Job } from '../job/schema.ts';
import { checkDefinitions, rowDefinitions, type ToolDefinition } from '../tools/definitions.ts';
import { loadJobTools } from '../tools/job-tools.ts';
import { McpServers } from '../tools/mcp-servers.ts';
import { personasFingerprint, promptsFingerprint } from './fingerprints.ts';
import { checkedIds, readIdFile, type ListedId } from './id-lists.ts';
import type { Fingerprint, RunRecord } from './run-record.ts';

const MAX_CONVERSATIONS = 100_000_000;

/** What a job's inputs hold. */
export interface Inspection {
  /** Conversations to make: the prompts within the limit, times `repeat`. */
  planned: number;
  sources: SourceRecord[];
  prompts: Fingerprint;
  personas: Fingerprint;
  leftOut: { blankPrompts: number; repeatedPrompts: number; youngPersonas: number };
  /** Sentences for the user about anything in the inputs that is not used as it stands. */
  notes: string[];
  tools?: ToolDefinition[];
  /** The ids of `release.exclude`. */
  excluded: string[];
  licenseText?: string;
  /** Identifies the list of `--redo`. */
  redoDigest?: string;
}

/** One conversation to make. */
export interface PlanRow {
  /** Its place in the release, from 0. */
  ordinal: number;
  promptId: string;
  /** The id and ordinal of its row in the source, and which of that row's repeats it is, from 0. */
  sourceId: string;
  sourceRow: number;
  copy: number;
}

/** A job whose inputs have been read into a database. */
export interface InspectedJob {
  db: Database;
  job: Job;
  found: Inspection;
  inputs: Inputs;
  plan: Table<PlanRow>;
  redo: Table<ListedId>;
}

export interface InspectOptions extends InputContext {
  env: Environment;
  /** The path of the `--redo` file. */
  redo?: string;
  /** The folder's latest run, if it has one. */
  before?: RunRecord;
}

/** Reads and checks everything that a job names. It writes nothing. */
export async function inspectJob(db: Database, job: Job, options: InspectOptions): Promise<InspectedJob> {
  const { access } = options;
  const { licenseFile, exclude } = job.release;
  const licenseText = licenseFile && (await readLicense(access.resolve(licenseFile)));
  const excluded = typeof exclude === 'string' ? await readIdFile(access.resolve(exclude), 'release.exclude') : exclude;
  const redone = options.redo ? await readIdFile(access.resolve(options.redo), 'the --redo file') : undefined;
  if (redone?.length === 0) throw new InputError('The --redo file lists no ids. Give one prompt_id per line.');
  const tools = await sharedTools(job, options);
  // The rows that the folder began with are compared, and an excluded id may be anywhere in the source.
  const needed =
    excluded.length > 0
      ? undefined
      : job.prompts.limit && Math.max(job.prompts.limit, options.before?.prompts.count ?? 0);
  const inputs = await loadInputs(db, job, options, needed);
  const { prompts, personas } = inputs;

  const { repeat, limit = prompts.count } = job.prompts;
  const planned = Math.min(limit, prompts.count) * repeat;
  checkSize(job, planned);
  const copiesOf = (rows: number): string => `
    SELECT (ordinal * ${repeat} + copy)::INTEGER AS ordinal, promptId AS sourceId, ordinal AS sourceRow, copy::INTEGER AS copy,
      ${repeat > 1 ? `promptId || '-r' || (copy + 1)` : 'promptId'} AS promptId
    FROM ${prompts.table}, range(${repeat}) AS copies(copy) WHERE ordinal < ${rows}`;
  const plan = await db.createTable<PlanRow>('plan', copiesOf(limit));
  // An exclusion stays valid when the limit is lowered past it.
  const everyId = `SELECT unnest([promptId, sourceId]) FROM (${copiesOf(prompts.count)})`;
  await checkedIds(db, excluded, { name: 'excluded', what: 'release.exclude', known: everyId });
  const redo = await checkedIds(db, redone ?? [], {
    name: 'redo',
    what: 'The --redo file',
    known: `SELECT promptId FROM ${plan}`,
  });
  if (job.tools?.column) await checkRowTools(db, inputs, limit);

  const found = {
    planned,
    sources: [prompts.source, personas.source],
    prompts: await promptsFingerprint(db, prompts.table, prompts.count),
    personas: await personasFingerprint(db, personas.table, personas.count),
    leftOut: { blankPrompts: prompts.blank, repeatedPrompts: prompts.repeated, youngPersonas: personas.tooYoung },
    notes: inputs.notes,
    tools,
    excluded,
    licenseText,
    redoDigest: redone && hash('sha256', redone.join('\n')),
  };
  return { db, job, found, inputs, plan, redo };
}

function checkSize({ target }: Job, planned: number): void {
  const plans = `the job plans ${formatCount(planned)} conversations`;
  if (planned > MAX_CONVERSATIONS) {
    throw new InputError(
      `The limit is ${formatCount(MAX_CONVERSATIONS)} conversations, and ${plans}. Set prompts.limit.`,
    );
  }
  if (target !== undefined && target > planned) {
    throw new InputError(
      `The target is ${formatCount(target)} rows, but ${plans}. Raise prompts.repeat, add prompts, or lower the target.`,
    );
  }
}

async function sharedTools(
  { tools }: Job,
  { access, env, before }: InspectOptions,
): Promise<ToolDefinition[] | undefined> {
  if (!tools) return undefined;
  // A folder keeps the definitions that it began with, so that a server's new wording does not mix two datasets.
  const was = before?.job.tools;
  if (tools.mcp && tools.mcp === was?.mcp && isDeepStrictEqual(tools.only, was.only)) return before?.tools;
  await using mcpServers = new McpServers(env);
  return await loadJobTools(tools, { access, mcpServers });
}

async function checkRowTools(db: Database, { prompts }: Inputs, limit: number): Promise<void> {
  const distinct = `SELECT tools, min(promptId) AS id FROM ${prompts.table} WHERE ordinal < ${limit} AND tools IS NOT NULL GROUP BY tools`;
  for await (const rows of db.chunks<{ tools: string; id: string }>(distinct)) {
    for (const { tools, id } of rows) await checkDefinitions(rowDefinitions(tools, id), `prompt "${id}"`);
  }
}

async function readLicense(path: string): Promise<string> {
  return readFile(path, 'utf8').catch((error: unknown) => {
    throw new InputError(
      `Cannot read release.licenseFile: ${messageOf(error)}. Correct the path, or leave the key out.`,
    );
  });
}
