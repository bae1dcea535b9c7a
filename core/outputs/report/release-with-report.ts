import { writeRelease, type ReleaseOptions } from '../../generate/release/write-release.ts';
import type { RunSummary } from '../../generate/run/run-record.ts';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { writeReport } from './write-report.ts';

/** Writes a run's release, and then its report from the same tables, so that the ledger is opened once. */
export function writeReleaseWithReport(
  folder: OutputFolder,
  run: number,
  options: Omit<ReleaseOptions, 'onReleased'> = {},
): Promise<RunSummary> {
  return writeRelease(folder, run, { ...options, onReleased: writeReport });
}
