import { msToTs } from '@temporalio/common';
import type { Progress } from '../core/run/progress.ts';
import type { Session } from './session.ts';

/** The last conversations of a job keep their histories for a long time; the bulk before them, only briefly. */
export const KEPT_HISTORIES = 10_000;
const BRIEF_SECONDS = 3600;
const LONG_SECONDS = 30 * 86_400;

/**
 * Keeps the dev server's database from growing with the job. A history's retention is fixed when it closes, so changing
 * the namespace's as the run goes is enough. A cluster's retention is its operator's business.
 */
export function historyKeeper({ client, server }: Session): (progress?: Progress) => Promise<void> {
  let current: number | undefined;
  return async (progress) => {
    const isBulk = progress?.phase === 'running' && progress.planned - progress.done - progress.failed > KEPT_HISTORIES;
    const seconds = isBulk ? BRIEF_SECONDS : LONG_SECONDS;
    if (!server || seconds === current) return;
    const config = { workflowExecutionRetentionTtl: msToTs(seconds * 1000) };
    await client.workflowService.updateNamespace({ namespace: client.options.namespace, config });
    current = seconds;
  };
}
