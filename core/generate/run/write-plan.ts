import { existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { FORMAT, replaceFile, syncPath } from '../../storage/folder/durable-file.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { text } from '../../storage/tables/sql.ts';
import type { Table } from '../../storage/tables/table.ts';
import type { Job } from '../job/schema.ts';
import { openLedger, type Ledger } from '../ledger/ledger-tables.ts';
import { promptStates, type PromptState } from '../ledger/prompt-states.ts';
import { INSTRUCTIONS } from '../self-play/instructions.ts';
import { rubricOf } from '../self-play/script.ts';
import { placedPersonas } from './casting.ts';
import type { InspectedJob } from './inspect-job.ts';
import { RESUMED_FIELDS, type QueueRow } from './queue.ts';
import { openEditions } from './redo.ts';
import { openRun, planFile, readRun, writeRun, type RunRecord } from './run-record.ts';
import { hasText } from './same-dataset.ts';

/** Lists the saved conversations whose rows format 1 read incompletely, in the form that `--redo` takes. */
export const INCOMPLETE_ROWS_FILE = 'incomplete-rows.txt';

export interface PlanOptions extends Pick<RunRecord, 'run' | 'needsUrl'> {
  incompleteRows: string[];
  /** Counts the finished conversations that pass every check for the release. It is called only for a job with a target. */
  countAccepted: (run: RunRecord) => Promise<RunRecord['checkedBefore']>;
}

/** Writes a run's plan, and the queue of what the ledger lacks. */
export async function writePlan(folder: OutputFolder, inspected: InspectedJob, options: PlanOptions): Promise<void> {
  const { db, job, found, inputs } = inspected;
  const { run, needsUrl, incompleteRows } = options;
  const before = await readRun(folder);
  let ledger = await openLedger(db, folder);
  const instructions = before && (await hasText(inspected, ledger)) ? before.instructions : INSTRUCTIONS;
  const rubric = rubricOf(job, instructions);
  let states = await promptStates(db, ledger, { purpose: 'queue', rubric });
  if (await openEditions(inspected, states, { folder, run, before })) {
    ledger = await openLedger(db, folder);
    states = await promptStates(db, ledger, { purpose: 'queue', rubric });
  }

  await mkdir(planFile(folder, run), { recursive: true });
  const counts = await writeQueue(inspected, ledger, states, (name) => planFile(folder, run, `${name}.parquet`));
  const writeText = (path: string, content: string): Promise<void> =>
    replaceFile(path, (draft) => writeFile(draft, content));
  if (found.licenseText) await writeText(planFile(folder, run, 'LICENSE'), found.licenseText);
  if (incompleteRows.length > 0)
    await writeText(folder.private(INCOMPLETE_ROWS_FILE), `${incompleteRows.join('\n')}\n`);

  const { sources, prompts, personas, planned, tools } = found;
  const record: RunRecord = {
    format: FORMAT,
    run,
    job: { ...job, release: { ...job.release, exclude: found.excluded } },
    rubric,
    instructions,
    tools,
    needsUrl,
    sources,
    readings: { prompts: inputs.prompts.reading, personas: inputs.personas.reading },
    prompts,
    personas,
    planned,
    ...counts,
    spentBefore: ledger.spend,
    redoDigest: found.redoDigest ?? (counts.redone > 0 ? before?.redoDigest : undefined),
  };
  await adopt(folder, { ...record, checkedBefore: job.target ? await options.countAccepted(record) : undefined });
}

async function writeQueue(
  { db, job, inputs, plan }: InspectedJob,
  { lines, executions }: Ledger,
  states: Table<PromptState>,
  pathOf: (name: string) => string,
): Promise<Required<Pick<RunRecord, 'queued' | 'redone' | 'retried' | 'doneBefore'>>> {
  // What --redo asked for comes first, then what only lacks a verdict, then what is partly paid for,
  // and last the failures, which may fail again.
  // Among the rest, every prompt gets its first conversation before any gets its second.
  const queue = await db.createTable<QueueRow & Pick<PromptState, 'status' | 'id'> & { isRedone: boolean }>(
    'queued',
    `SELECT promptId, sourceRow, copy, status, id, coalesce(edition, 0) AS edition,
       coalesce(edition > 0 AND status = 'open' AND endReason IS NULL, false) AS isRedone,
       (row_number() OVER (
         ORDER BY isRedone DESC, status IS NOT DISTINCT FROM 'failed', status IS NULL, endReason IS NULL, copy, sourceRow) - 1)::INTEGER AS slot
     FROM ${plan} LEFT JOIN ${states} USING (promptId) WHERE status IS DISTINCT FROM 'done'`,
  );
  const { resumed, ...counts } = await db.one<
    Record<'queued' | 'redone' | 'retried' | 'resumed' | 'doneBefore', number>
  >(`
    SELECT count(*)::DOUBLE AS queued, count(*) FILTER (isRedone)::DOUBLE AS redone,
      count(*) FILTER (status = 'failed')::DOUBLE AS retried, count(id)::DOUBLE AS resumed,
      (SELECT count(*) FROM ${executions} WHERE status = 'done' AND judgedRecord IS NULL)::DOUBLE AS "doneBefore"
    FROM ${queue}`);

  const copy = (name: string, query: string, options = 'ROW_GROUP_SIZE 2048'): Promise<void> =>
    replaceFile(pathOf(name), (draft) =>
      db.run(`COPY (${query}) TO ${text(draft)} (FORMAT parquet, DICTIONARY_SIZE_LIMIT 0, ${options})`),
    );
  await copy('plan', `SELECT ordinal, promptId, sourceId FROM ${plan}`, 'ROW_GROUP_SIZE 122880');
  await copy('personas', placedPersonas(inputs.personas.table.name));
  await copy('prompts', `FROM ${inputs.prompts.table} WHERE ordinal < ${job.prompts.limit ?? inputs.prompts.count}`);
  await copy('queue', `SELECT slot, promptId, sourceRow, copy, edition FROM ${queue} ORDER BY slot`);
  // To judge a finished folder, this is the whole ledger. So it is streamed, in the ledger's order, which is close to the queue's.
  await db.run('SET preserve_insertion_order = false');
  await copy(
    'saved',
    `SELECT slot, to_json(struct_pack(${RESUMED_FIELDS.join(', ')}))::VARCHAR AS record
     FROM (SELECT ${RESUMED_FIELDS.join(', ')} FROM ${lines} WHERE ${resumed > 0}) JOIN (SELECT id, slot FROM ${queue}) USING (id)`,
    'ROW_GROUP_SIZE_BYTES 16000000',
  );
  await db.run('RESET preserve_insertion_order');
  return counts;
}

/** Makes the last plan a new run's, with nothing queued, so that it can be released as it stands. */
export async function carryPlanOver(
  folder: OutputFolder,
  run: number,
  { output, store }: Pick<Job, 'output' | 'store'>,
): Promise<void> {
  const before = await openRun(folder);
  await mkdir(planFile(folder, run), { recursive: true });
  for (const name of ['plan.parquet', 'prompts.parquet', 'personas.parquet', 'LICENSE']) {
    const earlier = planFile(folder, before.run, name);
    if (existsSync(earlier)) await replaceFile(planFile(folder, run, name), (draft) => copyFile(earlier, draft));
  }
  await adopt(folder, { ...before, job: { ...before.job, output, store }, run, queued: 0, summary: undefined });
}

async function adopt(folder: OutputFolder, record: RunRecord): Promise<void> {
  await syncPath(folder.private('plans'));
  await writeRun(folder, record);
  for (const name of await readdir(folder.private('plans'))) {
    if (Number(name) < record.run) await rm(folder.private('plans', name), { recursive: true, force: true });
  }
}
