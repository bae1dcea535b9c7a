import type { Database } from '../../storage/tables/database.ts';
import type { Job } from '../job/schema.ts';
import { extraColumns, templateColumns } from '../job/template.ts';
import type { InputContext } from './input-context.ts';
import { loadPersonas, type LoadedPersonas } from './personas.ts';
import { loadPrompts, type LoadedPrompts } from './prompts.ts';

export interface Inputs {
  prompts: LoadedPrompts;
  personas: LoadedPersonas;
  /** Sentences for the user about anything in the files that is not used as it stands. */
  notes: string[];
}

/**
 * Reads and checks a job's prompts and personas. A caller that will use only the first `neededPrompts` can say so,
 * and a very large source is then not read to its end.
 */
export async function loadInputs(
  db: Database,
  job: Job,
  context: InputContext,
  neededPrompts?: number,
): Promise<Inputs> {
  const { match } = job.personas;
  const columns = {
    vars: templateColumns(job),
    extras: extraColumns(job),
    match,
    toolsColumn: job.tools?.column,
    hasSystemPrompt: job.roles.assistant.system !== undefined,
  };
  // Unless they are needed to check the prompts, personas come second: a bad prompt file should not wait for a download.
  const toMatch = match.length > 0 ? await loadPersonas(db, job.personas, context) : undefined;
  const prompts = await loadPrompts(db, job.prompts, columns, context, { personas: toMatch?.table, neededPrompts });
  const personas = toMatch ?? (await loadPersonas(db, job.personas, context));
  return { prompts, personas, notes: [...prompts.notes, ...personas.notes] };
}
