import seedrandom from 'seedrandom';
import type { OutputFolder } from '../../storage/folder/output-folder.ts';
import { Database } from '../../storage/tables/database.ts';
import { readParquet } from '../../storage/tables/sql.ts';
import { profileOf, type Persona } from '../inputs/profile.ts';
import type { Job } from '../job/schema.ts';
import { templateColumns } from '../job/template.ts';
import { writeScript, type Script } from '../self-play/conversation.ts';
import type { Turn } from '../self-play/turn.ts';
import type { Assignment, RunRef } from './assignment.ts';
import { planFile, type RunRecord } from './run-record.ts';

const PAGE = 1024;

export interface Opening {
  promptId: string;
  prompt: string;
  vars: string[];
}

/** With replacement, and from the seed and the id alone, so that no other row or run can change it. */
export function drawPersona(seed: number, promptId: string, personas: number): number {
  return Math.floor(seedrandom(`${seed}:${promptId}`)() * personas);
}

/** Gives each opening its persona, from the relation `personas.from`, and its script. */
export async function castOpenings<Row extends Opening>(
  db: Database,
  job: Job,
  openings: Row[],
  personas: { from: string; count: number },
): Promise<(Row & { persona: Persona; script: Script })[]> {
  const draws = openings.map(({ promptId }) => drawPersona(job.seed, promptId, personas.count));
  const drawn = await db.all<Persona & { ordinal: number }>(
    `FROM ${personas.from} WHERE ordinal IN (SELECT unnest([${draws.join(', ')}]::INTEGER[]))`,
  );
  const byOrdinal = new Map(drawn.map((persona) => [persona.ordinal, persona]));
  const names = templateColumns(job);
  return openings.map((opening, index) => {
    const persona = byOrdinal.get(draws[index] ?? -1);
    if (!persona) throw new Error(`The plan lacks persona ${draws[index]}`);
    const script = writeScript(job, {
      prompt: opening.prompt,
      profile: profileOf(persona),
      seed: `${job.seed}:${opening.promptId}`,
      columns: new Map(names.map((name, column) => [name, opening.vars[column] ?? ''])),
    });
    return { ...opening, persona, script };
  });
}

/** A run's queue of conversations to start. It holds one page in memory. */
export class Queue {
  private page?: { from: number; assignments: Assignment[] };
  private readonly folder: OutputFolder;
  private readonly run: RunRecord;
  private readonly ref: RunRef;

  constructor(folder: OutputFolder, run: RunRecord, ref: RunRef) {
    this.folder = folder;
    this.run = run;
    this.ref = ref;
  }

  async at(slot: number): Promise<Assignment> {
    const from = slot - (slot % PAGE);
    const page = this.page?.from === from ? this.page : { from, assignments: await this.read(from) };
    this.page = page;
    const assignment = page.assignments[slot - from];
    if (!assignment) throw new Error(`The queue lacks slot ${slot}`);
    return assignment;
  }

  private read(from: number): Promise<Assignment[]> {
    const file = (name: string): string => readParquet(planFile(this.folder, this.run.run, name));
    return Database.with({ spillIn: this.folder.private() }, async (db) => {
      const rows = await db.all<Opening & { slot: number; edition: number; turns: Turn[] | null }>(
        `FROM ${file('queue.parquet')} WHERE slot >= ${from} AND slot < ${from + PAGE} ORDER BY slot`,
      );
      const cast = await castOpenings(db, this.run.job, rows, {
        from: file('personas.parquet'),
        count: this.run.personas.count,
      });
      return cast.map(({ script, turns, slot, promptId, edition, persona }) => ({
        script,
        turns: turns ?? [],
        ticket: {
          ...this.ref,
          slot,
          promptId,
          edition,
          personaId: persona.personaId,
          personaLength: persona.persona.length,
        },
      }));
    });
  }
}
