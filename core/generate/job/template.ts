import { ROLE_NAMES, type Job } from './schema.ts';

// Only what could be a column's name, so that JSON such as {{"a": 1}} in a system prompt stays as it is.
const PLACEHOLDER = /\{\{\s*([\p{L}\p{N}_][\p{L}\p{N}_ .-]{0,99}?)\s*\}\}/gu;

/** The prompt columns that the job's system prompts use. */
export function templateColumns(job: Pick<Job, 'roles'>): string[] {
  const found = ROLE_NAMES.flatMap((name) => [...(job.roles[name].system ?? '').matchAll(PLACEHOLDER)]);
  return [...new Set(found.map(([, column]) => column ?? ''))];
}

export function fillTemplate(template: string, columns: ReadonlyMap<string, string>): string {
  return template.replace(PLACEHOLDER, (_, column: string) => columns.get(column) ?? '');
}
