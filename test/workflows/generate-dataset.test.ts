import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { describe, it } from 'mocha';
import { runParent } from '../../bench/generate/parent-history.ts';
import { workflowBundle } from '../../worker/start-worker.ts';
import { scratch } from '../support/scratch.ts';

describe('generateDataset', () => {
  it('renews a long history, and still plans once, takes each slice once and releases once', async () => {
    // The real limit takes a thousand partitions, and minutes, to reach.
    const code = readFileSync(workflowBundle.codePath, 'utf8').replace(/MAX_EVENTS = [\d_]+/, 'MAX_EVENTS = 100');
    const { plans, releases, slices, histories } = await runParent(scratch({}), 10_000, { code });
    assert.deepEqual({ plans, releases }, { plans: 1, releases: 1 });
    assert.deepEqual(
      slices,
      Array.from({ length: 25 }, (_, index) => 400 * index),
    );
    assert.ok(histories.length > 1 && histories.every(({ events }) => events < 150), JSON.stringify(histories));
  });
});
