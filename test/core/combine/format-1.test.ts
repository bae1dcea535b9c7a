// The fixture was written by release 0.1.0 from invented rows. Its Temporal server's files are left out.
import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeEach, describe, it } from 'mocha';
import { writeCombinedRelease } from '../../../core/combine/combined-release.ts';
import { convertSource } from '../../../core/combine/converted-source.ts';
import { exportDataset } from '../../../core/outputs/export/export-dataset.ts';
import { checkRelease } from '../../../core/outputs/publish/check-release.ts';
import { openAccess } from '../../../core/storage/folder/file-access.ts';
import { OutputFolder } from '../../../core/storage/folder/output-folder.ts';
import { startHub } from '../../support/hub.ts';
import { scratch } from '../../support/scratch.ts';
import { a, u } from './fixtures/containers.ts';

describe('a combined folder in format 1', () => {
  let folder;
  const outdated = ({ sources }) => sources.filter((source) => source.outdated).map(({ name }) => name);
  beforeEach(() => {
    folder = new OutputFolder(scratch());
    cpSync(join(import.meta.dirname, 'fixtures', 'format-1'), folder.path, { recursive: true });
  });

  it('exports its rows', async () => {
    const out = join(scratch(), 'train.jsonl');
    await exportDataset({ folders: [folder.path], format: 'sft', out });
    assert.match(readFileSync(out, 'utf8'), /Name a knot.*The bowline/);
  });

  it('is whole, but may not go public under terms that were corrected since', async () => {
    assert.equal((await checkRelease(folder, false)).length, 7);
    await assert.rejects(checkRelease(folder, true), /terms of sharelm, search_arena_24k are not known/);
  });

  it('marks the sources whose conversion changed, and converts only those again when asked', async () => {
    const { run } = await folder.create('combine');
    assert.deepEqual(outdated(await writeCombinedRelease(folder, run)), ['sharelm', 'search_arena_24k']);
    assert.match(readFileSync(join(folder.release, 'README.md'), 'utf8'), /`sharelm`: .*earlier version/);

    const hub = await startHub();
    const row = (status) => ({ conversation: [u('Tea?'), a(status)], conversation_metadata: { status } });
    hub.put('shachardon/ShareLM', { 'pairs.json': JSON.stringify([row('chosen'), row('rejected')]) });
    try {
      for (const name of ['dolly_15k', 'sharelm']) {
        await convertSource(name, { folder, run, access: openAccess('.'), env: hub.env });
      }
    } finally {
      await hub.close();
    }
    const stats = await writeCombinedRelease(folder, run);
    assert.deepEqual([outdated(stats), stats.sources.map(({ rows }) => rows)], [['search_arena_24k'], [1, 2, 1]]);
  });
});
