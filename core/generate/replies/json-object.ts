import { separateReasoning } from './reasoning.ts';

/** The one JSON object in a reply, after any reasoning and inside any code fence. Undefined if there is not exactly one. */
export function findJsonObject(content: string): Record<string, unknown> | undefined {
  // The reply is tried whole first, so that tags and fences inside the object's strings are never touched.
  const whole = /^\s*(?:```\w*\s*)?\{/.test(content) ? parseBetweenBraces(content) : undefined;
  if (whole) return whole;
  const separated = separateReasoning(content);
  if (!separated) return undefined;
  // With a draft beside the final object, the text between the outer braces does not parse, and neither is chosen.
  return parseBetweenBraces(separated.answer);
}

function parseBetweenBraces(text: string): Record<string, unknown> | undefined {
  try {
    return JSON.parse(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1)) as Record<string, unknown>;
  } catch {
    return undefined;
  }
}
