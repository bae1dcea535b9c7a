import { setImmediate } from 'node:timers/promises';
import { InputError } from '../../errors.ts';
import { screenConversations } from '../../generate/quality/screen-conversations.ts';
import { openDataset } from '../../generate/run/conversation-tables.ts';
import { OutputFolder } from '../../storage/folder/output-folder.ts';
import { Database } from '../../storage/tables/database.ts';
import { compareWith } from './compare.ts';
import { detectability, detectabilityOfHalves } from './detectability.ts';
import { generatedFollowUps } from './follow-up-turns.ts';
import { writeReport, type Report } from './write-report.ts';

export interface ReportRequest {
  /** Output folders, or sources of a combined one, whose measures are set beside this folder's. */
  compare?: readonly string[];
  signal?: AbortSignal;
}

/** Writes `private/report.html` for a generated folder, whether or not its run has ended. */
export async function reportFolder(path: string, { compare = [], signal }: ReportRequest = {}): Promise<Report> {
  const folder = new OutputFolder(path);
  if ((await folder.open()).kind !== 'generate') {
    throw new InputError(
      `${folder.path} holds combined sources, and a report is about a generated dataset. ` +
        "Its release/README.md has each source's counts; for its measures, give it to --compare.",
    );
  }
  const comparisons = await compareWith(compare, signal);
  return Database.with({ spillIn: folder.private() }, async (db) => {
    const dataset = await screenConversations(await openDataset(db, folder), signal);
    const ours = comparisons.length > 0 ? await generatedFollowUps(dataset) : [];
    const realism = [];
    for (const { name, followUps } of comparisons) {
      // The classifier takes a second or so for each dataset, and Ctrl-C is only noticed between them.
      await setImmediate(undefined, { signal });
      realism.push({ name, ...detectability(ours, followUps), halves: detectabilityOfHalves(followUps) });
    }
    return writeReport(dataset, { comparisons, realism, signal });
  });
}
