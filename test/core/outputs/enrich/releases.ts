// Makes releases from real source files, and enriches them with both the library and the script.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { loadInputs } from '../../../../core/generate/inputs/load-inputs.ts';
import { parseJob } from '../../../../core/generate/job/schema.ts';
import { writeRelease } from '../../../../core/generate/release/write-release.ts';
import { planFile } from '../../../../core/generate/run/run-record.ts';
import { rowDefinitions } from '../../../../core/generate/tools/definitions.ts';
import { enrich } from '../../../../core/outputs/enrich/enrich.ts';
import { packagePath } from '../../../../core/package.ts';
import { openAccess } from '../../../../core/storage/folder/file-access.ts';
import { Database } from '../../../../core/storage/tables/database.ts';
import { readParquet, text } from '../../../../core/storage/tables/sql.ts';
import { cleanEnv } from '../../../support/cli.ts';
import { generatedFolder } from '../../../support/generated-folder.ts';
import { python } from '../../../support/python.ts';

export const PERSONAS = 'uuid;Persona;Age;City\n07;A baker, tired.;41,0; Ely \n08;A pupil.;19;\n';

export const rowsOf = (path) => Database.with({}, (db) => db.all(`FROM ${readParquet(path)}`));

/**
 * Releases one conversation for each prompt in the folder `cwd`, and returns the path of `train.parquet`.
 * `recordOf(row)` gives more fields for the ledger record of a prompt's row.
 */
export function releaseFrom(cwd, keys, recordOf = (_) => ({})) {
  const job = { personas: { source: 'personas.csv' }, ...keys };
  const parsed = parseJob({ output: 'out', model: 'm', ...job });
  return Database.with({}, async (db) => {
    const { prompts, personas } = await loadInputs(db, parsed, { access: openAccess(cwd) });
    const people = await db.all(`FROM ${personas.table}`);
    const conversations = (await db.all(`FROM ${prompts.table}`)).map((row, index) => ({
      promptId: row.promptId,
      prompt: row.prompt,
      history: parsed.prompts.use === 'brief' ? [] : (JSON.parse(row.history) ?? undefined),
      tools: row.tools ? JSON.stringify(rowDefinitions(row.tools, row.promptId)) : undefined,
      personaId: people[index % people.length].personaId,
      ...recordOf(row),
    }));
    const readings = { prompts: prompts.reading, personas: personas.reading };
    const run = { sources: [prompts.source, personas.source], readings, rubric: parsed.judge && 'rubric' };
    const folder = await generatedFolder(conversations, { job, run });
    for (const [name, { table }] of Object.entries({ prompts, personas })) {
      await db.run(`COPY ${table} TO ${text(planFile(folder, 1, `${name}.parquet`))} (FORMAT parquet)`);
    }
    await writeRelease(folder, 1);
    return join(folder.release, 'train.parquet');
  });
}

/** Runs `enrich.py`, which writes `py.parquet` unless `args` says otherwise. */
export function runScript(cwd, args, env = { HF_HUB_OFFLINE: '1' }) {
  const script = [packagePath('assets', 'enrich.py'), '--out', 'py.parquet', ...args];
  const options = { cwd, env: cleanEnv({ HF_HUB_DISABLE_TELEMETRY: '1', ...env }) };
  return new Promise((resolve) => {
    execFile(python(), script, options, (error, stdout, stderr) => {
      resolve({ status: error?.code ?? 0, stdout, stderr });
    });
  });
}

export async function enrichedByLibrary(cwd, table, prompts, personas = 'personas.csv') {
  const out = join(cwd, 'cli.parquet');
  await enrich({ in: table, out, prompts: join(cwd, prompts), personas: join(cwd, personas) });
  return rowsOf(out);
}

/** The rows that the library and the script both write, which must be the same, in the same columns. */
export async function enrichedByBoth(cwd, table, prompts, personas = 'personas.csv') {
  const [rows, { status, stderr }] = await Promise.all([
    enrichedByLibrary(cwd, table, prompts, personas),
    runScript(cwd, ['--in', table, '--prompts', prompts, '--personas', personas]),
  ]);
  assert.equal(status, 0, stderr);
  const fromScript = await rowsOf(join(cwd, 'py.parquet'));
  assert.deepEqual(fromScript, rows);
  assert.equal(JSON.stringify(fromScript), JSON.stringify(rows));
  return rows;
}
