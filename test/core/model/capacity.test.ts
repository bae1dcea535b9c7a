import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { runVirtual } from './virtual-endpoint.ts';

const SEEDS = [1, 2, 3];
const halving = (seconds) => (seconds % 120 < 60 ? 100 : 50);

describe('finding an endpoint’s capacity, in virtual time', () => {
  const shapes = {
    'queues at 300 slots': { slots: 300, median: 10, seconds: 900, warmUp: 60 },
    'queues, with short and long calls mixed': { slots: 300, median: 10, seconds: 600, warmUp: 60, shortShare: 0.5 },
    'queues at 4 slots': { slots: 4, median: 2, seconds: 4000, warmUp: 10 },
    'queues at 2,000 slow slots': { slots: 2000, median: 60, seconds: 1200, warmUp: 400 },
    'queues, and halves and recovers': { slots: halving, median: 2, seconds: 600, warmUp: 20 },
    'queues, and grows tenfold': { slots: (t) => (t < 100 ? 30 : 300), median: 2, seconds: 600, warmUp: 20 },
    'queues, and becomes eight times slower': {
      slots: 100,
      median: (t) => (t < 200 ? 1 : 8),
      seconds: 3000,
      warmUp: 20,
    },
    'rejects past 48': { slots: 48, median: 2, seconds: 300, warmUp: 15, rejects: true },
    'rejects past 4': { slots: 4, median: 2, seconds: 900, warmUp: 60, rejects: true },
    'rejects, and halves and recovers': { slots: halving, median: 2, seconds: 480, warmUp: 20, rejects: true },
  };
  for (const [name, shape] of Object.entries(shapes)) {
    it(`keeps one busy that ${name}`, () => {
      for (const seed of SEEDS) {
        const { busy, rejected } = runVirtual({ ...shape, seed });
        assert.ok(busy >= 0.95 && rejected < 0.05, `seed ${seed}: busy ${busy}, rejected ${rejected}`);
      }
    });
  }

  it('does not build an ever longer queue', () => {
    for (const seed of SEEDS)
      assert.ok(runVirtual({ slots: 20, median: 2, seconds: 7200, warmUp: 3600, seed }).meanLimit < 120);
  });

  it('does not race another worker for a share of one queue', () => {
    for (const seed of [3, 4]) {
      const { meanLimit, busy } = runVirtual({ slots: 24, median: 2, seconds: 3600, warmUp: 1800, seed, workers: 2 });
      assert.ok(meanLimit < 300 && busy > 0.95, `seed ${seed}: ${meanLimit} calls in flight, busy ${busy}`);
    }
  });

  it('is not driven down by 429s that have nothing to do with load', () => {
    assert.ok(runVirtual({ slots: 100, median: 2, seconds: 400, warmUp: 40, randomRejections: 0.05 }).busy > 0.95);
  });

  it('uses a whole quota, whether it refills steadily or once a minute', () => {
    for (const fixedWindow of [false, true]) {
      const { perMinute } = runVirtual({
        slots: 1e4,
        median: 5,
        seconds: 900,
        warmUp: 120,
        callsPerMinute: 600,
        fixedWindow,
      });
      assert.ok(perMinute > 570, `${perMinute} a minute`);
    }
  });

  it('sends nothing while Retry-After lasts, but waits a minute at most', () => {
    const days = 5.8 * 86_400_000;
    const { perMinute } = runVirtual({
      slots: 8,
      median: 1,
      seconds: 6000,
      warmUp: 0,
      rejects: true,
      retryAfterMs: days,
    });
    assert.ok(perMinute > 10 && perMinute < 120, `${perMinute} a minute`);
  });
});
