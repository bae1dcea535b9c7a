import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import seedrandom from 'seedrandom';
import { usdOf } from '../../../../core/generate/job/cost.ts';
import { parseJob } from '../../../../core/generate/job/schema.ts';
import { affordable } from '../../../../core/generate/run/budget.ts';

/** Plays a run whose conversations take as long as they cost, so that the cheap ones are seen first. */
function spendUnder(tokens, window, meanCost, seed) {
  const job = parseJob({ output: 'o', model: 'm', budget: { tokens } });
  const random = seedrandom(String(seed));
  let [open, spent, closed, now] = [[], 0, 0, 0];
  for (;;) {
    const spend = [{ model: 'm', calls: 0, input: spent, cachedInput: 0, output: 0 }];
    for (
      let room = Math.min(window - open.length, affordable(job, { spend, closed, open: open.length }));
      room > 0;
      room--
    ) {
      const cost = meanCost * (0.2 - 0.8 * Math.log(1 - random()));
      open.push({ cost, ends: now + cost });
    }
    if (open.length === 0) return spent;
    const next = open.reduce((a, b) => (a.ends < b.ends ? a : b));
    [open, spent, closed, now] = [open.filter((other) => other !== next), spent + next.cost, closed + 1, next.ends];
  }
}

describe('a budget', () => {
  it('is met within 2%, whatever the window and the cost of a conversation', () => {
    for (const [window, meanCost, conversations] of [
      [8, 5000, 500],
      [300, 5000, 2000],
      [2000, 800, 2500],
      [100, 200_000, 1000],
    ]) {
      for (const seed of [1, 2, 3]) {
        const share = spendUnder(conversations * meanCost, window, meanCost, seed) / (conversations * meanCost);
        assert.ok(share > 0.98 && share < 1.02, `window ${window}, seed ${seed}: ${share}`);
      }
    }
  });

  it('prices cached input apart, and only when every model has a price', () => {
    const spend = [{ model: 'm', calls: 1, input: 3e6, cachedInput: 2e6, output: 1e6 }];
    assert.equal(usdOf(spend, { m: { input: 1, cachedInput: 0.25, output: 4 } }), 5.5);
    assert.equal(usdOf(spend, { m: { input: 1, output: 4 } }), 7);
    assert.equal(usdOf(spend, { other: { input: 1, output: 4 } }), undefined);
  });
});
