import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import seedrandom from 'seedrandom';
import { ProgressMeter } from '../../../../core/generate/run/progress-meter.ts';
import { openForTarget, rejectsNearlyAll } from '../../../../core/generate/run/target.ts';

/** Runs to a target in virtual time, in which a conversation takes from 0.25 to 1.75. */
function simulate({ target, rate, window, seed }, limit = openForTarget) {
  const random = seedrandom.alea(String(seed));
  const tally = { checked: 0, accepted: 0 };
  const open = [];
  let [now, made, gaveUp] = [0, 0, false];
  while (tally.accepted < target) {
    for (; open.length < Math.min(window, limit(target, tally)); made++) {
      const endsAt = now + 0.25 + 1.5 * random();
      open.splice(open.findLastIndex((other) => other.endsAt > endsAt) + 1, 0, { endsAt, passes: random() < rate });
    }
    const { endsAt, passes } = open.pop();
    now = endsAt;
    tally.checked++;
    if (passes) tally.accepted++;
    gaveUp ||= rejectsNearlyAll(tally);
  }
  return { made, needed: tally.checked, time: now, gaveUp };
}

describe('the way to a target', () => {
  it('makes at most 10% more conversations than it takes to get the rows, and none more if all pass', () => {
    for (const target of [1, 3, 10, 40, 300]) {
      for (const rate of [0.05, 0.2, 0.5, 0.9, 1]) {
        for (const window of [1, 40, 1000]) {
          for (let seed = 0; seed < 8; seed++) {
            const { made, needed } = simulate({ target, rate, window, seed });
            assert.ok(made <= (rate === 1 ? target : 1.1 * needed), JSON.stringify({ target, rate, window, seed }));
          }
        }
      }
    }
  });

  it('wastes under 2% in a long run, and takes under 10% longer than with a window that is always full', () => {
    for (const rate of [0.1, 0.5, 0.9]) {
      for (let seed = 0; seed < 3; seed++) {
        const run = { target: 10_000 * rate, rate, window: 200, seed };
        const { made, needed, time } = simulate(run);
        assert.ok(made < 1.02 * needed, `${made} for ${needed}`);
        assert.ok(time < 1.1 * simulate(run, () => Infinity).time, `${time} at a pass rate of ${rate}`);
      }
    }
  });

  it('gives up when nearly nothing passes, and seldom on an unlucky start', () => {
    const stops = (rate) =>
      Array.from({ length: 100 }, (_, seed) => simulate({ target: 10, rate, window: 8, seed })).filter(
        ({ gaveUp }) => gaveUp,
      ).length;
    assert.ok(stops(0.003) >= 98);
    assert.ok(stops(0.05) <= 2);
  });

  it('projects only a verdict for a conversation that is made, and never less than is spent', () => {
    const spent = (input) => [{ model: 'm', calls: 1, input, cachedInput: 0, output: 0 }];
    // Each of 100 conversations cost 1,000 tokens, and each of 10 verdicts has cost 100.
    const before = { doneBefore: 100, checkedBefore: { checked: 0, accepted: 0 }, spentBefore: spent(100_000) };
    const run = { job: { target: 100, prices: {} }, planned: 100, queued: 100, ...before };
    const openSpend = { spent: { calls: 0, tokens: 0, usd: 0 } };
    const tally = {
      open: 0,
      done: 10,
      closed: 10,
      spend: spent(101_000),
      acceptance: { checked: 10, accepted: 10 },
      openSpend,
    };
    assert.equal(new ProgressMeter(run, tally).measure('running').target.projectedTokens, 110_000);

    const early = { open: 9, done: 1, closed: 1, spend: spent(100), acceptance: { checked: 1, accepted: 1 } };
    openSpend.spent.tokens = 5000;
    const fresh = { ...run, doneBefore: 0, job: { target: 10, prices: {} } };
    assert.equal(new ProgressMeter(fresh, { ...early, openSpend }).measure('running').target.projectedTokens, 5100);
  });
});
