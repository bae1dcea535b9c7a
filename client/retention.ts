import { msToTs } from '@temporalio/common';
import type { Progress } from '../core/generate/run/progress.ts';
import type { Session } from './session.ts';

/** About this many of the latest conversations have their histories. The job's last ones keep them for a long time. */
export const KEPT_HISTORIES = 10_000;
const SHORTEST_SECONDS = 120;
const LONG_SECONDS = 30 * 86_400;

/**
 * Keeps the dev server's database from growing with the job. A history's retention is fixed when it closes, so changing
 * the namespace's as the run goes is enough. A cluster's retention is its operator's business.
 */
export function historyKeeper({ client, server }: Session): (progress: Progress) => Promise<void> {
  let current = 0;
  return async ({ phase, planned, done, failed, target, perMinute = 0 }) => {
    const isBulk =
      phase === 'running' && (target ? target.rows - target.accepted : planned - done - failed) > KEPT_HISTORIES;
    const wanted = isBulk ? (60 * KEPT_HISTORIES) / perMinute : Infinity;
    const seconds = Math.round(Math.min(Math.max(wanted, SHORTEST_SECONDS), LONG_SECONDS));
    if (!server || Math.abs(seconds - current) < current / 4) return;
    const config = { workflowExecutionRetentionTtl: msToTs(seconds * 1000) };
    await client.workflowService.updateNamespace({ namespace: client.options.namespace, config });
    current = seconds;
  };
}
