import { Context } from '@temporalio/activity';
import type { Transcript } from '../core/generate/run/assignment.ts';
import { loneScript, type Ending, type Script } from '../core/generate/self-play/conversation.ts';
import { checkDone, type SoFar } from '../core/generate/self-play/done-check.ts';
import { createCombineActivities, type CombineActivities } from './combine.ts';
import type { Store, WorkerDependencies } from './dependencies.ts';
import { createGenerationActivities, type GenerationActivities } from './generation.ts';
import { giveUp } from './heartbeat.ts';
import { OpenRuns } from './open-runs.ts';
import { createTurnActivities, type TurnActivities } from './turns.ts';

export type { TurnActivities };

/** Those that call no model, and run inside the workflow's own task. */
export interface LocalActivities {
  writeScript: (input: unknown) => Promise<Script>;
  doneCheck: (soFar: SoFar) => Promise<Ending | undefined>;
  /** False if this worker does not hold the files, or cannot write them now. */
  saveConversation: (transcript: Transcript) => Promise<boolean>;
}

export type FileActivities = GenerationActivities & CombineActivities;

/** `shared` serve task queue `colloquy`; `files` serve the store's own queue. */
export function createActivities(
  dependencies: WorkerDependencies,
  store: Store | undefined,
): { shared: TurnActivities & LocalActivities; files?: FileActivities } {
  const withStore = store && { ...dependencies, store };
  const runs = withStore && new OpenRuns(withStore);
  const local: LocalActivities = {
    async writeScript(input) {
      try {
        const script = loneScript(input);
        for (const { endpoint } of Object.values(script.roles)) dependencies.models.check(endpoint);
        return script;
      } catch (error) {
        throw giveUp(error);
      }
    },
    doneCheck: async (soFar) => checkDone(soFar),
    async saveConversation(transcript) {
      if (!runs || transcript.ticket.store !== store?.name) return false;
      return runs.save(transcript, Context.current().info.workflowExecution?.runId ?? '').then(
        () => true,
        () => false,
      );
    },
  };
  return {
    shared: { ...createTurnActivities(dependencies), ...local },
    files: withStore &&
      runs && { ...createGenerationActivities(withStore, runs), ...createCombineActivities(withStore) },
  };
}
