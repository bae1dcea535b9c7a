import type { Command } from 'commander';

export function generateCommand(program: Command): void {
  program
    .command('generate')
    .description('run a job to its release; run again, it continues')
    .argument('<job>', 'a YAML or JSON job file')
    .option('--redo <file>', 'make the listed prompts afresh: one prompt_id per line')
    .option('-y, --yes', 'start a large job that has no budget without asking', false)
    .addHelpText('after', '\nExample:\n  colloquy generate job.yaml')
    .action(async (path: string, { redo, yes }: { redo?: string; yes: boolean }) => {
      const { readJobFile } = await import('../../core/generate/job/job-file.ts');
      const { job, base } = await readJobFile(path);
      const [{ generate }, { announcePlan }, { watchedRun }] = await Promise.all([
        import('../generate.ts'),
        import('../announce-plan.ts'),
        import('../watched-run.ts'),
      ]);
      await watchedRun((watchers) =>
        generate(job, {
          ...watchers,
          base,
          redo,
          onPlan: (plan) => announcePlan(plan, { yes, say: watchers.onNotice }),
        }),
      );
    });
}
