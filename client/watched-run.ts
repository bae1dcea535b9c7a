import type { Progress } from '../core/generate/run/progress.ts';
import type { GenerateOptions, GenerateResult } from './generate.ts';
import { interruptSignal } from './interrupt.ts';
import { ProgressDisplay } from './progress-display.ts';
import { exitStatusOfRun, progressLine, summaryText } from './run-text.ts';
import { print } from './terminal.ts';

export type Watchers = Required<Pick<GenerateOptions, 'signal' | 'onNotice' | 'onProgress' | 'onDownload'>>;

/** Runs a job for a person: progress on stderr, Ctrl-C, then the summary and the exit status. */
export async function watchedRun(run: (watchers: Watchers) => Promise<GenerateResult>): Promise<GenerateResult> {
  const display = new ProgressDisplay();
  const result = await run({
    signal: interruptSignal(),
    onNotice: display.notice,
    onDownload: display.download,
    onProgress: (progress: Progress) =>
      display.update(
        progress.target?.accepted ?? progress.done + progress.failed,
        progress.target?.rows ?? progress.planned,
        progressLine(progress),
      ),
  }).finally(() => display.clear());
  print(summaryText(result, result.folder));
  process.exitCode = exitStatusOfRun(result);
  return result;
}
