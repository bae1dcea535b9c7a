import type { Command } from 'commander';
import { EXIT } from '../exit-status.ts';
import type { PreviewedConversation } from '../preview.ts';
import { print } from '../terminal.ts';

export function previewCommand(program: Command): void {
  program
    .command('preview')
    .description("play a few conversations, and project the whole job's tokens and cost")
    .argument('<job>', 'a YAML or JSON job file')
    .option('-n, --count <number>', 'how many to play', '5')
    .addHelpText('after', '\nExample:\n  colloquy preview job.yaml -n 10')
    .action(async (path: string, { count }: { count: string }) => {
      const [{ readJobFile }, { preview }, { conversationBlocks, projectionText }, { planLines }, { ProgressDisplay }] =
        await Promise.all([
          import('../../core/generate/job/job-file.ts'),
          import('../preview.ts'),
          import('../preview-text.ts'),
          import('../announce-plan.ts'),
          import('../progress-display.ts'),
        ]);
      const { job, base } = await readJobFile(path);
      const display = new ProgressDisplay();
      let printed = 0;
      // They run side by side, and are shown one after another, each as far as it has got.
      function showNew(conversations: readonly PreviewedConversation[]): void {
        display.clear();
        const unfinished = conversations.findIndex(({ ending }) => !ending);
        const blocks = conversations.slice(0, unfinished < 0 ? undefined : unfinished + 1).flatMap(conversationBlocks);
        for (; printed < blocks.length; printed++) print(`${blocks[printed]}\n`);
      }
      const result = await preview(job, {
        base,
        count: Number(count),
        onPlan: (plan) => planLines(plan).forEach(display.notice),
        onChange: showNew,
        onNotice: display.notice,
        onDownload: display.download,
      }).finally(() => display.clear());
      print(projectionText(result));
      process.exitCode = result.conversations.some(({ failure }) => failure) ? EXIT.failed : EXIT.done;
    });
}
