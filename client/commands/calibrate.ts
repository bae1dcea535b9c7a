import { resolve } from 'node:path';
import type { Command } from 'commander';
import { formatCount } from '../../core/format.ts';
import { EXIT } from '../exit-status.ts';
import { interruptible } from '../interrupt.ts';
import { print } from '../terminal.ts';

export function calibrateCommand(program: Command): void {
  program
    .command('calibrate')
    .description("measure a job's judge on pairs that people judged; run again, it continues")
    .argument('<job>', 'a YAML or JSON job file')
    .requiredOption('--against <folder>', 'a folder that "combine" wrote, with a source such as hh_rlhf')
    .option('-n, --count <number>', 'how many pairs to judge; each takes two calls', '200')
    .addHelpText('after', '\nExample:\n  colloquy calibrate job.yaml --against runs/public -n 500')
    .action(async (path: string, { against, count }: { against: string; count: string }) => {
      const [{ readJobFile }, { calibrate }, { calibrationText }, { ProgressDisplay }] = await Promise.all([
        import('../../core/generate/job/job-file.ts'),
        import('../../core/outputs/calibrate/calibrate.ts'),
        import('../../core/outputs/calibrate/calibration-text.ts'),
        import('../progress-display.ts'),
      ]);
      const { job, base } = await readJobFile(path);
      const display = new ProgressDisplay();
      const calibration = await interruptible('The answers so far are kept. Run it again to go on.', (signal) =>
        calibrate(job, {
          against: resolve(against),
          count: Number(count),
          base,
          signal,
          onNotice: display.notice,
          onProgress: (done, total) =>
            display.update(done, total, `${formatCount(done)}/${formatCount(total)} comparisons`),
        }),
      ).finally(() => display.clear());
      print(calibrationText(calibration));
      process.exitCode = calibration.failures.length > 0 ? EXIT.partial : EXIT.done;
    });
}
