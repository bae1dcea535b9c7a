import type { Database } from '../../storage/tables/database.ts';
import type { Job } from '../job/schema.ts';
import { templateColumns } from '../job/template.ts';
import type { InputContext } from './input-context.ts';
import { loadPersonas, type LoadedPersonas } from './personas.ts';
import { loadPrompts, type LoadedPrompts } from './prompts.ts';

export interface Inputs {
  prompts: LoadedPrompts;
  personas: LoadedPersonas;
  /** Sentences for the user about anything in the files that is not used as it stands. */
  notes: string[];
}

/** Reads and checks a job's prompts and personas. */
export async function loadInputs(db: Database, job: Job, context: InputContext): Promise<Inputs> {
  const prompts = await loadPrompts(db, job.prompts, templateColumns(job), context);
  const personas = await loadPersonas(db, job.personas, context);
  return { prompts, personas, notes: [] };
}
