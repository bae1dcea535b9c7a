import { anyOf } from './prose.ts';

/** A stretch of text that is one unit over and over. */
interface Repetition {
  unit: string;
  start: number;
  length: number;
}

/** A shorter repetition is never a loop. */
const MIN_LOOP_LENGTH = 300;
const MAX_UNIT_LENGTH = 2000;
/** The unit is found by looking for an earlier copy of this many characters. */
const SAMPLE_LENGTH = 24;
/** A finished reply is sampled this far apart, so that a sample falls well inside the shortest loop. */
const STEP = 200;
const MAX_TRAILING_WHITESPACE = 1000;

const ASKS_TO_REPEAT = anyOf(
  String.raw`\brepeat|\brepetiti|over and over|\bidentical|placeholder|\bfiller|(?:hundred|thousand|ty|dozen) (?:times|rows|lines|copies)`,
  'repit[ae]|repet[ie]|répét|wiederhol|ripet|повтор|重复|重複|繰り返|반복|[十百千][遍次回行]',
);
const COUNTING_WORD =
  /^\s?(?:\p{L}+ )??(?:(?:x|times|rows|lines|copies|entries|items|veces|vezes|fois|mal|volte|keer|razy|kez|kali)\b|[×遍次回行번]|раз|lần|ครั้ง|مرة|बार)/iu;
const ASKS_FOR_SONG = anyOf(
  String.raw`lyric|\bsongs?\b|chorus|\bchant|mantra|canci[oó]n|chanson|\blied|canzone|песн|歌|노래`,
);

/**
 * Whether a reply that is still growing, or was cut off, ends in a loop. A larger token cap would only buy more of it.
 * It looks no further back than the repetition goes, so it can be called often.
 */
export function isLooping(text: string, transcript: readonly string[]): boolean {
  if (text.length >= MAX_TRAILING_WHITESPACE && text.slice(-MAX_TRAILING_WHITESPACE).trim() === '') return true;
  const repetition = repetitionAt(text, text.length);
  return repetition !== undefined && isExcessive(repetition, text, transcript);
}

/** Whether a finished reply has a loop anywhere in it. */
export function containsLoop(reply: string, transcript: readonly string[]): boolean {
  if (reply.length < MIN_LOOP_LENGTH) return false;
  // A list that gives one item for ever is a loop, although its numbers go up.
  const text = reply.replace(/\n\d+[.)] /g, '\n');
  for (let end = text.length; end > SAMPLE_LENGTH; end -= STEP) {
    const repetition = repetitionAt(text, end);
    if (!repetition) continue;
    if (isExcessive(repetition, text, transcript)) return true;
    end = repetition.start + STEP;
  }
  return false;
}

/** The repetition that covers the text just before `end`, if there is a long one. */
function repetitionAt(text: string, end: number): Repetition | undefined {
  if (text.length < MIN_LOOP_LENGTH) return undefined;
  const window = text.slice(Math.max(0, end - MAX_UNIT_LENGTH - SAMPLE_LENGTH), end);
  const sample = window.slice(-SAMPLE_LENGTH);
  const sampleAt = window.length - SAMPLE_LENGTH;
  // The sample may occur more than once within the unit, so the nearest few copies are each tried.
  for (let copy = sampleAt, tries = 0; copy > 0 && tries < 8; tries++) {
    copy = window.lastIndexOf(sample, copy - 1);
    if (copy < 0) break;
    const period = sampleAt - copy;
    let start = end - period;
    while (start > 0 && text.charCodeAt(start - 1) === text.charCodeAt(start - 1 + period)) start--;
    let stop = end;
    while (stop < text.length && text.charCodeAt(stop) === text.charCodeAt(stop - period)) stop++;
    const length = stop - start;
    if (length >= Math.max(MIN_LOOP_LENGTH, 3 * period))
      return { unit: text.slice(start, start + period), start, length };
  }
  return undefined;
}

/** Whether a repetition is longer than its kind of text needs, and longer than the conversation asked for. */
function isExcessive({ unit, start, length }: Repetition, text: string, transcript: readonly string[]): boolean {
  const copies = length / unit.length;
  if (copies < (unit.length >= 60 ? 8 : 20)) return false;
  const hasWords = /[\p{L}\p{Extended_Pictographic}]/u.test(unit);
  const before = text.slice(0, start + unit.length);
  const isTableOrCode =
    /[|\t]|[<{};=]|,\S/.test(unit) ||
    before.split('```').length % 2 === 0 ||
    /\|[^\n]{0,200}$/.test(before.slice(-201));
  if (isTableOrCode ? copies <= 120 || (!hasWords && length <= 8000) : !hasWords && length <= 1000) return false;

  // The request is the last message, or the one that it follows up, or the opening.
  const requests = [transcript[0] ?? '', ...transcript.slice(-3)];
  const counts = requests.flatMap((request) =>
    countsIn(request, isTableOrCode || request.includes(unit.trim().slice(0, 8))),
  );
  if (counts.some((count) => copies <= count * 1.25)) return false;
  if (copies <= 1250 && requests.some((request) => ASKS_TO_REPEAT.test(request))) return false;
  if (copies <= 150 && requests.some((request) => ASKS_FOR_SONG.test(request))) return false;
  // Text that the user sent may be given back, as it is when they ask for a correction.
  const stretch = text.slice(start, start + Math.ceil(length / 2));
  return !transcript.some((message) => message.includes(stretch));
}

/** The numbers in a request that may say how often to write something. Unless `isLikely`, a counting word must follow. */
function countsIn(request: string, isLikely: boolean): number[] {
  const text = request.replace(/(?<=\d)[,.](?=\d{3})/g, '');
  const numbers = [...text.matchAll(/\d+/g)].filter(({ index, 0: digits }) => {
    const end = index + digits.length;
    return isLikely || /[x×]/.test(text[index - 1] ?? '') || COUNTING_WORD.test(text.slice(end, end + 30));
  });
  // Years, prices and ids are large numbers too, so above a thousand only a round number is taken for a count.
  return numbers.map(Number).filter((count) => count <= 1000 || (count <= 10_000 && count % 500 === 0));
}
