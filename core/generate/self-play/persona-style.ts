import seedrandom from 'seedrandom';
import { fillTemplate } from '../job/template.ts';
import type { ToolDefinition } from '../tools/definitions.ts';
import type { Instructions } from './instructions.ts';

const MIN_PASSAGE_LENGTH = 40;
const MAX_PASSAGE_LENGTH = 300;

/** The habits of one conversation's persona. They follow from the seed alone. */
export function drawHabits({ habits }: Instructions, seed: string): string {
  const random = seedrandom.alea(`style:${seed}`);
  return habits
    .map((group) => group[Math.floor(random() * group.length)])
    .filter(Boolean)
    .join(' ');
}

/**
 * What the persona wants from a brief. The copies of one brief go through the angles and through the brief's passages
 * in turn, not at random, so that no two ask the same until every pair of angle and passage has been used.
 */
export function chooseAngle({ angles, focus }: Instructions, brief: string, seed: string, copy: number): string {
  const passages = brief
    .split(/\n+|(?<=[.!?])\s+|(?<=[。！？])/)
    .filter((passage) => passage.length >= MIN_PASSAGE_LENGTH && !passage.startsWith('#'));
  const start = Math.floor(seedrandom.alea(`angle:${seed}`)() * 1e6);
  const angle = angles[(start + copy) % angles.length] ?? '';
  if (passages.length < 3) return angle;
  // With a common factor, the two cycles would otherwise meet again before all pairs were used.
  const shift = passages.length % angles.length === 0 ? Math.floor(copy / passages.length) : 0;
  const passage = passages[(start + copy + shift) % passages.length]?.slice(0, MAX_PASSAGE_LENGTH).toWellFormed() ?? '';
  return `${fillTemplate(focus, new Map([['passage', passage]]))}\n${angle}`;
}

/** Tells the persona what the assistant can do, so that its goal needs the tools. */
export function toolGoal(instructions: Instructions, tools: readonly ToolDefinition[]): string {
  const abilities = tools.map(({ function: { name, description = name } }) =>
    description.slice(0, MAX_PASSAGE_LENGTH).toWellFormed().replace(/\.$/, ''),
  );
  return fillTemplate(instructions.toolGoal, new Map([['tools', abilities.join('; ')]]));
}
