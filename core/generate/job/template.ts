import { roleOf, rolesOf, type Job } from './schema.ts';

// Only what could be a column's name, so that JSON such as {{"a": 1}} in a system prompt stays as it is.
const PLACEHOLDER = /\{\{\s*([\p{L}\p{N}_][\p{L}\p{N}_ .-]{0,99}?)\s*\}\}/gu;

/** The columns that some templates use, each once, in order. */
export function placeholdersIn(...templates: (string | undefined)[]): string[] {
  const found = templates.flatMap((template = '') => [...template.matchAll(PLACEHOLDER)]);
  return [...new Set(found.map(([, column]) => column ?? ''))];
}

/** The prompt columns that shape a conversation, through its system prompts. */
export function templateColumns(job: Job): string[] {
  const speakers = rolesOf(job).filter((name) => name !== 'judge');
  return placeholdersIn(...speakers.map((name) => roleOf(job, name).system));
}

/**
 * The prompt columns that are carried along without shaping the conversation, and so may change between runs:
 * first those of `prompts.keep`, then those that the judge uses.
 */
export function extraColumns(job: Job): string[] {
  const judgeTemplates = [job.roles.judge.system, ...Object.values(job.judge?.criteria ?? {})];
  return [
    ...new Set([...job.prompts.keep, ...(rolesOf(job).includes('judge') ? placeholdersIn(...judgeTemplates) : [])]),
  ];
}

/** Cuts a template into pieces: literal text at even positions, and column names at odd ones. */
export function splitTemplate(template: string): string[] {
  return template.split(PLACEHOLDER);
}

export function fillTemplate(template: string, columns: ReadonlyMap<string, string>): string {
  return template.replace(PLACEHOLDER, (_, column: string) => columns.get(column) ?? '');
}
