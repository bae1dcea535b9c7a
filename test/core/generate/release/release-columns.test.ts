import assert from 'node:assert/strict';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'mocha';
import { writeRelease } from '../../../../core/generate/release/write-release.ts';
import { Database } from '../../../../core/storage/tables/database.ts';
import { readParquet } from '../../../../core/storage/tables/sql.ts';
import { generatedFolder, ledgerRecord } from '../../../support/generated-folder.ts';
import { runPython } from '../../../support/python.ts';
import { scratch } from '../../../support/scratch.ts';

async function release(conversations, job, run = {}) {
  const folder = await generatedFolder(conversations, { job, run: { rubric: job.judge && 'r1', ...run } });
  const summary = await writeRelease(folder, 1);
  const read = (name) => readFileSync(join(folder.release, name), 'utf8');
  const rows = await Database.with({}, (db) => db.all(`FROM ${readParquet(join(folder.release, 'train.parquet'))}`));
  const texts = readdirSync(folder.release).filter((name) => !name.endsWith('.parquet'));
  const everything = JSON.stringify([rows, texts.map(read)]);
  return { folder, summary, rows, everything, card: read('README.md'), json: (name) => JSON.parse(read(name)) };
}

const TOOLS = JSON.stringify([{ type: 'function', function: { name: 'find_order' } }]);
const call = (id, order) => ({ id, name: 'find_order', arguments: JSON.stringify({ order }) });
const published = ({ id, ...called }) => ({ id, type: 'function', function: called });
const NO_CALL = { tool_calls: null, tool_call_id: null, name: null };
const TOOL_TURNS = [
  { role: 'assistant', content: '', toolCalls: [call('c1', 7)], reasoningText: 'THOUGHT about it', original: 'RAW' },
  { role: 'tool', content: 'Shipped', toolCallId: 'c1', name: 'find_order' },
  { role: 'assistant', content: 'It has shipped.', toolCalls: [] },
];
const LOG = [
  { role: 'user', content: 'SECRET question' },
  { role: 'assistant', content: '', toolCalls: [call('SECRET-id', 'SECRET')], reasoningText: 'SECRET thought' },
  { role: 'tool', content: 'SECRET result', toolCallId: 'SECRET-id', name: 'SECRET_tool' },
];
const BRIEFED = {
  prompt: 'SECRET article',
  history: [],
  kept: ['SECRET topic', 'SECRET count'],
  turns: [
    { role: 'user', content: 'my parcel?' },
    { role: 'assistant', content: 'On its way.' },
  ],
};
const verdict = (scores, simulated = false) => ({
  rubric: 'r1',
  model: 'm',
  simulated,
  reason: 'SECRET reason',
  scores: Object.entries(scores).map(([name, score]) => ({ name, score })),
});
const JUDGE = { criteria: { grounded: 'SECRET description', order: 'SECRET too' }, minScore: { grounded: 3 } };

