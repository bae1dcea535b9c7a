import type { Command } from 'commander';
import { formatCount, formatDuration } from '../../core/format.ts';
import { progressLine, summaryText } from '../run-text.ts';
import { status, type Status } from '../status.ts';
import { print } from '../terminal.ts';

export function statusCommand(program: Command): void {
  program
    .command('status')
    .description("show a run's progress, and why it waits if it does")
    .argument('<out>', 'the output folder')
    .option('--json', 'print one JSON object')
    .addHelpText('after', '\nExample:\n  colloquy status runs/support --json')
    .action(async (out: string, { json }: { json?: boolean }) => {
      const found = await status(out);
      print(json ? JSON.stringify(found) : describe(found, out));
    });
}

function describe({ kind, state, progress, summary, workflowId }: Status, out: string): string {
  if (summary) return summaryText(summary, out);
  if (kind === 'combine')
    return state === 'released' ? 'Released: see release/README.md for its sources.' : 'No release yet.';
  if (progress && state !== 'idle')
    return `${state}: ${progressLine(progress)}\n${formatCount(progress.open)} open, in workflow ${workflowId}`;
  const lastSeen = progress
    ? `It had done ${formatCount(progress.done)} of ${formatCount(progress.planned)}, ${formatDuration((Date.now() - progress.at) / 1000)} ago.`
    : 'It is planning, or was interrupted before it began.';
  return `idle: no process is reporting on this run. ${lastSeen}\n"colloquy generate" continues it; "colloquy stop" releases what is done.`;
}
