import { basename } from 'node:path';
import { counted, formatCount, formatUsd } from '../../format.ts';
import { modelOf, rolesOf } from '../../generate/job/schema.ts';
import type { Dataset } from '../../generate/run/conversation-tables.ts';
import type { RunFigures } from './run-figures.ts';

export interface PageHeader {
  title: string;
  subtitle: string;
  warnings: string[];
  tiles: [label: string, value: string][];
  isSpendEstimated: boolean;
}

/** The text at the top of the page. */
export function pageHeader({ folder, run, ledger }: Dataset, figures: RunFigures): PageHeader {
  const { job } = run;
  const { accounts, simulated, simulatedVerdicts, timeline } = figures;
  const { tokens = 0, usd } = timeline.at(-1) ?? {};
  const isSpendEstimated = ledger.spend.some(({ estimated }) => estimated);
  const estimate = isSpendEstimated ? ' (estimate)' : '';
  const hasReachedTarget = job.target !== undefined && accounts.rows >= job.target;
  return {
    title: job.release.title ?? basename(folder.path),
    subtitle: [...rolesOf(job).map((role) => `${role}: ${modelOf(job, role)}`), `run ${run.run}`].join(' · '),
    warnings: [
      simulated > 0 && `The built-in simulator, not a model, wrote ${counted(simulated, 'conversation')} here.`,
      simulatedVerdicts > 0 && `The simulator made up the scores of ${counted(simulatedVerdicts, 'conversation')}.`,
      isSpendEstimated && 'Some replies did not report their token usage, so it was estimated from their text.',
    ].filter((warning) => warning !== false),
    tiles: [
      ['Planned', formatCount(accounts.planned)],
      [job.target === undefined ? 'Rows' : `Rows (target ${formatCount(job.target)})`, formatCount(accounts.rows)],
      ['Withheld', formatCount(accounts.withheld)],
      ['Failed', formatCount(accounts.failed)],
      [hasReachedTarget ? 'Not needed' : 'Not reached', formatCount(accounts.notReached)],
      [`Tokens${estimate}`, formatCount(tokens)],
      usd === undefined ? ['Cost', 'no prices'] : [`Cost${estimate}`, formatUsd(usd)],
    ],
    isSpendEstimated,
  };
}