describe('the columns and card of a release', () => {
  it('keep an opening that the persona wrote, and show the brief and kept columns only if unredacted', async () => {
    const prompts = { source: 'help.csv', use: 'brief', keep: ['topic', 'Turns'] };
    const redacted = await release([BRIEFED], { prompts });
    const row = { prompt_id: 'p0', persona_uuid: 'persona-0', messages: BRIEFED.turns, turns: 2 };
    assert.deepEqual(redacted.rows, [{ ...row, end_reason: 'resolved' }]);
    assert.doesNotMatch(redacted.everything, /SECRET/);
    assert.match(redacted.card, /writes an opening of its own/);

    const open = await release([BRIEFED], { prompts, release: { redact: false } });
    assert.deepEqual(open.rows, [
      { ...redacted.rows[0], brief: 'SECRET article', topic: 'SECRET topic', source_Turns: 'SECRET count' },
    ]);
  });

  it('leave only the roles of a redacted log', async () => {
    const conversation = { prompt: LOG[0].content, history: LOG, turns: ['It has shipped.'] };
    const job = { prompts: { source: 'logs.jsonl', use: 'history' }, release: { reasoning: true } };
    const { rows, everything } = await release([conversation], job);
    const blank = { content: null, ...NO_CALL, reasoning_content: null };
    assert.deepEqual(rows[0].messages, [
      ...LOG.map(({ role }) => ({ role, ...blank })),
      { role: 'assistant', ...blank, content: 'It has shipped.' },
    ]);
    assert.deepEqual([rows[0].turns, 'tools' in rows[0]], [4, false]);
    assert.doesNotMatch(everything, /SECRET/);

    const open = await release([conversation], { ...job, release: { redact: false } });
    assert.deepEqual(open.rows[0].messages[1].tool_calls, LOG[1].toolCalls.map(published));
    const withoutCalls = await release([{ ...conversation, history: LOG.slice(0, 1) }], { ...job, release: {} });
    assert.deepEqual(withoutCalls.rows[0].messages[0], { role: 'user', content: null });
  });

  it('hold calls and definitions, and reasoning only on request', async () => {
    const conversations = [{ tools: TOOLS, turns: TOOL_TURNS }, { tools: TOOLS }];
    const { rows, everything, card, json } = await release(conversations, { tools: { source: 'tools.json' } });
    assert.deepEqual(rows[0].messages, [
      { role: 'user', content: null, ...NO_CALL },
      { role: 'assistant', content: '', ...NO_CALL, tool_calls: [published(call('c1', 7))] },
      { role: 'tool', content: 'Shipped', tool_calls: null, tool_call_id: 'c1', name: 'find_order' },
      { role: 'assistant', content: 'It has shipped.', ...NO_CALL },
    ]);
    assert.equal(rows[0].tools, TOOLS);
    assert.doesNotMatch(everything, /THOUGHT|RAW/);
    assert.match(card, /No real tool ran/);
    assert.deepEqual(json('stats.json').toolUse, { calls: 1, rows: 1 });

    const ownTools = await release(conversations, { tools: { column: 'tools' }, release: { reasoning: true } });
    assert.equal(ownTools.rows[0].tools, null);
    assert.equal(ownTools.rows[0].messages[1].reasoning_content, 'THOUGHT about it');
    const real = await release(conversations, { tools: { mcp: 'shop', only: ['find_order'] } });
    assert.match(real.card, /They were real/);
    assert.doesNotMatch(real.card, /invented/);
  });

  it("give the scores, the criteria's names, and how the rival did", async () => {
    const compared = (outcome) => ({
      content: 'Yes.',
      comparison: { outcome, reasons: ['SECRET'], other: { content: 'SECRET loser', model: 'x' } },
    });
    const conversations = [
      { verdict: verdict({ order: 4, grounded: 5 }), turns: [compared('rival'), 'More?', compared('tie')] },
      { verdict: verdict({ grounded: 3, order: 5 }), turns: [compared('rival'), 'More?', compared('assistant')] },
      { verdict: verdict({ grounded: 4, order: 4 }), turns: [compared('flip')] },
      { reached: false },
    ];
    const roles = { judge: { model: 'wise' }, rival: { model: 'other' } };
    const job = { judge: JUDGE, roles, target: 3, release: { exclude: ['p2'] } };
    const { rows, card, everything, json, summary } = await release(conversations, job);
    assert.deepEqual(
      rows.map((row) => row.scores),
      [
        { grounded: 5, order: 4 },
        { grounded: 3, order: 5 },
      ],
    );
    assert.doesNotMatch(everything, /SECRET/);
    assert.deepEqual(json('stats.json').scores.grounded, { judged: [0, 0, 1, 1, 1], released: [0, 0, 1, 0, 1] });
    assert.match(card, /\*\*wise\*\*, scored .* at least 3 for `grounded`, 4 for `order`.*model-labelled/);
    assert.match(card, /\| `order` \| 0 \| 0 \| 0 \| 2 \| 1 \| 4.33 \| 4.50 \|/);
    assert.match(card, /A rival, \*\*other\*\*[^]*The rival won in both orders \| 2 \(50.0%\)/);
    assert.match(card, /The target was 3 rows, of which the run reached 2/);
    assert.deepEqual([summary.target, json('manifest.json').simulated], [3, false]);
  });

  it('count a simulated judge as simulated', async () => {
    const { card, json } = await release([{ verdict: verdict({ grounded: 5, order: 5 }, true) }], { judge: JUDGE });
    assert.equal(json('manifest.json').simulated, true);
    assert.match(card, /\*\*Simulated/);
  });

  it("call local files the publisher's own only if the job says so", async () => {
    const owned = async (job) => {
      const { card } = await release([{}], job);
      const credits = [...card.matchAll(/^- The (?:prompts|personas) .*(publisher's own|terms are unknown)/gm)];
      return credits.map(([, credit]) => credit === "publisher's own");
    };
    assert.deepEqual(await owned({}), [false, false]);
    assert.deepEqual(await owned({ release: { redact: false } }), [true, false]);
    assert.deepEqual(await owned({ personas: { source: 'p.csv', owned: true } }), [false, true]);
  });

  it('open with Python’s datasets when every optional field is there', async () => {
    const conversation = { ...BRIEFED, tools: TOOLS, verdict: verdict({ grounded: 5, order: 4 }) };
    const { folder, rows } = await release([{ ...conversation, turns: [BRIEFED.turns[0], ...TOOL_TURNS] }], {
      prompts: { source: 'help.csv', use: 'brief', keep: ['topic', 'a "b"'] },
      tools: { source: 'tools.json' },
      judge: JUDGE,
      release: { redact: false, reasoning: true },
    });
    const program = `import sys, json, datasets
print(json.dumps(datasets.load_dataset(sys.argv[1], cache_dir=sys.argv[2])["train"].to_list()))`;
    assert.deepEqual(runPython(program, [folder.release, scratch()]), rows);
  });
});

describe("a release's summary", () => {
  it('says that spend is estimated, and keeps the reason for stopping while rows await a redo', async () => {
    const spend = [{ model: 'test-model', calls: 1, input: 9, cachedInput: 0, output: 9, estimated: true }];
    const folder = await generatedFolder([{ spend }, {}]);
    const settled = await writeRelease(folder, 1, { stopReason: 'budget' });
    assert.deepEqual([settled.estimated, settled.awaitingRedo, settled.stopReason], [true, undefined, undefined]);

    writeFileSync(
      folder.private('ledger', '1-9.jsonl'),
      `${JSON.stringify(ledgerRecord({ edition: 1, status: 'open', turns: [] }, 1))}\n`,
    );
    const { rows, awaitingRedo, stopReason } = await writeRelease(folder, 1, { stopReason: 'budget' });
    assert.deepEqual([rows, awaitingRedo, stopReason], [2, 1, 'budget']);
  });
});
