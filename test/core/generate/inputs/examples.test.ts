import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'mocha';
import { parse } from 'yaml';
import { loadInputs } from '../../../../core/generate/inputs/load-inputs.ts';
import { parseJob } from '../../../../core/generate/job/schema.ts';
import { openAccess } from '../../../../core/storage/folder/file-access.ts';
import { Database } from '../../../../core/storage/tables/database.ts';

const EXAMPLES = join(import.meta.dirname, '../../../../examples');

describe('the example jobs', () => {
  for (const [name, count] of Object.entries({ 'help-articles': 4, questions: 15, logs: 6, support: 8 })) {
    it(`${name} has ${count} prompts, and nothing in its files is unused`, () =>
      Database.with({}, async (db) => {
        const job = parseJob(parse(readFileSync(join(EXAMPLES, `${name}.yaml`), 'utf8')));
        const { prompts, notes } = await loadInputs(db, job, { access: openAccess(EXAMPLES) });
        assert.deepEqual([prompts.count, notes], [count, []]);
      }));
  }
});
