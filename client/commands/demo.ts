import { resolve } from 'node:path';
import type { Command } from 'commander';
import { packagePath } from '../../core/package.ts';
import { OutputFolder } from '../../core/storage/folder/output-folder.ts';
import { print } from '../terminal.ts';

export function demoCommand(program: Command): void {
  program
    .command('demo')
    .description('run a small job on the example prompts and personas')
    .option('--model <name>', 'call this model at OPENAI_BASE_URL, instead of the built-in simulator')
    .option('--out <folder>', 'the output folder (default: runs/demo, or runs/demo-MODEL)')
    .addHelpText('after', '\nExample:\n  colloquy demo --model glm-5.3')
    .action(async ({ model, out }: { model?: string; out?: string }) => {
      const [{ generate }, { watchedRun }, { startSimulator }, { readRun }] = await Promise.all([
        import('../generate.ts'),
        import('../watched-run.ts'),
        import('../../core/model/simulator/simulator.ts'),
        import('../../core/generate/run/run-record.ts'),
      ]);
      const job = {
        // A folder holds one dataset, so each model has its own.
        output: out ?? (model ? `runs/demo-${model.replace(/[^\w.-]+/g, '-')}` : 'runs/demo'),
        model: model ?? 'simulator',
        prompts: { source: packagePath('examples', 'prompts.jsonl') },
        personas: { source: packagePath('examples', 'personas.jsonl') },
        release: { title: 'Colloquy demo', language: ['en'] },
      };
      const folder = new OutputFolder(resolve(job.output));
      const earlierRun = await readRun(folder);
      // A real endpoint may have no support for tools, and a folder that began without them cannot gain them.
      const hasTools = !model && (!earlierRun || earlierRun.job.tools !== undefined);
      const tools = hasTools ? { source: packagePath('examples', 'demo-tools.yaml') } : undefined;
      const simulator = model ? undefined : await startSimulator({ latencyMs: 30, replyBytes: 900, maxMessages: 5 });
      const result = await watchedRun((watchers) => {
        if (!simulator) return generate(job, watchers);
        watchers.onNotice(
          'No --model, so a built-in simulator stands in: its text is filler, and nothing is paid for.',
        );
        // An endpoint and a server of its own, so that the simulator can never answer a real job's turns.
        const role = { endpoint: 'simulator' };
        const env = { COLLOQUY_ENDPOINT_SIMULATOR_URL: simulator.url };
        return generate(
          { ...job, tools, roles: { assistant: role, persona: role, ...(tools && { tool: role }) } },
          { ...watchers, env, builtInServer: true },
        );
      }).finally(() => simulator?.close());
      if (tools) await printToolCall(folder);
      const command = process.env.npm_lifecycle_event === 'start' ? 'npx colloquy' : 'colloquy';
      if (result.uiUrl) print(`Web UI: ${result.uiUrl} during the run. To open it again: ${command} ui ${job.output}`);
    });
}

async function printToolCall(folder: OutputFolder): Promise<void> {
  const [{ openLedger }, { Database }] = await Promise.all([
    import('../../core/generate/ledger/ledger-tables.ts'),
    import('../../core/storage/tables/database.ts'),
  ]);
  const [shown] = await Database.with({}, async (db) =>
    db.all<{ name: string; arguments: string; result: string }>(
      `SELECT turns[1].toolCalls[1].name AS name, turns[1].toolCalls[1].arguments AS arguments, turns[2].content AS result
       FROM ${(await openLedger(db, folder)).lines} WHERE turns[2].role = 'tool' LIMIT 1`,
    ),
  );
  if (shown) print(`One of the assistant's tool calls:\n  ${shown.name}(${shown.arguments})\n  → ${shown.result}`);
}
