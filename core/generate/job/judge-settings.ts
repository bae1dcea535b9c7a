import { z } from 'zod';
import { name, numeric, section, yesOrNo } from './values.ts';

export const DEFAULT_CRITERIA = {
  helpful: 'The assistant gives the user what they asked for, completely and without padding or needless refusal.',
  correct: 'Everything that the assistant states is true, and it does not invent facts, sources or actions.',
  in_role: 'The user stays a user: they keep to their own goal and their own language, and never act as the assistant.',
};
const DEFAULT_MIN_SCORE = 4;
const MAX_CRITERIA = 20;

/** The criteria by which two replies are compared. `in_role` is about the user, who is the same for both. */
export function comparisonCriteria({ in_role: _, ...criteria }: Record<string, string>): Record<string, string> {
  return criteria;
}

/** A criterion becomes a column for `--where`, so its name must work in SQL without quotes. */
const criterionName = z.string().regex(/^[a-z][a-z0-9_]{0,39}$/i, 'use a letter, then letters, digits and "_"');
const SCORE_RANGE = 'a score is from 1 to 5';
const score = numeric(z.number().min(1, SCORE_RANGE).max(5, SCORE_RANGE));

export interface JudgeSettings {
  /** Each criterion's description, by name. A description may use `{{column}}`. */
  criteria: Record<string, string>;
  /** The lowest score that passes, for every criterion. */
  minScore: Record<string, number>;
}

const settings = section({
  criteria: z
    .record(criterionName, name.max(200_000))
    .refine((all) => Object.keys(all).length > 0 && Object.keys(all).length <= MAX_CRITERIA, {
      error: `give from 1 to ${MAX_CRITERIA} criteria`,
    })
    .default(DEFAULT_CRITERIA),
  minScore: z
    .union([score, z.record(z.string(), score)], { error: `give a score, or one per criterion; ${SCORE_RANGE}` })
    .default(DEFAULT_MIN_SCORE),
}).transform(({ criteria, minScore }, context): JudgeSettings => {
  const isOneForAll = typeof minScore === 'number';
  for (const key of isOneForAll ? [] : Object.keys(minScore)) {
    if (Object.hasOwn(criteria, key)) continue;
    const message = `there is no such criterion. The criteria are: ${Object.keys(criteria).join(', ')}`;
    context.addIssue({ code: 'custom', path: ['minScore', key], input: key, message });
  }
  const floorOf = (key: string): number =>
    isOneForAll ? minScore : (new Map(Object.entries(minScore)).get(key) ?? DEFAULT_MIN_SCORE);
  return { criteria, minScore: Object.fromEntries(Object.keys(criteria).map((key) => [key, floorOf(key)])) };
});

/** The job's `judge` key: true, false or a section. */
export const judgeSchema = z
  .preprocess((value) => {
    const { success, data } = yesOrNo.safeParse(value);
    if (!success) return value;
    return data ? {} : undefined;
  }, settings.optional())
  .optional();
