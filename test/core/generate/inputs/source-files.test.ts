import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { describe, it } from 'mocha';
import { confinedAccess } from '../../../../core/storage/folder/file-access.ts';
import { Database } from '../../../../core/storage/tables/database.ts';
import { text } from '../../../../core/storage/tables/sql.ts';
import { startHub } from '../../../support/hub.ts';
import { assertRefused, readPrompts, sha256 } from '../../../support/inputs.ts';
import { scratch } from '../../../support/scratch.ts';

describe("a source's files", () => {
  it('come from a folder or a glob in name order, without what lies beside the data', async () => {
    const files = { 'b.txt': 'B', 'a.csv': 'prompt\nA', 'c/d.jsonl': '"D"', 'LICENSE.txt': 'No', '.e.txt': 'No' };
    const folder = join(
      scratch(Object.fromEntries(Object.entries(files).map(([n, c]) => [`v[1]/in/${n}`, c]))),
      'v[1]',
    );
    assert.deepEqual((await readPrompts(folder, 'in')).texts, ['A', 'B', 'D']);
    assert.deepEqual((await readPrompts(folder, 'in/*.{txt,csv}')).texts, ['A', 'B']);
    await assertRefused(readPrompts(folder, 'in/*.parquet'), /has no file of prompts/);
    await assertRefused(readPrompts(folder, 'absent.csv'), /no prompts at "absent\.csv"/);
  });

  it("leave out a folder's held-out splits and Colloquy's own output", async () => {
    const held = [
      'test.txt',
      'validation.txt',
      'test/0000.txt',
      'out/private/folder.json',
      'out/release/a.txt',
      'notes.md',
    ];
    const folder = scratch({ 'in/train.txt': 'A', ...Object.fromEntries(held.map((path) => [`in/${path}`, 'No'])) });
    const { texts, notes } = await readPrompts(folder, 'in');
    assert.deepEqual(texts, ['A']);
    assert.match(notes.join(), /skips "test\.txt", "test\/0000\.txt", "validation\.txt".*skips "notes\.md"/);
    assert.deepEqual((await readPrompts(folder, 'in/**/[ta][r.]*')).texts, ['A']);
  });

  it('are all that a glob asks access to', async () => {
    const folder = scratch({ 'a.txt': 'A', 'secret.csv': '' });
    const asked = new Set();
    const access = {
      resolve(path) {
        asked.add(resolve(folder, path));
        return resolve(folder, path);
      },
    };
    await readPrompts(folder, '*.txt', { context: { access } });
    assert.deepEqual([...asked], [join(folder, '*.txt'), join(folder, 'a.txt')]);
  });

  it('are recorded by size and checksum, never by name', async () => {
    const { source } = await readPrompts(scratch({ 'secret-plan.txt': 'A\n' }), 'secret-plan.txt');
    assert.deepEqual(source, { name: 'prompts', files: [{ bytes: 2, sha256: sha256('A\n') }] });
  });

  it("are the training splits of combine's output, and a benchmark only when it is named", async () => {
    const shards = ['oasst1/train', 'oasst1/validation', 'hh_rlhf/test', 'hh_rlhf/train', 'arena_hard_auto/train'];
    const pathOf = (shard) => `out/release/data/${shard}-00000-of-00001.parquet`;
    const folder = scratch({
      'out/release/manifest.json': '{}',
      'out/private/folder.json': '{}',
      ...Object.fromEntries(shards.map((shard) => [pathOf(shard), ''])),
    });
    await Database.with({}, async (db) => {
      for (const shard of shards) {
        const row = `SELECT [{'role': 'user', 'content': '${shard}'}] AS messages`;
        await db.run(`COPY (${row}) TO ${text(join(folder, pathOf(shard)))}`);
      }
    });
    const textsOf = async (source) => (await readPrompts(folder, source)).texts;
    assert.deepEqual(await textsOf('out'), ['hh_rlhf/train', 'oasst1/train']);
    assert.deepEqual(await textsOf('out/release/data/oasst1'), ['oasst1/train']);
    assert.deepEqual(await textsOf('out/release/data/arena_hard_auto'), ['arena_hard_auto/train']);
    assert.deepEqual(await textsOf('out/release/data/hh_rlhf/test-*'), ['hh_rlhf/test']);
  });

  it("stay inside a worker's --data, and a refusal names nothing outside", async () => {
    const root = scratch({
      'outside/hidden.txt': 'Secret',
      'data/ok.txt': 'Fine',
      'data/linked/a.txt': 'Fine',
      'data/saved/dataset_info.json': '{}',
      'data/saved/state.json': '{"_data_files": [{"filename": "../../outside/hidden.txt"}]}',
    });
    const data = join(root, 'data');
    symlinkSync(join(root, 'outside/hidden.txt'), join(data, 'linked/b.txt'));
    symlinkSync(join(root, 'outside'), join(data, 'door'));
    const context = { access: confinedAccess(data) };
    assert.deepEqual((await readPrompts(data, 'ok.txt', { context })).texts, ['Fine']);
    for (const source of ['../outside', '../*/*.txt', 'linked', 'linked/*.txt', 'door', 'd*/*.txt', '.', 'saved']) {
      await assertRefused(readPrompts(data, source, { context }), /^(?!.*hidden).*outside the worker's --data/);
    }
  });

  it('come from the Hub at a commit, fetching only what is read', async () => {
    const hub = await startHub();
    const environment = { ...process.env };
    try {
      Object.assign(process.env, hub.env, {
        HF_HUB_CACHE: hub.settings.cache,
        HF_HUB_OFFLINE: '',
        HF_TOKEN: 'hf_test',
      });
      const [path, content] = ['data/train-00000-of-00001.jsonl.gz', gzipSync('{"prompt": "A"}')];
      const revision = hub.put('acme/chat', {
        [path]: content,
        'data/test-00000-of-00001.jsonl': '"B"',
        'README.md': '',
      });
      const { texts, source } = await readPrompts(scratch(), 'hf://datasets/acme/chat');
      assert.deepEqual(texts, ['A']);
      const files = [{ path, bytes: content.length, sha256: sha256(content) }];
      assert.deepEqual(source, { name: 'prompts', repo: 'acme/chat', revision, files });
      assert.equal(hub.requests.filter((request) => request.path.includes('/resolve/')).length, 1);
    } finally {
      for (const name of Object.keys(process.env)) if (!(name in environment)) delete process.env[name];
      Object.assign(process.env, environment);
      await hub.close();
    }
  });
});
