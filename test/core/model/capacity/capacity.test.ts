import assert from 'node:assert/strict';
import { describe, it } from 'mocha';
import { runVirtual } from './virtual-endpoint.ts';

const SEEDS = [1, 2, 3];
const RUNS = SEEDS.flatMap((seed) => [null, 0.05].map((firstToken) => ({ seed, firstToken })));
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
    'rejects past 500, a tenth of a second away': {
      slots: 500,
      median: 10,
      seconds: 300,
      warmUp: 100,
      rejects: true,
      roundTripMs: 100,
    },
    'rejects past 1': { slots: 1, median: 2, seconds: 2000, warmUp: 60, rejects: true },
    'rejects past 4': { slots: 4, median: 2, seconds: 900, warmUp: 60, rejects: true },
    'rejects, and halves and recovers': { slots: halving, median: 2, seconds: 480, warmUp: 20, rejects: true },
  };
  for (const [name, shape] of Object.entries(shapes)) {
    it(`keeps one busy that ${name}`, () => {
      for (const { seed, firstToken } of RUNS) {
        const { busy, rejected } = runVirtual({ ...shape, seed, firstToken });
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

  for (const share of [0.05, 0.15, 0.4]) {
    it(`is not driven down by 429s that strike ${100 * share}% of calls whatever the load`, () => {
      for (const seed of SEEDS) {
        const { busy } = runVirtual({ slots: 100, median: 2, seconds: 240, warmUp: 40, randomRejections: share, seed });
        assert.ok(busy > 0.95, `seed ${seed}: busy ${busy}`);
      }
    });
  }

  it('finds a real ceiling again after a spell of such 429s', () => {
    const randomRejections = (seconds) => (seconds < 100 ? 0.3 : 0);
    const shape = { slots: 100, median: 2, seconds: 300, warmUp: 130, rejects: true, randomRejections };
    const { busy, rejected } = runVirtual(shape);
    assert.ok(busy > 0.95 && rejected < 0.05, `busy ${busy}, rejected ${rejected}`);
  });

  const quotas = {
    'of requests': { callsPerMinute: 600, median: 20, seconds: 600, warmUp: 200, roundTripMs: 100 },
    'of tokens': { callsPerMinute: 1700, costSpread: 0.7, burstSeconds: 10 },
    'that refills once a minute': { callsPerMinute: 600, fixedWindow: true, seconds: 900, warmUp: 120 },
    'that one call at a time would overrun': { callsPerMinute: 30, median: 1, seconds: 6000, warmUp: 1200 },
    'with Retry-After': { callsPerMinute: 600, retryAfterMs: 1000, burstSeconds: 10, seconds: 300 },
    'that two workers share': { callsPerMinute: 1700, workers: 2, burstSeconds: 10 },
    'that no error names': { callsPerMinute: 600, namesQuota: false, median: 5, seconds: 900, warmUp: 120 },
    'that no error names, and refills once a minute': {
      callsPerMinute: 600,
      namesQuota: false,
      fixedWindow: true,
      median: 5,
      seconds: 900,
      warmUp: 120,
    },
    'that no error names, with no burst allowed': {
      callsPerMinute: 3000,
      namesQuota: false,
      burstSeconds: 1,
      roundTripMs: 80,
      seconds: 240,
      warmUp: 100,
    },
    'that no error names, and one call at a time would overrun': {
      callsPerMinute: 30,
      namesQuota: false,
      median: 1,
      seconds: 6000,
      warmUp: 1200,
    },
    'that has been raised': { callsPerMinute: (t) => (t < 100 ? 300 : 1200), seconds: 400, warmUp: 200 },
    'that was all but gone for five minutes': {
      callsPerMinute: (t) => (t > 100 && t < 400 ? 1 : 600),
      seconds: 1400,
      warmUp: 1100,
    },
  };
  for (const [name, quota] of Object.entries(quotas)) {
    it(`uses the whole of a quota ${name}, and is seldom refused`, () => {
      const allowed = typeof quota.callsPerMinute === 'number' ? quota.callsPerMinute : quota.callsPerMinute(Infinity);
      for (const { seed, firstToken } of RUNS) {
        const { perMinute, rejected } = runVirtual({
          slots: 1e4,
          median: 2,
          seconds: 180,
          warmUp: 60,
          ...quota,
          seed,
          firstToken,
        });
        assert.ok(
          perMinute > 0.95 * allowed && rejected < 0.05,
          `seed ${seed}: ${perMinute} a minute, rejected ${rejected}`,
        );
      }
    });
  }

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

describe('finding an endpoint’s capacity from first tokens, in virtual time', () => {
  const shapes = {
    '120 slots at 8 s': { slots: 120, median: 8 },
    '1,000 slots at 16 s': { slots: 1000, median: 16 },
    '2,000 slots at 60 s': { slots: 2000, median: 60, seconds: 300, warmUp: 120 },
    '37 slots at 25 s': { slots: 37, median: 25, seconds: 600, warmUp: 120 },
    '640 slots at 5 s, far away': { slots: 640, median: 5, roundTripMs: 150, seconds: 60 },
    'short and long calls mixed': { slots: 300, median: 10, shortShare: 0.5 },
    'a batch that slows as it grows, as on vLLM': { slots: 256, median: 4, slowsAt: 64, warmUp: 60 },
  };
  for (const [name, shape] of Object.entries(shapes)) {
    it(`fills ${name} within 15 s, and soon sends at most 1.5 times its slots`, () => {
      for (const seed of SEEDS) {
        const { firstFull, peak, busy } = runVirtual({ seconds: 150, warmUp: 20, firstToken: 0.05, ...shape, seed });
        assert.ok(firstFull <= 15 && peak <= 1.5 && busy > 0.99, `seed ${seed}: ${firstFull} s, ${peak}, ${busy}`);
      }
    });
  }

  const misleading = {
    'thinks unseen for most of each call': { firstToken: 0.7 },
    'thinks unseen for a random time': { firstToken: (random) => random },
    'begins to think unseen in the middle of the run': { firstToken: (_, seconds) => (seconds < 100 ? 0.03 : 0.6) },
    'serves the newest call first': { order: 'lifo' },
    'serves calls in any order': { order: 'random' },
    'gains a long queue of other people’s calls': { foreignWait: (seconds) => (seconds < 100 ? 0 : 6), warmUp: 250 },
  };
  for (const [name, shape] of Object.entries(misleading)) {
    it(`neither starves nor floods an endpoint that ${name}`, () => {
      for (const seed of SEEDS) {
        const { busy, meanLimit } = runVirtual({
          slots: 100,
          median: 4,
          seconds: 500,
          warmUp: 60,
          firstToken: 0.05,
          ...shape,
          seed,
        });
        assert.ok(busy > 0.95 && meanLimit < 1000, `seed ${seed}: busy ${busy}, limit ${meanLimit}`);
      }
    });
  }

  it('stops adding calls to a server that admits them all and only gets slower', () => {
    const shape = { slots: 1e4, slowsAt: 32, median: 4, seconds: 1500, warmUp: 60 };
    const [plain, streamed] = [runVirtual(shape), runVirtual({ ...shape, firstToken: 0.05 })];
    assert.ok(streamed.perMinute >= plain.perMinute && streamed.meanLimit < 1000, JSON.stringify(streamed));
  });
});
