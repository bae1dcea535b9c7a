import assert from 'node:assert/strict';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { openRun } from '../../core/generate/run/run-record.ts';
import { type ChatBody, DEFAULT_OPTIONS, type SimulatorOptions } from '../../core/model/simulator/options.ts';
import { lengthOf, readTurn, replyTo } from '../../core/model/simulator/turn.ts';
import type { OutputFolder } from '../../core/storage/folder/output-folder.ts';
import { MANIFEST, type Manifest, sha256OfFile } from '../../core/storage/release/manifest.ts';
import { Database } from '../../core/storage/tables/database.ts';
import { readParquet } from '../../core/storage/tables/sql.ts';
import { ageAt, personaCount, personaIdAt, promptAt } from './inputs.ts';

interface Row {
  prompt_id: string;
  persona_uuid: string;
  messages: { role: string; content: string | null; tool_calls?: unknown[] | null }[];
  turns: number | bigint;
  end_reason: string;
}

/** Checks that a release is whole, and gives its tables. */
export async function checkManifest(folder: OutputFolder): Promise<string[]> {
  const { files } = JSON.parse(await readFile(join(folder.release, MANIFEST), 'utf8')) as Manifest;
  for (const { path, sha256 } of files) assert.equal(await sha256OfFile(join(folder.release, path)), sha256, path);
  return files.filter(({ path }) => path.endsWith('.parquet')).map(({ path }) => join(folder.release, path));
}

/** For a job with tools: whether the endpoint was offered them for a prompt, and what to do with each result. */
export interface ToolUse {
  isOffered(prompt: string): boolean;
  onResult(content: string): void;
}

interface Expected {
  adults: Set<string>;
  options: SimulatorOptions;
  definitions?: object[];
  toolUse?: ToolUse;
}

function checkRow(row: Row, index: number, { adults, options, definitions, toolUse }: Expected): void {
  const { prompt, prompt_id } = promptAt(index);
  const spoken = row.messages.filter(({ role, tool_calls }) => role !== 'tool' && !tool_calls?.length);
  assert.deepEqual(
    [row.prompt_id, spoken.length, Number(row.turns), row.end_reason, row.messages[0]?.content],
    [prompt_id, lengthOf(prompt, options), row.messages.length, 'resolved', null],
    `row ${index} is not the finished conversation of prompt ${index}`,
  );
  assert.ok(adults.has(row.persona_uuid), `row ${index} has no adult persona`);
  const tools = toolUse?.isOffered(prompt) ? definitions : undefined;
  const messages: ChatBody['messages'] = [];
  let expectedRole = 'user';
  for (const [at, { role, content }] of row.messages.entries()) {
    assert.equal(role, expectedRole, `row ${index}, message ${at}`);
    if (role === 'assistant') {
      // The reply depends on every earlier message, so a lost, doubled or misplaced turn shows here.
      const reply = replyTo(readTurn(JSON.stringify({ model: '', messages, tools })), options);
      assert.equal(content, reply.content, `row ${index}, message ${at} is not what the endpoint answered`);
      messages.push({ role, content: reply.content, tool_calls: reply.toolCalls });
      expectedRole = reply.toolCalls ? 'tool' : 'user';
    } else {
      assert.ok(at === 0 || content, `row ${index}, message ${at} is blank`);
      if (role === 'tool') toolUse?.onResult(content ?? '');
      messages.push({ role, content: content ?? prompt });
      expectedRole = 'assistant';
    }
  }
}

/**
 * Throws unless the release holds each of the invented prompts once, in order, with the very replies that the
 * simulator gives. Returns the number of model calls that the rows needed.
 */
export async function checkRelease(
  folder: OutputFolder,
  prompts: number,
  options = DEFAULT_OPTIONS,
  toolUse?: ToolUse,
): Promise<number> {
  const tables = await checkManifest(folder);
  const { summary, tools: definitions } = await openRun(folder);
  const { planned, rows, withheld, failed, notReached } = summary ?? {};
  assert.deepEqual(
    { planned, rows, withheld, failed, notReached },
    { planned: prompts, rows: prompts, withheld: 0, failed: 0, notReached: 0 },
  );
  const personas = [...Array(personaCount(prompts)).keys()];
  const adults = new Set(personas.filter((index) => ageAt(index) >= 18).map(personaIdAt));
  let checked = 0;
  let calls = 0;
  await Database.with({}, async (db) => {
    for await (const chunk of db.chunks<Row>(`FROM ${readParquet(...tables)}`)) {
      for (const row of chunk) {
        checkRow(row, checked++, { adults, options, definitions, toolUse });
        calls += row.messages.filter(({ role }) => role !== 'tool').length - 1;
      }
    }
  });
  assert.equal(checked, prompts, 'rows in the release');
  return calls;
}
