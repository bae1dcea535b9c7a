import { hash } from 'node:crypto';
import { createWriteStream, existsSync } from 'node:fs';
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pipeline } from 'node:stream/promises';
import seedrandom from 'seedrandom';
import { prose } from '../../core/model/simulator/prose.ts';
import { Database } from '../../core/storage/tables/database.ts';
import { fileList, readParquet, text } from '../../core/storage/tables/sql.ts';

/** The sizes of the reference dataset's two sources. */
export const FULL_SIZE = { prompts: 207_865, personas: 90_910 };

const NARRATIVE_BYTES = {
  professional_persona: 320,
  sports_persona: 280,
  arts_persona: 280,
  travel_persona: 280,
  culinary_persona: 280,
  cultural_background: 670,
  skills_and_expertise: 550,
  hobbies_and_interests: 550,
  career_goals_and_ambitions: 600,
};

export interface Inputs {
  /** Holds `prompts.parquet` and `personas.parquet`. */
  folder: string;
  prompts: number;
}

/** From one line to a pasted passage, about 750 bytes on average. */
export function promptAt(index: number): { prompt: string; prompt_id: string } {
  const random = seedrandom.alea(`prompt ${index}`);
  const prompt = `Question ${index}: ${prose(80 * 28 ** random(), random)} What do you suggest?`;
  return { prompt, prompt_id: hash('sha256', prompt) };
}

export const personaIdAt = (index: number): string => hash('md5', `persona ${index}`);
/** About a fifth are children, as in the real source. */
export const ageAt = (index: number): number => (30 + index * 37) % 90;

function personaAt(index: number): object {
  const random = seedrandom.alea(`persona ${index}`);
  const narratives = Object.entries(NARRATIVE_BYTES).map(([name, bytes]) => [name, prose(bytes - 40, random)]);
  return {
    uuid: personaIdAt(index),
    persona: `Resident ${index} likes to give advice. ${prose(180, random)}`,
    ...Object.fromEntries(narratives),
    sex: index % 2 ? 'Male' : 'Female',
    age: ageAt(index),
    education_level: 'some_college',
    occupation: index % 3 ? 'bookkeeper' : 'not_in_workforce',
    city: `Town ${index % 5000}`,
    state: 'OH',
  };
}

async function writeParquet(path: string, count: number, rowAt: (index: number) => object): Promise<void> {
  function* lines() {
    for (let index = 0; index < count; index++) yield `${JSON.stringify(rowAt(index))}\n`;
  }
  await pipeline(lines, createWriteStream(`${path}.jsonl`, { highWaterMark: 1 << 20 }));
  // A hexadecimal id would otherwise be read as a UUID, and gain dashes.
  const rows = `SELECT * REPLACE (replace(uuid::VARCHAR, '-', '') AS uuid)`;
  await Database.with({}, (db) =>
    db.run(`COPY (${'uuid' in rowAt(0) ? rows : 'SELECT *'} FROM read_json(${fileList([`${path}.jsonl`])}))
            TO ${text(path)} (ROW_GROUP_SIZE 20000)`),
  );
  await rm(`${path}.jsonl`);
}

/** Invents prompts and personas under `parent`, unless they are already there. */
export async function inventInputs(parent: string, prompts: number): Promise<Inputs> {
  const folder = join(parent, `inputs-${prompts}`);
  if (!existsSync(folder)) {
    const draft = `${folder}.${process.pid}`;
    await mkdir(draft, { recursive: true });
    await writeParquet(join(draft, 'prompts.parquet'), prompts, promptAt);
    await writeParquet(join(draft, 'personas.parquet'), personaCount(prompts), personaAt);
    await rename(draft, folder);
  }
  return { folder, prompts };
}

export function personaCount(prompts: number): number {
  return Math.min(FULL_SIZE.personas, Math.ceil((prompts * FULL_SIZE.personas) / FULL_SIZE.prompts));
}

/** For tools that draw no personas: each prompt with a profile already beside it, as JSON Lines. */
export async function openingsOf({ folder, prompts }: Inputs): Promise<string> {
  const path = join(folder, 'openings.jsonl');
  if (existsSync(path)) return path;
  const numbered = (name: string) =>
    `(SELECT *, row_number() OVER () - 1 AS n FROM ${readParquet(join(folder, name))})`;
  await Database.with({}, (db) =>
    db.run(`COPY (
      SELECT prompt_id, prompt, concat_ws(' ', persona, professional_persona, hobbies_and_interests) AS profile
      FROM ${numbered('prompts.parquet')} p JOIN ${numbered('personas.parquet')} q ON p.n % ${personaCount(prompts)} = q.n
      ORDER BY p.n) TO ${text(`${path}.draft`)} (FORMAT json)`),
  );
  await rename(`${path}.draft`, path);
  return path;
}

/** Writes `job.json` in `folder`: these inputs into `out`, and every other key at its default unless in `keys`. */
export async function writeJob(folder: string, inputs: Inputs, keys: object = {}): Promise<string> {
  const path = join(folder, 'job.json');
  const source = (name: string) => ({ source: join(inputs.folder, `${name}.parquet`) });
  const job = { output: 'out', model: 'simulator', prompts: source('prompts'), personas: source('personas') };
  await writeFile(path, JSON.stringify({ ...job, ...keys }));
  return path;
}
