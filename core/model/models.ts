import { createHash, randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { ColloquyError } from '../errors.ts';
import { MAX_WAIT_MS } from './capacity/rejection-streaks.ts';
import { ChatClient } from './chat-client.ts';
import type { ChatRequest } from './chat-request.ts';
import type { Demand } from './demand.ts';
import { endpointSettings, type Environment } from './endpoints.ts';
import { spendOf, type Billing, type CallError, type Completion, type Usage } from './outcome.ts';
import { Replica, type Timing } from './replica.ts';
import type { Spend } from './spend.ts';
import { StreamBudget } from './stream-policy.ts';
import { Transport } from './transport.ts';

/** Thrown when an endpoint has been unusable for a while. Nothing is wrong with the prompt: try again. */
export class EndpointHeldError extends ColloquyError {
  override name = 'EndpointHeldError';
}

export interface ModelsOptions extends Partial<Timing> {
  env: Environment;
  onNotice?: (notice: string) => void;
  /** The shortest time that a call waits for a held endpoint before it is handed back for another worker to try. */
  patienceMs?: number;
}

export interface CallOptions {
  endpoint: string;
  /** The replica that holds this conversation's prefix in its cache. */
  replica?: string;
  signal?: AbortSignal;
  onSpend: (spend: Spend) => void;
  /** Asked now and then during a streamed call, about the content and the reasoning separately. True ends the call. */
  shouldStop?: (textSoFar: string) => boolean;
}

export type Answer =
  | (Completion & { usage: Usage; billing?: Billing; replica: string; ms: number })
  | Extract<CallError, { kind: 'refused' }>;

/** The calls in flight that each replica allows, by the replica's digest. */
export type Limits = Record<string, number>;

/** A call is simply retried after this many errors, because a probe for each passing 500 would be waste. */
const ERRORS_BEFORE_PROBING = 2;
/**
 * A prompt fails after this many errors in a row, each followed by a good probe. An endpoint that fails half of all
 * calls at random does that to one prompt in 250,000.
 */
const MAX_STRIKES = 8;
const STRIKES_PER_TIMEOUT = 3;
/** This many errors in a row, from any conversations, suggest an outage. */
const OUTAGE_ERRORS = 5;
const CALL_RATE_SPAN_MS = 3000;
const MAX_SPARE_CONVERSATIONS = 256;
/** With its random part, a wait for a held endpoint lasts at most half as long again. */
const MAX_PATIENCE_MS = 10 * 60_000;

/** How long a call waits for an endpoint that has been held for `heldMs`. Each hand-back is billed on Temporal Cloud. */
export function patienceFor(heldMs: number, minMs: number): number {
  return Math.max(minMs * (1 + Math.random()), Math.min(heldMs, MAX_PATIENCE_MS) * (1 + Math.random() / 2));
}

/** This worker's endpoints. It retries a call for as long as what goes wrong is not the prompt's fault. */
export class Models {
  private readonly workerId = randomBytes(4).toString('hex');
  private readonly replicas = new Map<string, Replica[]>();
  private readonly streamBudget = new StreamBudget();
  private earlierLimits: Limits = {};
  private readonly timing: Timing;
  private callRate = { perSecond: 0, at: 0 };
  private readonly options: ModelsOptions;

  constructor(options: ModelsOptions) {
    this.options = options;
    const { deadlineMs = 30 * 60_000, stallMs = 5 * 60_000, backoffMs = 250 } = options;
    this.timing = { deadlineMs, stallMs, backoffMs };
  }

  /** Throws `InputError` unless this worker has the endpoint. */
  check(endpoint: string): void {
    endpointSettings(endpoint, this.options.env);
  }

  /** The open conversations that keep every replica busy: one per call, and spares to cover the time between turns. */
  get demand(): Demand {
    const limits = this.allReplicas.reduce((sum, replica) => sum + (replica.heldFor ? 0 : replica.gate.limit), 0);
    const calls = Math.max(limits, 16);
    // A quick endpoint needs a second's worth of calls in addition, which also lets Temporal work in batches.
    const spares = Math.min(calls / 2 + this.callsPerSecond, MAX_SPARE_CONVERSATIONS) + 16;
    return { worker: this.workerId, conversations: Math.ceil(calls + spares), at: Date.now() };
  }

  get limits(): Limits {
    return Object.fromEntries(this.allReplicas.map(({ digest, gate }) => [digest, gate.limit]));
  }

  /** Starts from the limits that an earlier process had reached. */
  resume(reached: Limits): void {
    this.earlierLimits = reached;
    for (const { digest, gate } of this.allReplicas) gate.resume(reached[digest] ?? 0);
  }

  private get allReplicas(): Replica[] {
    return [...this.replicas.values()].flat();
  }

  private get callsPerSecond(): number {
    return this.callRate.perSecond * Math.exp((this.callRate.at - performance.now()) / CALL_RATE_SPAN_MS);
  }

  /** Why calls are waiting, if some endpoint has no replica that works. */
  get trouble(): string | undefined {
    return [...this.replicas.values()].find((replicas) => replicas.every((replica) => replica.trouble))?.[0]?.trouble;
  }

  async call(request: ChatRequest, options: CallOptions): Promise<Answer> {
    const { signal, onSpend, shouldStop } = options;
    const { backoffMs } = this.timing;
    const replicas = this.replicasOf(options.endpoint, request);
    let [errors, strikes, isRetry] = [0, 0, false];
    for (;;) {
      // Nothing is awaited between a choice and its gate, or calls that arrive together would all choose alike.
      const replica = choose(replicas, request, options) ?? (await this.waitForReplica(replicas, request, options));
      const outcome = await replica.send(request, { first: isRetry, signal, shouldStop });
      isRetry = true;
      const spend = outcome && spendOf(request.model, outcome);
      if (spend) onSpend(spend);
      reportProbeSpend(replicas, options);

      if (outcome?.kind === 'completion' && outcome.usage) {
        this.callRate = { perSecond: this.callsPerSecond + 1000 / CALL_RATE_SPAN_MS, at: performance.now() };
        const { headers: _, ...completion } = outcome;
        return { ...completion, usage: outcome.usage, replica: replica.label };
      }
      if (outcome?.kind === 'refused') return { kind: 'refused', failure: outcome.failure };
      if (outcome?.kind === 'throttled') {
        const hasAlternative = replicas.some((other) => other !== replica && !other.heldFor && !other.isAvoided);
        if (hasAlternative && replica.isAvoided) replica.shedCalls();
        // With somewhere else to go, a call need not sit out this replica's Retry-After.
        const waitMs = hasAlternative ? backoffMs : (outcome.retryAfterMs ?? backoffMs);
        await sleep(Math.min(waitMs, MAX_WAIT_MS), undefined, { signal });
      }
      if (outcome?.kind !== 'error') continue;

      if (++errors > ERRORS_BEFORE_PROBING || outcome.timedOut || replica.errorStreak >= OUTAGE_ERRORS) {
        const endpointWorks = !replica.heldFor && (await unlessAborted(replica.probe(request), signal));
        reportProbeSpend(replicas, options);
        strikes = endpointWorks ? strikes + (outcome.timedOut ? STRIKES_PER_TIMEOUT : 1) : 0;
        if (strikes >= MAX_STRIKES) {
          const cause = `the endpoint fails on this conversation while it serves others (${outcome.cause})`;
          return { kind: 'refused', failure: { kind: 'endpoint_error', cause } };
        }
      }
      await sleep(backoffMs * Math.min(errors, 3) * (0.5 + Math.random()), undefined, { signal });
    }
  }

  private async waitForReplica(replicas: Replica[], request: ChatRequest, options: CallOptions): Promise<Replica> {
    const heldMs = Date.now() - Math.max(...replicas.map((replica) => replica.heldSince ?? Date.now()));
    const giveUpAt = Date.now() + patienceFor(heldMs, this.options.patienceMs ?? 30_000);
    while (Date.now() <= giveUpAt) {
      await sleep(this.timing.backoffMs, undefined, { signal: options.signal });
      reportProbeSpend(replicas, options);
      const chosen = choose(replicas, request, options);
      if (chosen) return chosen;
    }
    throw new EndpointHeldError(`Waiting for ${replicas[0]?.trouble}`);
  }

  private replicasOf(endpoint: string, { model, body }: ChatRequest): Replica[] {
    // The flex tier has its own capacity, so its 429s must not slow a role that pays the full price.
    const isFlex = body?.service_tier === 'flex';
    const id = `${endpoint}/${model}${isFlex ? ' flex' : ''}`;
    const known = this.replicas.get(id);
    if (known) return known;
    const { env, onNotice = () => {} } = this.options;
    const settings = endpointSettings(endpoint, env);
    const replicas = settings.urls.map((url, index) => {
      const label = settings.urls.length > 1 ? `${endpoint}#${index + 1}` : endpoint;
      const digest = createHash('sha256').update(`${id} ${url}`).digest('hex').slice(0, 12);
      const client = new ChatClient(new Transport(url, settings, env), this.streamBudget);
      const replica = new Replica({ ...this.timing, label, digest, client, isFlex, onNotice });
      replica.gate.resume(this.earlierLimits[digest] ?? 0);
      return replica;
    });
    this.replicas.set(id, replicas);
    return replicas;
  }
}

/** The conversation's own replica if that works, or else the one with the most room. Undefined if all are held. */
function choose(replicas: Replica[], request: ChatRequest, options: CallOptions): Replica | undefined {
  options.signal?.throwIfAborted();
  for (const replica of replicas) replica.probeIfDue(request);
  const working = replicas.filter((replica) => !replica.heldFor);
  const accepting = working.filter((replica) => !replica.isAvoided);
  const candidates = accepting.length > 0 ? accepting : working;
  const load = ({ gate }: Replica): number => gate.calls / gate.limit;
  return candidates.find(({ label }) => label === options.replica) ?? candidates.sort((a, b) => load(a) - load(b))[0];
}

function reportProbeSpend(replicas: Replica[], { onSpend }: CallOptions): void {
  for (const replica of replicas) for (const spend of replica.takeProbeSpend()) onSpend(spend);
}

function unlessAborted<T>(promise: Promise<T>, signal?: AbortSignal): Promise<T> {
  signal?.throwIfAborted();
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason as Error);
    signal?.addEventListener('abort', abort);
    void promise.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}
