import { writeFile } from 'node:fs/promises';
import { basename } from 'node:path';
import { conversationWorkflowId } from '../../../temporal-config/names.ts';
import { formatDuration } from '../../format.ts';
import type { QualityTotals, ScreenedDataset } from '../../generate/quality/screen-conversations.ts';
import { replaceFile } from '../../storage/folder/durable-file.ts';
import { realismText, type Realism } from './detectability-text.ts';
import { pageHeader } from './header.ts';
import { markConversations, MARKS } from './marks.ts';
import { measureRows, measuresTable, type MeasureColumn } from './measures-table.ts';
import { renderPage } from './page.ts';
import { openPairs, pairsTable } from './pair-figures.ts';
import { runFigures } from './run-figures.ts';
import { sampleConversations } from './sample.ts';
import { scoreFigures } from './score-figures.ts';
import { toolFigures } from './tool-figures.ts';
import { unsampledGroups } from './unsampled.ts';

export interface ReportOptions {
  /** Other datasets' measures, to show beside this one's. */
  comparisons?: MeasureColumn[];
  realism?: Realism[];
  signal?: AbortSignal;
}

export interface Report {
  path: string;
  quality: QualityTotals;
  /** The measures as text: a header, then one row for each measure, with a column for each dataset. */
  table: string[][];
  /** For each compared dataset, how well a classifier tells our user turns from its own. */
  realism: Realism[];
}

/** Writes `private/report.html`. */
export async function writeReport(
  dataset: ScreenedDataset,
  { comparisons = [], realism = [], signal }: ReportOptions = {},
): Promise<Report> {
  const { db, folder, run, quality, outcomes } = dataset;
  const { prompts, release } = run.job;
  const figures = await runFigures(dataset);
  const pairs = await openPairs(dataset);
  const marked = await markConversations(dataset, pairs);
  signal?.throwIfAborted();
  const sample = await sampleConversations(dataset, marked);
  signal?.throwIfAborted();

  const { id: folderId } = await folder.open();
  const table = measuresTable({ name: basename(folder.path), rows: measureRows(quality) }, comparisons);
  const data = {
    ...pageHeader(dataset, figures),
    lengths: figures.lengths,
    outcomes: figures.outcomes,
    failures: figures.failures,
    timeline: figures.timeline.map((step) => ({ ...step, label: formatDuration(step.seconds) })),
    criteria: await scoreFigures(dataset, marked),
    pairs: pairs && (await pairsTable(db, pairs)),
    tools: await toolFigures(dataset),
    table,
    realism: realism.map(realismText),
    folderId,
    workflowIdPrefix: conversationWorkflowId(folderId, ''),
    promptUse: prompts.use,
    keptColumns: prompts.keep,
    excluded: release.exclude,
    redone: await db.all(`SELECT promptId, edition FROM ${outcomes} WHERE edition > 0 ORDER BY ordinal`),
    marks: MARKS,
    unsampled: await unsampledGroups(db, marked, sample),
  };
  const page = await renderPage(data, sample.json);
  const path = folder.private('report.html');
  await replaceFile(path, (draft) => writeFile(draft, page));
  return { path, quality, table, realism };
}
