import { CancellationScope, continueAsNew, setCurrentDetails } from '@temporalio/workflow';
import type { PlanRequest } from '../activities/planning.ts';
import type { JobInput } from '../core/generate/job/schema.ts';
import type { RunSummary } from '../core/generate/run/run-record.ts';
import { filesQueue } from '../temporal-config/names.ts';
import { fileActivities, storeOf } from './activities.ts';
import { takeOrders } from './orders.ts';
import type { Slice } from './partition.ts';
import { runPartitions } from './run-partitions.ts';

export type GenerateOptions = Omit<PlanRequest, 'job'> & { resume?: Slice };

/** A whole job: plan what the ledger lacks, run it in partitions, and release. Cancelling it means `stop`. */
export function generateDataset(job: JobInput, { resume, ...options }: GenerateOptions = {}): Promise<RunSummary> {
  const orders = takeOrders({ job, ...options });
  const store = resume?.ref.store ?? storeOf(job);
  const { planRun, writeRelease } = fileActivities(store);

  return CancellationScope.nonCancellable(async () => {
    for (let slice = resume; ; slice = undefined) {
      if (!slice) {
        orders.amended = false;
        setCurrentDetails(
          `Planning. This needs a \`colloquy worker --data DIR\` on task queue \`${filesQueue(store)}\`.`,
        );
        slice = { ref: await planRun(orders.request), from: 0 };
      }

      const end = await runPartitions(slice, orders);
      if (end.why === 'replan' || end.why === 'superseded') continue;
      if (end.why === 'history') {
        const { job: current, ...rest } = orders.request;
        return continueAsNew<typeof generateDataset>(current, { ...rest, resume: end.resume });
      }

      setCurrentDetails('Writing the release.');
      const summary = await writeRelease(slice.ref, end.why === 'exhausted' ? null : end.why);
      setCurrentDetails(`Released ${summary.rows} of ${summary.planned} conversations.`);
      if (!orders.amended) return summary;
    }
  });
}
