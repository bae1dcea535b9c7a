import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { parse } from 'yaml';
import { InputError, messageOf } from '../../errors.ts';
import { parseJob, type Job } from './schema.ts';

/** Reads a YAML or JSON job. Its paths are relative to `base`. */
export async function readJobFile(path: string): Promise<{ job: Job; base: string }> {
  let written: unknown;
  try {
    written = parse(await readFile(path, 'utf8'));
  } catch (error) {
    throw new InputError(
      `Cannot read the job ${path}: ${messageOf(error).trim()}\nCorrect it, or write a new one with "colloquy init".`,
    );
  }
  return { job: parseJob(written), base: dirname(resolve(path)) };
}
