import { mkdir, rm } from 'node:fs/promises';
import { Command } from 'commander';
import { positive } from '../../bench/generate/arguments.ts';
import { note, print } from '../../client/terminal.ts';
import { counted, formatCount } from '../../core/format.ts';
import { packagePath } from '../../core/package.ts';
import { drawKills, type KillOutcome, runChaos } from './chaos.ts';

const options = new Command('npm run chaos --')
  .option('--conversations <count>', 'the size of the job', positive, 5000)
  .option('--kills <count>', 'the last two are during the release', positive, 30)
  .option('--seed <number>', 'draws the personas, the victims and their order', positive, 1)
  .option('--slots <count>', "the endpoint's capacity, which must be within the machine's", positive, 24)
  .option('--latency <ms>', "the endpoint's median", positive, 700)
  .option('--tools <percent>', 'the share of conversations that call a tool on an MCP server', positive, 30)
  .parse()
  .opts<Record<'conversations' | 'kills' | 'seed' | 'slots' | 'latency' | 'tools', number>>();

const folder = packagePath('.cache', 'chaos', `seed-${options.seed}`);
await rm(folder, { recursive: true, force: true });
await mkdir(folder, { recursive: true });
note(`The job and its log are in ${folder}`);

function onKill({ victim, during, conversationsDone, inFlight, recoverySeconds }: KillOutcome): void {
  const recovery = recoverySeconds === undefined ? '' : `, full rate after ${recoverySeconds.toFixed(0)} s`;
  note(`At ${formatCount(conversationsDone)}: killed ${victim} during ${during}, ${inFlight} in flight${recovery}`);
}

const kills = drawKills(options.kills, options.seed);
const { outcomes, books, toolCalls } = await runChaos({
  ...options,
  folder,
  kills,
  latencyMs: options.latency,
  toolShare: options.tools / 100,
  onKill,
});
const total = (key: 'inFlight' | 'inTransit') => formatCount(outcomes.reduce((sum, outcome) => sum + outcome[key], 0));
const recoveries = outcomes.flatMap(({ recoverySeconds }) => recoverySeconds ?? []);
print(`${counted(options.conversations, 'prompt')} released once each, through ${counted(outcomes.length, 'kill')}.`);
print(
  `${counted(books.repeated, 'call')} repeated; at the kills ${total('inFlight')} were open and ${total('inTransit')} just answered.`,
);
print(
  `${counted(books.streamed, 'call')} streamed. ${counted(toolCalls.recorded, 'tool call')} recorded, and ${formatCount(toolCalls.repeated)} repeated, each with its first id and each cut off by a kill.`,
);
print(
  `Full rate returned within ${Math.max(0, ...recoveries).toFixed(0)} s, measured after ${counted(recoveries.length, 'kill')}.`,
);
