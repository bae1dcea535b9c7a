import { setTimeout as sleep } from 'node:timers/promises';
import { Context } from '@temporalio/activity';
import { InputError } from '../core/errors.ts';
import type { Assignment, RunRef, Ticket, Transcript } from '../core/generate/run/assignment.ts';
import type { Clearance, SpendReport } from '../core/generate/run/budget-gate.ts';
import type { Admission } from '../core/generate/run/live-run.ts';
import { writeProgress, type Progress } from '../core/generate/run/progress.ts';
import type { RunSummary, StopReason } from '../core/generate/run/run-record.ts';
import { writeReleaseWithReport } from '../core/outputs/report/release-with-report.ts';
import { FolderGoneError } from '../core/storage/folder/output-folder.ts';
import type { StoreDependencies } from './dependencies.ts';
import { upgradeTranscript } from './format-1.ts';
import { failWorkflowOnError, nonRetryableFailure, withHeartbeat } from './heartbeat.ts';
import type { OpenRuns } from './open-runs.ts';
import { settleConversation } from './recovery.ts';

export interface GenerationActivities {
  admitConversations: (ref: RunRef, from: number, most: number) => Promise<Admission>;
  /** Publishes progress. Returns only when a stopping run's conversations cannot end by themselves. */
  watchRun: (ref: RunRef, stopping: boolean) => Promise<void>;
  /** Counts what a conversation has spent, and waits until the budget has room for its next calls, or is spent. */
  awaitBudget: (ticket: Ticket, report: SpendReport) => Promise<Clearance>;
  saveConversation: (transcript: Transcript) => Promise<void>;
  recoverConversation: (assignment: Assignment) => Promise<void>;
  writeRelease: (ref: RunRef, stopReason: StopReason | null) => Promise<RunSummary>;
}

const TROUBLE_BEFORE_INTERRUPTING_MS = 5000;

export function createGenerationActivities(dependencies: StoreDependencies, runs: OpenRuns): GenerationActivities {
  /** For work that is retried until someone removes the cause, such as a full disk, unless the folder itself is gone. */
  function retryWhileFolderExists<T>(work: (signal: AbortSignal) => Promise<T>, details?: () => unknown): Promise<T> {
    return withHeartbeat(dependencies, work, details).catch((error: unknown) => {
      throw error instanceof FolderGoneError || error instanceof InputError ? nonRetryableFailure(error) : error;
    });
  }

  return {
    admitConversations: (ref, from, most) =>
      failWorkflowOnError(dependencies, async (signal) => {
        const live = await runs.live(ref);
        return live ? live.admit(from, most, signal) : { assignments: [], next: from, end: 'superseded' };
      }),

    watchRun(ref, stopping) {
      let progress: Progress | undefined;
      const watch = async (signal: AbortSignal): Promise<void> => {
        const live = await runs.live(ref);
        if (live?.phase === 'running' && stopping) live.phase = 'stopping';
        for (let wellAt = Date.now(); live && live.phase !== 'releasing' && !(await live.isSuperseded());) {
          progress = await live.progress();
          progress.waitingFor ??= dependencies.mcpServers.trouble;
          await writeProgress(live.folder, progress);
          if (!stopping || !progress.waitingFor) wellAt = Date.now();
          if (Date.now() - wellAt > TROUBLE_BEFORE_INTERRUPTING_MS) return;
          await sleep(500, undefined, { signal }).catch(() => {});
          if (dependencies.shutdown.aborted) await writeProgress(live.folder, { ...progress, left: true });
          signal.throwIfAborted();
        }
      };
      return retryWhileFolderExists(watch, () => progress);
    },

    awaitBudget: (ticket, report) =>
      retryWhileFolderExists(async (signal) => {
        const live = await runs.live(ticket);
        return live ? live.awaitClearance(ticket.slot, report, signal) : { pause: true };
      }),

    saveConversation: (transcript) =>
      retryWhileFolderExists(() =>
        runs.save(upgradeTranscript(transcript), Context.current().info.workflowExecution?.runId ?? ''),
      ),

    recoverConversation: (assignment) =>
      retryWhileFolderExists(async (signal) => {
        const { ticket } = assignment;
        await settleConversation({ client: dependencies.client, runs }, ticket, { interrupt: false, signal });
        // The workflow may have been another run's. This record frees the slot, and never outranks a real one.
        const unstarted = {
          script: assignment.script,
          ticket: { ...ticket, judgedRecord: undefined },
          turns: [],
          spend: [],
          demand: [],
        };
        await runs.save(unstarted, `${ticket.run}:${ticket.slot}`);
      }),

    writeRelease: (ref, stopReason) =>
      failWorkflowOnError(dependencies, async (signal) => {
        const folder = runs.folder(ref.output);
        await folder.expect(ref.folderId);
        const live = await runs.live(ref);
        if (live) live.phase = 'releasing';
        const publish = (): void =>
          void live?.progress().then(
            (progress) => writeProgress(folder, progress),
            () => {},
          );
        using _ = setInterval(publish, 1000);
        // The budget can also run out after the last conversation has started.
        return await writeReleaseWithReport(folder, ref.run, { stopReason: stopReason ?? live?.pausedFor, signal });
      }),
  };
}
