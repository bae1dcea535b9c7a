import assert from 'node:assert/strict';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { describe, it } from 'mocha';
import { createSpillFolder } from '../../../../core/storage/tables/spill-folder.ts';
import { scratch } from '../../../support/scratch.ts';

describe('a spill folder', () => {
  it('is private, and is removed after use or once its process is dead, but never while in use', async () => {
    const parent = scratch({
      'colloquy-spill.dead/block.tmp': 'a prompt',
      'colloquy-spill.dead.lock': '',
      'other/file': '',
    });
    {
      await using first = await createSpillFolder(parent);
      await using second = await createSpillFolder(parent);
      assert.equal(statSync(second.path).mode & 0o777, 0o700);
      assert.ok(existsSync(first.path));
    }
    assert.deepEqual(readdirSync(parent), ['other']);
  });
});
