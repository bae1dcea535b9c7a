import seedrandom from 'seedrandom';
import { Capacity } from '../../../../core/model/capacity/capacity.ts';

/**
 * Drives a `Capacity` against a model of an endpoint in virtual time, with calls always waiting.
 * Figures cover the time after `warmUp` seconds.
 */
export function runVirtual({
  slots,
  median,
  seconds,
  warmUp,
  seed = 1,
  rejects = false,
  retryAfterMs = undefined,
  randomRejections = 0,
  callsPerMinute = Infinity,
  namesQuota = true,
  fixedWindow = false,
  burstSeconds = 60,
  costSpread = 0,
  roundTripMs = 5,
  shortShare = 0,
  workers = 1,
  // The share of a call before its first token, or a function of a random number and the time. Null streams nothing.
  firstToken = null,
  // The batch size at which a call takes twice as long, as on vLLM.
  slowsAt = Infinity,
  order = 'fifo',
  // Seconds that every call waits behind other people's.
  foreignWait = 0,
  create = () => new Capacity(),
}) {
  const random = seedrandom(String(seed));
  const at = (value, now) => (typeof value === 'function' ? value(now / 1000) : value);
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const oneWay = () => roundTripMs * (0.4 + 0.2 * random());
  const capacities = Array.from({ length: workers }, create);
  const budget = { open: 0, skipped: 0 };
  const events = [];
  const queue = [];
  const totals = { busy: 0, offered: 0, calls: 0, rejected: 0, served: 0, limitTime: 0, peak: 0, firstFull: undefined };
  let [now, busy, allowance, refilledAt] = [0, 0, at(callsPerMinute, 0), 0];
  const woken = new Map();

  function later(ms, run) {
    let [low, high] = [0, events.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (events[middle].time > now + ms) low = middle + 1;
      else high = middle;
    }
    events.splice(low, 0, { time: now + ms, run });
  }
  /** A call costs 1 on average. With `costSpread`, some cost several times as much as others, as they do in tokens. */
  function overQuota() {
    const quota = at(callsPerMinute, now);
    if (quota === Infinity) return false;
    const burst = (quota * burstSeconds) / 60;
    if (!fixedWindow) allowance = Math.min(burst, allowance + ((now - refilledAt) * quota) / 60_000);
    else if (Math.floor(now / 60_000) > Math.floor(refilledAt / 60_000)) allowance = quota;
    refilledAt = now;
    if (allowance <= 0) return true;
    allowance -= Math.exp(costSpread * normal() - costSpread ** 2 / 2);
    return false;
  }
  function serve() {
    while (queue.length > 0 && busy < at(slots, now)) {
      const { capacity, call } = queue.splice(
        { fifo: 0, lifo: -1, random: order === 'random' && Math.floor(random() * queue.length) }[order],
        1,
      )[0];
      busy++;
      const typicalMs = at(median, now) * 1000 * (1 + busy / slowsAt);
      const ms = typicalMs * (random() < shortShare ? 0.1 : 1) * Math.exp(0.5 * normal());
      if (call.isStreamed) {
        const share = typeof firstToken === 'function' ? firstToken(random(), now / 1000) : firstToken;
        const firstMs = Math.min(share * typicalMs * Math.exp(0.2 * normal()), 0.95 * ms);
        later(firstMs + 0.4 * roundTripMs, () => capacity.started(call, now));
      }
      later(ms, () => {
        busy--;
        if (now > warmUp * 1000) totals.served++;
        later(oneWay(), () => end(capacity, call, { kind: 'served' }));
        serve();
      });
    }
  }
  function send(capacity) {
    while (capacity.inFlight < capacity.limit) {
      if (now < capacity.notBefore) {
        if (woken.get(capacity) !== capacity.notBefore) later(capacity.notBefore - now + 1, () => {});
        woken.set(capacity, capacity.notBefore);
        return;
      }
      const call = capacity.sent(now);
      if (call.sequence > 200_000) throw new Error('The calls are spinning');
      call.isStreamed = firstToken !== null && (budget.open < 64 || ++budget.skipped % 8 === 0);
      budget.open += Number(call.isStreamed);
      later(oneWay() + 1000 * at(foreignWait, now), () => arrive(capacity, call));
    }
  }
  function end(capacity, call, how) {
    budget.open -= Number(call.isStreamed);
    capacity.ended(call, how, now);
  }
  function arrive(capacity, call) {
    const isFull = (rejects && busy >= at(slots, now)) || random() < at(randomRejections, now);
    const refused = isFull || overQuota();
    const rejection = { kind: 'rejected', retryAfterMs, overQuota: namesQuota && !isFull } as const;
    if (now > warmUp * 1000) [totals.calls, totals.rejected] = [totals.calls + 1, totals.rejected + Number(refused)];
    if (refused) later(oneWay(), () => end(capacity, call, rejection));
    else queue.push({ capacity, call });
    serve();
  }

  while (now < seconds * 1000) {
    capacities.forEach(send);
    if (busy >= at(slots, now)) totals.firstFull ??= now / 1000;
    const { time, run } = events.pop();
    if (now > warmUp * 1000) {
      totals.busy += Math.min(busy, at(slots, now)) * (time - now);
      totals.peak = Math.max(totals.peak, (busy + queue.length) / at(slots, now));
      totals.offered += at(slots, now) * (time - now);
      for (const { limit } of capacities) totals.limitTime += limit * (time - now);
    }
    now = time;
    run();
  }
  return {
    busy: totals.busy / totals.offered,
    rejected: totals.rejected / totals.calls,
    perMinute: (60 * totals.served) / (seconds - warmUp),
    meanLimit: totals.limitTime / 1000 / (seconds - warmUp),
    /** The most calls at the endpoint at once, as a multiple of its slots. */
    peak: totals.peak,
    firstFull: totals.firstFull,
  };
}
