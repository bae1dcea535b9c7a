import { isDeepStrictEqual } from 'node:util';
import { modelOf, type Job } from '../job/schema.ts';
import { LARGEST_CAP } from '../self-play/token-caps.ts';

const ROLE_NAMES = ['assistant', 'persona'] as const;

/** The keys that decide what a conversation is, by their names in the job. Sources are compared by content instead. */
function fixedKeys(job: Job): Record<string, unknown> {
  const roles = ROLE_NAMES.flatMap((name): [string, unknown][] => {
    const { model, system, temperature, body } = job.roles[name];
    return [
      [model === undefined ? `model (of the ${name})` : `roles.${name}.model`, modelOf(job, name)],
      [`roles.${name}.system`, system],
      [`roles.${name}.temperature`, temperature],
      [`roles.${name}.body`, body ?? {}],
    ];
  });
  return {
    seed: job.seed,
    maxMessages: job.maxMessages,
    'prompts.repeat': job.prompts.repeat,
    'personas.minAge': job.personas.minAge,
    ...Object.fromEntries(roles),
  };
}

/** One line for each change that would mix two datasets in one folder. */
export function changedKeys(before: Job, after: Job): string[] {
  const was = Object.values(fixedKeys(before));
  const show = (value: unknown): string => (value === undefined ? 'not set' : JSON.stringify(value));
  const changes = Object.entries(fixedKeys(after)).flatMap(([key, value], index) => {
    if (isDeepStrictEqual(value, was[index])) return [];
    // A system prompt or a body may be long, or private.
    return /system|body/.test(key) ? `${key} changed` : `${key} was ${show(was[index])} and is now ${show(value)}`;
  });
  for (const name of ROLE_NAMES) {
    const [old, cap] = [before.roles[name].maxTokens, after.roles[name].maxTokens];
    if ((cap ?? LARGEST_CAP) < (old ?? LARGEST_CAP)) {
      changes.push(
        `roles.${name}.maxTokens may only grow, but was ${old ?? `not set (up to ${LARGEST_CAP})`} and is now ${show(cap)}`,
      );
    }
  }
  return changes;
}
