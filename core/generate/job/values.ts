import { z } from 'zod';

// The kinds of value in a job. Each accepts the ways in which people type it, such as a number in quotes.

const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const GROUPED_DIGITS = /^[1-9]\d{0,2}((_\d{3})+|(,\d{3})+|( \d{3})+)$/;

/** Lets a numeric schema take its number as text. Only whole numbers may group their digits, since "1,500" is ambiguous as a price. */
export function numeric<Schema extends z.ZodNumber>(schema: Schema): z.ZodType<z.output<Schema>> {
  const isWhole = schema.format === 'safeint';
  return z.preprocess((value) => {
    const typed = typeof value === 'string' ? value.trim() : '';
    if (isWhole && GROUPED_DIGITS.test(typed)) return Number(typed.replace(/\D/g, ''));
    return NUMBER.test(typed) ? Number(typed) : value;
  }, schema);
}

export const yesOrNo = z.union([z.boolean(), z.stringbool()], { error: 'use true or false' });

export const name = z.string().trim().min(1);

/** One name, or a list of them. */
export const names = z.union([name.transform((one) => [one]), z.array(name)], {
  error: 'give a name or a list of names',
});

/** A group of keys. The group, or any key in it, may be left empty as YAML allows, which means that it is not set. */
export function section<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodType<z.output<z.ZodObject<Shape, z.core.$strict>>> {
  return z.preprocess((value) => {
    if (typeof value !== 'object' || value === null || Array.isArray(value)) return value ?? {};
    const isSet = ([key, entry]: [string, unknown]): boolean => !(key in shape) || (entry !== null && entry !== '');
    return Object.fromEntries(Object.entries(value).filter(isSet));
  }, z.strictObject(shape));
}
