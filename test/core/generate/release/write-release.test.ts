import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'mocha';
import { parse } from 'yaml';
import { screenConversations } from '../../../../core/generate/quality/screen-conversations.ts';
import { writeTrainParquet } from '../../../../core/generate/release/train-parquet.ts';
import { writeRelease } from '../../../../core/generate/release/write-release.ts';
import { openDataset } from '../../../../core/generate/run/conversation-tables.ts';
import { SupersededError } from '../../../../core/storage/folder/output-folder.ts';
import { installRelease } from '../../../../core/storage/release/install-release.ts';
import { Database } from '../../../../core/storage/tables/database.ts';
import { readParquet } from '../../../../core/storage/tables/sql.ts';
import { generatedFolder } from '../../../support/generated-folder.ts';
import { runPython } from '../../../support/python.ts';
import { scratch } from '../../../support/scratch.ts';

const LONG_PROMPT = 'Please tell me in plain words how the tide tables for our little harbour are worked out each year';
const file = (folder, name) => readFileSync(join(folder.release, name));
const contents = (folder) => Object.fromEntries(readdirSync(folder.release).map((name) => [name, file(folder, name)]));
const rowsOf = (...paths) => Database.with({}, (db) => db.all(`FROM ${readParquet(...paths)}`));
const MIXED = [
  { turns: ['Yes.', 'Good.'] },
  { prompt: LONG_PROMPT, turns: [`You asked: ${LONG_PROMPT.toUpperCase()}!`, 'Right.'] },
  { failure: { kind: 'moderation', cause: 'refused' }, turns: ['Partly.'] },
  { reached: false },
  { status: 'open', turns: ['Interrupted.'] },
  { endReason: 'max_turns', turns: ['One.', 'Two?', 'Three.'], personaId: 'persona-1' },
];

