import { z } from 'zod';
import { InputError } from '../../errors.ts';
import { parseStrictly, simpleName } from '../../parse-strictly.ts';

export const ULTRACHAT =
  'hf://datasets/HuggingFaceH4/ultrachat_200k@8049631c405ae6576f93f445c6b8166f76f5505a/data/train_sft-*.parquet';
export const NEMOTRON =
  'hf://datasets/nvidia/Nemotron-Personas-USA@5b4cd35ab46490c1da1bd2b5a2324d6f871be180/data/train-00000-of-00011.parquet';

const name = z.string().trim().min(1);
const price = z.number().nonnegative();

/** A section that may be left out, or left empty as YAML allows. */
function section<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.preprocess((value) => value ?? {}, z.strictObject(shape));
}

const RESERVED_FIELDS = ['messages', 'model', 'stream', 'n', 'max_tokens', 'max_completion_tokens'];

const role = section({
  model: name.optional(),
  endpoint: simpleName.optional(),
  system: z.string().max(200_000).optional(),
  temperature: z.number().min(0).max(2).optional(),
  maxTokens: z.int().positive().optional(),
  body: z
    .record(z.string(), z.json())
    .refine((body) => !RESERVED_FIELDS.some((field) => field in body), {
      error: `Colloquy sets ${RESERVED_FIELDS.join(', ')} itself; use the role's "model" and "maxTokens"`,
    })
    .optional(),
});

/** The keys that shape one conversation. */
export const conversationKeys = {
  model: name,
  maxMessages: z.int().min(2).max(200).default(20),
  roles: section({ assistant: role, persona: role }),
};

const jobSchema = z.strictObject({
  output: name,
  ...conversationKeys,
  prompts: section({
    source: name.default(ULTRACHAT),
    column: name.optional(),
    idColumn: name.optional(),
    limit: z.int().positive().optional(),
    repeat: z.int().min(1).max(1000).default(1),
  }),
  personas: section({ source: name.default(NEMOTRON), minAge: z.int().nonnegative().default(18) }),
  seed: z.int().default(0),
  concurrency: z
    .union([z.literal('auto'), z.int().positive()], { error: 'use "auto" or a whole number above 0' })
    .default('auto'),
  prices: z.preprocess(
    (value) => value ?? {},
    z.record(
      z.string(),
      z.strictObject({ input: price, cachedInput: price.optional(), cacheWriteInput: price.optional(), output: price }),
    ),
  ),
  budget: section({ usd: z.number().positive().optional(), tokens: z.int().positive().optional() }),
  release: section({
    title: name.optional(),
    license: name.default('openmdw-1.1'),
    licenseFile: name.optional(),
    language: z.union([name.transform((code) => [code]), z.array(name)]).optional(),
    tags: z.array(name).default([]),
    exclude: z.array(z.union([z.string(), z.int().transform(String)])).default([]),
    redact: z.boolean().default(true),
  }),
  store: simpleName.optional(),
});

/** A job as a user writes it. */
export type JobInput = Pick<Job, 'output' | 'model'> & {
  [Key in keyof Job]?: Key extends 'roles' | 'prompts' | 'personas' | 'release' ? Partial<Job[Key]> : Job[Key];
};
/** A job with its defaults filled in. */
export type Job = z.output<typeof jobSchema>;
export type RoleName = keyof Job['roles'];

export const ROLE_NAMES = ['assistant', 'persona'] as const;

export function modelOf(job: Pick<Job, 'model' | 'roles'>, roleName: RoleName): string {
  return job.roles[roleName].model ?? job.model;
}

export function parseJob(input: unknown): Job {
  const job = parseStrictly(jobSchema, input, 'job');
  const unpriced = ROLE_NAMES.map((roleName) => modelOf(job, roleName)).find(
    (model) => !Object.hasOwn(job.prices, model),
  );
  if (job.budget.usd !== undefined && unpriced !== undefined) {
    throw new InputError(
      `budget.usd needs a price for "${unpriced}". Add its input and output prices (USD a million tokens) under "prices", or use budget.tokens.`,
    );
  }
  return job;
}
