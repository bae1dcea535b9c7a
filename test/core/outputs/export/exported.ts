import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { exportDataset } from '../../../../core/outputs/export/export-dataset.ts';
import { scratch } from '../../../support/scratch.ts';

export const system = (content) => ({ role: 'system', content });
export const reply = (content) => ({ role: 'assistant', content });
export const refused = (promise, message) => assert.rejects(promise, { name: 'InputError', message });

const readLines = (path) =>
  readFileSync(path, 'utf8')
    .split('\n')
    .filter(Boolean)
    .map((line) => JSON.parse(line));

/** Exports folders or paths. If the files are JSON Lines, `rows` and `held` are their rows, and `prompts` the openings. */
export async function exported(inputs, format, options = {}) {
  const out = join(scratch(), 'rows.jsonl');
  const result = await exportDataset({ folders: inputs.map((input) => input.path ?? input), format, out, ...options });
  const [rows, held] = result.files.map(({ path }) => (path.endsWith('.jsonl') ? readLines(path) : undefined));
  return {
    ...result,
    rows,
    held,
    prompts: rows?.map((row) => row.messages?.find(({ role }) => role === 'user').content),
  };
}
