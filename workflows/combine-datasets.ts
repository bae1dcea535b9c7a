import {
  ActivityCancellationType,
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  isCancellation,
  setCurrentDetails,
} from '@temporalio/workflow';
import type { CombinePlan, CombineSummary, SourceFailure } from '../activities/combine.ts';
import type { CombineRequest } from '../core/combine/combine-request.ts';
import { filesQueue } from '../temporal-config/names.ts';
import { fileActivities, storeOf } from './activities.ts';

/** Two, so that one source downloads while another converts. */
const AT_ONCE = 2;

/** Converts each source, and releases all that the folder then holds. Cancelling it releases what is done. */
export async function combineDatasets(request: CombineRequest): Promise<CombineSummary> {
  const store = storeOf(request);
  const { planCombine, releaseCombined } = fileActivities(store);
  setCurrentDetails(`Planning. This needs a \`colloquy worker --data DIR\` on task queue \`${filesQueue(store)}\`.`);
  const plan = await CancellationScope.nonCancellable(() => planCombine(request));

  const waiting = [...plan.sources];
  const failures = new Map<string, SourceFailure | undefined>();
  const takeSources = async (): Promise<void> => {
    for (let name; (name = waiting.shift());) {
      setCurrentDetails(`Converted ${failures.size} of ${plan.sources.length} sources.`);
      failures.set(name, await convert(store, plan, name));
    }
  };
  await Promise.all(Array.from({ length: AT_ONCE }, takeSources));

  setCurrentDetails('Writing the release.');
  const failed = plan.sources.flatMap((name) => failures.get(name) ?? []);
  const summary = await CancellationScope.nonCancellable(() => releaseCombined(plan, failed));
  setCurrentDetails(`Released ${summary.rows} rows of ${summary.sources.length} sources; ${failed.length} failed.`);
  return summary;
}

async function convert(
  store: string,
  { output, raw, run }: CombinePlan,
  name: string,
): Promise<SourceFailure | undefined> {
  const cancellationType = ActivityCancellationType.WAIT_CANCELLATION_COMPLETED;
  try {
    await fileActivities(store, { summary: name, cancellationType }).convertSource({ output, raw, run }, name);
    return undefined;
  } catch (error) {
    if (isCancellation(error)) return { name, message: 'The run was stopped first. Run it again.', isBadInput: false };
    if (!(error instanceof ActivityFailure && error.cause instanceof ApplicationFailure)) throw error;
    return { name, message: error.cause.message, isBadInput: error.cause.type === 'InputError' };
  }
}
