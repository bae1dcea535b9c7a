import { ApplicationFailure, CancellationScope, continueAsNew, log, setCurrentDetails } from '@temporalio/workflow';
import type { PlanRequest } from '../activities/planning.ts';
import type { JobInput } from '../core/generate/job/schema.ts';
import type { RunSummary } from '../core/generate/run/run-record.ts';
import { filesQueue } from '../temporal-config/names.ts';
import { fileActivities, storeOf } from './activities.ts';
import { Orders } from './orders.ts';
import type { Slice } from './partition.ts';
import { runPartitions } from './run-partitions.ts';

export type GenerateOptions = Omit<PlanRequest, 'job'> & { resume?: Slice };

/** A partition that someone terminates is made up for by planning again. One that keeps failing has a cause to show. */
const MAX_FAILED_PLANS = 5;

/** A whole job: plan what the ledger lacks, run it in partitions, and release. Cancelling it means `stop`. */
export function generateDataset(job: JobInput, { resume, ...options }: GenerateOptions = {}): Promise<RunSummary> {
  const store = resume?.ref.store ?? storeOf(job);
  const orders = new Orders({ job, ...options }, store);
  const { planRun, writeRelease } = fileActivities(store);
  let folderId = resume?.ref.folderId ?? options.folderId;
  let failedPlans = 0;

  async function plan(): Promise<Slice> {
    orders.isAmended = false;
    setCurrentDetails(`Planning. This needs a \`colloquy worker --data DIR\` on task queue \`${filesQueue(store)}\`.`);
    const ref = await planRun({ ...orders.request, folderId });
    ({ folderId } = ref);
    return { ref, from: 0 };
  }

  return CancellationScope.nonCancellable(async () => {
    for (let slice = resume ?? (await plan()); ; slice = await plan()) {
      const end = await runPartitions(slice, orders);
      if (end.why === 'partitionFailed') {
        log.warn('A partition failed, so the run is planned again.', { cause: end.cause });
        failedPlans = end.hadProgress ? 1 : failedPlans + 1;
        if (failedPlans >= MAX_FAILED_PLANS)
          throw ApplicationFailure.nonRetryable(`The run's partitions keep failing: ${end.cause}`);
        continue;
      }
      if (end.why === 'amended' || end.why === 'superseded') continue;
      if (end.why === 'historyFull') {
        await orders.settle();
        if (orders.isAmended) continue;
        const { job: current, ...rest } = orders.request;
        return continueAsNew<typeof generateDataset>(current, { ...rest, resume: end.resume });
      }

      setCurrentDetails('Writing the release.');
      const summary = await writeRelease(slice.ref, end.why === 'exhausted' ? null : end.why);
      setCurrentDetails(`Released ${summary.rows} of ${summary.planned} conversations.`);
      await orders.settle();
      if (!orders.isAmended) return summary;
    }
  });
}
