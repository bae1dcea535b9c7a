import { z } from 'zod';
import { STORE_NAME } from '../temporal-config/names.ts';
import { InputError } from './errors.ts';

export const simpleName = z.string().regex(STORE_NAME, 'use up to 64 letters, digits, "_" and "-"');

/** Parses a user's object, or throws an `InputError` with one line for each key that is wrong. */
export function parseStrictly<Schema extends z.ZodType>(
  schema: Schema,
  input: unknown,
  what: string,
): z.output<Schema> {
  try {
    JSON.stringify(input);
  } catch {
    throw new InputError(
      `The ${what} is not valid: a part of it contains itself, as when a YAML anchor is used inside its own value.`,
    );
  }
  const parsed = schema.safeParse(input, { reportInput: true });
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.flatMap((issue) => {
    const at = (...keys: PropertyKey[]): string => [...issue.path, ...keys].join('.');
    if (issue.code === 'unrecognized_keys') {
      return issue.keys.map((key) => `unknown key "${at(key)}". The keys here are: ${keysAt(schema, issue.path)}`);
    }
    if (issue.path.length === 0) return `expected keys and values. The keys are: ${keysAt(schema, [])}`;
    return issue.input === undefined ? `"${at()}" is missing. Add it` : `"${at()}": ${issue.message}`;
  });
  throw new InputError(`The ${what} is not valid:\n${problems.map((problem) => `  ${problem}.`).join('\n')}`);
}

function keysAt(schema: z.core.$ZodType, path: PropertyKey[]): string {
  if (schema instanceof z.ZodPipe) return keysAt(schema.out instanceof z.ZodTransform ? schema.in : schema.out, path);
  if (schema instanceof z.ZodOptional || schema instanceof z.ZodDefault) return keysAt(schema.unwrap(), path);
  if (schema instanceof z.ZodRecord) return keysAt(schema.valueType, path.slice(1));
  const shape = (schema as z.ZodObject).shape as Record<PropertyKey, z.ZodType>;
  const inner = path[0] === undefined ? undefined : shape[path[0]];
  return inner ? keysAt(inner, path.slice(1)) : Object.keys(shape).join(', ');
}
