import assert from 'node:assert/strict';
import { AsyncLocalStorage } from 'node:async_hooks';
import { setImmediate as nextTick } from 'node:timers/promises';
import { describe, it } from 'mocha';
import { TurnMemo } from '../../activities/turn-memo.ts';
import { collectGarbage } from '../../core/storage/tables/chunk-sweeper.ts';

describe("a worker's memo of turns", () => {
  it('keeps a finished reply, but not the activity that asked for it', async () => {
    const memo = new TurnMemo();
    const activities = new AsyncLocalStorage();
    const reply = { turn: { content: 'Seven minutes.' } };
    const activity = activities.run({ request: 'How do I boil an egg?' }, () => {
      void memo.remember('run/1', { faults: [], spend: [] }, Promise.resolve(reply));
      return new WeakRef(activities.getStore());
    });
    await nextTick();
    collectGarbage();
    assert.equal(activity.deref(), undefined);
    assert.equal(await memo.get('run/1').result, reply);
  });
});
