import { tokensOf, type Spend } from '../../model/spend.ts';
import { usdOf } from '../job/cost.ts';
import type { Progress } from './progress.ts';
import type { RunRecord } from './run-record.ts';
import type { Tally } from './tally.ts';
import { conversationsToTarget } from './target.ts';

const RATE_SPAN_MS = 300_000;

/** Turns a run's tally into the figures that people watch. */
export class ProgressMeter {
  private readonly samples: { at: number; closed: number }[] = [];
  private readonly run: RunRecord;
  private readonly tally: Tally;

  constructor(run: RunRecord, tally: Tally) {
    this.run = run;
    this.tally = tally;
  }

  measure(phase: Progress['phase']): Progress {
    const { run, tally } = this;
    const { target, prices } = run.job;
    const at = Date.now();
    const perMs = this.closedPerMs(at);
    const { spent: open } = tally.openSpend;
    const [closedTokens, closedUsd] = [tokensOf(tally.spend), usdOf(tally.spend, prices)];
    const unclosed = run.queued - tally.closed;
    const toGo = target ? Math.min(conversationsToTarget(target, tally.acceptance), unclosed) : unclosed;
    return {
      run: run.run,
      at,
      planned: run.planned,
      done: run.planned - run.queued + tally.done,
      failed: tally.failed,
      open: tally.open,
      calls: tally.spend.reduce((sum, { calls }) => sum + calls, open.calls),
      tokens: closedTokens + open.tokens,
      usd: closedUsd === undefined ? undefined : closedUsd + Math.max(open.usd, 0),
      estimated: open.estimated || tally.spend.some(({ estimated }) => estimated) || undefined,
      target:
        target === undefined
          ? undefined
          : {
              rows: target,
              accepted: Math.min(tally.acceptance.accepted, target),
              projectedTokens: this.projectedTotal(toGo, open.tokens, tokensOf),
              projectedUsd: this.projectedTotal(toGo, open.usd, (spend) => usdOf(spend, prices)),
            },
      perMinute: perMs && perMs * 60_000,
      secondsLeft: perMs && (phase === 'stopping' ? tally.open : toGo) / perMs / 1000,
      phase,
    };
  }

  /** What the job will have spent after `toGo` more conversations. Those that only lack a verdict cost only that. */
  private projectedTotal(
    toGo: number,
    spentOnOpen: number,
    amountOf: (spend: Spend[]) => number | undefined,
  ): number | undefined {
    const { doneBefore, checkedBefore, spentBefore } = this.run;
    const { done, open, spend } = this.tally;
    const unjudged = Math.max(doneBefore - (checkedBefore?.checked ?? doneBefore), 0);
    const verdictsToGo = Math.min(Math.max(unjudged - done, 0), toGo);
    const texts = doneBefore + Math.max(done - unjudged, 0);
    const soFar = amountOf(spend);
    if (!soFar || texts === 0 || (verdictsToGo > 0 && done === 0)) return undefined;
    const perVerdict = verdictsToGo > 0 ? (soFar - (amountOf(spentBefore) ?? 0)) / done : 0;
    const [textsToGo, perText] = [toGo - verdictsToGo, soFar / texts];
    // Short conversations close first, so early on the open ones have already cost more than the mean.
    const forTexts = Math.max(textsToGo * perText, spentOnOpen + Math.max(textsToGo - open, 0) * perText);
    return soFar + verdictsToGo * perVerdict + forTexts;
  }

  private closedPerMs(at: number): number | undefined {
    const { samples } = this;
    const { closed } = this.tally;
    samples.push({ at, closed });
    while (at - (samples[0]?.at ?? at) > RATE_SPAN_MS) samples.shift();
    const [first = { at, closed }] = samples;
    return closed > first.closed && at > first.at ? (closed - first.closed) / (at - first.at) : undefined;
  }
}
