import type { Command } from 'commander';

export function stopCommand(program: Command): void {
  program
    .command('stop')
    .description("let a run's open conversations end, and release what is done")
    .argument('<out>', 'the output folder')
    .option('--now', 'save open conversations as they are; the next run goes on from their turns')
    .addHelpText('after', '\nExample:\n  colloquy stop runs/support --now')
    .action(async (out: string, { now }: { now?: boolean }) => {
      const [{ stop }, { watchedRun }] = await Promise.all([import('../stop.ts'), import('../watched-run.ts')]);
      await watchedRun((watchers) => stop(out, { ...watchers, now }));
    });
}
