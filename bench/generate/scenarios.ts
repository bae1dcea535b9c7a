import type { SimulatorOptions } from '../../core/model/simulator/simulator.ts';
import { FULL_SIZE } from './inputs.ts';

/** Times are seconds after the tool's first call. */
export interface Scenario {
  about: string;
  endpoint: Partial<SimulatorOptions>;
  /** Enough that no tool runs out. */
  prompts: number;
  warmUp: number;
  seconds: number;
  /** For `settle` seconds after an event the run is not in its steady state. Its rate still counts. */
  events?: { at: number; settle: number; change: Partial<SimulatorOptions> | 'kill' }[];
  /** The calls in flight that someone who knew the endpoint would choose. */
  bestConcurrency: number;
  /** Bound by the processor, so nothing runs beside it. */
  alone?: boolean;
}

export const SCENARIOS: Record<string, Scenario> = {
  queue: {
    about: '300 slots, median 10 s, queues',
    endpoint: { slots: 300, latencyMs: 10_000 },
    prompts: 6000,
    warmUp: 70,
    seconds: 150,
    bestConcurrency: 400,
  },
  throttle: {
    about: '48 slots, median 2 s, 429 past them',
    endpoint: { slots: 48, latencyMs: 2000, overload: 'reject' },
    prompts: 6000,
    warmUp: 30,
    seconds: 90,
    bestConcurrency: 48,
  },
  flaky: {
    about: '96 slots that halve and come back, median 4 s, 429 past them, 5% errors',
    endpoint: { slots: 96, latencyMs: 4000, overload: 'reject', errorRate: 0.05 },
    prompts: 6000,
    warmUp: 35,
    seconds: 165,
    events: [
      { at: 60, settle: 20, change: { slots: 48 } },
      { at: 105, settle: 30, change: { slots: 96 } },
    ],
    bestConcurrency: 96,
  },
  killed: {
    about: '64 slots, median 3 s, queues; every process killed twice and started again',
    endpoint: { slots: 64, latencyMs: 3000 },
    prompts: 6000,
    warmUp: 30,
    seconds: 180,
    events: [45, 110].map((at) => ({ at, settle: 45, change: 'kill' })),
    bestConcurrency: 80,
  },
  instant: {
    about: 'no limit, no latency',
    endpoint: {},
    prompts: 40_000,
    warmUp: 8,
    seconds: 20,
    bestConcurrency: 64,
    alone: true,
  },
  narrow: {
    about: '4 slots, median 2 s, 429 past them',
    endpoint: { slots: 4, latencyMs: 2000, overload: 'reject' },
    prompts: 6000,
    warmUp: 30,
    seconds: 150,
    bestConcurrency: 4,
  },
  wide: {
    about: '2,000 slots, median 60 s, queues',
    endpoint: { slots: 2000, latencyMs: 60_000 },
    prompts: 40_000,
    warmUp: 420,
    seconds: 600,
    bestConcurrency: 2400,
  },
  tokens: {
    about: '2 million tokens a minute, median 2 s',
    endpoint: { tokensPerMinute: 2_000_000, latencyMs: 2000 },
    prompts: 6000,
    warmUp: 60,
    seconds: 180,
    bestConcurrency: 40,
  },
  'first-call': {
    about: 'time to the first call of 207,865 prompts',
    endpoint: { latencyMs: 2000 },
    prompts: FULL_SIZE.prompts,
    warmUp: 0,
    seconds: 0,
    bestConcurrency: 64,
    alone: true,
  },
};

/** The same shape with the endpoint's clock multiplied by `scale`, and the run's length by `stretch` as well. */
export function rescaled(scenario: Scenario, scale: number, stretch: number): Scenario {
  const { latencyMs = 0, tokensPerMinute = Infinity } = scenario.endpoint;
  const longer = scale * stretch;
  return {
    ...scenario,
    endpoint: { ...scenario.endpoint, latencyMs: latencyMs * scale, tokensPerMinute: tokensPerMinute / scale },
    prompts: scenario.seconds === 0 ? scenario.prompts : scenario.prompts * Math.ceil(stretch),
    warmUp: scenario.warmUp * longer,
    seconds: scenario.seconds * longer,
    events: scenario.events?.map((event) => ({ ...event, at: event.at * longer, settle: event.settle * scale })),
  };
}
