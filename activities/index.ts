import { Context } from '@temporalio/activity';
import type { Ticket, Transcript } from '../core/generate/run/assignment.ts';
import type { Clearance, SpendReport } from '../core/generate/run/budget-gate.ts';
import { loneScript, type Script } from '../core/generate/self-play/script.ts';
import { createCombineActivities, type CombineActivities } from './combine.ts';
import type { Store, WorkerDependencies } from './dependencies.ts';
import { createGenerationActivities, type GenerationActivities } from './generation.ts';
import { nonRetryableFailure } from './heartbeat.ts';
import { OpenRuns } from './open-runs.ts';
import { createPlanningActivities, type PlanningActivities } from './planning.ts';
import { createStepActivities, type StepActivities } from './steps.ts';

export type { StepActivities };

/** The activities that call no model, and run inside the workflow's own task. */
export interface LocalActivities {
  writeScript: (input: unknown) => Promise<Script>;
  /**
   * Tells a conversation's run what it has spent, and asks whether it may go on. `undecided` means that it must ask
   * `awaitBudget`, because the budget has no room yet or this worker does not hold the files.
   */
  doneCheck: (
    ticket: Ticket | undefined,
    report: SpendReport,
  ) => Promise<(Clearance & { undecided?: boolean }) | undefined>;
  /** False if this worker does not hold the files, or cannot write them now. */
  saveConversation: (transcript: Transcript) => Promise<boolean>;
}

export type FileActivities = PlanningActivities & GenerationActivities & CombineActivities;

/** `shared` serve task queue `colloquy`. `files` serve the store's own queue, and take the steps that others decline. */
export function createActivities(
  dependencies: WorkerDependencies,
  store: Store | undefined,
): { shared: StepActivities & LocalActivities; files?: StepActivities & FileActivities } {
  const withStore = store && { ...dependencies, store };
  const runs = withStore && new OpenRuns(withStore);
  const runsHolding = (ticket: Ticket): OpenRuns | undefined => (ticket.store === store?.name ? runs : undefined);
  const steps = createStepActivities(dependencies, store);
  const local: LocalActivities = {
    async writeScript(input) {
      try {
        const script = loneScript(input);
        for (const { endpoint } of Object.values(script.roles)) dependencies.models.check(endpoint);
        return script;
      } catch (error) {
        throw nonRetryableFailure(error);
      }
    },
    async doneCheck(ticket, report) {
      if (!ticket) return undefined;
      const clearance = await runsHolding(ticket)
        ?.live(ticket)
        .then((live) => (live ? live.clear(ticket.slot, report) : { pause: true }))
        .catch(() => undefined);
      return clearance ?? { undecided: true };
    },
    async saveConversation(transcript) {
      const saved = runsHolding(transcript.ticket)?.save(
        transcript,
        Context.current().info.workflowExecution?.runId ?? '',
      );
      return (
        saved?.then(
          () => true,
          () => false,
        ) ?? false
      );
    },
  };
  return {
    shared: { ...steps, ...local },
    files: withStore &&
      runs && {
        ...steps,
        ...createPlanningActivities(withStore, runs),
        ...createGenerationActivities(withStore, runs),
        ...createCombineActivities(withStore),
      },
  };
}
