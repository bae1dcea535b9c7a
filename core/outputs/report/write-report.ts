import { writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { counted, formatCount, formatDuration, formatUsd } from '../../format.ts';
import { modelOf, rolesOf } from '../../generate/job/schema.ts';
import { FLAGS, type Withheld } from '../../generate/quality/flags.ts';
import type { QualityTotals, ScreenedDataset } from '../../generate/quality/screen-conversations.ts';
import { replaceFile } from '../../storage/folder/durable-file.ts';
import { realismText, type Realism } from './detectability-text.ts';
import { measureRows, measuresTable, type MeasureColumn } from './measures-table.ts';
import { renderPage } from './page.ts';
import { runFigures } from './run-figures.ts';
import { sampleConversations } from './sample.ts';

export interface ReportOptions {
  comparisons?: MeasureColumn[];
  realism?: Realism[];
  signal?: AbortSignal;
}

export interface Report {
  path: string;
  quality: QualityTotals;
  /** The measures as text: a header, then one row a measure, with a column for each dataset. */
  table: string[][];
  /** For each compared dataset, how well a classifier tells our user turns from its own. */
  realism: Realism[];
}

const MARKS: Partial<Record<Withheld | 'failed', string>> = {
  failed: 'Failed',
  excluded: 'Withheld: in release.exclude',
  quotes_prompt: 'Withheld: quotes its prompt',
  quotes_persona: 'Withheld: quotes its persona',
  quotes_system: 'Withheld: quotes a system prompt',
};

/** Writes `private/report.html`. */
export async function writeReport(
  dataset: ScreenedDataset,
  { comparisons = [], realism = [], signal }: ReportOptions = {},
): Promise<Report> {
  const { folder, run, quality } = dataset;
  const { job } = run;
  const { accounts, simulated, timeline, ...tallies } = await runFigures(dataset);
  const conversations = await sampleConversations(dataset);
  signal?.throwIfAborted();

  const name = basename(folder.path);
  const table = measuresTable({ name, rows: measureRows(quality) }, comparisons);
  const spent = timeline.at(-1);
  const readable = accounts.planned - accounts.notReached;
  const page = await renderPage({
    title: job.release.title ?? name,
    subtitle: [...rolesOf(job).map((role) => `${role}: ${modelOf(job, role)}`), `run ${run.run}`].join(' · '),
    warning: simulated > 0 && `The built-in simulator, not a model, wrote ${counted(simulated, 'conversation')} here.`,
    tiles: [
      ['Planned', formatCount(accounts.planned)],
      ['Rows', formatCount(accounts.rows)],
      ['Withheld', formatCount(accounts.withheld)],
      ['Failed', formatCount(accounts.failed)],
      ['Not reached', formatCount(accounts.notReached)],
      ['Tokens', formatCount(spent?.tokens ?? 0)],
      ['Cost', spent?.usd === undefined ? 'no prices' : formatUsd(spent.usd)],
    ],
    ...tallies,
    timeline: timeline.map((step) => ({ ...step, label: formatDuration(step.seconds) })),
    table,
    realism: realism.map(realismText),
    marks: { ...MARKS, ...FLAGS },
    sampleNote:
      conversations.length === readable
        ? `All ${formatCount(readable)} that finished or failed.`
        : `A sample of ${formatCount(conversations.length)} of the ${formatCount(readable)} that finished or failed. ` +
          'It favours flagged, withheld and failed ones; the figures above count them all. ' +
          'To see any others, run "colloquy export --format debug --where …".',
    conversations,
  });
  const path = folder.private('report.html');
  await replaceFile(path, (draft) => writeFile(draft, page));
  return { path, quality, table, realism };
}
