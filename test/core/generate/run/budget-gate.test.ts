import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, it } from 'mocha';
import seedrandom from 'seedrandom';
import { parseJob } from '../../../../core/generate/job/schema.ts';
import { BudgetGate } from '../../../../core/generate/run/budget-gate.ts';
import { OpenSpend } from '../../../../core/generate/run/open-spend.ts';
import { scratch } from '../../../support/scratch.ts';

const spendOf = (tokens) => [{ model: 'm', calls: 1, input: 0, cachedInput: 0, output: tokens }];
const gateFor = (budget, log) =>
  new BudgetGate(
    parseJob({ output: 'o', model: 'm', budget, prices: { m: { input: 1, output: 1 } } }),
    new OpenSpend(() => false, log),
    () => [],
  );
const CALL = { role: 'assistant', model: 'm', inputBytes: 0 };

/** Keeps `window` endless conversations going until the gate pauses them. Returns what was spent, and the most calls in flight. */
function spendUnder(budget, window, outputOf) {
  const gate = gateFor(budget);
  const waiting = Array.from({ length: window }, (_, slot) => ({ slot, spent: 0, replies: [] }));
  let [inFlight, now, total, calls, peak] = [[], 0, 0, 0, 0];
  const tryToStart = (chat) => {
    const clearance = gate.clear(chat.slot, {
      spend: spendOf(chat.spent),
      replies: chat.replies.splice(0),
      next: [CALL],
    });
    if (!clearance?.allowedTokens) return clearance !== undefined;
    const output = Math.min(outputOf(calls++), clearance.allowedTokens[0]);
    peak = Math.max(peak, inFlight.push({ chat, output, ends: now + output }));
    return true;
  };
  for (;;) {
    while (waiting.length > 0 && tryToStart(waiting[0])) waiting.shift();
    if (inFlight.length === 0) return { total, peak };
    const next = inFlight.reduce((a, b) => (a.ends <= b.ends ? a : b));
    [inFlight, now, total] = [inFlight.filter((call) => call !== next), next.ends, total + next.output];
    next.chat.spent += next.output;
    next.chat.replies.push({ ...CALL, output: next.output });
    if (!tryToStart(next.chat)) waiting.push(next.chat);
  }
}

describe("a budget's gate", () => {
  it('keeps the excess under 2% and uses the budget, however uneven the calls are', () => {
    const random = seedrandom('uneven');
    const shapes = {
      even: () => 500,
      'short, then all long': (call) => (call < 600 ? 100 : 8000),
      'long from the start': () => 8000,
      'heavy tail': () => Math.ceil(100 / (1.001 - random())),
    };
    for (const [name, outputOf] of Object.entries(shapes)) {
      for (const { budget, tokens } of [
        { budget: { tokens: 400_000 }, tokens: 400_000 },
        { budget: { usd: 3 }, tokens: 3e6 },
      ]) {
        const { total, peak } = spendUnder(budget, 300, outputOf);
        assert.ok(total > 0.9 * tokens && total < 1.02 * tokens, `${name}: ${total} of ${tokens}`);
        assert.ok(peak >= tokens / 20_000, `${name}: only ${peak} calls at once`);
      }
    }
  });

  it('counts what another process, or one before a crash, has spent and reserved', () => {
    const log = join(scratch(), 'spend.jsonl');
    const [first, second] = [gateFor({ tokens: 100_000 }, log), gateFor({ tokens: 100_000 }, log)];
    const report = (tokens, next = [CALL]) => ({ spend: spendOf(tokens), replies: [], next });
    assert.deepEqual(first.clear(0, report(80_000)), { allowedTokens: [16_384] });
    assert.equal(second.clear(1, report(0)), undefined);
    first.clear(0, report(95_000, []));
    assert.deepEqual(second.clear(1, report(0)), { allowedTokens: [4096] });
    assert.deepEqual(gateFor({ tokens: 100_000 }, log).clear(1, report(5000)), { pause: true });
  });
});
