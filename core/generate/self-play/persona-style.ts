import seedrandom from 'seedrandom';
import { fillTemplate } from '../job/template.ts';
import type { ToolDefinition } from '../tools/definitions.ts';
import type { Instructions } from './instructions.ts';

/** Bytes compare better across scripts than characters do: a whole sentence in Chinese may have only 15 characters. */
const MIN_PASSAGE_BYTES = 40;
const MIN_PASSAGES = 3;
const MAX_QUOTED_LENGTH = 300;

/** A Markdown heading, or a table's header with the rule below it. */
const MARKUP_LINE = /^#{1,6} .*|^\|.*\r?\n\|[-:| ]+$/gm;
/** A line break alone is no end of a passage, because prose is often wrapped at a fixed width. */
const PASSAGE_BREAK = /(?<=[.!?؟।])\s|(?<=[。！？])|\n(?=[ \t]*(?:[\r\n|]|[-*+•] |\d+[.)] ))/;

/** The habits of one conversation's persona, one on each line. They follow from the seed alone. */
export function drawHabits({ habits }: Instructions, seed: string): string {
  const random = seedrandom.alea(`style:${seed}`);
  return habits
    .map((group) => group[Math.floor(random() * group.length)])
    .filter(Boolean)
    .join('\n');
}

/**
 * What the persona wants from a brief: an angle, together with one of the brief's passages or, if it has too few, a
 * circumstance. The copies of one brief take the pairs in turn, so no pair is used twice before all have been used.
 */
export function chooseAngle(instructions: Instructions, brief: string, seed: string, copy: number): string {
  const { angles, circumstances, focus } = instructions;
  const passages = passagesOf(brief);
  const isDocument = passages.length >= MIN_PASSAGES;
  const subjects = isDocument ? passages : circumstances;
  const random = seedrandom.alea(`angle:${seed}`);
  const pick = (list: string[], steps: number) =>
    list[(Math.floor(random() * list.length) + steps) % list.length] ?? '';
  // Both lists advance with each copy. Whenever they are back at the start together, one of them skips a place.
  const skips = Math.floor(copy / leastCommonMultiple(angles.length, subjects.length));
  const angle = pick(angles, copy);
  const subject = pick(subjects, copy + skips);
  return `${isDocument ? fillTemplate(focus, new Map([['passage', shorten(subject)]])) : subject}\n${angle}`;
}

/** A brief's distinct sentences, list items and table rows, without those too short to ask about. */
function passagesOf(brief: string): string[] {
  const passages = brief
    .replace(MARKUP_LINE, '')
    .split(PASSAGE_BREAK)
    .map((passage) => passage.trim().replace(/\s{2,}|\n/g, ' '))
    .filter((passage) => Buffer.byteLength(passage) >= MIN_PASSAGE_BYTES);
  return [...new Set(passages)];
}

function leastCommonMultiple(a: number, b: number): number {
  let multiple = a;
  while (multiple % b > 0) multiple += a;
  return multiple;
}

function shorten(text: string): string {
  return text.slice(0, MAX_QUOTED_LENGTH).toWellFormed();
}

/** Tells the persona what the assistant can do, so that its goal needs the tools. */
export function toolGoal(instructions: Instructions, tools: readonly ToolDefinition[]): string {
  const abilities = tools.map(({ function: { name, description = name } }) => shorten(description).replace(/\.$/, ''));
  return fillTemplate(instructions.toolGoal, new Map([['tools', abilities.join('; ')]]));
}
