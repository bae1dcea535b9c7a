import { z } from 'zod';
import { InputError } from '../../errors.ts';
import { parseStrictly, simpleName } from '../../parse-strictly.ts';
import { languageCode, licenseId } from '../../storage/hub/card-metadata.ts';
import { judgeSchema } from './judge-settings.ts';
import { name, names, numeric, section, yesOrNo } from './values.ts';

export const ULTRACHAT =
  'hf://datasets/HuggingFaceH4/ultrachat_200k@8049631c405ae6576f93f445c6b8166f76f5505a/data/train_sft-*.parquet';
export const NEMOTRON =
  'hf://datasets/nvidia/Nemotron-Personas-USA@5b4cd35ab46490c1da1bd2b5a2324d6f871be180/data/train-00000-of-00011.parquet';

const positiveInteger = numeric(z.int().positive());
const price = numeric(z.number().nonnegative());
const longText = z.string().max(200_000);

const RESERVED_FIELDS = ['messages', 'model', 'stream', 'n', 'max_tokens', 'max_completion_tokens'];

const role = section({
  model: name.optional(),
  endpoint: simpleName.optional(),
  system: longText.optional(),
  temperature: numeric(z.number().min(0).max(2)).optional(),
  maxTokens: positiveInteger.optional(),
  body: z
    .record(z.string(), z.json())
    .refine((body) => !RESERVED_FIELDS.some((field) => field in body), {
      error: `Colloquy sets ${RESERVED_FIELDS.join(', ')} itself; use the role's "model" and "maxTokens"`,
    })
    .refine((body) => !('tools' in body || 'functions' in body), {
      error: 'tools do not go in "body", because nothing would answer their calls; use the job\'s "tools.source"',
    })
    .optional(),
});

const maxMessages = numeric(z.int().min(2).max(200)).default(20);

/** The keys of a conversation that is started by hand. */
export const conversationKeys = { model: name, maxMessages, roles: section({ assistant: role, persona: role }) };

const jobSchema = section({
  output: name,
  model: name,
  maxMessages,
  roles: section({ assistant: role, persona: role, judge: role, tool: role, rival: role.optional() }),
  prompts: section({
    source: name.default(ULTRACHAT),
    use: z.enum(['opening', 'brief', 'history']).default('opening'),
    column: name.optional(),
    template: longText.optional(),
    idColumn: name.optional(),
    keep: names.default([]),
    limit: positiveInteger.optional(),
    repeat: numeric(z.int().min(1).max(1000)).default(1),
    owned: yesOrNo.optional(),
  }),
  personas: section({
    source: name.default(NEMOTRON),
    column: name.optional(),
    match: names.default([]),
    minAge: numeric(z.int().nonnegative()).default(18),
    owned: yesOrNo.optional(),
  }),
  tools: section({
    source: name.optional(),
    column: name.optional(),
    mcp: simpleName.optional(),
    only: names.optional(),
    maxCalls: numeric(z.int().min(1).max(100)).default(8),
  }).optional(),
  judge: judgeSchema,
  target: positiveInteger.optional(),
  seed: numeric(z.int()).default(0),
  concurrency: z
    .union([z.literal('auto'), positiveInteger], { error: 'use "auto" or a whole number above 0' })
    .default('auto'),
  prices: z
    .record(
      z.string(),
      section({ input: price, cachedInput: price.optional(), cacheWriteInput: price.optional(), output: price }),
    )
    .default({}),
  budget: section({ usd: numeric(z.number().positive()).optional(), tokens: positiveInteger.optional() }),
  release: section({
    title: name.optional(),
    license: licenseId.default('openmdw-1.1'),
    licenseFile: name.optional(),
    language: names.pipe(z.array(languageCode)).optional(),
    tags: names.default([]),
    /** Prompt ids, or the path of a file of them. */
    exclude: z
      .union([z.array(z.union([z.string(), z.int().transform(String)])), name], {
        error: 'give a list of prompt ids, or the path of a file with one id per line',
      })
      .default([]),
    redact: yesOrNo.default(true),
    reasoning: yesOrNo.default(false),
  }),
  store: simpleName.optional(),
});

/** A job with its defaults filled in. */
export type Job = z.output<typeof jobSchema>;

/** A job as a user writes it. */
export type JobInput = Pick<Job, 'output' | 'model'> & {
  [Key in Exclude<keyof Job, 'judge'>]?: Key extends 'roles' | 'prompts' | 'personas' | 'tools' | 'release'
    ? Partial<Job[Key]>
    : Job[Key];
} & { judge?: boolean | { criteria?: Record<string, string>; minScore?: number | Record<string, number> } };

export type RoleName = keyof Job['roles'];
export type Role = Job['roles']['assistant'];

/** The roles that a job calls a model for. */
export function rolesOf({ roles, judge, tools }: Job): RoleName[] {
  const used = {
    assistant: true,
    persona: true,
    rival: roles.rival,
    judge: judge ?? roles.rival,
    tool: tools && !tools.mcp,
  };
  return (Object.keys(used) as RoleName[]).filter((roleName) => used[roleName]);
}

/** A role's settings. The rival inherits what it does not set from the assistant. */
export function roleOf({ roles }: { roles: Partial<Job['roles']> }, roleName: RoleName): Role {
  return roleName === 'rival' ? { ...roles.assistant, ...roles.rival } : (roles[roleName] ?? {});
}

export function modelOf(job: { model: string; roles: Partial<Job['roles']> }, roleName: RoleName): string {
  return roleOf(job, roleName).model ?? job.model;
}

export function parseJob(input: unknown): Job {
  const job = parseStrictly(jobSchema, input, 'job');
  const problem = conflictIn(job);
  if (problem) throw new InputError(problem);
  return job;
}

/** What is wrong with keys that are each valid alone. */
function conflictIn(job: Job): string | undefined {
  const { prompts, tools } = job;
  const unpriced = rolesOf(job)
    .map((roleName) => modelOf(job, roleName))
    .find((model) => !Object.hasOwn(job.prices, model));
  if (job.budget.usd !== undefined && unpriced !== undefined) {
    return `budget.usd needs a price for "${unpriced}". Add its input and output prices (USD per million tokens) under "prices", or use budget.tokens.`;
  }
  if (prompts.template && prompts.column) return 'Set prompts.template or prompts.column, not both.';
  if (prompts.template && prompts.use === 'history') {
    return 'prompts.template builds one text, and "prompts.use: history" needs a column of messages. Remove one of them.';
  }
  if (tools && [tools.source, tools.column, tools.mcp].filter(Boolean).length !== 1) {
    return 'Set exactly one of tools.source, tools.column and tools.mcp.';
  }
  if (tools?.mcp && !tools.only?.length) {
    return 'tools.mcp needs tools.only, the names of the tools that may run. Real tools can have real effects.';
  }
  return tools?.column && tools.only ? 'tools.only cannot be used with tools.column. Remove it.' : undefined;
}
