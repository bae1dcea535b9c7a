import { statfs } from 'node:fs/promises';
import { dirname } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { InputError } from '../core/errors.ts';
import { counted, formatBytes } from '../core/format.ts';
import { hasBudget } from '../core/generate/run/budget-gate.ts';
import type { Plan } from './generate.ts';
import { KEPT_HISTORIES } from './retention.ts';

const ASK_ABOVE = 1000;
// For a conversation of about 7 KB: its ledger line, plan and release, and its history in the dev server's database.
const FOLDER_BYTES = 25_000;
const HISTORY_BYTES = 100_000;

/** What a job will do, where its calls will go, and what in its inputs is left out. */
export function planLines({ job, planned, personas, destinations, leftOut, notes }: Plan): string[] {
  const size = `${counted(planned, 'conversation')} of up to ${job.maxMessages} messages`;
  const aim = job.target ? `${counted(job.target, 'row')} from up to ${size}` : size;
  const byPlace = Map.groupBy(destinations, ({ model, hosts }) => `${model} at ${hosts.join(', ')}`);
  const omissions = [
    leftOut.blankPrompts > 0 && counted(leftOut.blankPrompts, 'blank prompt'),
    leftOut.repeatedPrompts > 0 && counted(leftOut.repeatedPrompts, 'repeated prompt'),
    leftOut.youngPersonas > 0 && `${counted(leftOut.youngPersonas, 'persona')} under ${job.personas.minAge}`,
  ].filter(Boolean);
  return [
    `Plan: ${aim}, with ${counted(personas.count, 'persona')}.`,
    ...[...byPlace].map(([place, sharing]) => `  ${sharing.map(({ role }) => role).join(', ')}: ${place}`),
    ...(omissions.length > 0 ? [`Left out: ${omissions.join(', ')}.`] : []),
    ...notes,
  ];
}

/** Says what is about to run, and asks first if it is large, new and has no budget. */
export async function announcePlan(
  plan: Plan & { folder: string; isFirstRun: boolean },
  options: { yes: boolean; say: (line: string) => void },
): Promise<void> {
  const { job, isFirstRun } = plan;
  const { say } = options;
  const planned = job.target ?? plan.planned;
  for (const line of planLines(plan)) say(line);
  if (!isFirstRun) return;

  const [needed, free] = [
    planned * FOLDER_BYTES + Math.min(planned, 3 * KEPT_HISTORIES) * HISTORY_BYTES,
    await freeBytes(plan.folder),
  ];
  if (free < needed)
    say(
      `Warning: this job may need ${formatBytes(needed)} of disk, and ${formatBytes(free)} is free. It will wait if the disk fills.`,
    );

  if (options.yes || hasBudget(job) || planned <= ASK_ABOVE || !process.stdin.isTTY || !process.stderr.isTTY) return;
  say(
    `That is at least ${counted(2 * planned, 'paid call')}, and the job has no budget. "colloquy preview" projects the cost.`,
  );
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal
    .question('Start? [y/N] ')
    .catch(() => '')
    .finally(() => terminal.close());
  if (!/^y(es)?$/i.test(answer.trim())) throw new InputError('Not started. Set a "budget" in the job, or pass --yes.');
}

async function freeBytes(path: string): Promise<number> {
  return statfs(path).then(
    ({ bavail, bsize }) => bavail * bsize,
    () => freeBytes(dirname(path)),
  );
}
