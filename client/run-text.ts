import { join } from 'node:path';
import { counted, formatCount, formatDuration, formatUsd } from '../core/format.ts';
import type { Progress } from '../core/generate/run/progress.ts';
import type { RunSummary, StopReason } from '../core/generate/run/run-record.ts';
import { EXIT } from './exit-status.ts';

const compact = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 });

export function progressLine(progress: Progress): string {
  const { done, planned, failed, open, perMinute, tokens, usd, estimated, target, secondsLeft, waitingFor, phase } =
    progress;
  const made = target
    ? `${formatCount(target.accepted)}/${formatCount(target.rows)} accepted of ${formatCount(done)}`
    : `${formatCount(done)}/${formatCount(planned)}`;
  const counts = `${made}${failed > 0 ? ` (${formatCount(failed)} failed)` : ''}`;
  if (phase === 'releasing') return `${counts}, writing the release`;
  if (waitingFor) return `${counts}, waiting for ${waitingFor}`;
  const { projectedUsd, projectedTokens } = target ?? {};
  const projected = projectedUsd
    ? formatUsd(projectedUsd)
    : projectedTokens && `${compact.format(projectedTokens)} tokens`;
  return [
    counts,
    phase === 'stopping' && `stopping with ${formatCount(open)} open`,
    perMinute !== undefined && `${compact.format(perMinute)}/min`,
    `${compact.format(tokens)} tokens${estimated ? ' (estimated)' : ''}`,
    usd !== undefined && formatUsd(usd),
    projected && `about ${projected} in all`,
    secondsLeft !== undefined && `${formatDuration(secondsLeft)} left`,
  ]
    .filter(Boolean)
    .join(', ');
}

const STOPPED: Record<StopReason, string> = {
  stopped: 'the run was stopped; run it again to go on',
  budget: 'the budget is spent; raise it and run again to go on',
  rejecting: 'almost no conversation passes; read the report, then correct the job or lower judge.minScore',
  failing: 'too many prompts failed in a row; fix the cause and run again',
};

export function summaryText(summary: RunSummary, folder: string): string {
  const {
    planned,
    rows,
    withheld,
    failed,
    notReached,
    calls,
    tokens,
    usd,
    target,
    stopReason,
    unreadableLines,
    awaitingRedo,
  } = summary;
  const whyNot = stopReason ? STOPPED[stopReason] : 'run again to go on';
  const hasTarget = target !== undefined && rows >= target;
  const aim = target ? `the target of ${counted(target, 'row')}` : counted(planned, 'conversation');
  return [
    `Released ${formatCount(rows)} of ${aim}: ${join(folder, 'release')}`,
    withheld > 0 && `  ${formatCount(withheld)} withheld: the report and release/README.md give the reasons`,
    failed > 0 &&
      `  ${formatCount(failed)} failed: see ${join(folder, 'private', 'failures.jsonl')}${hasTarget ? '' : '; running again retries them'}`,
    notReached > 0 && `  ${formatCount(notReached)} ${hasTarget ? 'not needed' : `not reached: ${whyNot}`}`,
    target &&
      !hasTarget &&
      notReached === 0 &&
      '  The prompts ran out before the target. Append more, or lower the target or judge.minScore',
    awaitingRedo && `  ${formatCount(awaitingRedo)} that --redo listed still have their earlier text: ${whyNot}`,
    summary.droppedReasoning &&
      `  ${counted(summary.droppedReasoning, 'turn')} lost their reasoning, to keep their conversations within the size limit`,
    unreadableLines &&
      `  ${counted(unreadableLines, 'torn or damaged ledger line')} skipped; no count above relies on them`,
    `Spent ${counted(calls, 'call')} and ${counted(tokens, 'token')}${usd === undefined ? '' : ` (${formatUsd(usd)})`}, over all runs.`,
    summary.estimated &&
      '  Some replies carried no usage. Their tokens are an estimate from the text, and any budget rests on that estimate',
    `Report: ${join(folder, 'private', 'report.html')}`,
  ]
    .filter(Boolean)
    .join('\n');
}

export function exitStatusOfRun({ rows, target, failed, notReached, awaitingRedo }: RunSummary): number {
  const isWhole = target === undefined ? failed + notReached === 0 : rows >= target;
  return isWhole && !awaitingRedo ? EXIT.done : EXIT.partial;
}
