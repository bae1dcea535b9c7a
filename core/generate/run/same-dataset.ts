import { isDeepStrictEqual } from 'node:util';
import { InputError } from '../../errors.ts';
import { counted } from '../../format.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { modelOf, roleOf, rolesOf, type Job } from '../job/schema.ts';
import { openLedger, type Ledger } from '../ledger/ledger-tables.ts';
import { promptsFingerprint } from './fingerprints.ts';
import type { InspectedJob } from './inspect-job.ts';
import { readRun, type RunRecord } from './run-record.ts';

/**
 * Refuses a job that is not the one that the folder was begun with. A folder with no text in it yet takes any job.
 * Returns the ids of saved conversations whose rows format 1 read incompletely.
 */
export async function checkSameDataset(folder: OutputFolder, inspected: InspectedJob): Promise<string[]> {
  const { db, job, found, inputs } = inspected;
  await folder.check('generate');
  const before = await readRun(folder);
  if (!before) return [];

  const changes = changedKeys(before.job, job);
  if (JSON.stringify(before.tools) !== JSON.stringify(found.tools))
    changes.push("tools: the tools' definitions changed");
  const earlierRows =
    found.prompts.count === before.prompts.count
      ? found.prompts
      : await promptsFingerprint(db, inputs.prompts.table, before.prompts.count);
  const differs = {
    prompts: earlierRows.digest !== before.prompts.digest,
    personas: found.personas.digest !== before.personas.digest,
  };
  if (changes.length === 0 && !differs.prompts && !differs.personas) return [];

  const ledger = await openLedger(db, folder);
  if (!(await hasText(inspected, ledger))) return [];
  if (differs.prompts && !isReadAnew(before, inspected, 'prompts')) {
    changes.push('prompts.source: prompts may only be appended, but earlier rows, ids or columns are different');
  }
  if (differs.personas && !isReadAnew(before, inspected, 'personas'))
    changes.push('personas.source: the personas are different');
  const name = `"${job.output === '.' ? folder.path : job.output}"`;
  if (changes.length === 0) return incompleteRows(name, inspected, ledger);
  const upgradeHint =
    before.format === 1 && (differs.prompts || differs.personas)
      ? '\nAn earlier version began this folder, and may have read the files differently. Run once with the files as they were then.'
      : '';
  throw new InputError(
    `${name} holds a dataset made with other settings:\n${changes.map((change) => `  ${change}.\n`).join('')}` +
      `Change them back to continue it, or set another "output".${upgradeHint}`,
  );
}

export async function hasText({ db }: Pick<InspectedJob, 'db'>, { executions }: Ledger): Promise<boolean> {
  return (await db.all(`FROM ${executions} WHERE turnCount > 0 LIMIT 1`)).length > 0;
}

/** One line for each change that would mix two datasets in one folder. */
export function changedKeys(before: Job, after: Job): string[] {
  const was = fixedKeys(before);
  const show = (value: unknown): string => (value === undefined ? 'not set' : JSON.stringify(value));
  return Object.entries(fixedKeys(after)).flatMap(([key, value]) => {
    if (!(key in was) || isDeepStrictEqual(value, was[key])) return [];
    // A system prompt or a body may be long, or private.
    if (/system|body/.test(key)) return `${key} changed`;
    const [, role] = /^roles\.(\w+)\.model$/.exec(key) ?? [];
    const isInherited = role && after.roles[role as keyof Job['roles']]?.model === undefined;
    return `${isInherited ? `model (of the ${role})` : key} was ${show(was[key])} and is now ${show(value)}`;
  });
}

/** The keys that decide what a conversation is. Sources are compared by their content instead, and the judge may change. */
function fixedKeys(job: Job): Record<string, unknown> {
  const speakers = rolesOf(job).filter((name) => name !== 'judge');
  const roles = speakers.flatMap((name): [string, unknown][] => {
    const { system, temperature, body = {} } = roleOf(job, name);
    return Object.entries({ model: modelOf(job, name), system, temperature, body }).map(([key, value]) => [
      `roles.${name}.${key}`,
      value,
    ]);
  });
  return {
    seed: job.seed,
    maxMessages: job.maxMessages,
    'prompts.use': job.prompts.use,
    'prompts.repeat': job.prompts.repeat,
    'personas.minAge': job.personas.minAge,
    'personas.match': job.personas.match,
    'tools.mcp': job.tools?.mcp,
    'tools.maxCalls': job.tools?.maxCalls,
    'roles.rival': job.roles.rival && 'set',
    ...Object.fromEntries(roles),
  };
}

/** Whether a source's rows differ only because format 1 read less of the very same files, with the same settings. */
function isReadAnew(before: RunRecord, { job, found }: InspectedJob, name: 'prompts' | 'personas'): boolean {
  const checksums = ({ sources }: Pick<RunRecord, 'sources'>): (string | undefined)[] =>
    sources.find((source) => source.name === name)?.files.map(({ sha256 }) => sha256) ?? [];
  const columnsOf = ({ prompts, personas }: Job): unknown[] =>
    name === 'prompts' ? [prompts.column, prompts.idColumn, prompts.template] : [personas.column];
  const earlier = new Set(checksums(before));
  return (
    before.format === 1 &&
    checksums(found).every((checksum) => earlier.has(checksum)) &&
    isDeepStrictEqual(columnsOf(before.job), columnsOf(job))
  );
}

async function incompleteRows(
  folderName: string,
  { db, plan, inputs }: InspectedJob,
  { lines }: Ledger,
): Promise<string[]> {
  const rows = await db.all<{ promptId: string; isPlanned: boolean }>(`
    SELECT DISTINCT saved.promptId, source.prompt IS NOT NULL AS "isPlanned"
    FROM (SELECT promptId, md5(prompt) AS digest, assistantSystem FROM ${lines} WHERE turnCount > 0) AS saved
      LEFT JOIN ${plan} USING (promptId) LEFT JOIN ${inputs.prompts.table} AS source ON source.ordinal = sourceRow
    WHERE digest IS DISTINCT FROM md5(source.prompt) OR (assistantSystem IS NULL AND source.system IS NOT NULL)
    ORDER BY saved.promptId`);
  const unplanned = rows.filter(({ isPlanned }) => !isPlanned);
  if (unplanned.length === 0) return rows.map(({ promptId }) => promptId);
  throw new InputError(
    `${folderName} was begun by an earlier version, which read the prompts differently. ${counted(unplanned.length, 'saved conversation')}, ` +
      `such as "${unplanned[0]?.promptId}", would no longer be in the job: a row that was dropped then now counts towards prompts.limit, ` +
      'or a file of a test split or a serialised cell is no longer read as prompts. Nothing was changed. ' +
      'Raise prompts.limit to continue, run "colloquy stop" to release the folder as it is, or set another "output".',
  );
}
