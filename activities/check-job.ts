import { InputError } from '../core/errors.ts';
import { counted } from '../core/format.ts';
import type { Job } from '../core/generate/job/schema.ts';
import { inspectJob, type InspectedJob, type InspectOptions } from '../core/generate/run/inspect-job.ts';
import { checkEndpoints, type Destination } from '../core/generate/run/job-endpoints.ts';
import { readRun } from '../core/generate/run/run-record.ts';
import { checkSameDataset } from '../core/generate/run/same-dataset.ts';
import { INCOMPLETE_ROWS_FILE } from '../core/generate/run/write-plan.ts';
import { RESERVED_COLUMNS } from '../core/outputs/export/column-names.ts';
import type { OutputFolder } from '../core/storage/folder/output-folder.ts';
import type { Database } from '../core/storage/tables/database.ts';

export interface CheckedJob extends InspectedJob {
  destinations: Destination[];
}

/** Makes every check that a job must pass before anything is paid for, against its folder too if one is given. It writes nothing. */
export async function checkJob(
  db: Database,
  job: Job,
  { folder, ...options }: Omit<InspectOptions, 'before'> & { folder?: OutputFolder },
): Promise<CheckedJob> {
  checkCriterionNames(job);
  const destinations = await checkEndpoints(job, options.env, folder);
  const inspected = await inspectJob(db, job, { ...options, before: folder && (await readRun(folder)) });
  const incomplete = folder ? await checkSameDataset(folder, inspected) : [];
  if (incomplete.length > 0) {
    inspected.found.notes.push(
      `An earlier version read only part of the rows behind ${counted(incomplete.length, 'saved conversation')}. They are kept as they are. ` +
        `To make them afresh, run again with --redo ${folder?.private(INCOMPLETE_ROWS_FILE)}`,
    );
  }
  return { ...inspected, destinations };
}

/** Each score becomes a column for `--where`, where letter case does not matter. */
function checkCriterionNames({ judge, prompts }: Job): void {
  const taken = new Set([...RESERVED_COLUMNS, 'turns', 'scores', ...prompts.keep].map((name) => name.toLowerCase()));
  for (const name of Object.keys(judge?.criteria ?? {})) {
    if (taken.has(name.toLowerCase())) {
      throw new InputError(
        `judge.criteria.${name} has the name of a column that the dataset already has. Give it another name.`,
      );
    }
    taken.add(name.toLowerCase());
  }
}
