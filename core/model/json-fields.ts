// Servers send any JSON at all, so each field is read through a function that gives nothing for the wrong type.

export type Fields = Record<string, unknown>;

export const fieldsOf = (value: unknown): Fields =>
  typeof value === 'object' && value !== null ? (value as Fields) : {};

export const listOf = (value: unknown): Fields[] => (Array.isArray(value) ? value.map(fieldsOf) : []);

export const textOf = (value: unknown): string | undefined =>
  typeof value === 'string' && value ? value.toWellFormed() : undefined;

export const countOf = (value: unknown): number | undefined =>
  typeof value === 'number' && value >= 0 && value < Infinity ? value : undefined;

/** Undefined if the text is not JSON. Gemini wraps its errors in a list, which is unwrapped. */
export function parseFields(json: string): Fields | undefined {
  try {
    const value: unknown = JSON.parse(json);
    return fieldsOf(Array.isArray(value) ? value[0] : value);
  } catch {
    return undefined;
  }
}