describe('the release of a generated dataset', () => {
  it('accounts for every prompt once, and holds exactly the promised rows', async () => {
    const folder = await generatedFolder(MIXED, { segments: 3 });
    const { planned, rows, withheld, failed, notReached } = await writeRelease(folder, 1);
    assert.deepEqual(
      { planned, rows, withheld, failed, notReached },
      { planned: 6, rows: 2, withheld: 1, failed: 1, notReached: 2 },
    );
    const message = (content, index) => ({ role: index % 2 === 0 ? 'user' : 'assistant', content });
    assert.deepEqual(await rowsOf(join(folder.release, 'train.parquet')), [
      {
        prompt_id: 'p0',
        persona_uuid: 'persona-0',
        messages: [null, 'Yes.', 'Good.'].map(message),
        turns: 3,
        end_reason: 'resolved',
      },
      {
        prompt_id: 'p5',
        persona_uuid: 'persona-1',
        messages: [null, 'One.', 'Two?', 'Three.'].map(message),
        turns: 4,
        end_reason: 'max_turns',
      },
    ]);
    assert.deepEqual(JSON.parse(readFileSync(folder.private('failures.jsonl'), 'utf8')), {
      prompt_id: 'p2',
      kind: 'moderation',
      cause: 'refused',
      turns_kept: 1,
    });
    assert.match(file(folder, 'README.md').toString(), /min \/ median \/ mean \/ max \| 3 \/ 3.5 \/ 3.5 \/ 4/);

    const { files } = JSON.parse(file(folder, 'manifest.json'));
    assert.deepEqual(
      files.map(({ path }) => path),
      ['LICENSE', 'README.md', 'enrich.py', 'stats.json', 'train.parquet'],
    );
    for (const { path, sha256 } of files)
      assert.equal(createHash('sha256').update(file(folder, path)).digest('hex'), sha256);
  });

  it('opens with Python’s datasets', async () => {
    const folder = await generatedFolder(MIXED);
    await writeRelease(folder, 1);
    const program = `import sys, json, datasets
d = datasets.load_dataset(sys.argv[1], cache_dir=sys.argv[2])
print(json.dumps([list(d), d["train"].column_names, d["train"][0]["messages"][:2]]))`;
    assert.deepEqual(runPython(program, [folder.release, scratch()]), [
      ['train'],
      ['prompt_id', 'persona_uuid', 'messages', 'turns', 'end_reason'],
      [
        { role: 'user', content: null },
        { role: 'assistant', content: 'Yes.' },
      ],
    ]);
  });

  it('has the same bytes however the ledger is split, and keeps input order across shards', async () => {
    const many = Array.from({ length: 9000 }, (_, n) => ({
      turns: [`Answer ${n} ${createHash('md5').update(`${n}`).digest('hex')}`, 'Fine.'],
    }));
    const [one, five] = [await generatedFolder(many), await generatedFolder(many, { segments: 5 })];
    for (const folder of [one, five]) await writeRelease(folder, 1);
    assert.deepEqual(contents(five), contents(one));

    const draft = scratch();
    const { files: names } = await Database.with({}, async (db) => {
      const dataset = await screenConversations(await openDataset(db, five));
      return writeTrainParquet(dataset, draft, { shardBytes: 100_000, rowGroupBytes: 100_000 });
    });
    assert.ok(names.length > 1);
    assert.equal(names[1], `train-00001-of-0000${names.length}.parquet`);
    const ids = (await rowsOf(...names.map((name) => join(draft, name)))).map((row) => row.prompt_id);
    assert.deepEqual(
      ids,
      many.map((_, n) => `p${n}`),
    );
  });

  it('is still whole with no rows', async () => {
    const folder = await generatedFolder([{ reached: false }]);
    assert.equal((await writeRelease(folder, 1, { stopReason: 'budget' })).stopReason, 'budget');
    assert.deepEqual(await rowsOf(join(folder.release, 'train.parquet')), []);
  });

  it('holds no local path, system prompt or request field, and keeps a title as text', async () => {
    const title = 'x"\nlicense: mit\n---\n<script>|';
    const roles = { assistant: { system: 'SECRET rules', body: { user: 'SECRET' } } };
    const job = {
      model: '/home/SECRET/models/small.gguf',
      prompts: { source: '/home/SECRET.csv' },
      roles,
      release: { title, language: 'no' },
    };
    const folder = await generatedFolder([{ assistantSystem: 'SECRET rules' }], { job });
    await writeRelease(folder, 1);
    for (const [name, bytes] of Object.entries(contents(folder)))
      assert.ok(!bytes.includes('SECRET') && !bytes.includes(folder.path), name);
    const [, header, body] = file(folder, 'README.md').toString().split(/^---$/m);
    const { pretty_name, license, language } = parse(header, { version: '1.1' });
    assert.deepEqual([pretty_name, license, language], [title, 'openmdw-1.1', ['no']]);
    assert.ok(!body.includes('<script>') && body.includes('small.gguf'));
  });

  it('shows the prompts only with redact: false', async () => {
    const folder = await generatedFolder(MIXED, { job: { release: { redact: false, exclude: ['p0'] } } });
    await writeRelease(folder, 1);
    assert.deepEqual(
      (await rowsOf(join(folder.release, 'train.parquet'))).map((row) => row.messages[0].content),
      [LONG_PROMPT, 'Question number 5?'],
    );
  });

  it('is not replaced by a superseded run, nor by a write that fails', async () => {
    const folder = await generatedFolder(MIXED);
    await writeRelease(folder, 1);
    const before = contents(folder);
    await assert.rejects(
      installRelease(folder, 1, async (draft) => mkdirSync(join(draft, 'no', 'room'))),
      /ENOENT/,
    );
    const superseded = installRelease(folder, 1, async (draft) => {
      writeFileSync(join(draft, 'README.md'), 'stale');
      await folder.claim(
        { workflowId: 'next', runId: 'r', cluster: 'c' },
        async () => false,
        async () => {},
      );
      return { manifest: { kind: 'generate', simulated: false, sources: [] } };
    });
    await assert.rejects(superseded, SupersededError);
    assert.deepEqual(contents(folder), before);
    assert.deepEqual(readdirSync(folder.private('drafts')), []);
  });
});
