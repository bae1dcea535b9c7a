import type { Command } from 'commander';
import { counted, formatCount, formatUsd } from '../../core/format.ts';
import type { Range } from '../../core/generate/run/projection.ts';
import { EXIT } from '../exit-status.ts';
import type { PreviewedConversation } from '../preview.ts';
import { print } from '../terminal.ts';

export function previewCommand(program: Command): void {
  program
    .command('preview')
    .description("play a few conversations, and project the whole job's tokens and cost")
    .argument('<job>', 'a YAML or JSON job file')
    .option('-n, --count <number>', 'how many to play', '5')
    .action(async (path: string, { count }: { count: string }) => {
      const [{ readJobFile }, { preview }, { ProgressDisplay }] = await Promise.all([
        import('../../core/generate/job/job-file.ts'),
        import('../preview.ts'),
        import('../progress-display.ts'),
      ]);
      const { job, base } = await readJobFile(path);
      const display = new ProgressDisplay();
      let printed = 0;
      // They run side by side, and are shown one after another, each as far as it has got.
      function showNew(conversations: readonly PreviewedConversation[]): void {
        display.clear();
        const unfinished = conversations.findIndex(({ ending }) => !ending);
        const blocks = conversations.slice(0, unfinished < 0 ? undefined : unfinished + 1).flatMap(blocksOf);
        for (; printed < blocks.length; printed++) print(`${blocks[printed]}\n`);
      }
      const { conversations, planned, tokens, usd } = await preview(job, {
        base,
        count: Number(count),
        onChange: showNew,
        onNotice: display.notice,
        onDownload: display.download,
      }).finally(() => display.clear());

      const range = ({ low, expected, high }: Range, show: (value: number) => string): string =>
        `about ${show(expected)} (${show(low)} to ${show(high)})`;
      const failed = conversations.filter(({ ending }) => ending?.failure).length;
      print(`Projected for ${counted(planned, 'conversation')}, from these ${conversations.length}, with a 95% range:`);
      print(`  tokens: ${range(tokens, formatCount)}`);
      print(`  cost:   ${usd ? range(usd, formatUsd) : 'add "prices" to the job to see it'}`);
      if (failed > 0) print(`${failed} of them failed, so the projection is low.`);
      process.exitCode = failed > 0 ? EXIT.failed : EXIT.done;
    });
}

function blocksOf({ promptId, script, turns, ending }: PreviewedConversation): string[] {
  // Indented, so that a message cannot pass for a label.
  const labelled = (label: string, text: string): string => `${label}\n${text.replace(/^(?=.)/gm, '    ')}`;
  return [
    labelled(`=== ${promptId}\nPersona:`, script.profile),
    labelled('User:', script.prompt),
    ...turns.map(({ role, content }) => labelled(role === 'user' ? 'User:' : 'Assistant:', content)),
    ...(ending ? [ending.failure ? `Failed: ${ending.failure.cause}` : `Ended: ${ending.endReason}`] : []),
  ];
}
