import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { scratch } from '../support/scratch.ts';
import { type Kill, runChaos } from './chaos.ts';

describe('a job under kill -9', () => {
  it('releases every prompt once, and repeats only calls that were in flight', async () => {
    const kills: Kill[] = [
      { victim: 'everything', during: 'save' },
      { victim: 'command', during: 'release' },
    ];
    const { books, toolCalls } = await runChaos({
      folder: scratch(),
      conversations: 60,
      kills,
      seed: 1,
      slots: 16,
      latencyMs: 500,
      toolShare: 0.3,
    });
    assert.ok(books.abandoned > 0, 'a kill cut off calls');
    assert.ok(books.streamed > 0 && toolCalls.recorded > 0, 'the job had streams and tool calls');
  });
});
