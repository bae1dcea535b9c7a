import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, it } from 'mocha';
import { parseJob } from '../../../../core/generate/job/schema.ts';
import { commercialObstacle } from '../../../../core/generate/release/prompt-origins.ts';
import { OutputFolder } from '../../../../core/storage/folder/output-folder.ts';
import { openManifest } from '../../../../core/storage/release/read-release.ts';
import { chat, combinedFolder } from '../../../support/combined-folder.ts';
import { scratch } from '../../../support/scratch.ts';

function obstacle(keys, files = [{ sha256: 'local' }]) {
  const folder = new OutputFolder(scratch());
  const job = parseJob({ output: folder.path, model: 'test-model', ...keys });
  const sources = ['prompts', 'personas'].map((name) => {
    const repo = /^hf:\/\/datasets\/([^/]+\/[^/@]+)/.exec(job[name].source)?.[1];
    return { name, repo, files: repo ? [] : files };
  });
  return commercialObstacle(folder, { job, sources });
}

describe("commercial use of a generated dataset's inputs", () => {
  const riddles = 'hf://datasets/acme/riddles';
  const unredacted = { release: { redact: false } };

  it('is allowed for the defaults, a permissive source and what the job declares its own', async () => {
    for (const keys of [
      {},
      { prompts: { source: 'hf://datasets/OpenAssistant/oasst1' } },
      { prompts: { source: riddles, owned: true }, personas: { source: 'people.csv', owned: true } },
      { prompts: { source: 'mine.csv' }, ...unredacted },
    ]) {
      assert.equal(await obstacle(keys), undefined, JSON.stringify(keys));
    }
  });

  it('is not allowed under unknown terms', async () => {
    assert.match(await obstacle({ prompts: { source: riddles }, ...unredacted }), /acme\/riddles.*prompts\.owned/);
    assert.match(await obstacle({ prompts: { source: 'data/oasst1/copy.csv' } }), /local files.*prompts\.owned/);
    assert.match(await obstacle({ personas: { source: 'people.csv' }, ...unredacted }), /personas\.owned/);
  });

  it("follows a combined source's terms, whatever the job declares", async () => {
    const rows = [{ messages: chat('Hello?', 'Hello.') }];
    const combined = await combinedFolder({ 'no_robots/train': rows, 'oasst1/train': rows });
    const { files } = await openManifest(combined);
    const permissive = files.filter(({ path }) => path.includes('oasst1'));
    assert.equal(await obstacle({ prompts: { source: join(combined.release, 'data/oasst1') } }, permissive), undefined);
    assert.match(await obstacle({ prompts: { source: combined.path, owned: true } }, files), /terms of no_robots/);
  });
});
