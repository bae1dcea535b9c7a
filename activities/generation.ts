import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { InputError } from '../core/errors.ts';
import { FolderGoneError } from '../core/generate/ledger/writer.ts';
import type { Assignment, RunRef, Transcript } from '../core/generate/run/assignment.ts';
import type { Admission } from '../core/generate/run/live-run.ts';
import { writeProgress, type Progress } from '../core/generate/run/progress.ts';
import type { RunSummary, StopReason } from '../core/generate/run/run-record.ts';
import { writeReleaseWithReport } from '../core/outputs/report/release-with-report.ts';
import { conversationWorkflowId } from '../temporal-config/names.ts';
import type { StoreDependencies } from './dependencies.ts';
import { decisiveStep, giveUp, withHeartbeat } from './heartbeat.ts';
import type { OpenRuns } from './open-runs.ts';
import { planRun, type PlanRequest } from './planning.ts';
import { settleConversation } from './recovery.ts';

export interface GenerationActivities {
  planRun: (request: PlanRequest) => Promise<RunRef>;
  admitConversations: (ref: RunRef, from: number, most: number) => Promise<Admission>;
  /** Publishes progress. Returns only when a stopping run's conversations cannot end by themselves. */
  watchRun: (ref: RunRef, stopping: boolean) => Promise<void>;
  saveConversation: (transcript: Transcript) => Promise<void>;
  recoverConversation: (assignment: Assignment) => Promise<void>;
  writeRelease: (ref: RunRef, stopReason: StopReason | null) => Promise<RunSummary>;
}

const TROUBLE_BEFORE_INTERRUPTING_MS = 5000;

export function createGenerationActivities(dependencies: StoreDependencies, runs: OpenRuns): GenerationActivities {
  const execution = (): string => Context.current().info.workflowExecution?.runId ?? '';
  /** Anything else, such as a full disk, is retried until someone mends it. */
  const unlessHopeless = (error: unknown): never => {
    throw error instanceof FolderGoneError || error instanceof InputError ? giveUp(error) : error;
  };

  return {
    planRun: (request) => planRun(dependencies, runs, request),

    admitConversations: (ref, from, most) =>
      decisiveStep(dependencies, async (signal) => {
        const live = await runs.live(ref);
        return live ? live.admit(from, most, signal) : { assignments: [], next: from, end: 'superseded' };
      }),

    watchRun(ref, stopping) {
      let progress: Progress | undefined;
      const watch = async (signal: AbortSignal): Promise<void> => {
        const live = await runs.live(ref);
        if (live) live.stopping ||= stopping;
        for (let wellAt = Date.now(); live && !live.releasing && !(await live.isSuperseded());) {
          progress = await live.progress();
          await writeProgress(live.folder, progress);
          if (!stopping || !progress.waitingFor) wellAt = Date.now();
          if (Date.now() - wellAt > TROUBLE_BEFORE_INTERRUPTING_MS) return;
          await sleep(500, undefined, { signal }).catch(() => {});
          if (dependencies.shutdown.aborted) await writeProgress(live.folder, { ...progress, left: true });
          signal.throwIfAborted();
        }
      };
      return withHeartbeat(dependencies, watch, () => progress).catch(unlessHopeless);
    },

    saveConversation: (transcript) =>
      withHeartbeat(dependencies, () => runs.save(transcript, execution())).catch(unlessHopeless),

    recoverConversation: (assignment) =>
      withHeartbeat(dependencies, async (signal) => {
        const { folderId, promptId, run, slot } = assignment.ticket;
        await settleConversation({ client: dependencies.client, runs }, conversationWorkflowId(folderId, promptId), {
          interrupt: false,
          signal,
        });
        // The workflow may have been another run's. This record frees the slot, and never outranks a real one.
        await runs.save({ ...assignment, turns: [], spend: [], demand: [] }, `${run}:${slot}`);
      }).catch(unlessHopeless),

    writeRelease: (ref, stopReason) =>
      decisiveStep(dependencies, async (signal) => {
        const live = await runs.live(ref);
        if (live) live.releasing = true;
        const publish = (): void =>
          void live?.progress().then(
            (progress) => writeProgress(live.folder, progress),
            () => {},
          );
        const timer = setInterval(publish, 1000);
        return writeReleaseWithReport(runs.folder(ref.output), ref.run, {
          stopReason: stopReason ?? undefined,
          signal,
        }).finally(() => clearInterval(timer));
      }),
  };
}
