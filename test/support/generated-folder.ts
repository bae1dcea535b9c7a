import { randomUUID } from 'node:crypto';
import { closeSync, mkdirSync, openSync, rmSync, writeSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parseJob } from '../../core/generate/job/schema.ts';
import { planFile, planPath, writeRun } from '../../core/generate/run/run-record.ts';
import { FORMAT, writeJson } from '../../core/storage/folder/durable-file.ts';
import { OutputFolder } from '../../core/storage/folder/output-folder.ts';
import { Database } from '../../core/storage/tables/database.ts';
import { fileList, text } from '../../core/storage/tables/sql.ts';
import { scratch } from './scratch.ts';

const STARTED = Date.UTC(2026, 0, 5, 9);
const PERSONA = 'Imke Vandersloot restores wooden canoes and keeps bees behind a small workshop near the river.';

/**
 * A ledger line. `turns` are texts (the assistant's first, then alternating) or partial turns; any other field of
 * the record may be given too.
 */
export function ledgerRecord(conversation = {}, ordinal = 0) {
  const {
    turns: given = [`Answer number ${ordinal}.`, 'That settles it.'],
    sourceId: _,
    kept: _kept,
    ...fields
  } = conversation;
  const status = fields.status ?? (fields.failure ? 'failed' : 'done');
  const turns = given.map((turn, index) => ({
    role: index % 2 === 0 ? 'assistant' : 'user',
    done: status === 'done' && fields.endReason !== 'max_turns' && index % 2 === 1 && index === given.length - 1,
    endpoint: 'default',
    model: 'test-model',
    simulated: false,
    at: STARTED + ordinal * 500 + (index + 1) * 2000,
    ms: 1800,
    attempts: 1,
    input: 100,
    cachedInput: 0,
    output: 50,
    reasoning: 0,
    ...(typeof turn === 'string' ? { content: turn } : turn),
  }));
  const calls = turns.length;
  return {
    format: FORMAT,
    run: 1,
    slot: ordinal,
    status,
    spend: [{ model: 'test-model', calls, input: 100 * calls, cachedInput: 0, output: 50 * calls }],
    demand: [],
    promptId: `p${ordinal}`,
    id: randomUUID(),
    edition: 0,
    execution: randomUUID(),
    savedAt: turns.at(-1)?.at ?? STARTED,
    endReason: status !== 'done' ? null : turns.at(-1)?.done ? 'resolved' : 'max_turns',
    failure: null,
    prompt: `Question number ${ordinal}?`,
    personaId: 'persona-0',
    persona: PERSONA,
    profile: `Age: 52\nOccupation: boat builder\nAbout: ${fields.persona ?? PERSONA}`,
    assistantSystem: null,
    personaSystem: null,
    ...fields,
    turns,
    turnCount: turns.length,
    historyCount: fields.history?.length,
  };
}

/**
 * An output folder as `generate` leaves it just before the release, with one planned prompt for each of
 * `conversations` (any iterable; see `ledgerRecord`). `{ reached: false }` is planned but not in the ledger.
 * `kept` is a conversation's values of `prompts.keep`. A verdict counts if its `rubric` is also that of `run`.
 * `job` and `run` override keys of the job and of run.json; `segments` is how many ledger files share the lines.
 */
export async function generatedFolder(conversations, { path, job = {}, run = {}, segments = 1 } = {}) {
  const folder = new OutputFolder(path ?? join(scratch(), 'out'));
  await writeJson(folder.private('folder.json'), { ...(await folder.create('generate')), run: 1 });
  const plan = planPath(folder, 1);
  mkdirSync(dirname(plan), { recursive: true });
  mkdirSync(folder.private('ledger'));
  const planLines = openSync(`${plan}.jsonl`, 'w');
  const files = Array.from({ length: segments }, (_, n) => openSync(folder.private('ledger', `1-${n}.jsonl`), 'w'));
  let planned = 0;
  for (const { reached = true, ...conversation } of conversations) {
    const ordinal = planned++;
    const record = ledgerRecord(conversation, ordinal);
    const { promptId } = record;
    writeSync(
      planLines,
      `${JSON.stringify({ ordinal, promptId, sourceId: conversation.sourceId ?? promptId, extras: conversation.kept })}\n`,
    );
    if (reached) writeSync(files[ordinal % segments], `${JSON.stringify(record)}\n`);
  }
  for (const file of [planLines, ...files]) closeSync(file);
  const rows = `read_json(${fileList([`${plan}.jsonl`])}, format = 'newline_delimited', hive_partitioning = false,
    columns = {ordinal: 'INTEGER', promptId: 'VARCHAR', sourceId: 'VARCHAR', extras: 'VARCHAR[]'})`;
  await Database.with({}, (db) =>
    db.run(`COPY (SELECT ordinal, promptId, sourceId FROM ${rows}) TO ${text(plan)} (FORMAT parquet);
      COPY (SELECT DISTINCT sourceId AS promptId, extras FROM ${rows}) TO ${text(planFile(folder, 1, 'prompts.parquet'))} (FORMAT parquet)`),
  );
  rmSync(`${plan}.jsonl`);
  await writeRun(folder, {
    format: FORMAT,
    run: 1,
    job: parseJob({
      output: folder.path,
      model: 'test-model',
      prompts: { source: 'prompts.csv' },
      personas: { source: 'personas.csv' },
      ...job,
    }),
    sources: [
      { name: 'prompts', files: [{ bytes: 1 }] },
      { name: 'personas', files: [{ bytes: 1 }] },
    ],
    prompts: { count: planned, digest: 'prompts' },
    personas: { count: 1, digest: 'personas' },
    planned,
    queued: planned,
    spentBefore: [],
    doneBefore: 0,
    ...run,
  });
  return folder;
}
