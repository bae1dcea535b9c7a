import { randomUUID } from 'node:crypto';
import { copyFile, mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import { FORMAT, replaceFile, syncPath } from '../../storage/folder/durable-file.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import type { Database } from '../../storage/tables/database.ts';
import { text } from '../../storage/tables/sql.ts';
import type { Job } from '../job/schema.ts';
import { openLedger } from '../ledger/ledger-tables.ts';
import { promptStates } from '../ledger/prompt-states.ts';
import { LedgerWriter } from '../ledger/writer.ts';
import type { Inspection } from './inspect-job.ts';
import { openRun, planFile, planPath, readRun, writeRun, type RunRecord } from './run-record.ts';

/** Writes a run's plan, and the queue of what the ledger lacks, from the tables that `inspectJob` left. */
export async function writePlan(
  db: Database,
  folder: OutputFolder,
  run: number,
  job: Job,
  found: Inspection,
): Promise<void> {
  const before = await readRun(folder);
  let ledger = await openLedger(db, folder);
  await promptStates(db, ledger, { purpose: 'queue' });
  const unfinished = !before?.summary || before.summary.failed + before.summary.notReached > 0;
  if (found.redoDigest && !(unfinished && found.redoDigest === before?.redoDigest)) {
    await voidRedone(db, folder, run);
    ledger = await openLedger(db, folder);
    await promptStates(db, ledger, { purpose: 'queue' });
  }

  // Interrupted conversations come first, since they are partly paid for; failures last, since they may fail again.
  await db.run(`
    CREATE OR REPLACE TABLE queued AS
      SELECT (row_number() OVER (ORDER BY status IS NOT DISTINCT FROM 'failed', status IS NULL, ordinal) - 1)::INTEGER AS slot,
        promptId, sourceRow, status, coalesce(edition, 0) AS edition, CASE WHEN turnCount > 0 THEN id END AS id
      FROM plan LEFT JOIN states_for_queue USING (promptId) WHERE status IS DISTINCT FROM 'done'`);
  const counts = await db.one<{ queued: number; retried: number; resumed: number; finished: number }>(`
    SELECT count(*)::DOUBLE AS queued, count(*) FILTER (status = 'failed')::DOUBLE AS retried, count(id)::DOUBLE AS resumed,
      (SELECT count(*) FROM executions WHERE status = 'done')::DOUBLE AS finished
    FROM queued`);
  await db.run(`
    CREATE OR REPLACE TABLE paid AS SELECT id, turns FROM ledger
    WHERE ${counts.resumed > 0 ? 'id IN (SELECT id FROM queued)' : 'false'}`);

  await mkdir(planFile(folder, run), { recursive: true });
  const copy = (query: string, path: string): Promise<void> =>
    replaceFile(path, (draft) => db.run(`COPY (${query}) TO ${text(draft)} (FORMAT parquet, ROW_GROUP_SIZE 2048)`));
  await copy('SELECT ordinal, promptId, sourceId FROM plan ORDER BY ordinal', planPath(folder, run));
  await copy('FROM personas ORDER BY ordinal', planFile(folder, run, 'personas.parquet'));
  await copy(
    `SELECT slot, queued.promptId, edition, prompt, vars, turns
     FROM queued JOIN prompts ON prompts.ordinal = sourceRow LEFT JOIN paid USING (id) ORDER BY slot`,
    planFile(folder, run, 'queue.parquet'),
  );
  const { licenseText } = found;
  if (licenseText) await replaceFile(planFile(folder, run, 'LICENSE'), (draft) => writeFile(draft, licenseText));

  const record: RunRecord = {
    format: FORMAT,
    run,
    job: job as RunRecord['job'],
    sources: found.sources,
    prompts: found.prompts,
    personas: found.personas,
    planned: found.planned,
    queued: counts.queued,
    retried: counts.retried,
    spentBefore: ledger.spend,
    doneBefore: counts.finished,
    redoDigest: found.redoDigest ?? (unfinished ? before?.redoDigest : undefined),
  };
  await adopt(folder, record);
}

/** Makes the last plan a new run's, with nothing queued, so that it can be released as it stands. */
export async function carryPlanOver(folder: OutputFolder, run: number, { output, store }: Job): Promise<void> {
  const before = await openRun(folder);
  await mkdir(planFile(folder, run), { recursive: true });
  for (const name of ['plan.parquet', ...(before.job.release.licenseFile ? ['LICENSE'] : [])]) {
    await replaceFile(planFile(folder, run, name), (draft) => copyFile(planFile(folder, before.run, name), draft));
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

/** Opens a new edition of each listed prompt. The old text stays in the ledger, and no longer counts. */
async function voidRedone(db: Database, folder: OutputFolder, run: number): Promise<void> {
  const writer = new LedgerWriter(folder, run, (await folder.open()).id);
  const listed = 'SELECT promptId, edition FROM states_for_queue SEMI JOIN redo USING (promptId) WHERE turnCount > 0';
  for await (const rows of db.chunks<{ promptId: string; edition: number }>(listed)) {
    await Promise.all(
      rows.map(({ promptId, edition }) => {
        const id = randomUUID();
        return writer.append({
          ...NOTHING_SAID,
          run,
          promptId,
          id,
          execution: id,
          edition: edition + 1,
          savedAt: Date.now(),
        });
      }),
    );
  }
}

const NOTHING_SAID = {
  format: FORMAT,
  slot: -1,
  status: 'open' as const,
  spend: [],
  demand: [],
  endReason: null,
  failure: null,
  prompt: '',
  personaId: '',
  persona: '',
  profile: '',
  assistantSystem: null,
  personaSystem: null,
  turns: [],
  turnCount: 0,
};
