import assert from 'node:assert/strict';
import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, it } from 'mocha';
import { confinedAccess } from '../../../../core/storage/folder/file-access.ts';
import { scratch } from '../../../support/scratch.ts';

describe('a worker’s --data', () => {
  const root = scratch({ 'data/in/prompts.txt': 'x', 'data-2/secret.txt': 'x' });
  symlinkSync(join(root, 'data-2'), join(root, 'data', 'out'));
  symlinkSync(join(root, 'not-yet'), join(root, 'data', 'dangling'));
  symlinkSync(join(root, 'data', 'in'), join(root, 'data', 'alias'));
  const access = confinedAccess(join(root, 'data'));

  it('gives what is inside, whether or not it exists yet', () => {
    for (const path of ['in/prompts.txt', 'new/folder', 'alias/prompts.txt', '..odd'])
      assert.equal(access.resolve(path), join(root, 'data', path));
  });

  it('refuses every way out', () => {
    for (const path of ['..', '../data-2/secret.txt', join(root, 'data-2'), 'out/secret.txt', 'out/new/folder']) {
      assert.throws(() => access.resolve(path), /outside the worker's --data/, path);
    }
    assert.throws(() => access.resolve('dangling/folder'), /link that leads nowhere/);
  });
});
