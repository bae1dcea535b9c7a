import type { Command } from 'commander';
import { packagePath } from '../../core/package.ts';
import { print } from '../terminal.ts';

export function demoCommand(program: Command): void {
  program
    .command('demo')
    .description('run a small job on the example prompts and personas')
    .option('--model <name>', 'call this model at OPENAI_BASE_URL, instead of the built-in simulator')
    .option('--out <folder>', 'the output folder (default: runs/demo, or runs/demo-MODEL)')
    .addHelpText('after', '\nExample:\n  colloquy demo --model glm-5.3')
    .action(async ({ model, out }: { model?: string; out?: string }) => {
      const [{ generate }, { watchedRun }, { startSimulator }] = await Promise.all([
        import('../generate.ts'),
        import('../watched-run.ts'),
        import('../../core/model/simulator/simulator.ts'),
      ]);
      const job = {
        // A folder holds one dataset, so each model has its own.
        output: out ?? (model ? `runs/demo-${model.replace(/[^\w.-]+/g, '-')}` : 'runs/demo'),
        model: model ?? 'simulator',
        prompts: { source: packagePath('examples', 'prompts.jsonl') },
        personas: { source: packagePath('examples', 'personas.jsonl') },
        release: { title: 'Colloquy demo', language: ['en'] },
      };
      const simulator = model ? undefined : await startSimulator({ latencyMs: 100, replyBytes: 900 });
      const result = await watchedRun((watchers) => {
        if (!simulator) return generate(job, watchers);
        watchers.onNotice(
          'No --model, so a built-in simulator stands in: its text is filler, and nothing is paid for.',
        );
        // An endpoint and a server of its own, so that the simulator can never answer a real job's turns.
        const role = { endpoint: 'simulator' };
        const env = { COLLOQUY_ENDPOINT_SIMULATOR_URL: simulator.url };
        return generate(
          { ...job, roles: { assistant: role, persona: role } },
          { ...watchers, env, builtInServer: true },
        );
      }).finally(() => simulator?.close());
      const command = process.env.npm_lifecycle_event === 'start' ? 'npx colloquy' : 'colloquy';
      if (result.uiUrl) print(`Web UI: ${result.uiUrl} during the run. To open it again: ${command} ui ${job.output}`);
    });
}
