import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { StepMemo } from '../../activities/step-memo.ts';

describe("a worker's memo of steps", () => {
  it('forgets the oldest replies once their text passes its limit, and forgets a step that threw', async () => {
    const memo = new StepMemo();
    const reply = { turn: { content: 'x'.repeat(5_000_000), reasoningText: 'y'.repeat(10_000_000) } };
    for (const key of ['a', 'b', 'c']) await memo.remember(key, { spend: [] }, Promise.resolve(reply));
    await assert.rejects(memo.remember('d', { spend: [] }, Promise.reject(new Error('held'))));
    assert.deepEqual(
      ['a', 'b', 'c', 'd'].map((key) => memo.get(key)?.result === reply),
      [false, true, true, false],
    );
  });
});
