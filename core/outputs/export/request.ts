import { z } from 'zod';
import { numeric } from '../../generate/job/values.ts';
import { parseStrictly } from '../../parse-strictly.ts';
import { FORMAT_NAMES } from './formats.ts';
import { MESSAGE_KEYS } from './message-lists.ts';

/** Three shares of 33.3% count as adding up. */
const SHARE_SUM_TOLERANCE = 0.0011;
const MIX_EXAMPLE = 'as in support=70%,wildchat=30%';

/** The number that 0.05, "0.05" or "5%" stands for. Anything else gives NaN. */
function shareOf(value: number | string): number {
  if (typeof value === 'number') return value;
  const typed = value.trim();
  return typed.endsWith('%') ? Number(typed.slice(0, -1) || 'x') / 100 : Number(typed || 'x');
}

const share = z.union([z.number(), z.string()]);
const oneOrMore = z.union([z.string().transform((one) => [one]), z.array(z.string())]);

const holdout = share
  .refine((value) => shareOf(value) >= 0 && shareOf(value) < 1, 'give a share between 0 and 1, such as 0.05 or 5%')
  .transform(shareOf);

/** Each name's share of the rows. The shares add up to 1. */
export type Mix = Map<string, number>;

/** Splits "a=70%,b=30%" into names and shares. A name may itself hold "=", as a partitioned folder's does. */
function mixEntries(lists: string[]): [string, string][] {
  const entries = lists.flatMap((list) => list.split(',')).filter((entry) => entry.trim() !== '');
  return entries.map((entry) => {
    const at = entry.includes('=') ? entry.lastIndexOf('=') : entry.length;
    return [entry.slice(0, at).trim(), entry.slice(at + 1)];
  });
}

const mix = z.union([oneOrMore, z.record(z.string(), share)]).transform((given, context): Mix => {
  const refuse = (message: string): never => {
    context.addIssue({ code: 'custom', input: given, message });
    return z.NEVER;
  };
  const shares: Mix = new Map();
  for (const [name, typed] of Array.isArray(given) ? mixEntries(given) : Object.entries(given)) {
    const value = shareOf(typed);
    if (!(value > 0 && value <= 1)) return refuse(`give "${name}" a share above 0 and up to 100%, ${MIX_EXAMPLE}`);
    if (shares.has(name)) return refuse(`"${name}" is listed twice`);
    shares.set(name, value);
  }
  const sum = shares.values().reduce((total, value) => total + value, 0);
  if (Math.abs(sum - 1) > SHARE_SUM_TOLERANCE) {
    return refuse(`the shares add up to ${Number((100 * sum).toFixed(2))}%. Make them add up to 100%, ${MIX_EXAMPLE}`);
  }
  return new Map(shares.entries().map(([name, value]) => [name, value / sum]));
});

const reasoning = z
  .string()
  .regex(/^[a-z]\w{0,63}$/i, 'give "think", or the name of a key, such as reasoning_content or thinking')
  .refine((key) => !MESSAGE_KEYS.includes(key.toLowerCase()), 'a message has that key already. Try reasoning_content');

const requestSchema = z
  .strictObject({
    folders: z.array(z.string()).min(1),
    format: z.enum(FORMAT_NAMES),
    out: z.string(),
    where: oneOrMore.default([]),
    commercial: z.boolean().default(false),
    split: z.string().min(1).optional(),
    holdout: holdout.default(0),
    seed: numeric(z.int('give a whole number')).default(0),
    mix: mix.optional(),
    rows: numeric(z.int('give a whole number above 0').positive('give a whole number above 0')).optional(),
    decontaminate: oneOrMore.default([]),
    system: z.string().min(1).optional(),
    reasoning: reasoning.optional(),
    signal: z.instanceof(AbortSignal).optional(),
  })
  .refine(({ format, reasoning: key }) => key === undefined || format === 'sft' || format === 'dpo', {
    path: ['reasoning'],
    error: 'this is for the sft and dpo formats. The debug format always has the reasoning, and unified never has',
  })
  .refine(({ format, system }) => system === undefined || format !== 'debug', {
    path: ['system'],
    error: 'the debug format shows conversations as they are. Remove this option',
  });

/** What to export. Every option also takes the text that its command-line flag takes, such as `'5%'`. */
export interface ExportRequest {
  /** Generated folders, combined folders, and chat files of your own. */
  folders: string[];
  format: (typeof FORMAT_NAMES)[number];
  /** The file to write. Its extension chooses JSON Lines, Parquet or Arrow. */
  out: string;
  /** SQL conditions that a row must all meet. */
  where?: string | string[];
  /** Keeps only rows whose terms are known to allow commercial use. */
  commercial?: boolean;
  /** The split to take from combined sources. The default is `train`, and every split for `debug`. */
  split?: string;
  /** The share of prompts that go to a second file. @default 0 */
  holdout?: number | string;
  /** Decides the holdout, the rows that are drawn, and their order. @default 0 */
  seed?: number | string;
  /** The share of each folder, source or file. @example { support: '70%', wildchat: 0.3 } */
  mix?: string | string[] | Record<string, number | string>;
  /** How many rows to draw, including those that are then held out. */
  rows?: number | string;
  /** Files of evaluation prompts. Rows that overlap one of them are left out. */
  decontaminate?: string | string[];
  /** `none` to drop system prompts, or a text file with the system prompt that every row gets instead. */
  system?: string;
  /** The key to write the assistant's reasoning under, or `think` to put it inline in think tags. */
  reasoning?: string;
  signal?: AbortSignal;
}

/** A request that has been checked, with its defaults filled in. */
export type ExportOptions = z.output<typeof requestSchema>;

export function parseRequest(request: ExportRequest): ExportOptions {
  return parseStrictly(requestSchema, request, 'export');
}
