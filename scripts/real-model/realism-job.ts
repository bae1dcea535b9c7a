import { globSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { packagePath } from '../../core/package.ts';
import { Database } from '../../core/storage/tables/database.ts';
import { readParquet } from '../../core/storage/tables/sql.ts';

/** Longer openings, and those that are not questions, call for replies that would take a CPU too long to write. */
const MAX_OPENING_LENGTH = 200;

/** Returns the short English questions that open the conversations of a combined folder, in a fixed shuffled order. */
export async function humanOpenings(people: string): Promise<string[]> {
  const rows = await Database.with({}, (db) =>
    db.all(`
      SELECT DISTINCT trim(messages[1].content) AS opening
      FROM ${readParquet(...globSync(join(people, 'release', 'data', '*', '*.parquet')))}
      WHERE language = 'en' AND messages[1].role = 'user'
        AND length(opening) <= ${MAX_OPENING_LENGTH} AND contains(opening, '?')
      ORDER BY md5(opening)`),
  );
  return rows.map(({ opening }) => String(opening));
}

/** Writes a job into `folder`, using only keys that every version of Colloquy knows, and returns its path. */
export function writeRealismJob(folder: string, openings: string[], model: string, concurrency: number): string {
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'prompts.jsonl'), openings.map((prompt) => `${JSON.stringify({ prompt })}\n`).join(''));
  const job = {
    output: 'out',
    model,
    prompts: { source: 'prompts.jsonl' },
    personas: { source: packagePath('examples', 'personas.jsonl') },
    // This leaves room for two follow-ups.
    maxMessages: 5,
    concurrency,
    roles: {
      assistant: {
        system: 'Answer in one or two sentences, with at most 30 words and no list.',
        maxTokens: 200,
        body: { stop: ['\n'] },
      },
      persona: { maxTokens: 200 },
    },
  };
  const path = join(folder, 'job.json');
  writeFileSync(path, JSON.stringify(job, null, 2));
  return path;
}
