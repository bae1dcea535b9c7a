import { join } from 'node:path';
import { counted, formatCount, formatDuration, formatUsd } from '../core/format.ts';
import type { Progress } from '../core/generate/run/progress.ts';
import type { RunSummary, StopReason } from '../core/generate/run/run-record.ts';
import { EXIT } from './exit-status.ts';

const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });

export function progressLine(progress: Progress): string {
  const { done, planned, failed, open, perMinute, tokens, usd, secondsLeft, waitingFor, phase } = progress;
  const counts = `${formatCount(done)}/${formatCount(planned)}${failed > 0 ? ` (${formatCount(failed)} failed)` : ''}`;
  if (phase === 'releasing') return `${counts}, writing the release`;
  if (waitingFor) return `${counts}, waiting for ${waitingFor}`;
  return [
    counts,
    phase === 'stopping' && `stopping with ${formatCount(open)} open`,
    perMinute !== undefined && `${compact.format(perMinute)}/min`,
    `${compact.format(tokens)} tokens`,
    usd !== undefined && formatUsd(usd),
    secondsLeft !== undefined && `${formatDuration(secondsLeft)} left`,
  ]
    .filter(Boolean)
    .join(', ');
}

const STOPPED: Record<StopReason, string> = {
  stopped: 'the run was stopped; run it again to go on',
  budget: 'the budget is spent; raise it and run again to go on',
  rejecting: 'almost no conversation passes; read the report, then correct the job or lower judge.minScore',
  failing: 'too many prompts failed in a row; mend the cause and run again',
};

export function summaryText(summary: RunSummary, folder: string): string {
  const { planned, rows, withheld, failed, notReached, calls, tokens, usd, stopReason, unreadableLines } = summary;
  return [
    `Released ${formatCount(rows)} of ${counted(planned, 'conversation')}: ${join(folder, 'release')}`,
    withheld > 0 && `  ${formatCount(withheld)} withheld: they quote a source, or are in release.exclude`,
    failed > 0 &&
      `  ${formatCount(failed)} failed: see ${join(folder, 'private', 'failures.jsonl')}; running again retries them`,
    notReached > 0 &&
      `  ${formatCount(notReached)} not reached: ${stopReason ? STOPPED[stopReason] : 'run again to go on'}`,
    unreadableLines &&
      `  ${counted(unreadableLines, 'torn or damaged ledger line')} passed over; no count above relies on them`,
    `Spent ${counted(calls, 'call')} and ${counted(tokens, 'token')}${usd === undefined ? '' : ` (${formatUsd(usd)})`}, over all runs.`,
    `Report: ${join(folder, 'private', 'report.html')}`,
  ]
    .filter(Boolean)
    .join('\n');
}

export function exitStatusOfRun({ failed, notReached }: RunSummary): number {
  return failed + notReached > 0 ? EXIT.partial : EXIT.done;
}
