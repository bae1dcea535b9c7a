import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { HeldEndpoints, retryDelayMs } from '../../activities/held-endpoints.ts';
import { EndpointHeldError } from '../../core/model/models.ts';

describe('a held endpoint', () => {
  it('keeps one step to probe it and hands the others back, until it answers', async () => {
    const models = { trouble: 'endpoint default: no credit' };
    const held = new HeldEndpoints(models);
    await assert.rejects(
      held.unlessHeld('a', () => Promise.reject(new EndpointHeldError('no credit'))),
      { type: 'EndpointHeld' },
    );
    const probe = Promise.withResolvers();
    const watching = held.unlessHeld('a', () => probe.promise);
    await assert.rejects(
      held.unlessHeld('a', () => assert.fail('it was called')),
      { type: 'EndpointHeld', message: /no credit/ },
    );
    assert.equal(await held.unlessHeld('b', async () => 'another endpoint'), 'another endpoint');
    models.trouble = undefined;
    assert.equal(await held.unlessHeld('a', async () => 'again'), 'again');
    probe.resolve();
    await watching;
  });

  it('costs a conversation at most 12 retries an hour, once it has been held for an hour', () => {
    assert.ok(Array.from({ length: 100 }, () => retryDelayMs(3_600_000)).every((ms) => ms >= 300_000 && ms <= 600_000));
  });
});
