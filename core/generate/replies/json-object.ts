import { separateReasoning } from './reasoning.ts';

/** The one JSON object in a reply, after any reasoning and inside any code fence. */
export function findJsonObject(content: string): Record<string, unknown> | undefined {
  const answer = separateReasoning(content)?.answer ?? '';
  try {
    return JSON.parse(answer.slice(answer.indexOf('{'), answer.lastIndexOf('}') + 1)) as Record<string, unknown>;
  } catch {
    return undefined;
  }
}
